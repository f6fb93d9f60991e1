/*
 * Interprets a program. A thread takes a few consecutive rows through each instruction, so that
 * decoding is shared between them. The latest result stays in hardware registers, and the
 * program's registers are in shared memory.
 */
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include "kernels/cuda/block_groups.cuh"
#include "kernels/cuda/primitives.cuh"

#ifndef GPUAGG_ROWS
#define GPUAGG_ROWS 8
#define GPUAGG_BLOCKS 2
#endif
constexpr int ROWS = GPUAGG_ROWS;
constexpr uint32_t STEP_ROWS = ROWS * BLOCK_SIZE;
constexpr uint32_t TASK_ROWS = 8192;
/* Owned entries change hands now and then, because the frequent groups may change too. */
constexpr uint32_t TASKS_BETWEEN_FLUSHES = 8;

#define FOR_EACH_ROW _Pragma("unroll") for (int row = 0; row < ROWS; row++)

using Rows = int64_t[ROWS];

struct Plan {
    BlockGroups groups;
    uint32_t chunk_count, tasks_per_segment;
    int64_t *spilled_registers; /* in global memory, if shared memory is too small */
};

template <class Code, class Use>
static __device__ __forceinline__ void with_codes_of(const Chunk &chunk, uint32_t first, Use use) {
    using cuda::std::conditional_t;
    constexpr size_t SIZE = sizeof(Code) * ROWS;
    using Load = conditional_t<SIZE == 4, uint32_t, conditional_t<SIZE == 8, uint2, uint4>>;
    const Load *address =
        reinterpret_cast<const Load *>(static_cast<const Code *>(chunk.codes) + first);
    Load loaded[SIZE / sizeof(Load)];
    Code codes[ROWS];

#pragma unroll
    for (size_t part = 0; part < SIZE / sizeof(Load); part++)
        loaded[part] = __ldg(address + part);
    memcpy(codes, loaded, SIZE);
    use(codes);
}

template <class Use>
static __device__ __forceinline__ void with_codes(const Chunk &chunk, uint32_t first, Use use) {
    if (chunk.width == 1) {
        with_codes_of<uint8_t>(chunk, first, use);
    } else if (chunk.width == 2) {
        with_codes_of<uint16_t>(chunk, first, use);
    } else if (chunk.width == 4) {
        with_codes_of<uint32_t>(chunk, first, use);
    } else if (chunk.width == 8) {
        with_codes_of<uint64_t>(chunk, first, use);
    } else {
        const uint8_t zeros[ROWS] = {};
        use(zeros);
    }
}

static __device__ __forceinline__ Instruction load_instruction(const Instruction *address) {
    const uint4 *halves = reinterpret_cast<const uint4 *>(address);
    const uint4 loaded[] = {__ldg(halves), __ldg(halves + 1)};
    Instruction instruction;

    static_assert(sizeof instruction == sizeof loaded);
    memcpy(&instruction, loaded, sizeof instruction);
    return instruction;
}

struct Thread {
    const Program &program;
    const Source &source;
    const BlockGroups &groups;
    const Chunk *chunks;
    int64_t *registers; /* this thread's first; a row is BLOCK_SIZE on */
    uint32_t segment, first;
    uint32_t live; /* a bit for each row */
    Rows value;    /* the latest result */
    uint32_t targets[ROWS];

    __device__ __forceinline__ void fetch(const Instruction &instruction, int which,
                                          Rows &out) const {
        if (instruction.kinds[which] == OPERAND_REGISTER) {
            const int64_t *from =
                registers + static_cast<uint32_t>(instruction.operands[which]) * STEP_ROWS;
            FOR_EACH_ROW out[row] = from[row * BLOCK_SIZE];
        } else if (instruction.kinds[which] == OPERAND_CONSTANT) {
            FOR_EACH_ROW out[row] = instruction.operands[which];
        } else {
            FOR_EACH_ROW out[row] = value[row];
        }
    }

    __device__ __forceinline__ uint32_t nonzero_rows() const {
        uint32_t bits = 0;
        FOR_EACH_ROW bits |= uint32_t{value[row] != 0} << row;
        return bits;
    }

    __device__ __forceinline__ uint32_t null_rows(const Chunk &chunk) const {
        return chunk.nulls ? __ldg(chunk.nulls + first / 8) >> first % 8 : 0;
    }

    __device__ __forceinline__ void load_codes(const Chunk &chunk, int64_t base) {
        with_codes(chunk, first,
                   [&](auto &codes) { FOR_EACH_ROW value[row] = WRAPPING(base, +, codes[row]); });
    }

    __device__ __forceinline__ void keep_served_rows() {
        const Chunk &locations = chunks[LOCATION_COLUMN];
        load_codes(locations, 0);
        FOR_EACH_ROW if (live >> row & 1 && !location_is_served(&source, &locations, value[row]))
            live ^= 1u << row;
    }

    __device__ __forceinline__ void filter_range(const Instruction &instruction) {
        const Chunk &chunk = chunks[instruction.index];
        const CodeRange range = code_range(&instruction, &chunk);

        live &= range.is_empty ? 0 : ~null_rows(chunk);
        if (!range.is_all && !range.is_empty)
            with_codes(chunk, first, [&](auto &codes) {
                using Word = cuda::std::conditional_t<sizeof codes[0] == 8, uint64_t, uint32_t>;
                FOR_EACH_ROW if (Word(codes[row]) - Word(range.first) > Word(range.span)) live &=
                    ~(1u << row);
            });
    }

    __device__ __forceinline__ void load(const Instruction &instruction) {
        const Chunk &chunk = chunks[instruction.index];

        if (instruction.opcode == OP_LOAD) {
            load_codes(chunk, chunk.min);
            if (static_cast<int>(instruction.operands[0]) > chunk.scale) {
                int64_t factor = power_of_ten(instruction.operands[0] - chunk.scale);
                FOR_EACH_ROW value[row] = WRAPPING(value[row], *, factor);
            }
        } else if (instruction.opcode == OP_LOAD_NULL) {
            uint32_t nulls = null_rows(chunk);
            FOR_EACH_ROW value[row] = nulls >> row & 1;
        } else if (instruction.opcode == OP_LOAD_LOCATION) {
            load_codes(chunk, 0);
            FOR_EACH_ROW value[row] = decode_location(&chunk, value[row]);
        } else if (instruction.opcode == OP_LOAD_WORD) {
            const GroupTable &input = program.input;
            FOR_EACH_ROW if (live >> row & 1) value[row] =
                __ldg(input.words + size_t{first + row} * input.words_per_slot + instruction.index);
        } else {
            FOR_EACH_ROW value[row] = (int64_t{segment} << 32) + first + row;
        }
    }

    __device__ __forceinline__ void append_rows() {
        auto lanes = cooperative_groups::coalesced_threads();
        uint32_t mine = __popc(live),
                 through_mine = cooperative_groups::inclusive_scan(lanes, mine);
        unsigned long long next = 0;

        if (lanes.thread_rank() == lanes.size() - 1)
            next = atomicAdd(reinterpret_cast<unsigned long long *>(&program.status->count),
                             through_mine);
        next = lanes.shfl(next, lanes.size() - 1) + through_mine - mine;
        if (next + mine > program.sink.slots)
            live = 0;
        FOR_EACH_ROW targets[row] = live >> row & 1 ? next++ : NO_SLOT;
    }

    __device__ __forceinline__ void find_groups() {
        const SinkShape &sink = program.sink;

        if (sink.kind == SINK_HASH) {
            /* The first probes of all rows overlap. */
            FOR_EACH_ROW if (live >> row & 1) {
                value[row] = first_slot(&sink, registers + row * BLOCK_SIZE, STEP_ROWS);
                prefetch(sink_words(program.status) + value[row] * sink.words);
            }
            FOR_EACH_ROW if (live >> row & 1) {
                value[row] = claim_slot(&sink, program.status, value[row],
                                        registers + row * BLOCK_SIZE, STEP_ROWS);
                if (value[row] == NO_SLOT)
                    live = 0;
            }
        }
        /* A dead row joins its neighbour's run, to which it adds nothing. */
        uint32_t target = NO_SLOT;
        FOR_EACH_ROW {
            if (live >> row & 1)
                target = groups.target(min(static_cast<uint32_t>(value[row]), sink.slots - 1));
            targets[row] = target;
        }
    }

    /* Neighbours often share a group, and then share one atomic operation. */
    template <bool KEEPS_GREATER>
    __device__ __forceinline__ void write_groups(uint32_t word) const {
        uint64_t run = 0;

        FOR_EACH_ROW {
            if (live >> row & 1)
                run = combine_words(KEEPS_GREATER, run, value[row]);
            if (run != 0 && (row == ROWS - 1 || targets[(row + 1) % ROWS] != targets[row])) {
                if (targets[row] & BlockGroups::PRIVATE)
                    groups.write(targets[row] ^ BlockGroups::PRIVATE, word, KEEPS_GREATER, run);
                else
                    write_shared_word(slot_word(targets[row], word), KEEPS_GREATER, run);
                run = 0;
            }
        }
    }

    __device__ __forceinline__ uint64_t *slot_word(uint32_t slot, uint32_t word) const {
        return sink_words(program.status) + size_t{slot} * program.sink.words + word;
    }

    __device__ __forceinline__ void write(uint32_t word) const {
        if (program.sink.kind == SINK_ROWS) {
            FOR_EACH_ROW if (live >> row & 1) * slot_word(targets[row], word) = value[row];
        } else if (sink_keeps_greater(&program.sink, word)) {
            write_groups<true>(word);
        } else {
            write_groups<false>(word);
        }
    }

    __device__ __forceinline__ void apply(const Instruction &instruction) {
        Rows b, c;

        fetch(instruction, 1, b);
        if (opcode_takes_three(instruction.opcode))
            fetch(instruction, 2, c);
        fetch(instruction, 0, value);
#define APPLY_CASE(name, result)                                                               \
    case OP_##name:                                                                            \
        FOR_EACH_ROW value[row] = apply_operation(OP_##name, value[row], b[row],               \
                                                  opcode_takes_three(OP_##name) ? c[row] : 0); \
        break;
        switch (instruction.opcode) { FOR_EACH_PURE_OPERATION(APPLY_CASE) }
    }

    __device__ __forceinline__ void consume(const Instruction &instruction) {
        fetch(instruction, 0, value);
        if (instruction.opcode == OP_WRITE) {
            write(instruction.index);
        } else if (instruction.opcode == OP_FIND_TARGET) {
            program.sink.kind == SINK_ROWS ? append_rows() : find_groups();
        } else if (instruction.opcode == OP_FILTER) {
            live &= nonzero_rows();
        } else if (instruction.opcode == OP_FAIL_IF) {
            if (live & nonzero_rows()) {
                program.status->failed = true;
                live = 0;
            }
        } else {
            const LookupTable table = program.tables[instruction.index];
            if (instruction.opcode == OP_LOOKUP) {
                FOR_EACH_ROW if (live >> row & 1) value[row] = table_lookup(&table, value[row]);
            } else {
                FOR_EACH_ROW value[row] = table_search(&table, value[row]);
            }
        }
    }

    __device__ __forceinline__ void execute(const Instruction &instruction) {
        if (opcode_is_pure(instruction.opcode))
            apply(instruction);
        else if (instruction.opcode == OP_FILTER_RANGE)
            filter_range(instruction);
        else if (instruction.opcode >= OP_LOAD && instruction.opcode <= OP_ROW_NUMBER)
            load(instruction);
        else
            consume(instruction);
        if (instruction.target != NO_REGISTER)
            FOR_EACH_ROW registers[instruction.target * STEP_ROWS + row * BLOCK_SIZE] = value[row];
    }

    static __device__ __forceinline__ void prefetch(const void *address) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
    }

    /* Loads wait for each other, so the columns of a step are requested a step ahead. */
    __device__ __forceinline__ void prefetch_step(uint32_t step_first, uint32_t end) const {
        constexpr uint32_t LINE = 128;

        for (uint32_t used = threadIdx.x / WARP_SIZE; used < program.column_count;
             used += BLOCK_SIZE / WARP_SIZE) {
            const Chunk &chunk = chunks[program.columns[used]];
            uint32_t stop = min(step_first + STEP_ROWS, end) * chunk.width;
            for (uint32_t byte = step_first * chunk.width + lane_id() * LINE; byte < stop;
                 byte += WARP_SIZE * LINE)
                prefetch(static_cast<const char *>(chunk.codes) + byte);
        }
    }

    __device__ __forceinline__ void run_task(uint32_t task_first, uint32_t end) {
        prefetch_step(task_first, end);
        for (uint32_t step_first = task_first; step_first < end; step_first += STEP_ROWS) {
            prefetch_step(step_first + STEP_ROWS, end);
            first = step_first + threadIdx.x * ROWS;
            live = first < end ? low_bits(min(end - first, ROWS)) : 0;
            if (live && source_is_partial(&source, segment))
                keep_served_rows();
            for (uint32_t at = 0; at < program.length && __any_sync(ALL_LANES, live); at++) {
                const Instruction instruction = load_instruction(program.code + at);
                if (live)
                    execute(instruction);
            }
        }
    }
};

template <bool SPILLS>
static __global__ void __launch_bounds__(BLOCK_SIZE, GPUAGG_BLOCKS)
    interpret(const __grid_constant__ Program program, const __grid_constant__ Source source,
              Plan plan) {
    extern __shared__ __align__(16) char memory[];
    BlockGroups groups = plan.groups;
    groups.words = reinterpret_cast<uint64_t *>(memory);
    groups.owners =
        reinterpret_cast<uint32_t *>(groups.words + groups.places() * program.sink.words);
    Chunk *chunks = reinterpret_cast<Chunk *>(memory + groups.size(program.sink));
    int64_t *registers =
        SPILLS ? plan.spilled_registers + size_t{blockIdx.x} * program.registers * STEP_ROWS
               : reinterpret_cast<int64_t *>(chunks + plan.chunk_count);
    Thread thread = {program, source, groups, chunks, registers + threadIdx.x};
    uint32_t tasks_run = 0;

    groups.clear(program.sink);
    for (uint32_t task = blockIdx.x; task < source.segment_count * plan.tasks_per_segment;
         task += gridDim.x) {
        /* Parts of segments vary slowest, so that each block gets as many short last parts. */
        thread.segment = task % source.segment_count;
        uint32_t first = task / source.segment_count * TASK_ROWS;
        uint32_t end = min(first + TASK_ROWS, source_rows(&source, thread.segment));
        if (first >= end)
            continue;

        if (__syncthreads_or(threadIdx.x == 0 && stage_is_lost(program.status)))
            return;
        if (threadIdx.x < program.column_count)
            chunks[program.columns[threadIdx.x]] =
                source.columns[program.columns[threadIdx.x]][thread.segment];
        if (threadIdx.x == 0 && source_is_partial(&source, thread.segment))
            chunks[LOCATION_COLUMN] = source.columns[LOCATION_COLUMN][thread.segment];
        if (groups.has_owners && ++tasks_run % TASKS_BETWEEN_FLUSHES == 0) {
            groups.flush(program.sink, program.status);
            groups.clear(program.sink);
        }
        __syncthreads();
        if (!segment_is_excluded(&program, chunks))
            thread.run_task(first, end);
    }
    groups.flush(program.sink, program.status);
}

/* The most shared memory that a block can have. */
static size_t allow_all_shared_memory() {
    int limit = 0;

    cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    cudaFuncSetAttribute(interpret<false>, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
    return limit;
}

void cuda_run_program(Workspace *workspace, const Program *program, const Source *source) {
    static const size_t shared_limit = allow_all_shared_memory();
    Plan plan = {BlockGroups::plan(program->sink),
                 program->column_count ? program->columns[program->column_count - 1] + 1u : 1u,
                 static_cast<uint32_t>(divide_up(source->max_rows, TASK_ROWS))};
    size_t tasks = size_t{source->segment_count} * plan.tasks_per_segment;
    size_t register_size = sizeof(int64_t) * STEP_ROWS * program->registers;
    size_t shared_size = plan.groups.size(program->sink) + plan.chunk_count * sizeof(Chunk);
    bool spills = shared_size + register_size > shared_limit;
    auto kernel = spills ? interpret<true> : interpret<false>;
    int blocks_each;

    if (tasks == 0)
        return;
    shared_size += spills ? 0 : register_size;
    check(workspace, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, BLOCK_SIZE,
                                                                   shared_size));
    size_t blocks = LESSER(tasks, static_cast<size_t>(blocks_each) * multiprocessor_count);
    if (spills)
        plan.spilled_registers =
            static_cast<int64_t *>(workspace->allocate(workspace, blocks * register_size));
    kernel<<<blocks, BLOCK_SIZE, shared_size, workspace->stream->handle>>>(*program, *source, plan);
    check(workspace, cudaGetLastError());
}
