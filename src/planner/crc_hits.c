/* A row whose gpu_crc_filter gives nothing adds nothing to the result, so a scan may skip it. */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/functions/calls.h"
#include "src/planner/planner.h"

/* Several in a select list run side by side, each padded with NULLs. */
static Node *only_set_function(List *targets) {
    Node *found = NULL;
    ListCell *cell;

    foreach (cell, targets) {
        Node *expr = (Node *)lfirst_node(TargetEntry, cell)->expr;
        if (!expression_returns_set(expr))
            continue;
        if (found && !equal(found, expr))
            return NULL;
        found = expr;
    }
    return found;
}

static Node *over_outer_row(Node *node, void *nest_params) {
    const Param *param = (Param *)node;
    ListCell *cell;

    if (node && IsA(node, Param) && param->paramkind == PARAM_EXEC)
        foreach (cell, nest_params)
            if (lfirst_node(NestLoopParam, cell)->paramno == param->paramid)
                return (Node *)lfirst_node(NestLoopParam, cell)->paramval;
    return expression_tree_mutator(node, over_outer_row, nest_params);
}

/* An outer join keeps rows without a partner. */
static Node *joined_function(const NestLoop *loop) {
    const Plan *inner = innerPlan(loop);

    if (IsA(inner, Memoize))
        inner = outerPlan(inner);
    if (!IsA(inner, FunctionScan) || list_length(((const FunctionScan *)inner)->functions) != 1 ||
        (loop->join.jointype != JOIN_INNER && loop->join.jointype != JOIN_SEMI))
        return NULL;
    return over_outer_row(
        linitial_node(RangeTblFunction, ((const FunctionScan *)inner)->functions)->funcexpr,
        loop->nestParams);
}

const FuncExpr *find_search(const Plan *plan) {
    const FuncExpr *call =
        (FuncExpr *)(IsA(plan, NestLoop) ? joined_function((const NestLoop *)plan)
                                         : only_set_function(plan->targetlist));

    return call && IsA(call, FuncExpr) && own_function(call->funcid) == gpu_crc_filter &&
                   !is_column_free(linitial(call->args))
               ? call
               : NULL;
}

/* gpu_crc_count beside this gpu_crc_filter, or InvalidOid. */
static Oid counting_twin(Oid filter) {
    Oid *types;
    int count;

    get_func_signature(filter, &types, &count);
    Oid twin = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, PointerGetDatum("gpu_crc_count"),
                               PointerGetDatum(buildoidvector(types, count)),
                               ObjectIdGetDatum(get_func_namespace(filter)));
    return own_function(twin) == gpu_crc_count ? twin : InvalidOid;
}

Expr *crc_hit_condition(const FuncExpr *search) {
    Oid twin = search ? counting_twin(search->funcid) : InvalidOid;

    if (!OidIsValid(twin))
        return NULL;
    FuncExpr *hits = makeFuncExpr(twin, INT8OID, search->args, InvalidOid, search->inputcollid,
                                  COERCE_EXPLICIT_CALL);
    Const *zero = makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, true);
    return (Expr *)makeFuncExpr(F_INT8GT, BOOLOID, list_make2(hits, zero), InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CALL);
}
