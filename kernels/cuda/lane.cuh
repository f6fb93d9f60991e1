/*
 * One lane of the interpreter. It takes several rows through each operation, so that they share its
 * decoding. The latest result stays in hardware registers, and the program's registers are in
 * shared memory. All lanes of a warp run each operation, so its branches cost no divergence.
 *
 * The compiler must be able to prove that, or it decodes in every lane. So every loop that waits on
 * memory ends by a vote of the whole warp.
 */
#pragma once

#include "kernels/cuda/block_groups.cuh"
#include "kernels/cuda/micro_ops.cuh"
#include "kernels/cuda/warp_rows.cuh"
#include "kernels/table/text.h"

constexpr uint32_t REGISTER_WORDS = ROWS * BLOCK_SIZE;
/* A search this long suggests that some other warp has found the table full. */
constexpr int SUSPICIOUS_PROBES = 24;

struct Lane {
    const Program &program;
    const BlockGroups &groups;
    const WarpRows &rows;
    int64_t *registers; /* this lane's part of the first: its rows go in pairs */
    uint32_t live;      /* a bit for each row */
    Rows value = {};    /* the latest result */
    uint32_t targets[ROWS] = {};
    bool is_lost = false; /* the stage is, as the whole warp knows */

    DEVICE_INLINE int64_t *register_at(uint32_t number, int row) const {
        return registers + number * REGISTER_WORDS + row / 2 * 2 * BLOCK_SIZE + row % 2;
    }

    DEVICE_INLINE void fetch_register(uint32_t number, Rows &out) const {
        FOR_EACH_ROW if (row % 2 == 0) {
            longlong2 pair = *reinterpret_cast<longlong2 *>(register_at(number, row));
            out[row] = pair.x;
            out[row + 1] = pair.y;
        }
    }

    DEVICE_INLINE void store(uint32_t target) const {
        FOR_EACH_ROW if (row % 2 == 0) *
            reinterpret_cast<longlong2 *>(register_at(target, row)) = {value[row], value[row + 1]};
    }

    template <class Test> DEVICE_INLINE uint32_t rows_where(Test test) const {
        uint32_t bits = 0;
        FOR_EACH_ROW bits |= uint32_t{test(value[row])} << row;
        return bits;
    }

    DEVICE_INLINE uint32_t true_rows() const {
        return rows_where([](int64_t truth) { return truth != 0; });
    }

    template <int OPCODE, int IN_REGISTERS> DEVICE_INLINE void apply(const MicroOp &op) {
        constexpr bool HAS_B = IN_REGISTERS % C_IN_REGISTER, HAS_C = IN_REGISTERS / C_IN_REGISTER;
        Rows b, c;

        if (opcode_operand_count(OPCODE) < (HAS_C ? 3 : HAS_B ? 2 : 1))
            __builtin_unreachable();
        if (HAS_B)
            fetch_register(op.b, b);
        if (HAS_C)
            fetch_register(op.c, c);
        FOR_EACH_ROW value[row] =
            apply_operation(OPCODE, value[row], HAS_B ? b[row] : op.b, HAS_C ? c[row] : op.c);
    }

    /* Each lane goes on to its next live row, so few rows take few turns. */
    DEVICE_INLINE void evaluate_text(const LookupTable &table) {
        for (uint32_t left = live; __any_sync(ALL_LANES, left); left &= left - 1) {
            const int next = __ffs(left) - 1;
            int64_t result = 0;

            FOR_EACH_ROW result = row == next ? value[row] : result;
            if (left)
                result = table_evaluate(&table, result);
            __syncwarp();
            FOR_EACH_ROW value[row] = row == next ? result : value[row];
        }
    }

    DEVICE_INLINE void keep_range(const MicroOp &op, bool is_outside) {
        live &= ~rows.nulls(rows.chunk(op.index), live) & rows_where([&](int64_t at) {
            return apply_operation(OP_IN_RANGE, at, op.b, op.c) != is_outside;
        });
    }

    DEVICE_INLINE void append_rows() {
        uint32_t through_mine = warp_inclusive_sum(__popc(live));
        unsigned long long next = 0;

        if (lane_id() == WARP_SIZE - 1)
            next = atomicAdd(reinterpret_cast<unsigned long long *>(&program.status->count),
                             through_mine);
        next = __shfl_sync(ALL_LANES, next, WARP_SIZE - 1) + through_mine;
        if (next > program.sink.slots)
            live = 0;
        next -= __popc(live);
        FOR_EACH_ROW targets[row] = next + __popc(live & ((1u << row) - 1));
    }

    /* Returns those of the rows whose target has this word of their key, now or before. */
    DEVICE_INLINE uint32_t claim_word(uint32_t word, uint32_t claiming) {
        Rows wanted;

        fetch_register(word, wanted);
        FOR_EACH_ROW value[row] = claiming >> row & 1 ? peek(slot_word(targets[row], word)) : 1;
        FOR_EACH_ROW if (value[row] == 0) value[row] =
            swap_if_equal(slot_word(targets[row], word), 0, wanted[row]);
        FOR_EACH_ROW if (value[row] != 0 && value[row] != wanted[row]) claiming &= ~(1u << row);
        return claiming;
    }

    /* All rows probe in step, so that their trips to memory overlap. */
    DEVICE_INLINE void claim_slots() {
        const SinkShape &sink = program.sink;
        uint32_t searching = live;

        FOR_EACH_ROW targets[row] = first_slot(&sink, register_at(0, row), REGISTER_WORDS);
        for (int probe = 0; !is_lost && __any_sync(ALL_LANES, searching); probe++) {
            uint32_t found = searching;
            for (uint32_t word = 0; word < sink.key_words && __any_sync(ALL_LANES, found); word++)
                found = claim_word(word, found);
            searching &= ~found;
            FOR_EACH_ROW if (searching >> row & 1) targets[row] = next_slot(&sink, targets[row]);
            if (probe == MAX_PROBES)
                note_full(program.status);
            if (probe >= SUSPICIOUS_PROBES)
                is_lost = __any_sync(ALL_LANES, stage_is_lost(program.status));
        }
        live = is_lost ? 0 : live;
    }

    DEVICE_INLINE uint32_t dense_slot(int row) const {
        return min(static_cast<uint32_t>(value[row]), program.sink.slots - 1);
    }

    DEVICE_INLINE void find_shared_groups() {
        if (program.sink.kind == SINK_HASH)
            claim_slots();
        else
            FOR_EACH_ROW targets[row] = dense_slot(row);
        if (program.sink.words == program.sink.key_words)
            return;
        /* A dead row joins its neighbour's run, to which it adds nothing. */
        FOR_EACH_ROW targets[row] = live >> row & 1 ? groups.owned_target(targets[row])
                                    : row > 0       ? targets[(row + ROWS - 1) % ROWS]
                                                    : NO_SLOT;
    }

    DEVICE_INLINE uint64_t *slot_word(uint32_t slot, uint32_t word) const {
        return sink_words(program.status) + size_t{slot} * program.sink.words + word;
    }

    template <Combination HOW>
    DEVICE_INLINE void write_private_word(uint32_t place, uint32_t word, uint64_t addend) const {
        if (HOW == COMBINE_NARROW_SUM)
            groups.add_narrow(place, word, addend);
        else
            groups.write(place, word, HOW == COMBINE_GREATER, addend);
    }

    template <Combination HOW> DEVICE_INLINE void write_only_group(uint32_t word) const {
        uint64_t run = 0;

        FOR_EACH_ROW if (live >> row & 1) run =
            combine_words(HOW == COMBINE_GREATER, run, value[row]);
        write_private_word<HOW>(groups.place(0), word, run);
    }

    template <Combination HOW> DEVICE_INLINE void write_private(uint32_t word) const {
        FOR_EACH_ROW write_private_word<HOW>(targets[row], word, live >> row & 1 ? value[row] : 0);
    }

    /* Neighbours often share a group, and then share one atomic operation. */
    template <Combination HOW> DEVICE_INLINE void write_shared(uint32_t word) const {
        uint64_t run = 0;

        FOR_EACH_ROW {
            run = combine_words(HOW == COMBINE_GREATER, run, live >> row & 1 ? value[row] : 0);
            bool ends = row == ROWS - 1 || targets[(row + 1) % ROWS] != targets[row];
            if (ends && run != 0 && targets[row] & BlockGroups::PRIVATE)
                write_private_word<HOW>(targets[row] ^ BlockGroups::PRIVATE, word, run);
            else if (ends)
                write_shared_word(slot_word(targets[row], word), HOW == COMBINE_GREATER, run);
            run = ends ? 0 : run;
        }
    }

#define APPLY_CASE(opcode, in_registers) \
    case opcode + (in_registers):        \
        apply<opcode, in_registers>(op); \
        break;
#define APPLY_CASES(name, operands, result) \
    APPLY_CASE(OP_##name, 0)                \
    APPLY_CASE(OP_##name, B_IN_REGISTER)    \
    APPLY_CASE(OP_##name, C_IN_REGISTER)    \
    APPLY_CASE(OP_##name, B_IN_REGISTER + C_IN_REGISTER)
#define WRITE_CASE(kind, write, how) \
    case kind + how:                 \
        write<how>(op.index);        \
        break;

    /* `op_at(n)` is the nth micro-operation. */
    template <bool HAS_TEXT, class Code> DEVICE_INLINE void run(Code op_at) {
        for (uint32_t at = 0;; at++) {
            const MicroOp op = op_at(at);
            switch (op.kind) {
                FOR_EACH_PURE_OPERATION(APPLY_CASES)
                WRITE_CASE(MICRO_WRITE_ONLY_GROUP, write_only_group, COMBINE_SUM)
                WRITE_CASE(MICRO_WRITE_ONLY_GROUP, write_only_group, COMBINE_GREATER)
                WRITE_CASE(MICRO_WRITE_ONLY_GROUP, write_only_group, COMBINE_NARROW_SUM)
                WRITE_CASE(MICRO_WRITE_PRIVATE, write_private, COMBINE_SUM)
                WRITE_CASE(MICRO_WRITE_PRIVATE, write_private, COMBINE_GREATER)
                WRITE_CASE(MICRO_WRITE_PRIVATE, write_private, COMBINE_NARROW_SUM)
                WRITE_CASE(MICRO_WRITE_SHARED, write_shared, COMBINE_SUM)
                WRITE_CASE(MICRO_WRITE_SHARED, write_shared, COMBINE_GREATER)
            case MICRO_END:
                return;
            case MICRO_CONSTANT:
                FOR_EACH_ROW value[row] = op.b;
                break;
            case MICRO_FETCH:
                fetch_register(op.b, value);
                break;
            case MICRO_STORE:
                store(op.b);
                break;
            case MICRO_LOOKUP: {
                const LookupTable table = load_whole(program.tables + op.index);
                FOR_EACH_ROW value[row] = table_lookup(&table, live >> row & 1 ? value[row] : 0);
            } break;
            case MICRO_SEARCH: {
                const LookupTable table = load_whole(program.tables + op.index);
                uint32_t reached[ROWS] = {};
                FOR_EACH_STRIDE (stride, &table) {
                    FOR_EACH_ROW reached[row] =
                        search_step(&table, reached[row], stride, value[row]);
                }
                FOR_EACH_ROW value[row] = reached[row];
            } break;
            case MICRO_TEXT:
                if (HAS_TEXT)
                    evaluate_text(load_whole(program.tables + op.index));
                break;
            case MICRO_LOAD: {
                const Chunk chunk = rows.chunk(op.index);
                rows.read(chunk, live, chunk.min, value);
            } break;
            case MICRO_RESCALE: {
                const int64_t factor = power_of_ten(op.b - rows.chunk(op.index).scale);
                FOR_EACH_ROW value[row] = WRAPPING(value[row], *, factor);
            } break;
            case MICRO_LOAD_NULL: {
                const uint32_t nulls = rows.nulls(rows.chunk(op.index), live);
                FOR_EACH_ROW value[row] = nulls >> row & 1;
            } break;
            case MICRO_LOAD_LOCATION: {
                const Chunk chunk = rows.chunk(op.index);
                rows.read(chunk, live, 0, value);
                FOR_EACH_ROW value[row] = decode_location(&chunk, value[row]);
            } break;
            case MICRO_LOAD_WORD:
                rows.for_each_number(live, [&](int row, size_t at) {
                    value[row] =
                        __ldg(program.input.words + at * program.input.words_per_slot + op.index);
                });
                break;
            case MICRO_ROW_NUMBER:
                rows.for_each_number(live, [&](int row, uint32_t at) {
                    value[row] = int64_t{rows.segment} << 32 | at;
                });
                break;
            case MICRO_FILTER:
                live &= true_rows();
                if (!__any_sync(ALL_LANES, live))
                    return;
                break;
            case MICRO_KEEP_INSIDE:
            case MICRO_KEEP_OUTSIDE:
                keep_range(op, op.kind == MICRO_KEEP_OUTSIDE);
                if (!__any_sync(ALL_LANES, live))
                    return;
                break;
            case MICRO_FAIL_IF:
                if (live & true_rows()) {
                    program.status->failed = true;
                    live = 0;
                }
                break;
            case MICRO_APPEND_ROWS:
                append_rows();
                break;
            case MICRO_FIND_PRIVATE:
                FOR_EACH_ROW targets[row] = groups.place(dense_slot(row));
                break;
            case MICRO_FIND_SHARED:
                find_shared_groups();
                if (is_lost)
                    return;
                break;
            case MICRO_SET:
                FOR_EACH_ROW if (live >> row & 1) * slot_word(targets[row], op.index) = value[row];
                break;
            default:
                __builtin_unreachable();
            }
        }
    }
};
