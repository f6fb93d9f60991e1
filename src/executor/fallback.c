/* PostgreSQL's own plan, below the node. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"

#include "src/compat.h"
#include "src/executor/state.h"

/* After an error, PostgreSQL restores the role itself. */
Surroundings begin_late_init(const OffloadState *state, int jit_flags) {
    EState *estate = executor_state(state);
    Surroundings outer = {.jit_flags = estate->es_jit_flags,
                          .memory = MemoryContextSwitchTo(estate->es_query_cxt)};

    GetUserIdAndSecContext(&outer.user, &outer.security);
    if (outer.user != state->user)
        SetUserIdAndSecContext(state->user, outer.security | SECURITY_LOCAL_USERID_CHANGE);
    estate->es_jit_flags = jit_flags;
    return outer;
}

void end_late_init(const OffloadState *state, Surroundings outer) {
    executor_state(state)->es_jit_flags = outer.jit_flags;
    SetUserIdAndSecContext(outer.user, outer.security);
    MemoryContextSwitchTo(outer.memory);
}

PlanState *init_plan(OffloadState *state, Plan *plan, int jit_flags) {
    Surroundings outer = begin_late_init(state, jit_flags);
    PlanState *node = ExecInitNode(plan, executor_state(state), state->flags);

    end_late_init(state, outer);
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
    else if (!state->postgres || (state->postgres_is_altered && !prunes_late(state->postgres)))
        replace_plan(state, plan, estate->es_jit_flags, false);
    state->forgoes_head_start |= state->head_blocks > 0;
    if (state->plan->limit_count)
        bound_by_limit(state, state->postgres);
    if (state->postgres_has_run)
        ExecReScan(state->postgres);
    state->postgres_has_run = true;
    /* WHERE CURRENT OF looks here. */
    if (state->node.ss.ss_currentRelation)
        state->node.ss.ss_ScanTupleSlot = ((ScanState *)state->postgres)->ss_ScanTupleSlot;
    MemoryContextSwitchTo(outer);
}
