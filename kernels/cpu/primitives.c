/* The CPU's table of primitives, and those that only move data. */
#include "kernels/cpu/cpu.h"

const VectorLoops *vector_loops = &portable_loops;

#ifdef __x86_64__
__attribute__((constructor)) static void choose_vector_loops(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        vector_loops = &avx512_loops;
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        vector_loops = &avx2_loops;
}
#endif

typedef struct Gather {
    const void *source;
    size_t size, stride;
    Positions positions;
    void *target;
} Gather;

SHARED_INLINE void gather_items(Gather gather, size_t size, size_t begin, size_t end) {
    for (size_t index = begin; index < end; index++)
        memcpy((char *)gather.target + index * size,
               (const char *)gather.source + position_at(gather.positions, index) * gather.stride,
               size);
}

static void gather_range(void *context, size_t begin, size_t end, int thread) {
    const Gather *gather = context;

    if (gather->size == 4)
        gather_items(*gather, 4, begin, end);
    else if (gather->size == 8)
        gather_items(*gather, 8, begin, end);
    else
        gather_items(*gather, gather->size, begin, end);
}

static void *cpu_gather(Workspace *workspace, const void *base, size_t size, size_t stride,
                        Positions positions) {
    Gather gather = {base, size, stride, positions,
                     workspace->allocate(workspace, size * positions.count)};

    parallel_for(workspace, positions.count, divide_up(4 * TASK_SIZE, size), gather_range, &gather);
    return gather.target;
}

static void gather_bits_range(void *context, size_t begin, size_t end, int thread) {
    const Gather *gather = context;
    Column source = {.validity = gather->source};

    for (; begin < end; begin += 64) {
        uint64_t word = 0;
        for (size_t index = begin; index < LESSER(begin + 64, end); index++)
            word |= (uint64_t)column_has_value(&source, position_at(gather->positions, index))
                    << index % 64;
        ((uint64_t *)gather->target)[begin / 64] = word;
    }
}

static uint64_t *cpu_gather_bits(Workspace *workspace, const uint64_t *bits, Positions positions) {
    Gather gather = {.source = bits,
                     .positions = positions,
                     .target = workspace->allocate(workspace, validity_size(positions.count))};

    parallel_for(workspace, positions.count, TASK_SIZE, gather_bits_range, &gather);
    return gather.target;
}

typedef struct Enumeration {
    const Counter *start;
    int words;
    uint64_t *numbers;
} Enumeration;

static void enumerate_range(void *context, size_t begin, size_t end, int thread) {
    const Enumeration *job = context;

    for (size_t index = begin; index < end; index++)
        counter_add(job->start, index, job->words, job->numbers + index * job->words);
}

static uint64_t *cpu_enumerate(Workspace *workspace, const Counter *start, uint32_t count,
                               int words) {
    Enumeration job = {start, words, ALLOCATE(workspace, uint64_t, (size_t)count * words)};

    parallel_for(workspace, count, TASK_SIZE, enumerate_range, &job);
    return job.numbers;
}

static void cpu_copy(Workspace *workspace, void *target, const void *source, size_t size) {
    if (size > 0)
        memcpy(target, source, size);
}

static void clear_range(void *target, size_t begin, size_t end, int thread) {
    memset((char *)target + begin, 0, end - begin);
}

static void cpu_clear(Workspace *workspace, void *target, size_t size) {
    parallel_for(workspace, size, 32 * TASK_SIZE, clear_range, target);
}

const Primitives cpu_primitives = {
    .extreme = cpu_extreme,
    .count = cpu_count,
    .select = cpu_select,
    .gather = cpu_gather,
    .gather_bits = cpu_gather_bits,
    .sort = cpu_sort,
    .sum = cpu_sum,
    .summarize = cpu_summarize,
    .summarize_dense = cpu_summarize_dense,
    .enumerate = cpu_enumerate,
    .copy = cpu_copy,
    .send = cpu_copy,
    .clear = cpu_clear,
    .run_program = cpu_run_program,
    .map_text = cpu_map_text,
    .map_job = cpu_map_job,
};
