/* The GPU's table of primitives, and those that only move data. */
#include "kernels/cuda/primitives.cuh"

/* `size` and `stride` are in units. */
template <class Unit>
static __global__ void gather_units(const Unit *base, uint32_t size, size_t stride,
                                    Positions positions, Unit *target) {
    size_t unit = grid_thread();

    if (unit < size_t{size} * positions.count) {
        size_t index = size == 1 ? unit : unit / size;
        target[unit] = base[position_at(positions, index) * stride + (unit - index * size)];
    }
}

template <class Unit>
static void *gather_as(Workspace *workspace, const void *base, size_t size, size_t stride,
                       Positions positions) {
    uint32_t units = size / sizeof(Unit);
    Unit *target = ALLOCATE(workspace, Unit, size_t{units} * positions.count);

    launch<gather_units<Unit>>(workspace, size_t{units} * positions.count,
                               static_cast<const Unit *>(base), units, stride / sizeof(Unit),
                               positions, target);
    return target;
}

static void *cuda_gather(Workspace *workspace, const void *base, size_t size, size_t stride,
                         Positions positions) {
    size_t alignment = size | stride;
    auto gather = alignment % 8 == 0   ? gather_as<uint64_t>
                  : alignment % 4 == 0 ? gather_as<uint32_t>
                                       : gather_as<uint8_t>;
    return gather(workspace, base, size, stride, positions);
}

static __global__ void gather_validity(Column source, Positions positions, uint32_t *target) {
    size_t index = grid_thread();
    bool present =
        index < positions.count && column_has_value(&source, position_at(positions, index));
    uint32_t word = __ballot_sync(ALL_LANES, present);

    if (lane_id() == 0 && index < round_up(positions.count, 64))
        target[index / WARP_SIZE] = word;
}

static uint64_t *cuda_gather_bits(Workspace *workspace, const uint64_t *bits, Positions positions) {
    void *target = workspace->allocate(workspace, validity_size(positions.count));

    launch<gather_validity>(workspace, positions.count, Column{nullptr, bits}, positions,
                            static_cast<uint32_t *>(target));
    return static_cast<uint64_t *>(target);
}

static __global__ void write_numbers(Counter start, uint32_t count, int words, uint64_t *numbers) {
    if (grid_thread() < count)
        counter_add(&start, grid_thread(), words, numbers + grid_thread() * words);
}

static uint64_t *cuda_enumerate(Workspace *workspace, const Counter *start, uint32_t count,
                                int words) {
    uint64_t *numbers = ALLOCATE(workspace, uint64_t, size_t{count} * words);

    launch<write_numbers>(workspace, count, *start, count, words, numbers);
    return numbers;
}

void cuda_copy(Workspace *workspace, void *target, const void *source, size_t size) {
    if (size == 0)
        return;
    check(workspace,
          cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, workspace->stream->handle));
    wait_for_stream(workspace);
}

const Primitives cuda_primitives = {
    .extreme = cuda_extreme,
    .count = cuda_count,
    .select = cuda_select,
    .gather = cuda_gather,
    .gather_bits = cuda_gather_bits,
    .sort = cuda_sort,
    .sum = cuda_sum,
    .summarize = cuda_summarize,
    .summarize_dense = nullptr,
    .enumerate = cuda_enumerate,
    .copy = cuda_copy,
    .send = cuda_send,
    .clear = cuda_clear,
    .run_program = cuda_run_program,
    .map_text = cuda_map_text,
    .map_job = cuda_map_job,
};
