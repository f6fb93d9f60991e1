/* Runs a program: deals its rows out to warps, whose lanes interpret it. */
#include "kernels/cuda/lane.cuh"
#include "kernels/cuda/primitives.cuh"

/* With fewer, loads wait; with more, the compiler runs out of hardware registers. */
constexpr int BLOCKS_PER_MULTIPROCESSOR = 3;
constexpr int WARPS = BLOCK_SIZE / WARP_SIZE;
constexpr uint32_t MAX_TASK_ROWS = 8192;
/* Owned entries change hands now and then, because the frequent groups may change too. */
constexpr uint32_t ROUNDS_BETWEEN_FLUSHES = 2;

/* Among a kernel's parameters, a program is read as constants. */
struct InlineCode {
    static constexpr uint32_t CAPACITY = 192;
    MicroOp at[CAPACITY];
};

struct Plan {
    BlockGroups groups;
    uint32_t filters; /* the range filters at the program's start */
    uint32_t task_rows, tasks_per_segment;
    MicroOp *long_code;         /* in global memory, if it is not inline */
    int64_t *spilled_registers; /* in global memory, if shared memory is too small */
};

static __host__ __device__ size_t queue_size(const Plan &plan) {
    return plan.filters > 0 ? sizeof(uint16_t) * QUEUE_ROWS * WARPS : 0;
}

/* A small program has inline code, registers in shared memory, and no loops over text. */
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
            if (__any_sync(ALL_LANES, live))
                lane.run<!IS_SMALL>([&](uint32_t at) {
                    return IS_SMALL ? code.at[at] : load_whole(plan.long_code + at);
                });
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

/* The inline code serves as a buffer for code that goes to global memory. */
static void decode(Workspace *workspace, const Decoder &decoder, const Plan &plan,
                   InlineCode &code) {
    size_t length = 0;

    decoder.decode(plan.filters, [&](MicroOp op) {
        size_t held = length++ % InlineCode::CAPACITY;
        code.at[held++] = op;
        if (plan.long_code && (held == InlineCode::CAPACITY || op.kind == MICRO_END))
            cuda_send(workspace, plan.long_code + length - held, code.at, held * sizeof op);
    });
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
    Decoder decoder = {*program, plan.groups.has_owners, 1};
    size_t length = 0;
    bool has_text = false;
    decoder.decode(plan.filters, [&](MicroOp op) {
        length++;
        has_text |= op.kind == MICRO_TEXT;
    });
    bool is_small = !spills && !has_text && length <= InlineCode::CAPACITY;
    auto kernel = is_small ? interpret<true> : interpret<false>;
    int blocks_each;
    shared_size += spills ? 0 : register_size;
    check(workspace, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, BLOCK_SIZE,
                                                                   shared_size));

    size_t blocks = static_cast<size_t>(blocks_each) * multiprocessor_count;
    divide_into_tasks(plan, source, blocks * WARPS);
    size_t warp_groups = divide_up(size_t{source->segment_count} * plan.tasks_per_segment, WARPS);
    blocks = LESSER(blocks, warp_groups);
    decoder.rows_per_block = divide_up(warp_groups, blocks) * WARPS * plan.task_rows;

    InlineCode code;
    size_t spill_size = spills ? blocks * register_size : 0;
    char *global =
        is_small ? nullptr : ALLOCATE(workspace, char, spill_size + length * sizeof(MicroOp));
    plan.spilled_registers = spills ? reinterpret_cast<int64_t *>(global) : nullptr;
    plan.long_code = reinterpret_cast<MicroOp *>(global + spill_size);
    decode(workspace, decoder, plan, code);
    kernel<<<blocks, BLOCK_SIZE, shared_size, workspace->stream->handle>>>(*program, *source, plan,
                                                                           code);
    check(workspace, cudaGetLastError());
    if (global)
        workspace->release(workspace, global);
}
