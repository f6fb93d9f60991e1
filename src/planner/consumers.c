/* What each kind of node needs of its inputs. An unknown kind needs their order, and may stop. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "src/compat.h"
#include "src/planner/planner.h"

static bool finds_order_sensitive_aggregate(Node *node, void *unused) {
    if (node && IsA(node, Aggref))
        return !aggregate_ignores_order((Aggref *)node) || expects_sorted_input((Aggref *)node);
    return node && expression_tree_walker(node, finds_order_sensitive_aggregate, NULL);
}

static bool streams_groups(const Agg *agg) {
    return agg->aggstrategy == AGG_SORTED || agg->aggstrategy == AGG_MIXED;
}

static Consumer consumer_for_aggregation(const Agg *agg, Consumer above) {
    Consumer below = {ORDER_KEPT, READS_ALL, .gather = above.gather};

    if (streams_groups(agg))
        below.appetite = above.appetite;
    else if (agg->groupingSets == NIL &&
             !finds_order_sensitive_aggregate(
                 (Node *)list_make2(agg->plan.targetlist, agg->plan.qual), NULL))
        /* A hash table's order depends on the order in which the groups came. */
        below.order = agg->aggstrategy == AGG_PLAIN || above.order == ORDER_UNSEEN ? ORDER_UNSEEN
                                                                                   : ORDER_FREE;
    return below;
}

static Consumer consumer_for_limit(const Limit *limit, Consumer above) {
    Node *counts = (Node *)list_make2(limit->limitCount, limit->limitOffset);
    Consumer below = {ORDER_KEPT, above.appetite, .gather = above.gather};

    if (limit->limitCount) {
        below.appetite = MAY_STOP_EARLY;
        /* The node evaluates the count a second time. */
        below.has_hidden_limit = contain_volatile_functions(counts) || contain_subplans(counts);
        below.limit = below.has_hidden_limit ? NULL : limit;
    }
    return below;
}

/* For a node that hands on its input's rows. ExecSetTupleBound knows the same kinds. */
static Consumer passing_limit(Consumer below, Consumer above) {
    below.limit = above.limit;
    below.has_hidden_limit = above.has_hidden_limit;
    return below;
}

/* WITH TIES goes by the Limit's own columns, which a projection moves. It sets no bound. */
static Consumer passing_plain_limit(Consumer below, Consumer above) {
    return above.limit && above.limit->limitOption == LIMIT_OPTION_WITH_TIES
               ? below
               : passing_limit(below, above);
}

static OrderUse after_reordering(OrderUse above) {
    return Max(above, ORDER_FREE);
}

/* The node between would not hear when a parameter of the search changes. */
static const FuncExpr *passing_search(Consumer above) {
    return has_parameters(above.search) ? NULL : above.search;
}

static Consumer consumer_by_kind(const Plan *plan, Consumer above) {
    Consumer same = {above.order, above.appetite, .gather = above.gather};

    switch (nodeTag(plan)) {
    case T_Agg:
        return consumer_for_aggregation((const Agg *)plan, above);
    case T_Limit:
        return consumer_for_limit((const Limit *)plan, above);
    case T_Sort:
    case T_Hash:
        return (Consumer){after_reordering(above.order), READS_ALL, .gather = above.gather,
                          .search = IsA(plan, Sort) ? passing_search(above) : NULL};
    case T_ModifyTable:
        return (Consumer){ORDER_KEPT, READS_ALL};
    case T_MergeAppend:
        same.order = ORDER_KEPT;
        return passing_limit(same, above);
    case T_Append:
        same.search = passing_search(above);
        return passing_limit(same, above);
    case T_Result:
        return passing_plain_limit(same, above);
    case T_SubqueryScan:
        return plan->qual ? same : passing_plain_limit(same, above);
    case T_Gather:
    case T_GatherMerge:
        /* Workers do not have the parameters of a Limit above them. */
        return (Consumer){IsA(plan, Gather) ? same.order : ORDER_KEPT, same.appetite,
                          .has_hidden_limit = above.limit || above.has_hidden_limit,
                          .gather = plan};
    case T_ProjectSet:
    case T_NestLoop:
        same.search = find_search(plan);
        return same;
    case T_HashJoin:
    case T_Material:
    case T_LockRows:
        return same;
    case T_Group:
    case T_Unique:
    case T_IncrementalSort:
        same.order = ORDER_KEPT;
        return same;
    default:
        return (Consumer){ORDER_KEPT, MAY_STOP_EARLY, .gather = above.gather};
    }
}

static bool has_effects(const Plan *plan) {
    bool is_join = IsA(plan, NestLoop) || IsA(plan, HashJoin);
    Node *exprs = (Node *)list_make4(
        plan->targetlist, plan->qual, is_join ? ((const Join *)plan)->joinqual : NIL,
        IsA(plan, FunctionScan) ? ((const FunctionScan *)plan)->functions : NIL);

    return contain_volatile_functions(exprs) || contain_subplans(exprs);
}

static bool has_effects_within(const Plan *plan) {
    ListCell *cell;

    if (!plan)
        return false;
    foreach (cell, appended_plans(plan))
        if (has_effects_within(lfirst(cell)))
            return true;
    return has_effects(plan) || has_effects_within(*input_of(plan)) ||
           has_effects_within(innerPlan(plan));
}

/* A volatile function, such as nextval, can tell the order in which it meets the rows. */
static Consumer keeping_order_for_effects(const Plan *plan, Consumer below) {
    if (below.order != ORDER_KEPT &&
        (has_effects(plan) || (IsA(plan, NestLoop) && has_effects_within(innerPlan(plan)))))
        below.order = ORDER_KEPT;
    return below;
}

/* If the hash table then turns out empty. */
static bool may_stop_at_first_row(const Plan *plan) {
    JoinType type = IsA(plan, HashJoin) ? ((const Join *)plan)->jointype : JOIN_LEFT;
    return type != JOIN_LEFT && type != JOIN_FULL && type != JOIN_ANTI;
}

Consumer outer_consumer(const Plan *plan, Consumer above) {
    Consumer below = consumer_by_kind(plan, above);
    bool reads_all_first = IsA(plan, Sort) || IsA(plan, Hash) ||
                           (IsA(plan, Agg) && !streams_groups((const Agg *)plan));

    below.may_stop_at_first_row =
        may_stop_at_first_row(plan) || (above.may_stop_at_first_row && !reads_all_first);
    /* The planner expects one row where there may be none. A sequential scan has its head start. */
    if (may_stop_at_first_row(plan) && innerPlan(plan)->plan_rows <= 1 &&
        !IsA(outerPlan(plan), SeqScan))
        below.appetite = MAY_STOP_EARLY;
    if (below.gather == above.gather && below.gather) {
        below.is_gated =
            above.is_gated || (IsA(plan, Result) && ((const Result *)plan)->resconstantqual);
        below.is_pruned =
            above.is_pruned || (IsA(plan, Append) && prunes_at_run_time((const Append *)plan));
    }
    return keeping_order_for_effects(plan, below);
}

Consumer inner_consumer(const Plan *plan, Consumer above) {
    const Join *join = (const Join *)plan;
    bool reads_all_matches = IsA(plan, NestLoop) && !join->inner_unique &&
                             (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT);

    return keeping_order_for_effects(
        plan,
        (Consumer){IsA(plan, NestLoop) || IsA(plan, HashJoin) ? above.order : ORDER_KEPT,
                   reads_all_matches ? above.appetite : MAY_STOP_EARLY, .gather = above.gather,
                   .may_stop_at_first_row = above.may_stop_at_first_row, .is_gated = above.is_gated,
                   .is_pruned = above.is_pruned});
}
