/* The aggregates of each group: from sorted groups, or in a table that dense labels index. */
#include "kernels/cpu/cpu.h"

#define MAX_DENSE_LABELS ((uint64_t)1 << 18)

typedef struct Summarizing {
    const Column *labels, *values;
    GroupSummary *summaries;
    const Groups *groups;  /* when sorted */
    GroupSummary *carries; /* when sorted: by run */
    int64_t least_label;   /* when dense */
    size_t slots;          /* when dense: summaries for each thread; the last is NULL's */
} Summarizing;

static void summarize_range(void *context, size_t begin, size_t end, int thread) {
    const Summarizing *job = context;

    SPECIALIZE(job->values->type,
               summarize_run(TYPE, job->values, job->groups, (uint32_t)begin, (uint32_t)end,
                             job->summaries, &job->carries[begin / TASK_SIZE]));
}

static Sum add_up_again(const Column *values, const Groups *groups, uint32_t group) {
    Sum sum = empty_sum(values->type);
    WideSum wide = {0};

    for (uint32_t index = groups->starts[group]; index < group_end(groups, group); index++)
        sum_spill(&sum, &wide,
                  sum_add(&sum, values->type,
                          element_bits(values->type, values->values, groups->order[index])));
    sum_round(&sum, &wide);
    return sum;
}

static void finish_range(void *context, size_t begin, size_t end, int thread) {
    const Summarizing *job = context;

    for (uint32_t group = (uint32_t)begin; group < end; group++) {
        GroupSummary *summary = &job->summaries[group];
        size_t last_run = (group_end(job->groups, group) - 1) / TASK_SIZE;

        for (size_t run = job->groups->starts[group] / TASK_SIZE + 1; run <= last_run; run++)
            summary_merge(summary, &job->carries[run], job->values->type);
        summary_finish(summary, job->labels, job->values);
        if (sum_needs_spills(&summary->sum))
            summary->sum = add_up_again(job->values, job->groups, group);
    }
}

GroupSummary *cpu_summarize(Workspace *workspace, const Column *labels, const Column *values,
                            const Groups *groups) {
    size_t runs = divide_up(groups->elements, TASK_SIZE);
    Summarizing job = {.labels = labels,
                       .values = values,
                       .summaries = ALLOCATE(workspace, GroupSummary, groups->count),
                       .groups = groups,
                       .carries = ALLOCATE(workspace, GroupSummary, runs)};

    parallel_for(workspace, groups->elements, TASK_SIZE, summarize_range, &job);
    if (runs > 0)
        parallel_for(workspace, groups->count, divide_up(groups->count, runs), finish_range, &job);
    return job.summaries;
}

SHARED_INLINE void add_to_slots(ElementType type, const Summarizing *job, GroupSummary *table,
                                size_t begin, size_t end) {
    const Column labels = *job->labels, values = *job->values;

    for (size_t position = begin; position < end; position++) {
        size_t slot = column_has_value(&labels, position)
                          ? (size_t)(column_key(&labels, position) - job->least_label)
                          : job->slots - 1;
        summary_add(&table[slot], type, &values, (uint32_t)position);
    }
}

static void add_dense_range(void *context, size_t begin, size_t end, int thread) {
    const Summarizing job = *(const Summarizing *)context;

    SPECIALIZE(job.values->type,
               add_to_slots(TYPE, &job, job.summaries + thread * job.slots, begin, end));
}

GroupSummary *cpu_summarize_dense(Workspace *workspace, const Column *labels, const Column *values,
                                  KeyRange range, uint32_t *group_count) {
    uint64_t span = key_offset(range, range.high, false);
    size_t threads = parallel_threads(workspace, labels->count, TASK_SIZE);

    if (range.low > range.high || span >= MAX_DENSE_LABELS || span * threads > labels->count / 2)
        return NULL;

    Summarizing job = {labels, values, .least_label = range.low, .slots = span + 2};
    job.summaries = ALLOCATE(workspace, GroupSummary, job.slots * threads);
    for (size_t slot = 0; slot < job.slots * threads; slot++)
        job.summaries[slot] = empty_summary(values->type);
    parallel_for(workspace, labels->count, TASK_SIZE, add_dense_range, &job);

    *group_count = 0;
    for (size_t slot = 0; slot < job.slots; slot++) {
        GroupSummary summary = job.summaries[slot];
        for (size_t thread = 1; thread < threads; thread++)
            summary_merge(&summary, &job.summaries[thread * job.slots + slot], values->type);
        if (summary.count == 0)
            continue;
        if (sum_needs_spills(&summary.sum)) {
            workspace->release(workspace, job.summaries);
            return NULL;
        }
        summary_finish(&summary, labels, values);
        job.summaries[(*group_count)++] = summary;
    }
    return job.summaries;
}
