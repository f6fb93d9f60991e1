/* PostgreSQL's own plan, below the node. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"

#include "src/compat.h"
#include "src/executor/state.h"

PlanState *init_plan(OffloadState *state, Plan *plan, int jit_flags) {
    EState *estate = executor_state(state);
    int own_flags = estate->es_jit_flags;
    MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);

    estate->es_jit_flags = jit_flags;
    PlanState *node = ExecInitNode(plan, estate, state->flags);
    estate->es_jit_flags = own_flags;
    MemoryContextSwitchTo(outer);
    return node;
}

static void replace_plan(OffloadState *state, Plan *plan, int jit_flags, bool is_altered) {
    PlanState *former = state->postgres;

    /* In this order, so that the tables and indexes stay open. */
    outerPlanState(state) = state->postgres = init_plan(state, plan, jit_flags);
    if (former)
        ExecShutdownNode(former);
    ExecEndNode(former);
    state->postgres_is_altered = is_altered;
    state->postgres_has_run = false;
}

void fallback_init(OffloadState *state, int jit_flags) {
    replace_plan(state, outerPlan(state->node.ss.ps.plan), jit_flags,
                 state->plan->has_pruning && jit_flags == 0 && state->plan->jit_flags != 0);
}

/* A copy of a sequential scan, or of a Gather of one, that passes over the first blocks. */
static Plan *skipping_blocks(const Plan *original, BlockNumber count) {
    Plan *plan = copyObjectImpl(original), *scan = IsA(plan, Gather) ? outerPlan(plan) : plan;
    ItemPointer first = palloc(sizeof *first);

    ItemPointerSet(first, count, FirstOffsetNumber);
    List *operands = list_make2(
        makeVar((int)((Scan *)scan)->scanrelid, SelfItemPointerAttributeNumber, TIDOID, -1, 0, 0),
        makeConst(TIDOID, -1, InvalidOid, sizeof *first, PointerGetDatum(first), false, false));
    scan->qual = lcons(
        makeFuncExpr(F_TIDGE, BOOLOID, operands, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL),
        scan->qual);
    return plan;
}

void fallback_start(OffloadState *state) {
    EState *estate = executor_state(state);
    Plan *plan = outerPlan(state->node.ss.ps.plan);
    MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);

    /* A Gather hands these to its workers as it starts. */
    estate->es_jit_flags |= state->plan->jit_flags;
    /* From version 18, pruning by late values can be set up only once. */
    if (state->head_blocks > 0)
        replace_plan(state, skipping_blocks(plan, state->head_blocks), estate->es_jit_flags, true);
    else if (!state->postgres || (state->postgres_is_altered && !state->has_late_pruning))
        replace_plan(state, plan, estate->es_jit_flags, false);
    if (state->plan->limit_count && !state->plan->has_ties)
        ExecSetTupleBound(state->limit > 0 ? state->limit : -1, state->postgres);
    if (state->postgres_has_run)
        ExecReScan(state->postgres);
    state->postgres_has_run = true;
    /* WHERE CURRENT OF looks here. */
    if (state->node.ss.ss_currentRelation)
        state->node.ss.ss_ScanTupleSlot = ((ScanState *)state->postgres)->ss_ScanTupleSlot;
    MemoryContextSwitchTo(outer);
}

typedef struct Survey {
    Bitmapset *scans;
    bool has_late_pruning;
} Survey;

static void find_live_scans(PlanState *node, Survey *survey);

static void find_live_members(PlanState **members, int count, PartitionPruneState *pruning,
                              Survey *survey) {
    bool is_late = pruning && pruning->do_exec_prune && count > 0;
    const Bitmapset *matching = is_late ? matching_subplans(pruning) : NULL;

    survey->has_late_pruning |= pruning && pruning->do_exec_prune;
    for (int member = 0; member < count; member++)
        if (!is_late || bms_is_member(member, matching))
            find_live_scans(members[member], survey);
}

static void find_live_scans(PlanState *node, Survey *survey) {
    const AppendState *append = (AppendState *)node;
    const MergeAppendState *merge = (MergeAppendState *)node;

    survey->scans = bms_add_member(survey->scans, node->plan->plan_node_id);
    if (IsA(node, AppendState))
        find_live_members(append->appendplans, append->as_nplans, append->as_prune_state, survey);
    else if (IsA(node, MergeAppendState))
        find_live_members(merge->mergeplans, merge->ms_nplans, merge->ms_prune_state, survey);
    else if (IsA(node, SubqueryScanState))
        find_live_scans(((SubqueryScanState *)node)->subplan, survey);
    else if (outerPlanState(node))
        find_live_scans(outerPlanState(node), survey);
}

Bitmapset *fallback_live_scans(OffloadState *state) {
    Survey survey = {0};

    find_live_scans(state->postgres, &survey);
    state->has_late_pruning |= survey.has_late_pruning;
    return survey.scans;
}
