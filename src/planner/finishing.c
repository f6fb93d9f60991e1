/*
 * The plan that turns the engine's results into the node's rows, made of PostgreSQL's own nodes:
 *
 *   Result       the select list, only for the rows that are read
 *   Sort         the order that PostgreSQL's plan has
 *   Agg          combines the branches' groups
 *   GpuResult    reads the results
 *
 * Those that are not needed are left out.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "src/executor/nodes.h"
#include "src/planner/planner.h"

/* From so many groups, comparing hashes is much faster than comparing texts. */
#define MIN_GROUPS_SORTED_BY_HASH 10000

bool combines_groups(const Subtree *subtree) {
    return subtree->grain == GRAIN_GROUPS && list_length(subtree->branches) > 1 &&
           !is_partial(subtree->grouping);
}

static Oid bytewise_collation(const Expr *expr) {
    return type_is_collatable(exprType((Node *)expr)) ? C_COLLATION_OID : InvalidOid;
}

static void break_ties_by(Subtree *subtree, Expr *expr) {
    Oid less = lookup_type_cache(exprType((Node *)expr), TYPECACHE_LT_OPR)->lt_opr;
    ListCell *cell;

    foreach (cell, subtree->order)
        if (equal(((OrderKey *)lfirst(cell))->expr, expr))
            return;
    /* The translator declines a key of such a type. */
    if (!OidIsValid(less))
        return;
    OrderKey *key = make_order_key(expr, less, bytewise_collation(expr), false);
    key->only_breaks_ties = true;
    subtree->order = lappend(subtree->order, key);
}

static Expr *hash_of(Expr *key) {
    Oid function = lookup_type_cache(exprType((Node *)key), TYPECACHE_HASH_PROC)->hash_proc;

    return (Expr *)makeFuncExpr(function, INT4OID, list_make1(key), InvalidOid,
                                bytewise_collation(key), COERCE_EXPLICIT_CALL);
}

/*
 * The engine gives groups in the order of their keys' codes, which tells where dead rows had the
 * same values. So wherever the order can show, the keys' values decide it.
 */
void settle_group_order(Subtree *subtree, const Consumer *consumer) {
    List *keys = list_truncate(list_copy(subtree->columns), subtree->key_count);
    Expr *coded = NULL;
    ListCell *cell;

    if (consumer->order != ORDER_KEPT)
        subtree->order = NIL;
    foreach (cell, keys)
        if (!coded && type_encoding(exprType(lfirst(cell))) == ENCODING_DICTIONARY)
            coded = lfirst(cell);
    if (consumer->order == ORDER_UNSEEN || (!coded && !consumer->limit))
        return;
    if (!subtree->order && !consumer->limit &&
        expected_groups(subtree) >= MIN_GROUPS_SORTED_BY_HASH)
        break_ties_by(subtree, hash_of(coded));
    foreach (cell, keys)
        break_ties_by(subtree, lfirst(cell));
}

static Plan *stack(const Proposal *proposal, void *node, Plan *input, List *exprs) {
    Plan *plan = node;

    plan->lefttree = input;
    plan->targetlist = targets_of(exprs);
    plan->allParam = plan->extParam = bms_add_member(
        bms_copy(proposal->plan->allParam), RESULTS_PARAMETER(proposal->planning->statement));
    return plan;
}

static Plan *read_results(const Proposal *proposal, List *columns, List *exprs, List *conditions) {
    CustomScan *source = makeNode(CustomScan);
    List *vars = vars_for(columns, INDEX_VAR);

    source->custom_scan_tlist = targets_of(vars);
    source->methods = &gpu_result_methods;
    source->scan.plan.qual = (List *)substitute(conditions, OUTER_VAR, vars);
    return stack(proposal, source, NULL, (List *)substitute(exprs, OUTER_VAR, vars));
}

static Aggref *combining_aggregate(const Aggref *partial, Expr *state, Oid type) {
    Aggref *aggregate = FLAT_COPY(partial);

    aggregate->args = list_make1(makeTargetEntry(state, 1, NULL, false));
    aggregate->aggfilter = NULL;
    aggregate->aggtype = type;
    aggregate->aggsplit = AGGSPLIT_FINAL_DESERIAL;
    return aggregate;
}

/* `exprs` are over the finished groups, and must include every aggregate. */
static Plan *combine_groups(const Proposal *proposal, List *exprs) {
    const Subtree *subtree = &proposal->subtree;
    List *partials = ((Branch *)linitial(subtree->branches))->columns;
    List *states = vars_for(partials, OUTER_VAR), *finished = list_copy(states);
    Agg *agg = makeNode(Agg);
    ListCell *cell;

    for_each_from (cell, finished, subtree->value_count)
        lfirst(cell) =
            combining_aggregate(list_nth(partials, foreach_current_index(cell)), lfirst(cell),
                                exprType(list_nth(subtree->columns, foreach_current_index(cell))));
    agg->aggstrategy = subtree->key_count > 0 ? AGG_HASHED : AGG_PLAIN;
    agg->aggsplit = AGGSPLIT_FINAL_DESERIAL;
    agg->numCols = subtree->key_count;
    agg->grpColIdx = palloc(sizeof(AttrNumber) * agg->numCols);
    agg->grpCollations = palloc(sizeof(Oid) * agg->numCols);
    agg->grpOperators = subtree->key_operators;
    for (int key = 0; key < agg->numCols; key++) {
        agg->grpColIdx[key] = (AttrNumber)(key + 1);
        agg->grpCollations[key] = exprCollation(list_nth(subtree->columns, key));
    }
    /* The table grows as it must, and the planner's estimate is often far too high. */
    agg->numGroups = (long)Min(expected_groups(subtree), MIN_GROUPS_SORTED_BY_HASH);
    agg->plan.qual = (List *)substitute(subtree->having, OUTER_VAR, finished);

    Plan *input = read_results(proposal, partials, states, NIL);
    input->plan_width = subtree->grouping->plan_width;
    return stack(proposal, agg, input, (List *)substitute(exprs, OUTER_VAR, finished));
}

/* Each key of the order is one of `exprs`, which the input gives. */
static Plan *sort(const Proposal *proposal, Plan *input, List *exprs) {
    List *order = proposal->subtree.order;
    Sort *node = makeNode(Sort);
    ListCell *cell;

    node->numCols = list_length(order);
    node->sortColIdx = palloc(sizeof(AttrNumber) * node->numCols);
    node->sortOperators = palloc(sizeof(Oid) * node->numCols);
    node->collations = palloc(sizeof(Oid) * node->numCols);
    node->nullsFirst = palloc(sizeof(bool) * node->numCols);
    foreach (cell, order) {
        const OrderKey *key = lfirst(cell);
        int index = foreach_current_index(cell);

        node->sortColIdx[index] = (AttrNumber)(position_in(exprs, key->expr) + 1);
        node->sortOperators[index] = key->sort_operator;
        node->collations[index] = key->collation;
        node->nullsFirst[index] = key->nulls_first;
    }
    return stack(proposal, node, input, vars_for(exprs, OUTER_VAR));
}

Plan *make_finishing_plan(const Proposal *proposal) {
    const Subtree *subtree = &proposal->subtree;
    List *columns = subtree->columns, *exprs = with_order_keys(columns, subtree->order);

    if (!subtree->order && !combines_groups(subtree))
        return subtree->grain == GRAIN_ROWS
                   ? NULL
                   : read_results(proposal, columns, subtree->outputs, subtree->having);

    Plan *plan = combines_groups(subtree) ? combine_groups(proposal, exprs)
                                          : read_results(proposal, columns, exprs, subtree->having);
    if (subtree->order)
        plan = sort(proposal, plan, exprs);
    return equal(subtree->outputs, exprs)
               ? plan
               : stack(proposal, makeNode(Result), plan, subtree->outputs);
}
