/* GpuAgg and GpuScan, as PostgreSQL's executor calls them. */
#include "postgres.h"

#include "access/genam.h"
#include "common/int.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "src/compat.h"
#include "src/executor/nodes.h"
#include "src/executor/state.h"

/* While they are open, this session cannot drop or alter them, as under an open cursor. */
static void open_relations(OffloadState *state) {
    ListCell *cell;

    foreach (cell, state->plan->branches)
        ExecOpenScanRelation(executor_state(state), ((Branch *)lfirst(cell))->table_index,
                             state->flags);
    state->indexes = palloc(sizeof(Relation) * list_length(state->plan->indexes));
    foreach (cell, state->plan->indexes)
        state->indexes[foreach_current_index(cell)] = index_open(lfirst_oid(cell), AccessShareLock);
}

/*
 * PostgreSQL's plan is initialized only if it has to be: setting up a hash aggregate, or compiling
 * its expressions, can take longer than the whole offload.
 */
static void begin(CustomScanState *node, EState *estate, int flags) {
    OffloadState *state = (OffloadState *)node;
    const Plan *plan = node->ss.ps.plan;

    state->plan = offload_plan_of(plan);
    state->flags = flags;
    state->user = GetUserId();
    state->is_forbidden = !may_execute(state->plan->functions);
    state->limit_count = ExecInitExpr((Expr *)state->plan->limit_count, NULL);
    state->limit_offset = ExecInitExpr((Expr *)state->plan->limit_offset, NULL);
    /* It hands on other nodes' slots, and reads several tables' rows. */
    node->ss.ps.resultopsfixed = node->ss.ps.scanopsfixed = false;

    /* A Gather sets up the nodes that it finds at its start, and its workers must have the same. */
    if (state->is_forbidden || IsParallelWorker() ||
        (plan->parallel_safe && estate->es_plannedstmt->parallelModeNeeded))
        fallback_init(state, estate->es_jit_flags);
    else if (state->plan->has_pruning)
        fallback_init(state, 0);
    else
        open_relations(state);
}

/* -1 for none. The Limit has evaluated it already, and refused a negative one. */
static int64 evaluate_count(OffloadState *state, ExprState *expr) {
    bool is_null = true;
    Datum count =
        expr ? ExecEvalExprSwitchContext(expr, state->node.ss.ps.ps_ExprContext, &is_null) : 0;

    return is_null ? -1 : DatumGetInt64(count);
}

static int64 evaluate_limit(OffloadState *state) {
    int64 count = evaluate_count(state, state->limit_count), total;
    int64 offset = evaluate_count(state, state->limit_offset);

    return count < 0 || pg_add_s64_overflow(count, Max(offset, 0), &total) ? 0 : total;
}

static void start_way(OffloadState *state) {
    if (state->way == WAY_POSTGRES)
        fallback_start(state);
    else if (state->way == WAY_ENGINE)
        results_start(state);
}

static void start(OffloadState *state) {
    int64 limit = evaluate_limit(state);

    if (state->way == WAY_ENGINE && limit != state->limit)
        state->way = WAY_UNDECIDED;
    if (state->way != WAY_HEAD_START)
        state->head_blocks = 0;
    state->limit = limit;
    if (state->shared)
        state->way = shared_way(state->shared);
    else if (state->way == WAY_UNDECIDED)
        choose_way(state);
    start_way(state);
    state->is_started = true;
}

static TupleTableSlot *next(CustomScanState *node) {
    OffloadState *state = (OffloadState *)node;
    TupleTableSlot *own = node->ss.ps.ps_ResultTupleSlot;

    if (unlikely(!state->is_started))
        start(state);
    if (state->way == WAY_HEAD_START) {
        if (next_head_row(state, own))
            return own;
        attempt_offload(state);
        start_way(state);
    }
    if (state->way == WAY_POSTGRES)
        return ExecProcNode(state->postgres);
    return state->finish ? ExecProcNode(state->finish) : next_fetched_row(state, own);
}

static void rescan(CustomScanState *node) {
    OffloadState *state = (OffloadState *)node;

    end_head_scan(state);
    state->is_started = false;
    if (node->ss.ps.chgParam)
        state->way = WAY_UNDECIDED;
}

static PlanState *active_plan(CustomScanState *node) {
    const OffloadState *state = (OffloadState *)node;
    return state->way == WAY_POSTGRES ? state->postgres : state->finish;
}

static void mark_position(CustomScanState *node) {
    ExecMarkPos(active_plan(node));
}

static void restore_position(CustomScanState *node) {
    ExecRestrPos(active_plan(node));
}

/* The Gather's shared memory is about to go. */
static void shut_down(CustomScanState *node) {
    OffloadState *state = (OffloadState *)node;

    if (state->shared)
        state->way = WAY_UNDECIDED;
    state->shared = NULL;
}

static void end(CustomScanState *node) {
    OffloadState *state = (OffloadState *)node;

    end_head_scan(state);
    ExecEndNode(state->probe);
    ExecEndNode(state->finish);
    ExecEndNode(state->postgres);
    spools_reset(&state->spools);
    for (int index = 0; state->indexes && index < list_length(state->plan->indexes); index++)
        index_close(state->indexes[index], NoLock);
}

static Node *create(CustomScan *plan) {
    static const CustomExecMethods methods = {.CustomName = "gpuagg",
                                              .BeginCustomScan = begin,
                                              .ExecCustomScan = next,
                                              .EndCustomScan = end,
                                              .ReScanCustomScan = rescan,
                                              .MarkPosCustomScan = mark_position,
                                              .RestrPosCustomScan = restore_position,
                                              .EstimateDSMCustomScan = estimate_shared_rows,
                                              .InitializeDSMCustomScan = share_rows,
                                              .ReInitializeDSMCustomScan = unshare_rows,
                                              .InitializeWorkerCustomScan = attach_shared_rows,
                                              .ShutdownCustomScan = shut_down,
                                              .ExplainCustomScan = explain_offload};
    OffloadState *state = palloc0(sizeof *state);

    NodeSetTag(state, T_CustomScanState);
    state->node.methods = &methods;
    return (Node *)state;
}

const CustomScanMethods gpu_agg_methods = {GPU_AGG_NAME, create};
const CustomScanMethods gpu_scan_methods = {GPU_SCAN_NAME, create};

void executor_init(void) {
    RegisterCustomScanMethods(&gpu_agg_methods);
    RegisterCustomScanMethods(&gpu_scan_methods);
    RegisterCustomScanMethods(&gpu_result_methods);
    RegisterCustomScanMethods(&gpu_demand_methods);
    choice_init();
}
