/* The aggregates of each group, by the runs and carries of kernels/group_summary.h. */
#include "kernels/cuda/collective.cuh"
#include "kernels/cuda/primitives.cuh"

constexpr uint32_t RUN_SIZE = 64;

template <ElementType TYPE>
static __global__ void summarize_runs(Column values, Groups groups, GroupSummary *summaries,
                                      GroupSummary *carries) {
    size_t run = grid_thread(), first = run * RUN_SIZE;

    if (first < groups.elements)
        summarize_run(TYPE, &values, &groups, first, LESSER(first + RUN_SIZE, groups.elements),
                      summaries, &carries[run]);
}

/* A warp for each run. That of a group's first carry merges all its carries. */
static __global__ void merge_carries(ElementType type, Groups groups, GroupSummary *summaries,
                                     const GroupSummary *carries) {
    size_t run = grid_thread() / WARP_SIZE;

    if (run * RUN_SIZE >= groups.elements)
        return;
    uint32_t group = group_at(&groups, run * RUN_SIZE);
    if (groups.starts[group] / RUN_SIZE + 1 != run)
        return;

    GroupSummary merged = lane_id() == 0 ? summaries[group] : empty_summary(type);
    for (run += lane_id(); run * RUN_SIZE < group_end(&groups, group); run += WARP_SIZE)
        summary_merge(&merged, &carries[run], type);
    merged = warp_reduce(
        merged, [&](GroupSummary &a, const GroupSummary &b) { summary_merge(&a, &b, type); });
    if (lane_id() == 0)
        summaries[group] = merged;
}

/* `spilled` gets a count, and then the groups whose sums need their spills. */
static __global__ void finish_summaries(Column labels, Column values, uint32_t count,
                                        GroupSummary *summaries, uint32_t *spilled) {
    size_t group = grid_thread();

    if (group >= count)
        return;
    summary_finish(&summaries[group], &labels, &values);
    if (sum_needs_spills(&summaries[group].sum))
        spilled[1 + atomicAdd(spilled, 1)] = group;
}

static __global__ void add_up_again(Column values, Groups groups, GroupSummary *summaries,
                                    const uint32_t *spilled) {
    __shared__ WideSum spills;

    for (uint32_t item = blockIdx.x; item < spilled[0]; item += gridDim.x) {
        uint32_t group = spilled[1 + item];
        Sum sum = empty_sum(values.type);

        if (threadIdx.x == 0)
            spills = {};
        __syncthreads();
        for (uint32_t index = groups.starts[group] + threadIdx.x; index < group_end(&groups, group);
             index += BLOCK_SIZE)
            sum_spill(&sum, &spills,
                      sum_add(&sum, values.type,
                              element_bits(values.type, values.values, groups.order[index])));
        sum = block_reduce(sum,
                           [&](Sum &a, const Sum &b) { sum_merge(&a, &b, values.type, &spills); });
        if (threadIdx.x == 0) {
            sum_round(&sum, &spills);
            summaries[group].sum = sum;
        }
    }
}

GroupSummary *cuda_summarize(Workspace *workspace, const Column *labels, const Column *values,
                             const Groups *groups) {
    size_t runs = divide_up(groups->elements, RUN_SIZE);
    GroupSummary *summaries = ALLOCATE(workspace, GroupSummary, groups->count);
    GroupSummary *carries = ALLOCATE(workspace, GroupSummary, runs);
    bool is_float = element_is_float(values->type);
    uint32_t *spilled =
        is_float ? allocate_zeroed<uint32_t>(workspace, 1 + groups->count) : nullptr;

    SPECIALIZE(values->type,
               launch<summarize_runs<TYPE>>(workspace, runs, *values, *groups, summaries, carries));
    launch<merge_carries>(workspace, runs * WARP_SIZE, values->type, *groups, summaries, carries);
    launch<finish_summaries>(workspace, groups->count, *labels, *values, groups->count, summaries,
                             spilled);
    if (is_float)
        launch_resident<add_up_again>(workspace, size_t{groups->count} * BLOCK_SIZE, *values,
                                      *groups, summaries, spilled);
    return summaries;
}
