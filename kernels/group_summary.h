/*
 * The aggregates of one group of an array, and how both engines compute them from sorted groups.
 *
 * The grouped sequence is cut into runs of equal length, so skew costs nothing. A run writes the
 * summary of each group that starts in it. Its share of a group that started earlier is its
 * "carry", which a second pass merges in.
 */
#pragma once

#include "kernels/exact_sum.h"

typedef struct Groups {
    uint32_t *order;  /* the positions, grouped; ascending within a group */
    uint32_t *starts; /* where each group starts in `order` */
    uint32_t count;
    uint32_t elements;
} Groups;

typedef struct GroupSummary {
    Sum sum;
    int64_t min, max; /* keys; once finished, the elements' bits */
    int64_t label;    /* bits; set when finished */
    uint32_t argmin, argmax;
    uint32_t first; /* the group's lowest position */
    uint32_t count, count_values;
    uint32_t label_is_null; /* set when finished */
} GroupSummary;

SHARED_INLINE GroupSummary empty_summary(ElementType type) {
    GroupSummary summary;
    memset(&summary, 0, sizeof summary);
    summary.sum = empty_sum(type);
    summary.min = INT64_MAX;
    summary.max = INT64_MIN;
    summary.argmin = summary.argmax = summary.first = NO_POSITION;
    return summary;
}

/* Positions must come in ascending order. `type` is that of `values`, as a constant. */
SHARED_INLINE void summary_add(GroupSummary *summary, ElementType type, const Column *values,
                               uint32_t position) {
    if (summary->count++ == 0)
        summary->first = position;
    if (!column_has_value(values, position))
        return;

    int64_t bits = element_bits(type, values->values, position);
    int64_t key = element_key(type, bits);
    bool is_first = summary->count_values++ == 0;
    if (key < summary->min || is_first) {
        summary->min = key;
        summary->argmin = position;
    }
    if (key > summary->max || is_first) {
        summary->max = key;
        summary->argmax = position;
    }
    sum_spill(&summary->sum, NULL, sum_add(&summary->sum, type, bits));
}

SHARED_INLINE void summary_merge(GroupSummary *summary, const GroupSummary *other,
                                 ElementType type) {
    Extreme least = {summary->min, summary->argmin}, other_least = {other->min, other->argmin};
    Extreme most = {~summary->max, summary->argmax}, other_most = {~other->max, other->argmax};

    least = better_extreme(least, other_least);
    most = better_extreme(most, other_most);
    summary->min = least.key;
    summary->argmin = least.position;
    summary->max = ~most.key;
    summary->argmax = most.position;
    summary->first = LESSER(summary->first, other->first);
    summary->count += other->count;
    summary->count_values += other->count_values;
    sum_merge(&summary->sum, &other->sum, type, NULL);
}

/* A sum that needs its spills is left as it is, to be added up again. */
SHARED_INLINE void summary_finish(GroupSummary *summary, const Column *labels,
                                  const Column *values) {
    summary->label = element_bits(labels->type, labels->values, summary->first);
    summary->label_is_null = !column_has_value(labels, summary->first);
    if (summary->count_values > 0 && element_is_float(values->type)) {
        summary->min = element_bits(values->type, values->values, summary->argmin);
        summary->max = element_bits(values->type, values->values, summary->argmax);
        if (!sum_needs_spills(&summary->sum))
            sum_round(&summary->sum, NULL);
    }
}

SHARED_INLINE uint32_t group_end(const Groups *groups, uint32_t group) {
    return group + 1 < groups->count ? groups->starts[group + 1] : groups->elements;
}

/* The group that holds this index of the grouped sequence. */
SHARED_INLINE uint32_t group_at(const Groups *groups, uint32_t index) {
    uint32_t low = 0, high = groups->count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low + 1) / 2;
        if (groups->starts[middle] <= index)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

SHARED_INLINE void summarize_run(ElementType type, const Column *values, const Groups *groups,
                                 uint32_t index, uint32_t end, GroupSummary *summaries,
                                 GroupSummary *carry) {
    for (uint32_t group = group_at(groups, index); index < end; group++) {
        GroupSummary *target = groups->starts[group] == index ? &summaries[group] : carry;
        GroupSummary summary = empty_summary(type);
        for (uint32_t stop = LESSER(end, group_end(groups, group)); index < stop; index++)
            summary_add(&summary, type, values, groups->order[index]);
        *target = summary;
    }
}
