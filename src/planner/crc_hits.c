/* A row whose gpu_crc_filter gives nothing adds nothing to the result, so a scan may skip it. */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/functions/calls.h"
#include "src/planner/planner.h"

static bool collect_set_functions(Node *node, void *found) {
    if (node && ((IsA(node, FuncExpr) && ((FuncExpr *)node)->funcretset) ||
                 (IsA(node, OpExpr) && ((OpExpr *)node)->opretset)))
        *(List **)found = list_append_unique(*(List **)found, node);
    return node && expression_tree_walker(node, collect_set_functions, found);
}

/* The set-returning calls without whose rows there is no result row. */
static List *required_calls(PlannerInfo *root) {
    const Query *query = root->parse;
    List *calls = NIL;

    /* Several in a select list run side by side, each padded with NULLs. */
    if (query->hasTargetSRFs && bms_membership(root->all_baserels) == BMS_SINGLETON &&
        !query->hasAggs && !query->groupClause && !query->groupingSets && !query->hasWindowFuncs &&
        !query->hasDistinctOn && !root->hasHavingQual)
        collect_set_functions((Node *)root->processed_tlist, &calls);
    if (list_length(calls) > 1)
        calls = NIL;
    for (int index = 1; index < root->simple_rel_array_size; index++) {
        const RangeTblEntry *entry = planner_rt_fetch(index, root);
        if (root->simple_rel_array[index] && entry->rtekind == RTE_FUNCTION &&
            list_length(entry->functions) == 1)
            calls = lappend(calls, linitial_node(RangeTblFunction, entry->functions)->funcexpr);
    }
    return calls;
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

Expr *crc_hit_condition(PlannerInfo *root, const RelOptInfo *table) {
    ListCell *cell;

    /* An outer join keeps rows without a partner. */
    if (root->join_info_list || (!root->parse->hasTargetSRFs && !root->hasLateralRTEs))
        return NULL;
    foreach (cell, required_calls(root)) {
        const FuncExpr *call = lfirst(cell);
        if (!IsA(call, FuncExpr) || own_function(call->funcid) != gpu_crc_filter ||
            !bms_equal(pull_varnos(root, (Node *)call), table->relids) ||
            !OidIsValid(counting_twin(call->funcid)))
            continue;
        FuncExpr *hits = makeFuncExpr(counting_twin(call->funcid), INT8OID, call->args, InvalidOid,
                                      call->inputcollid, COERCE_EXPLICIT_CALL);
        Const *zero =
            makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, true);
        return (Expr *)makeFuncExpr(F_INT8GT, BOOLOID, list_make2(hits, zero), InvalidOid,
                                    InvalidOid, COERCE_EXPLICIT_CALL);
    }
    return NULL;
}
