/* Starts the finishing plan, and feeds it: its lowest node, GpuResult, reads the results. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "src/executor/nodes.h"
#include "src/executor/state.h"

#define SORTED_ROW_OVERHEAD 64
/* The width is only an estimate, and a merge needs room twice. */
#define SIZE_MARGIN 4

typedef struct GpuResultState {
    CustomScanState node;
    OffloadState *owner;
} GpuResultState;

/* The node whose finishing plan is being initialized. */
static OffloadState *initializing;

static PlanState *init_finish(OffloadState *state) {
    EState *estate = executor_state(state);
    Plan *plan = state->plan->finish;
    int instrument = estate->es_instrument;

    if (state->flags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK)) {
        Material *material = MemoryContextAllocZero(estate->es_query_cxt, sizeof *material);

        material->plan = (Plan){T_Material, .targetlist = plan->targetlist, .lefttree = plan,
                                .extParam = plan->extParam, .allParam = plan->allParam};
        plan = &material->plan;
    }
    /* EXPLAIN does not show these nodes: how many groups the engine let through is its business. */
    estate->es_instrument = 0;
    initializing = state;
    PlanState *finish = init_plan(state, plan, 0);
    estate->es_instrument = instrument;
    return finish;
}

static void rewind_results(OffloadState *state) {
    state->current = 0;
    state->next_row = state->claimed_end = 0;
}

static int64 tuple_bound(const OffloadState *state) {
    return state->limit > 0 && !state->plan->has_ties ? state->limit : -1;
}

void bound_by_limit(const OffloadState *state, PlanState *plan) {
    ExecSetTupleBound(tuple_bound(state), plan);
}

static uint64 result_rows(const OffloadState *state) {
    uint64 rows = 0;

    for (int index = 0; index < state->live_count; index++)
        rows += state->results[index].rows.count;
    return rows;
}

/* PostgreSQL's plan may sort nothing, or have the limit for each of its workers. */
bool results_need_large_files(const OffloadState *state) {
    const Plan *finish = state->plan->finish;
    ListCell *cell;

    if (temp_file_limit < 0 || !finish || !outerPlan(finish))
        return false;
    double size =
        (double)result_rows(state) * (SORTED_ROW_OVERHEAD + state->node.ss.ps.plan->plan_width);
    foreach (cell, state->spools.members)
        size += (double)((Spool *)lfirst(cell))->size;
    return SIZE_MARGIN * size / 1024 > Max(work_mem, temp_file_limit);
}

void results_start(OffloadState *state) {
    bool has_run = state->finish != NULL;

    rewind_results(state);
    if (!state->plan->finish)
        return;
    if (!has_run)
        state->finish = init_finish(state);
    bound_by_limit(state, state->finish);
    if (has_run && state->has_new_results)
        UpdateChangedParamSet(state->finish, state->finish->plan->allParam);
    if (has_run)
        ExecReScan(state->finish);
    state->has_new_results = false;
}

typedef struct Rehearsal {
    OffloadState *state;
    EState *estate;
} Rehearsal;

static void read_wanted_groups(void *context) {
    const Rehearsal *rehearsal = context;
    OffloadState *state = rehearsal->state;

    initializing = state;
    PlanState *finish = ExecInitNode(state->plan->finish, rehearsal->estate, 0);
    bound_by_limit(state, finish);
    for (int64 row = 0; row != tuple_bound(state); row++) {
        const TupleTableSlot *group = ExecProcNode(finish);
        if (TupIsNull(group))
            break;
    }
    ExecEndNode(finish);
}

/* They cannot start in a trap. A function's arguments are all evaluated, unlike those of CASE. */
static bool run_certain_init_plans(Node *node, void *context) {
    if (!node)
        return false;
    if (IsA(node, Param))
        ExecEvalExpr(ExecInitExpr((Expr *)node, NULL), context, &(bool){false});
    return (IsA(node, List) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
            IsA(node, RelabelType)) &&
           expression_tree_walker(node, run_certain_init_plans, context);
}

/* With an executor state of its own, which an error may leave in any condition. */
bool results_finish_without_error(OffloadState *state) {
    const EState *outer = executor_state(state);

    if (result_rows(state) == 0)
        return true;
    run_certain_init_plans((Node *)state->plan->certain, state->evaluation);
    if (!can_trap(state->evaluation, (Expr *)state->plan->fallible))
        return false;
    EState *estate = CreateExecutorState();
    estate->es_param_list_info = outer->es_param_list_info;
    estate->es_param_exec_vals = outer->es_param_exec_vals;
    rewind_results(state);

    MemoryContext context = MemoryContextSwitchTo(estate->es_query_cxt);
    bool succeeds = succeeds_in_trap(read_wanted_groups, &(Rehearsal){state, estate});
    MemoryContextDelete(MemoryContextSwitchTo(context));
    return succeeds;
}

static TupleTableSlot *next_group(OffloadState *state, ExprContext *context, TupleTableSlot *slot) {
    ExecClearTuple(slot);
    for (; state->current < state->live_count; state->current++, state->next_row = 0) {
        OffloadResult *result = &state->results[state->current];

        if (state->next_row == result->rows.count)
            continue;
        MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        for (int column = 0; column < slot->tts_tupleDescriptor->natts; column++)
            slot->tts_values[column] = read_result_column(&result->columns[column], state->next_row,
                                                          &slot->tts_isnull[column]);
        MemoryContextSwitchTo(outer);
        state->next_row++;
        return ExecStoreVirtualTuple(slot);
    }
    return NULL;
}

static TupleTableSlot *next_result(ScanState *node) {
    OffloadState *owner = ((GpuResultState *)node)->owner;

    return owner->plan->is_grouped
               ? next_group(owner, node->ps.ps_ExprContext, node->ss_ScanTupleSlot)
               : next_fetched_row(owner, node->ss_ScanTupleSlot);
}

/* An execution that checks a row again runs PostgreSQL's plan. */
static TupleTableSlot *next(CustomScanState *node) {
    return ExecScan(&node->ss, next_result, NULL);
}

static void begin(CustomScanState *node, EState *estate, int flags) {
    ((GpuResultState *)node)->owner = initializing;
}

/* The owner rewinds the results, and frees them. */
static void do_nothing(CustomScanState *node) {}

static Node *create(CustomScan *plan) {
    static const CustomExecMethods methods = {GPU_RESULT_NAME, begin, next, do_nothing, do_nothing};
    GpuResultState *state = palloc0(sizeof *state);

    NodeSetTag(state, T_CustomScanState);
    state->node.methods = &methods;
    return (Node *)state;
}

const CustomScanMethods gpu_result_methods = {GPU_RESULT_NAME, create};
