/*
 * Chooses the size of a hash table. One that fills up wastes a pass, one that is too large wastes
 * the time to clear and scan it, and the planner's estimate of many groups is often off a
 * hundredfold. So they are counted first, roughly, by a pass that costs far less than grouping.
 */
#include "postgres.h"

#include "src/translator/groups/grouping.h"

#define MIN_SLOTS 65536
#define MAX_TRUSTED_GROUPS 4096
/* Where a condition keeps less than this part of the rows, counting costs as much as grouping. */
#define FEW_ROWS_SHARE 128
/* Short searches are worth more than memory, until the table outgrows the caches. */
#define SLOTS_PER_GROUP 2.25
#define SLOTS_PER_FEW_GROUPS 4
#define FEW_GROUPS 1000000
/* The count's relative error is about 1 / sqrt(BUCKETS). */
#define BUCKETS 1024

/* With n hashes in a bucket, the gap between the greatest and the top is about 1/n of the range. */
static double count_groups(Translator *translator, const Grouping *grouping) {
    SinkShape sink = {SINK_DENSE, BUCKETS, 1, .keeps_greater = {1}};
    Stage stage = stage_copy(&translator->stage);
    Term *hash = constant(0);
    double gaps = 0, used = 0;
    ListCell *cell;

    foreach (cell, grouping->packed_keys)
        hash = unary(OP_HASH, binary(OP_ADD, lfirst(cell), hash));
    stage_add(&stage, OP_FIND_TARGET, with_constant(OP_AND, hash, BUCKETS - 1), 0);
    stage_add(&stage, OP_WRITE, hash, 0);

    Answer greatest = stage_run(translator, &stage, &sink, false);
    for (uint64 bucket = 0; bucket < greatest.count; bucket++) {
        gaps += 1 - (double)greatest.words[bucket] * 0x1p-32;
        used += greatest.words[bucket] != 0;
    }
    return BUCKETS * used / Max(gaps, 1e-9);
}

static double slots_for(double groups) {
    return Max(groups * SLOTS_PER_GROUP, Min(groups, FEW_GROUPS) * SLOTS_PER_FEW_GROUPS);
}

uint32 size_hash_table(Translator *translator, const Grouping *grouping, uint32 too_few) {
    const Estimate estimate = grouping->estimate;
    double ample = slots_for(grouping->most_groups) + 64, slots;

    if (too_few == MAX_SINK_SLOTS)
        decline(translator, "the query has too many groups");
    if (too_few == 0 && (ample <= MIN_SLOTS || estimate.groups <= MAX_TRUSTED_GROUPS))
        slots = MIN_SLOTS;
    else if (too_few == 0 && estimate.rows * FEW_ROWS_SHARE <= (double)grouping->rows)
        slots = slots_for(estimate.rows);
    else
        slots = slots_for(count_groups(translator, grouping));
    return (uint32)Min(Max(Min(Max(slots, MIN_SLOTS), ample), 2.0 * too_few), MAX_SINK_SLOTS);
}
