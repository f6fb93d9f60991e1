/* The part of each branch that the engine takes. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "src/planner/planner.h"
#include "src/translator/text/text.h"

static bool has_own_order(const OrderKey *key) {
    return !key->is_descending &&
           key->sort_operator !=
               lookup_type_cache(exprType((Node *)key->expr), TYPECACHE_LT_OPR)->lt_opr;
}

/* A subquery may sort by more keys than the ties above it go by. */
static bool decides_ties(const Limit *limit, const Subtree *subtree, const OrderKey *key) {
    for (int column = 0; column < limit->uniqNumCols; column++)
        if (equal(list_nth(subtree->outputs, limit->uniqColIdx[column] - 1), key->expr))
            return !key->only_breaks_ties;
    return false;
}

/* The first keys of the order that a limit can go by, over the branch's table. */
static List *limited_order(const Proposal *proposal, const Branch *branch) {
    const Limit *limit = proposal->consumer.limit;
    List *keys = NIL;
    ListCell *cell;

    foreach (cell, proposal->subtree.order) {
        OrderKey *key = FLAT_COPY((OrderKey *)lfirst(cell));

        if (has_own_order(key) ||
            (proposal->offload_plan->has_ties && !decides_ties(limit, &proposal->subtree, key)))
            break;
        key->expr = (Expr *)substitute(key->expr, OUTER_VAR, branch->columns);
        if (is_too_large(key->expr))
            break;
        keys = lappend(keys, key);
    }
    return keys;
}

/* Makes each aggregate give its state, for the finishing plan to combine. */
static const char *split_aggregates(const Subtree *subtree, Branch *branch) {
    ListCell *cell;

    for_each_from (cell, branch->columns, subtree->value_count) {
        Aggref *partial = lfirst(cell) = FLAT_COPY(lfirst_node(Aggref, cell));

        if (partial->aggdistinct || partial->aggorder)
            return "an aggregate cannot be computed partition by partition";
        partial->aggno = partial->aggtransno = foreach_current_index(cell) - subtree->value_count;
        mark_partial_aggref(partial, AGGSPLIT_INITIAL_SERIAL);
    }
    return NULL;
}

/* What a numeric's scale follows from: the columns' declared scales, and the constants. */
static bool collect_scales(Node *node, void *context) {
    List **scales = context;

    if (node && (IsA(node, Var) || IsA(node, Const)) && exprType(node) == NUMERICOID)
        *scales = lappend(*scales, IsA(node, Var) ? (Node *)makeInteger(exprTypmod(node)) : node);
    return node && expression_tree_walker(node, collect_scales, context);
}

/* Whether a group shows 1.0 or 1.00 would then depend on the order of PostgreSQL's rows. */
static bool scales_differ(const Branch *first, const Branch *branch) {
    ListCell *theirs, *ours;

    forboth (theirs, first->columns, ours, branch->columns) {
        const Aggref *aggregate = lfirst(ours);
        List *their_scales = NIL, *our_scales = NIL;

        if (exprType(lfirst(ours)) != NUMERICOID ||
            (IsA(aggregate, Aggref) && aggregate->aggfnoid != F_MIN_NUMERIC &&
             aggregate->aggfnoid != F_MAX_NUMERIC))
            continue;
        collect_scales(lfirst(theirs), &their_scales);
        collect_scales(lfirst(ours), &our_scales);
        if (!equal(their_scales, our_scales))
            return true;
    }
    return false;
}

const char *offload_groups(const Proposal *proposal, Prospect *prospect, OffloadNeeds *needs) {
    const Subtree *subtree = &proposal->subtree;
    Branch *branch = prospect->branch;
    Offload *offload = branch->offload = MAKE_RECORD(Offload);
    const char *reason = combines_groups(subtree) ? split_aggregates(subtree, branch) : NULL;

    if (reason)
        return reason;
    if (scales_differ(linitial(subtree->branches), branch))
        return "the arms of a UNION may write equal numerics differently";
    offload->is_grouped = true;
    offload->conditions = branch->conditions;
    offload->keys = list_truncate(list_copy(branch->columns), subtree->value_count);
    offload->aggregates = list_copy_tail(branch->columns, subtree->value_count);
    offload->estimate = (Estimate){branch->rows, Min(expected_groups(subtree), branch->rows)};
    if (list_length(subtree->branches) == 1) {
        offload->having = (List *)substitute(subtree->having, OUTER_VAR, branch->columns);
        if (is_too_large(offload->having) || contain_volatile_functions((Node *)subtree->having))
            return "HAVING calls a volatile function, or is too long";
        offload->order = proposal->consumer.limit ? limited_order(proposal, branch) : NIL;
        offload->is_limited = offload->order != NIL;
    }
    return offload_check(offload, prospect->relation, needs);
}

/* Only a leading run of them, or a row could skip a condition that raises an error on it. */
static const char *take_conditions(Offload *offload, Relation relation, List *conditions,
                                   OffloadNeeds *needs) {
    const char *reason;

    offload->conditions = conditions;
    if (!offload_check(offload, relation, needs))
        return NULL;
    for (int count = 0; count < list_length(conditions); count++) {
        offload->conditions = list_make1(list_nth(conditions, count));
        if ((reason = offload_check(offload, relation, needs))) {
            offload->conditions = list_truncate(list_copy(conditions), count);
            return reason;
        }
    }
    offload->conditions = NIL;
    return TOO_LONG;
}

/* A key can be offloaded if it can be grouped by. */
static List *take_sort_keys(List *keys, Relation relation, OffloadNeeds *needs) {
    ListCell *cell;

    foreach (cell, keys) {
        Expr *key = ((OrderKey *)lfirst(cell))->expr;
        Offload trial = {.keys = list_make1(key), .is_grouped = true};

        if ((type_encoding(exprType((Node *)key)) == ENCODING_DICTIONARY &&
             !as_dictionary_column(key)) ||
            offload_check(&trial, relation, needs))
            return list_truncate(keys, foreach_current_index(cell));
    }
    return keys;
}

const char *offload_rows(const Proposal *proposal, Prospect *prospect, OffloadNeeds *needs) {
    const Consumer *consumer = &proposal->consumer;
    Branch *branch = prospect->branch;
    Offload *offload = branch->offload = MAKE_RECORD(Offload);
    Expr *has_hits = crc_hit_condition(
        (FuncExpr *)substitute(substitute(consumer->search, OUTER_VAR, proposal->subtree.outputs),
                               OUTER_VAR, branch->columns));
    List *conditions = has_hits && !proposal->subtree.has_effects
                           ? lappend(list_copy(branch->conditions), has_hits)
                           : branch->conditions;
    const char *reason =
        conditions ? take_conditions(offload, prospect->relation, conditions, needs) : NULL;

    if (!reason && consumer->limit)
        offload->order = take_sort_keys(limited_order(proposal, branch), prospect->relation, needs);
    /* The index keeps PostgreSQL's other conditions from most rows, and the engine must as well. */
    if (list_length(offload->conditions) < branch->indexed_count ||
        (!offload->conditions && !offload->order))
        return reason ? reason : "the query has no condition or aggregate on the table";
    offload->is_limited = offload->order != NIL;
    offload->may_drop_ties = offload->is_limited && !proposal->offload_plan->has_ties &&
                             list_length(offload->order) == list_length(proposal->subtree.order);
    offload->estimate.rows =
        list_length(offload->conditions) == list_length(branch->conditions)
            ? branch->rows
            : clamp_row_est(branch->table_rows * estimate_selectivity(branch, offload->conditions));
    return offload_check(offload, prospect->relation, needs);
}
