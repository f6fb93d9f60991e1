/* Reads the clauses that both kinds of path need. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/typcache.h"

#include "src/compat.h"
#include "src/planner/planner.h"

typedef struct Ranked {
    Expr *clause;
    int security_level, position;
    Cost cost;
} Ranked;

static int compare_ranked(const void *a, const void *b) {
    const Ranked *first = a, *second = b;

    if (first->security_level != second->security_level)
        return first->security_level - second->security_level;
    if (first->cost != second->cost)
        return first->cost < second->cost ? -1 : 1;
    return first->position - second->position;
}

static Ranked rank_clause(PlannerInfo *root, Node *clause, int position) {
    const RestrictInfo *condition = (RestrictInfo *)clause;
    QualCost cost;

    cost_qual_eval_node(&cost, clause, root);
    if (!IsA(clause, RestrictInfo))
        return (Ranked){(Expr *)clause, 0, position, cost.per_tuple};

    bool is_harmless = condition->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    return (Ranked){condition->clause,
                    condition->pseudoconstant ? -1
                    : is_harmless             ? 0
                                              : (int)condition->security_level,
                    position, cost.per_tuple};
}

/* Those without columns, then by security level and by cost. */
List *conditions_in_order(PlannerInfo *root, List *clauses) {
    int count = list_length(clauses);
    Ranked *ranked = palloc(sizeof *ranked * count);
    List *conditions = NIL;

    for (int position = 0; position < count; position++)
        ranked[position] = rank_clause(root, list_nth(clauses, position), position);
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    for (int position = 0; position < count; position++)
        conditions = lappend(conditions, ranked[position].clause);
    return conditions;
}

/* -1 unless it is a constant that makes sense. */
static int64 constant_count(const Node *expr) {
    if (!IsA(expr, Const) || ((const Const *)expr)->constisnull)
        return -1;
    int64 count = DatumGetInt64(((const Const *)expr)->constvalue);
    return count >= 0 && count <= PG_INT32_MAX / 2 ? count : -1;
}

void find_limited_order(PlannerInfo *root, Offload *offload) {
    const Query *query = root->parse;
    int64 count = query->limitCount ? constant_count(query->limitCount) : -1;
    int64 offset = query->limitOffset ? constant_count(query->limitOffset) : 0;
    ListCell *cell;

    if (count < 0 || offset < 0 || query->hasWindowFuncs || query->hasTargetSRFs || query->rowMarks)
        return;
    if (!query->sortClause)
        offload->limit = count + offset;
    foreach (cell, query->sortClause) {
        SortGroupClause *clause = lfirst(cell);
        Node *expr = get_sortgroupclause_expr(clause, root->processed_tlist);
        const TypeCacheEntry *type =
            lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
        if ((clause->sortop != type->lt_opr && clause->sortop != type->gt_opr) ||
            contain_volatile_functions(expr) || contain_subplans(expr))
            break;

        SortKey *key = palloc(sizeof *key);
        *key = (SortKey){(Expr *)expr, clause->sortop == type->gt_opr, clause->nulls_first};
        offload->sort_keys = lappend(offload->sort_keys, key);
        offload->limit = count + offset;
    }
    offload->may_drop_ties = query->limitOption != LIMIT_OPTION_WITH_TIES &&
                             list_length(offload->sort_keys) == list_length(query->sortClause);
}

Node *in_terms_of_table(const Proposal *proposal, Node *clause) {
    RelOptInfo *table = proposal->table;

    if (!IS_OTHER_REL(table))
        return clause;
    RelOptInfo *parent =
        find_base_rel(proposal->root, bms_singleton_member(table->top_parent_relids));
    return translate_to_child(proposal->root, clause, table, parent);
}
