/* Starts the finishing plan, and feeds it: its lowest node, GpuResult, reads the results in turn.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "src/executor/nodes.h"
#include "src/executor/state.h"

typedef struct GpuResultState {
    CustomScanState node;
    OffloadState *owner;
} GpuResultState;

/* The node whose finishing plan is being initialized. */
static OffloadState *initializing;

static void init_finish(OffloadState *state) {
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
    state->finish = init_plan(state, plan, 0);
    estate->es_instrument = instrument;
}

void results_start(OffloadState *state) {
    bool has_run = state->finish != NULL;

    state->current = 0;
    state->next_row = state->claimed_end = 0;
    if (!state->plan->finish)
        return;
    if (!has_run)
        init_finish(state);
    ExecSetTupleBound(state->limit > 0 && !state->plan->has_ties ? state->limit : -1,
                      state->finish);
    if (has_run && state->has_new_results)
        UpdateChangedParamSet(state->finish, state->finish->plan->allParam);
    if (has_run)
        ExecReScan(state->finish);
    state->has_new_results = false;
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
