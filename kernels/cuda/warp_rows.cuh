/*
 * Hands a warp its rows, a step at a time, after the range filters at the program's start.
 *
 * Those filters run in a tight loop of their own, over a batch of steps. Where most rows pass, a
 * lane's rows are consecutive and load as vectors. Where few do, they wait in a queue until they
 * fill a step, so that the rest of the program does not run on mostly dead rows.
 */
#pragma once

#include "kernels/cuda/collective.cuh"
#include "kernels/table/program.h"

constexpr int ROWS = 8; /* for each lane in a step */
constexpr uint32_t STEP_ROWS = ROWS * WARP_SIZE;
constexpr int BATCH_STEPS = 4;
constexpr uint32_t BATCH_ROWS = BATCH_STEPS * STEP_ROWS;
constexpr uint32_t MAX_QUEUED_BATCH = BATCH_ROWS / 3;
constexpr uint32_t QUEUE_ROWS = 3 * STEP_ROWS;
static_assert(STEP_ROWS + MAX_QUEUED_BATCH <= QUEUE_ROWS);

#define FOR_EACH_ROW _Pragma("unroll") for (int row = 0; row < ROWS; row++)
#define DEVICE_INLINE __device__ __forceinline__

using Rows = int64_t[ROWS];

template <class T> static DEVICE_INLINE T load_whole(const T *address) {
    using cuda::std::conditional_t;
    using Part = conditional_t<sizeof(T) % 16 == 0, uint4, uint2>;
    Part parts[sizeof(T) / sizeof(Part)];
    T whole;

#pragma unroll
    for (size_t part = 0; part < sizeof(T) / sizeof(Part); part++)
        parts[part] = __ldg(reinterpret_cast<const Part *>(address) + part);
    memcpy(&whole, parts, sizeof whole);
    return whole;
}

template <class Code> struct Codes { Code at[ROWS]; };

/* Calls `use` with a pointer to the chunk's codes, of their own type. They must have a width. */
template <class Use> static DEVICE_INLINE void with_codes(const Chunk &chunk, Use use) {
    if (chunk.width == 1)
        use(static_cast<const uint8_t *>(chunk.codes));
    else if (chunk.width == 2)
        use(static_cast<const uint16_t *>(chunk.codes));
    else if (chunk.width == 4)
        use(static_cast<const uint32_t *>(chunk.codes));
    else
        use(static_cast<const uint64_t *>(chunk.codes));
}

template <class Code> static DEVICE_INLINE Codes<Code> load_codes(const Code *first) {
    return load_whole(reinterpret_cast<const Codes<Code> *>(first));
}

static DEVICE_INLINE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

struct WarpRows {
    const Program &program;
    const Source &source;
    uint16_t *queue; /* of rows, from `begin` */
    uint32_t segment, begin, end;

    uint32_t batch = begin;      /* the next to filter */
    uint32_t passed = 0;         /* a byte for each step that is left of a dense batch */
    uint32_t steps_left = 0;     /* of that batch */
    uint32_t head = 0, tail = 0; /* of the queue */
    bool is_queued = false;      /* the current step */
    uint32_t first = 0;          /* this lane's first row of it, or its place in the queue */

    DEVICE_INLINE Chunk chunk(uint32_t column) const {
        return load_whole(source.columns[column] + segment);
    }

    /* Lanes past the end read the last rows again. */
    DEVICE_INLINE uint32_t readable(uint32_t row) const {
        return min(row, (end - 1) / ROWS * ROWS);
    }

    DEVICE_INLINE uint32_t step_first(int step) const {
        return batch + step * STEP_ROWS + lane_id() * ROWS;
    }

    /* `use(row, number)` gets each row's number in the segment. A dead row gets some valid one. */
    template <class Use> DEVICE_INLINE void for_each_number(uint32_t live, Use use) const {
        FOR_EACH_ROW use(row, !(live >> row & 1) ? begin
                              : is_queued        ? begin + queue[first + row]
                                                 : first + row);
    }

    DEVICE_INLINE void read(const Chunk &chunk, uint32_t live, int64_t base, Rows &out) const {
        if (chunk.width == 0) {
            FOR_EACH_ROW out[row] = base;
        } else if (is_queued) {
            with_codes(chunk, [&](auto *codes) {
                for_each_number(live, [&](int row, uint32_t at) {
                    out[row] = WRAPPING(base, +, __ldg(codes + at));
                });
            });
        } else {
            with_codes(chunk, [&](auto *codes) {
                auto loaded = load_codes(codes + readable(first));
                FOR_EACH_ROW out[row] = WRAPPING(base, +, loaded.at[row]);
            });
        }
    }

    DEVICE_INLINE uint32_t nulls(const Chunk &chunk, uint32_t live) const {
        uint32_t bits = 0;

        if (chunk.nulls && is_queued)
            for_each_number(live, [&](int row, uint32_t at) {
                bits |= (__ldg(chunk.nulls + at / 8) >> at % 8 & 1) << row;
            });
        else if (chunk.nulls)
            bits = __ldg(chunk.nulls + readable(first) / 8);
        return bits;
    }

    DEVICE_INLINE void filter_batch(const Instruction &filter) {
        const Chunk column = chunk(filter.index);
        const CodeRange range = code_range(&filter, &column);

        if (range.is_empty) {
            passed = 0;
            batch = end; /* no other batch has any either */
            return;
        }
        if (column.nulls)
#pragma unroll
            for (int step = 0; step < BATCH_STEPS; step++)
                passed &= ~(uint32_t{__ldg(column.nulls + readable(step_first(step)) / 8)}
                            << ROWS * step);
        if (!range.is_all)
            with_codes(column, [&](auto *codes) {
                using Word = cuda::std::conditional_t<sizeof *codes == 8, uint64_t, uint32_t>;
#pragma unroll
                for (int step = 0; step < BATCH_STEPS; step++) {
                    auto loaded = load_codes(codes + readable(step_first(step)));
                    FOR_EACH_ROW if (Word(loaded.at[row]) - Word(range.first) > Word(range.span))
                        passed &= ~(1u << (ROWS * step + row));
                }
            });
    }

    DEVICE_INLINE void keep_served_rows() {
        const Chunk locations = chunk(LOCATION_COLUMN);

        for (uint32_t rest = passed; rest; rest &= rest - 1) {
            uint32_t bit = __ffs(rest) - 1, code = 0;
            if (locations.width != 0)
                with_codes(locations,
                           [&](auto *codes) { code = codes[step_first(bit / ROWS) + bit % ROWS]; });
            passed ^= uint32_t{!location_is_served(&source, &locations, code)} << bit;
        }
        __syncwarp();
    }

    /* The program's loads wait for each other, so all are requested first. */
    DEVICE_INLINE void prefetch_batch() const {
        constexpr uint32_t LINE = 128;

        for (uint32_t used = 0; used < program.column_count; used++) {
            const Chunk column = chunk(program.columns[used]);
            uint32_t byte = batch * column.width + lane_id() * LINE;
            for (; byte < min(batch + BATCH_ROWS, end) * column.width; byte += WARP_SIZE * LINE)
                prefetch(static_cast<const char *>(column.codes) + byte);
        }
        __syncwarp();
    }

    DEVICE_INLINE void take_batch(uint32_t filters) {
        passed = 0;
#pragma unroll
        for (int step = 0; step < BATCH_STEPS; step++)
            if (step_first(step) < end)
                passed |= ((1u << min(end - step_first(step), ROWS)) - 1) << ROWS * step;
        for (uint32_t at = 0; at < filters && __any_sync(ALL_LANES, passed); at++)
            filter_batch(load_whole(program.code + at));
        if (source_is_partial(&source, segment))
            keep_served_rows();

        uint32_t through_mine = warp_inclusive_sum(__popc(passed));
        uint32_t count = __shfl_sync(ALL_LANES, through_mine, WARP_SIZE - 1);

        if (filters == 0 || count > MAX_QUEUED_BATCH) {
            prefetch_batch();
            steps_left = BATCH_STEPS;
        } else {
            for (uint32_t place = tail + through_mine - __popc(passed); passed;
                 passed &= passed - 1) {
                uint32_t bit = __ffs(passed) - 1;
                queue[place++ % QUEUE_ROWS] = step_first(bit / ROWS) + bit % ROWS - begin;
            }
            tail += count;
            __syncwarp();
        }
        batch += BATCH_ROWS;
    }

    /* Moves on to the next step, and gives this lane's live rows. Returns false at the end. */
    DEVICE_INLINE bool next(uint32_t filters, uint32_t &live) {
        __syncwarp();
        while (steps_left == 0 && tail - head < STEP_ROWS && batch < end)
            take_batch(filters);

        is_queued = steps_left == 0;
        if (!is_queued) {
            first = step_first(-static_cast<int>(steps_left--));
            live = passed & 0xff;
            passed >>= ROWS;
            return true;
        }
        uint32_t count = min(tail - head, STEP_ROWS), before = lane_id() * ROWS;
        first = head % QUEUE_ROWS + before;
        live = before < count ? (1u << min(count - before, ROWS)) - 1 : 0;
        head += count;
        return count > 0;
    }
};
