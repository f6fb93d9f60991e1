/*
 * Interprets a program. A lane takes several rows through each instruction, so that they share its
 * decoding. The latest result stays in hardware registers, and the program's registers are in
 * shared memory. All lanes of a warp run each instruction, so its branches cost no divergence.
 *
 * The compiler must be able to prove that, or it decodes in every lane and copies the latest result
 * around each branch. So every loop that waits on memory ends by a vote of the whole warp.
 */
#include "kernels/cuda/block_groups.cuh"
#include "kernels/cuda/primitives.cuh"
#include "kernels/cuda/warp_rows.cuh"

/* With fewer, loads wait; with more, the compiler runs out of hardware registers. */
constexpr int BLOCKS_PER_MULTIPROCESSOR = 3;
constexpr int WARPS = BLOCK_SIZE / WARP_SIZE;
constexpr uint32_t REGISTER_WORDS = ROWS * BLOCK_SIZE;
constexpr uint32_t MAX_TASK_ROWS = 8192;
/* Owned entries change hands now and then, because the frequent groups may change too. */
constexpr uint32_t ROUNDS_BETWEEN_FLUSHES = 2;

/* A search this long suggests that some other warp has found the table full. */
constexpr int SUSPICIOUS_PROBES = 24;

/* Among a kernel's parameters, a program is read as constants. */
struct InlineCode {
    static constexpr uint32_t CAPACITY = 128;
    Instruction at[CAPACITY];
};

struct Plan {
    BlockGroups groups;
    uint32_t filters; /* the range filters at the program's start */
    uint32_t task_rows, tasks_per_segment;
    int64_t *spilled_registers; /* in global memory, if shared memory is too small */
};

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

    DEVICE_INLINE void fetch(const Instruction &instruction, int which, Rows &out) const {
        if (instruction.kinds[which] == OPERAND_CONSTANT)
            FOR_EACH_ROW out[row] = instruction.operands[which];
        else
            fetch_register(instruction.operands[which], out);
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

    template <int OPCODE> DEVICE_INLINE void apply(const Instruction &instruction) {
        if (instruction.kinds[1] == OPERAND_CONSTANT && instruction.kinds[2] == OPERAND_CONSTANT) {
            FOR_EACH_ROW value[row] = apply_operation(OPCODE, value[row], instruction.operands[1],
                                                      instruction.operands[2]);
        } else if (opcode_operand_count(OPCODE) > 1) {
            Rows b, c = {};
            fetch(instruction, 1, b);
            if (opcode_operand_count(OPCODE) > 2)
                fetch(instruction, 2, c);
            FOR_EACH_ROW value[row] = apply_operation(OPCODE, value[row], b[row], c[row]);
        }
    }

    DEVICE_INLINE void load_column(const Instruction &instruction) {
        const Chunk chunk = rows.chunk(instruction.index);

        rows.read(chunk, live, instruction.opcode == OP_LOAD_LOCATION ? 0 : chunk.min, value);
        if (instruction.opcode == OP_LOAD_LOCATION) {
            FOR_EACH_ROW value[row] = decode_location(&chunk, value[row]);
        } else if (instruction.opcode == OP_FILTER_RANGE) {
            live &= ~rows.nulls(chunk, live) & rows_where([&](int64_t at) {
                return apply_operation(OP_IN_RANGE, at, instruction.operands[0],
                                       instruction.operands[1]) != (instruction.operands[2] != 0);
            });
        } else if (static_cast<int>(instruction.operands[0]) > chunk.scale) {
            int64_t factor = power_of_ten(instruction.operands[0] - chunk.scale);
            FOR_EACH_ROW value[row] = WRAPPING(value[row], *, factor);
        }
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

    DEVICE_INLINE void find_shared_groups() {
        if (program.sink.kind == SINK_HASH)
            claim_slots();
        else
            FOR_EACH_ROW targets[row] =
                min(static_cast<uint32_t>(value[row]), program.sink.slots - 1);
        if (program.sink.words == program.sink.key_words)
            return;
        /* A dead row joins its neighbour's run, to which it adds nothing. */
        FOR_EACH_ROW targets[row] = live >> row & 1 ? groups.owned_target(targets[row])
                                    : row > 0       ? targets[(row + ROWS - 1) % ROWS]
                                                    : NO_SLOT;
    }

    DEVICE_INLINE void find_targets() {
        if (program.sink.kind == SINK_ROWS)
            append_rows();
        else if (groups.has_owners)
            find_shared_groups();
        else if (!has_one_group(&program.sink))
            FOR_EACH_ROW targets[row] =
                groups.place(min(static_cast<uint32_t>(value[row]), program.sink.slots - 1));
    }

    DEVICE_INLINE uint64_t *slot_word(uint32_t slot, uint32_t word) const {
        return sink_words(program.status) + size_t{slot} * program.sink.words + word;
    }

    template <bool KEEPS_GREATER> DEVICE_INLINE void write_groups(uint32_t word) const {
        uint64_t run = 0;

        if (has_one_group(&program.sink)) {
            FOR_EACH_ROW run = combine_words(KEEPS_GREATER, run, live >> row & 1 ? value[row] : 0);
            groups.write(groups.place(0), word, KEEPS_GREATER, run);
        } else if (!groups.has_owners) {
            FOR_EACH_ROW groups.write(targets[row], word, KEEPS_GREATER,
                                      live >> row & 1 ? value[row] : 0);
        } else {
            /* Neighbours often share a group, and then share one atomic operation. */
            FOR_EACH_ROW {
                run = combine_words(KEEPS_GREATER, run, live >> row & 1 ? value[row] : 0);
                bool ends = row == ROWS - 1 || targets[(row + 1) % ROWS] != targets[row];
                if (ends && run != 0 && targets[row] & BlockGroups::PRIVATE)
                    groups.write(targets[row] ^ BlockGroups::PRIVATE, word, KEEPS_GREATER, run);
                else if (ends)
                    write_shared_word(slot_word(targets[row], word), KEEPS_GREATER, run);
                run = ends ? 0 : run;
            }
        }
    }

    DEVICE_INLINE void write(uint32_t word) const {
        if (program.sink.kind == SINK_ROWS) {
            FOR_EACH_ROW if (live >> row & 1) * slot_word(targets[row], word) = value[row];
        } else if (sink_keeps_greater(&program.sink, word)) {
            write_groups<true>(word);
        } else {
            write_groups<false>(word);
        }
    }

    DEVICE_INLINE void execute(const Instruction &instruction) {
        const GroupTable &input = program.input;
        auto is_true = [](int64_t truth) { return truth != 0; };

        if (instruction.kinds[0] != OPERAND_PREVIOUS && !opcode_reads_input(instruction.opcode))
            fetch(instruction, 0, value);
#define APPLY_CASE(name, operands, result) \
    case OP_##name:                        \
        apply<OP_##name>(instruction);     \
        break;
        switch (instruction.opcode) {
            FOR_EACH_PURE_OPERATION(APPLY_CASE)
        case OP_LOOKUP: {
            const LookupTable table = load_whole(program.tables + instruction.index);
            FOR_EACH_ROW value[row] = table_lookup(&table, value[row]);
        } break;
        case OP_SEARCH: {
            const LookupTable table = load_whole(program.tables + instruction.index);
            FOR_EACH_ROW value[row] = table_search(&table, value[row]);
        } break;
        case OP_LOAD:
        case OP_LOAD_LOCATION:
        case OP_FILTER_RANGE:
            load_column(instruction);
            break;
        case OP_LOAD_NULL: {
            uint32_t nulls = rows.nulls(rows.chunk(instruction.index), live);
            FOR_EACH_ROW value[row] = nulls >> row & 1;
        } break;
        case OP_LOAD_WORD:
            rows.for_each_number(live, [&](int row, size_t at) {
                value[row] = __ldg(input.words + at * input.words_per_slot + instruction.index);
            });
            break;
        case OP_ROW_NUMBER:
            rows.for_each_number(
                live, [&](int row, uint32_t at) { value[row] = int64_t{rows.segment} << 32 | at; });
            break;
        case OP_FILTER:
            live &= rows_where(is_true);
            break;
        case OP_FAIL_IF:
            if (live & rows_where(is_true)) {
                program.status->failed = true;
                live = 0;
            }
            break;
        case OP_FIND_TARGET:
            find_targets();
            break;
        case OP_WRITE:
            write(instruction.index);
            break;
        default:
            __builtin_unreachable();
        }
        if (instruction.target != NO_REGISTER)
            store(instruction.target);
    }
};

static __host__ __device__ size_t queue_size(const Plan &plan) {
    return plan.filters > 0 ? sizeof(uint16_t) * QUEUE_ROWS * WARPS : 0;
}

/* Unless it IS_SMALL, the code is in global memory, and so may the registers be. */
template <bool IS_SMALL>
static __global__ void __launch_bounds__(BLOCK_SIZE, BLOCKS_PER_MULTIPROCESSOR)
    interpret(const __grid_constant__ Program program, const __grid_constant__ Source source,
              const __grid_constant__ Plan plan, const __grid_constant__ InlineCode code) {
    extern __shared__ __align__(16) char memory[];
    BlockGroups groups = plan.groups;
    groups.words = reinterpret_cast<uint64_t *>(memory);
    groups.owners =
        reinterpret_cast<uint32_t *>(groups.words + groups.places() * program.sink.words);
    char *queues = memory + groups.size(program.sink);
    int64_t *registers =
        !IS_SMALL && plan.spilled_registers
            ? plan.spilled_registers + size_t{blockIdx.x} * program.registers * REGISTER_WORDS
            : reinterpret_cast<int64_t *>(queues + queue_size(plan));
    /* By a shuffle, so that the compiler knows it to be the same in all lanes. */
    const uint32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_SIZE, 0);
    const uint32_t tasks = source.segment_count * plan.tasks_per_segment;

    groups.clear(program.sink);
    __syncthreads();
    for (uint32_t round = 0, task = blockIdx.x * WARPS + warp; task - warp < tasks;
         task += gridDim.x * WARPS) {
        uint32_t segment = task / plan.tasks_per_segment,
                 begin = task % plan.tasks_per_segment * plan.task_rows;
        bool has_work = task < tasks && !__any_sync(ALL_LANES, stage_is_lost(program.status));
        WarpRows rows = {program,
                         source,
                         reinterpret_cast<uint16_t *>(queues) + warp * QUEUE_ROWS,
                         segment,
                         begin,
                         has_work ? min(begin + plan.task_rows, source_rows(&source, segment)) : 0};

        for (uint32_t live; rows.next(plan.filters, live);) {
            Lane lane = {program, groups, rows, registers + 2 * threadIdx.x, live};
            for (uint32_t at = plan.filters;
                 at < program.length && __any_sync(ALL_LANES, lane.live); at++)
                lane.execute(IS_SMALL ? code.at[at] : load_whole(program.code + at));
            if (lane.is_lost)
                break;
        }
        if (groups.has_owners && ++round % ROUNDS_BETWEEN_FLUSHES == 0) {
            groups.flush(program.sink, program.status);
            groups.clear(program.sink);
            __syncthreads();
        }
    }
    groups.flush(program.sink, program.status);
}

/* The most shared memory that a block can have. */
static size_t allow_all_shared_memory() {
    int limit = 0;

    cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    for (auto kernel : {interpret<true>, interpret<false>})
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
    return limit;
}

/* The warps take tasks in rounds, so a last round with few tasks would leave most of them idle. */
static void divide_into_tasks(Plan &plan, const Source *source, size_t warps) {
    size_t fewest = divide_up(source->max_rows, MAX_TASK_ROWS);
    size_t rounds = divide_up(fewest * source->segment_count, warps);

    plan.task_rows =
        round_up(divide_up(source->max_rows, rounds * warps / source->segment_count), STEP_ROWS);
    plan.tasks_per_segment = divide_up(source->max_rows, plan.task_rows);
}

void cuda_run_program(Workspace *workspace, const Program *program, const Source *source) {
    static const size_t shared_limit = allow_all_shared_memory();
    Plan plan = {BlockGroups::plan(program->sink)};

    if (source->segment_count == 0 || source->max_rows == 0)
        return;
    while (plan.filters < program->length &&
           program->host_code[plan.filters].opcode == OP_FILTER_RANGE)
        plan.filters++;

    size_t register_size = sizeof(int64_t) * REGISTER_WORDS * program->registers;
    size_t shared_size = plan.groups.size(program->sink) + queue_size(plan);
    bool spills = shared_size + register_size > shared_limit;
    bool is_small = !spills && program->length <= InlineCode::CAPACITY;
    auto kernel = is_small ? interpret<true> : interpret<false>;
    InlineCode code;
    memcpy(code.at, program->host_code, is_small ? sizeof(Instruction) * program->length : 0);
    int blocks_each;
    shared_size += spills ? 0 : register_size;
    check(workspace, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, BLOCK_SIZE,
                                                                   shared_size));

    size_t blocks = static_cast<size_t>(blocks_each) * multiprocessor_count;
    divide_into_tasks(plan, source, blocks * WARPS);
    blocks =
        LESSER(blocks, divide_up(size_t{source->segment_count} * plan.tasks_per_segment, WARPS));
    if (spills)
        plan.spilled_registers =
            static_cast<int64_t *>(workspace->allocate(workspace, blocks * register_size));
    kernel<<<blocks, BLOCK_SIZE, shared_size, workspace->stream->handle>>>(*program, *source, plan,
                                                                           code);
    check(workspace, cudaGetLastError());
    if (spills)
        workspace->release(workspace, plan.spilled_registers);
}
