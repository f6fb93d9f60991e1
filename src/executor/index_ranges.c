/* How many rows PostgreSQL's index scans would visit in this execution. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "src/executor/state.h"

/* Each estimate takes some microseconds. */
#define MAX_ESTIMATED_STRETCHES 4

/* PostgreSQL evaluates the same expressions as its index scan starts. */
static Node *evaluate_bounds(Node *node, void *context) {
    if (!node || IsA(node, Const) || IsA(node, List) || !is_column_free((Expr *)node))
        return expression_tree_mutator(node, evaluate_bounds, context);

    int16 length;
    bool by_value, is_null;
    Datum value = ExecEvalExpr(ExecInitExpr((Expr *)node, NULL), context, &is_null);
    get_typlenbyval(exprType(node), &length, &by_value);
    return (Node *)makeConst(exprType(node), exprTypmod(node), exprCollation(node), length, value,
                             is_null, by_value);
}

static double current_selectivity(OffloadState *state, const Branch *branch) {
    return branch->index_conditions
               ? estimate_selectivity(
                     branch,
                     (List *)evaluate_bounds((Node *)branch->index_conditions, state->evaluation))
               : 1;
}

static void scale_by(Prospect *prospect, double selectivity) {
    const Branch *branch = prospect->branch;

    if (branch->index_conditions)
        prospect->scale = Max(selectivity * branch->table_rows, 1) / branch->visited_rows;
}

/* Of many partitions, a few are estimated. Those between two get the lesser share. */
void estimate_by_parameters(OffloadState *state) {
    int last = state->live_count - 1, step = last / MAX_ESTIMATED_STRETCHES + 1;
    double before = current_selectivity(state, state->prospects->branch);

    scale_by(state->prospects, before);
    for (int start = 0; start < last; start += step) {
        int end = Min(start + step, last);
        double after = current_selectivity(state, state->prospects[end].branch);

        for (int index = start + 1; index <= end; index++)
            scale_by(&state->prospects[index], index < end ? Min(before, after) : after);
        before = after;
    }
}

bool range_is_short(OffloadState *state) {
    Plan *plan = state->prospects->branch->probe;
    int64 rows_left = (int64)probed_rows(state->prospects);

    if (list_length(state->plan->branches) > 1 || !plan)
        return false;
    if (!state->probe)
        state->probe = init_plan(state, plan, 0);

    MemoryContext outer = MemoryContextSwitchTo(executor_state(state)->es_query_cxt);
    ExecReScan(state->probe);
    for (; rows_left > 0; rows_left--) {
        const TupleTableSlot *row = ExecProcNode(state->probe);
        if (TupIsNull(row))
            break;
    }
    MemoryContextSwitchTo(outer);
    return rows_left > 0;
}
