/* Which partitions PostgreSQL's plan would read, as its own initialized nodes tell. */
#include "postgres.h"

#include "executor/execPartition.h"
#include "executor/executor.h"

#include "src/compat.h"
#include "src/executor/state.h"

typedef struct Members {
    PlanState **plans;
    int count;
    PartitionPruneState *late_pruning;
} Members;

static Members members_of(PlanState *node) {
    const AppendState *append = (AppendState *)node;
    const MergeAppendState *merge = (MergeAppendState *)node;
    PlanState **input =
        IsA(node, SubqueryScanState) ? &((SubqueryScanState *)node)->subplan : &node->lefttree;
    Members members = IsA(node, AppendState) ? (Members){append->appendplans, append->as_nplans,
                                                         append->as_prune_state}
                      : IsA(node, MergeAppendState)
                          ? (Members){merge->mergeplans, merge->ms_nplans, merge->ms_prune_state}
                          : (Members){input, *input != NULL};

    if (members.late_pruning && !members.late_pruning->do_exec_prune)
        members.late_pruning = NULL;
    return members;
}

bool prunes_late(PlanState *node) {
    Members members = members_of(node);

    for (int member = 0; !members.late_pruning && member < members.count; member++)
        if (prunes_late(members.plans[member]))
            return true;
    return members.late_pruning != NULL;
}

static Bitmapset *add_live_scans(Bitmapset *scans, PlanState *node) {
    Members members = members_of(node);

    /* Behind a closed gate, the values to prune by could raise an error. */
    if (IsA(node, ResultState) && prunes_late(node) &&
        !ExecQualAndReset(((ResultState *)node)->resconstantqual, node->ps_ExprContext))
        return scans;

    bool is_pruned = members.late_pruning && members.count > 0;
    const Bitmapset *matching = is_pruned ? matching_subplans(members.late_pruning) : NULL;
    for (int member = 0; member < members.count; member++)
        if (!is_pruned || bms_is_member(member, matching))
            scans = add_live_scans(scans, members.plans[member]);
    return bms_add_member(scans, node->plan->plan_node_id);
}

Bitmapset *live_scans(const OffloadState *state) {
    return add_live_scans(NULL, state->postgres);
}
