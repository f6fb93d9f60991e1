/* Counts and selects windows by their CRC, with a matcher for each shape of search. */
#include "kernels/cuda/compaction.cuh"

/* Records longer than this get a thread each, rather than a lane for 32 of them. */
constexpr uint32_t LONG_RECORD = 256;

static __device__ void load_plan(CrcPlan &shared, const CrcPlan *plan) {
    for (size_t word = threadIdx.x; word < sizeof(CrcPlan) / 8; word += BLOCK_SIZE)
        reinterpret_cast<uint64_t *>(&shared)[word] =
            reinterpret_cast<const uint64_t *>(plan)[word];
}

/* Any search, a window at a time. */
struct RecordMatcher {
    using Shared = CrcPlan;
    const CrcPlan *plan;
    const uint8_t *data;

    __device__ void prepare(Shared &shared) const {
        load_plan(shared, plan);
    }

    __device__ uint32_t test(const Shared &shared, uint32_t count, uint32_t warp_first) const {
        return test_each(count, warp_first, [&](uint32_t window) {
            return crc_record_matches(&shared, data + size_t{window} * shared.search.stride);
        });
    }
};

static __global__ void test_long_records(const CrcPlan *plan, const uint8_t *data, uint32_t count,
                                         uint32_t *bitmap) {
    __shared__ CrcPlan shared;
    size_t window = grid_thread();

    load_plan(shared, plan);
    __syncthreads();
    uint32_t word = __ballot_sync(
        ALL_LANES,
        window < count && crc_record_matches(&shared, data + window * shared.search.stride));
    if (lane_id() == 0 && window < count)
        bitmap[window / WARP_SIZE] = word;
}

static __global__ void roll_runs(const CrcPlan *plan, const uint8_t *data, uint32_t count,
                                 uint32_t run, uint64_t *bitmap) {
    __shared__ CrcPlan shared;
    size_t first = grid_thread() * run;

    load_plan(shared, plan);
    __syncthreads();
    if (first < count)
        crc_roll(&shared, data + first * shared.search.stride, LESSER(run, count - first),
                 bitmap + first / 64);
}

/* Back-to-back records of four bytes: a lookup for each byte before the CRC. */
template <class Entry> struct WordMatcher {
    struct Shared {
        Entry by_place[3][256];
    };
    Entry by_bit[3][8];
    const void *data;
    uint32_t expected, crc_shift, prefix, prefix_mask;
    bool valid;

    WordMatcher(const CrcPlan *plan, const Column *column)
        : data(column->values), expected(plan->expected),
          crc_shift(32 - 8 * plan->search.model.size), prefix(0),
          prefix_mask(low_bits(8 * plan->search.prefix_size)), valid(plan->search.valid) {
        memcpy(&prefix, plan->search.prefix, plan->search.prefix_size);
        for (uint32_t place = 0; place < 3; place++)
            for (int bit = 0; bit < 8; bit++)
                by_bit[place][bit] =
                    8 * place < crc_shift ? crc_contribution(plan, place, 1 << bit) : 0;
    }

    __device__ void prepare(Shared &shared) const {
#pragma unroll
        for (int place = 0; place < 3; place++) {
            Entry entry = place == 0 ? expected : 0;
#pragma unroll
            for (int bit = 0; bit < 8; bit++)
                entry ^= threadIdx.x >> bit & 1 ? by_bit[place][bit] : 0;
            shared.by_place[place][threadIdx.x] = entry;
        }
    }

    __device__ uint32_t test(const Shared &shared, uint32_t count, uint32_t warp_first) const {
        return test_vectors<ELEMENT_INT32>(data, count, warp_first, [&](uint32_t record) {
            uint32_t crc = shared.by_place[0][record & 255] ^
                           shared.by_place[1][record >> 8 & 255] ^
                           shared.by_place[2][record >> 16 & 255];
            return (crc == record >> crc_shift) == valid && (record & prefix_mask) == prefix;
        });
    }
};
static_assert(BLOCK_SIZE == 256, "a thread fills one entry of each table");

/* 32 bytes from any address, in registers. */
struct ByteRun {
    uint32_t words[8];

    __device__ ByteRun(const uint8_t *data, size_t offset) {
        uint32_t loaded[12];
#pragma unroll
        for (int part = 0; part < 3; part++) {
            auto vector = Vector<ELEMENT_BYTE>::load(data, offset / 16 + part);
            memcpy(loaded + 4 * part, vector.words, sizeof vector.words);
        }
#pragma unroll
        for (int word = 0; word < 10; word++)
            loaded[word] = offset & 8 ? loaded[word + 2] : loaded[word];
#pragma unroll
        for (int word = 0; word < 9; word++)
            loaded[word] = offset & 4 ? loaded[word + 1] : loaded[word];
#pragma unroll
        for (int word = 0; word < 8; word++)
            words[word] = __funnelshift_r(loaded[word], loaded[word + 1], 8 * (offset % 4));
    }

    __device__ uint32_t operator[](int index) const {
        return __byte_perm(words[index / 4], 0, 0x4440 + index % 4);
    }
};

/*
 * Short frames at every byte. A CRC stored in the register's own order can run through the
 * register too, and then leaves a fixed residue: so a window costs two lookups and a comparison.
 */
template <class Register> struct SlidingMatcher {
    static constexpr uint32_t MAX_SPAN = 32;
    /* Lanes use different copies of the tables, and so different banks. */
    static constexpr int COPIES = 64 / sizeof(Register);
    struct Shared {
        Register entering[256][COPIES], leaving[256][COPIES];
    };
    Register entering_by_bit[8], leaving_by_bit[8], residue;
    const uint8_t *data;
    uint32_t skip, span, prefix_size, invert;
    uint8_t prefix[8];

    static bool suits(const CrcPlan *plan) {
        const CrcSearch &search = plan->search;
        return search.stride == 1 && search.record_size - search.skip <= MAX_SPAN &&
               search.prefix_size <= sizeof prefix && !plan->swap_bytes && !plan->flip_bits &&
               search.model.poly % 2 == 1; /* else other CRCs leave the residue as well */
    }

    SlidingMatcher(const CrcPlan *plan, const Column *column)
        : data(static_cast<const uint8_t *>(column->values)), skip(plan->search.skip),
          span(plan->search.record_size - skip), prefix_size(plan->search.prefix_size),
          invert(plan->search.valid ? 0u : ~0u) {
        const uint8_t zeros[MAX_SPAN] = {};
        memcpy(prefix, plan->search.prefix, sizeof prefix);
        residue = crc_update(plan, plan->expected, zeros, plan->search.model.size);
        for (int bit = 0; bit < 8; bit++) {
            entering_by_bit[bit] = plan->slices[0][1 << bit];
            leaving_by_bit[bit] = crc_update(plan, entering_by_bit[bit], zeros, span);
        }
    }

    __device__ void prepare(Shared &shared) const {
        for (int slot = threadIdx.x; slot < 256 * COPIES; slot += BLOCK_SIZE) {
            Register entering = 0, leaving = 0;
#pragma unroll
            for (int bit = 0; bit < 8; bit++)
                if (slot / COPIES >> bit & 1) {
                    entering ^= entering_by_bit[bit];
                    leaving ^= leaving_by_bit[bit];
                }
            shared.entering[slot / COPIES][slot % COPIES] = entering;
            shared.leaving[slot / COPIES][slot % COPIES] = leaving;
        }
    }

    __device__ uint32_t test(const Shared &shared, uint32_t count, uint32_t warp_first) const {
        const uint32_t first = lane_first(count, warp_first), copy = lane_id() % COPIES;
        const ByteRun behind(data, first + skip), ahead(data, first + skip + span);
        Register reg = 0;
        uint32_t bits = 0;
        auto step = [&](uint32_t byte) {
            return reg >> 8 ^ shared.entering[(uint32_t(reg) ^ byte) & 255][copy];
        };

#pragma unroll
        for (uint32_t place = 0; place < MAX_SPAN; place++) {
            if (place == span)
                break;
            reg = step(behind[place]);
        }
#pragma unroll
        for (int window = 0; window < 32; window++) {
            if (reg == residue)
                bits |= 1u << window;
            reg = step(ahead[window]) ^ shared.leaving[behind[window]][copy];
        }
        bits ^= invert;

#pragma unroll
        for (uint32_t place = 0; place < sizeof prefix; place++)
            for (uint32_t rest = place < prefix_size ? bits : 0; rest; rest &= rest - 1)
                if (data[first + __ffs(rest) - 1 + place] != prefix[place])
                    bits &= ~(rest & -rest);
        return bits;
    }
};

Positions compact_crc(Workspace *workspace, const CrcPlan *plan, const Column *data, bool list) {
    const CrcSearch &search = plan->search;
    const uint32_t count = crc_window_count(&search, data->count);
    const auto *bytes = static_cast<const uint8_t *>(data->values);

    if (search.record_size == 4 && search.stride == 4)
        return search.model.size == 1
                   ? compact(workspace, WordMatcher<uint8_t>(plan, data), count, list)
                   : compact(workspace, WordMatcher<uint32_t>(plan, data), count, list);
    if (SlidingMatcher<uint32_t>::suits(plan))
        return search.model.size <= 4
                   ? compact(workspace, SlidingMatcher<uint32_t>(plan, data), count, list)
                   : compact(workspace, SlidingMatcher<uint64_t>(plan, data), count, list);

    const CrcPlan *device_plan = upload(workspace, plan);
    if (!plan->rolls && search.record_size <= LONG_RECORD)
        return compact(workspace, RecordMatcher{device_plan, bytes}, count, list);

    void *bitmap = workspace->allocate(workspace, validity_size(count));
    if (plan->rolls) {
        /* A run costs a payload to start, so it should slide about as far. */
        uint32_t run = round_up(plan->payload_size / search.stride, 64);
        launch<roll_runs>(workspace, divide_up(count, run), device_plan, bytes, count, run,
                          static_cast<uint64_t *>(bitmap));
    } else {
        launch<test_long_records>(workspace, count, device_plan, bytes, count,
                                  static_cast<uint32_t *>(bitmap));
    }
    return compact_bitmap(workspace, bitmap, false, count, list);
}
