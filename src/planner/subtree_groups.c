/* Reads an Agg, a Group or a Unique. The steps of a split aggregation become one again. */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "src/planner/subtree.h"

#define GROUPS_OF_GROUPS "the query groups the groups of a subquery"

typedef struct KeyColumns {
    int count;
    const AttrNumber *columns;
    const Oid *operators, *collations;
} KeyColumns;

static KeyColumns key_columns(const Plan *plan) {
    const Agg *agg = (const Agg *)plan;
    const Group *group = (const Group *)plan;
    const Unique *unique = (const Unique *)plan;

    if (IsA(plan, Agg))
        return (KeyColumns){agg->numCols, agg->grpColIdx, agg->grpOperators, agg->grpCollations};
    if (IsA(plan, Group))
        return (KeyColumns){group->numCols, group->grpColIdx, group->grpOperators,
                            group->grpCollations};
    return (KeyColumns){unique->numCols, unique->uniqColIdx, unique->uniqOperators,
                        unique->uniqCollations};
}

static bool has_strategy(const Plan *plan, AggStrategy strategy) {
    return (IsA(plan, Agg) ? ((const Agg *)plan)->aggstrategy : AGG_SORTED) == strategy;
}

bool is_partial(const Plan *plan) {
    return IsA(plan, Agg) && DO_AGGSPLIT_SKIPFINAL(((const Agg *)plan)->aggsplit);
}

/* What a group holds, over the node's input: the keys, other values, and the aggregates. */
typedef struct Items {
    List *keys, *values, *aggregates; /* the values start with the keys */
    List *vars;                       /* for all of them, once they are known */
    const Subtree *input;             /* if dropped keys are to be looked for */
    bool has_unsettled_value;
} Items;

static int find_item(const Items *items, const Node *node) {
    bool is_aggregate = IsA(node, Aggref);
    ListCell *cell;

    foreach (cell, is_aggregate ? items->aggregates : items->values)
        if (IsA(node, Var) ? IsA(lfirst(cell), Var) &&
                                 ((Var *)lfirst(cell))->varattno == ((const Var *)node)->varattno
                           : equal(lfirst(cell), node))
            return foreach_current_index(cell) + (is_aggregate ? list_length(items->values) : 0);
    return -1;
}

static bool collect_items(Node *node, void *context) {
    Items *items = context;

    if (!node || find_item(items, node) >= 0)
        return false;
    if (IsA(node, Aggref)) {
        items->aggregates = lappend(items->aggregates, node);
        return false;
    }
    bool is_dropped_key = items->input && contain_var_clause(node) &&
                          is_settled(items->input, items->keys, (Expr *)node);
    if (!is_dropped_key && !IsA(node, Var))
        return IsA(node, GroupingFunc) || IsA(node, SubPlan) ||
               expression_tree_walker(node, collect_items, context);
    items->values = lappend(items->values, node);
    items->has_unsettled_value |= !is_dropped_key;
    return false;
}

static const char *read_items(const PlannedStmt *statement, const Plan *plan, const Subtree *input,
                              Items *items) {
    Node *exprs = (Node *)list_make2(plan->targetlist, plan->qual);
    List *keys = items->keys;

    items->values = list_copy(keys);
    if (collect_items(exprs, items))
        return "the select list or HAVING has GROUPING, or a subquery that runs for each group";
    /* The final step joins what a partial one has split. */
    if (!items->has_unsettled_value || is_partial(plan))
        return NULL;
    *items = (Items){keys, list_copy(keys), .input = input};
    collect_items(exprs, items);
    return items->has_unsettled_value && !groups_by_primary_key(statement, input, keys)
               ? "the query takes any row of each group, as DISTINCT ON does"
               : NULL;
}

static Node *over_items(Node *node, void *context) {
    const Items *items = context;
    int item = node ? find_item(items, node) : -1;

    return item >= 0 && !IsA(node, Const) ? list_nth(items->vars, item)
                                          : expression_tree_mutator(node, over_items, context);
}

/* What an aggregate of this input amounts to over the table's rows, or NULL. */
static Aggref *over_rows(Aggref *aggregate, Grain input) {
    if (input == GRAIN_ROWS)
        return aggregate->aggsplit == AGGSPLIT_SIMPLE ||
                       aggregate->aggsplit == AGGSPLIT_INITIAL_SERIAL
                   ? aggregate
                   : NULL;
    if (aggregate->aggsplit != AGGSPLIT_FINAL_DESERIAL)
        return NULL;

    const Aggref *partial = (Aggref *)linitial_node(TargetEntry, aggregate->args)->expr;
    if (!IsA(partial, Aggref) || partial->aggsplit != AGGSPLIT_INITIAL_SERIAL ||
        partial->aggfnoid != aggregate->aggfnoid)
        return NULL;
    Aggref *whole = FLAT_COPY(partial);
    whole->aggsplit = AGGSPLIT_SIMPLE;
    whole->aggtype = aggregate->aggtype;
    return whole;
}

/* Makes the items the branch's columns. */
static const char *group_branch(const Subtree *subtree, const KeyColumns *keys, List *items,
                                Branch *branch) {
    ListCell *cell;

    branch->columns = (List *)substitute(items, OUTER_VAR, branch->columns);
    if (is_too_large(branch->columns))
        return TOO_LONG;
    foreach (cell, branch->columns) {
        int column = foreach_current_index(cell);
        Node *expr = lfirst(cell);
        bool is_recollated =
            column < keys->count && exprCollation(expr) != keys->collations[column];

        if (column >= subtree->value_count)
            expr = (Node *)over_rows((Aggref *)expr, subtree->grain);
        else if (subtree->grain != GRAIN_ROWS && (is_recollated || IsA(expr, Aggref)))
            expr = NULL;
        else if (is_recollated)
            expr = (Node *)makeRelabelType((Expr *)expr, exprType(expr), exprTypmod(expr),
                                           keys->collations[column], COERCE_IMPLICIT_CAST);
        if (!(lfirst(cell) = expr))
            return GROUPS_OF_GROUPS;
    }
    return NULL;
}

/* Before version 16 the planner keeps such keys, but does not sort by them. */
static Bitmapset *constant_keys(const Subtree *input, const KeyColumns *keys, const Items *items) {
    Bitmapset *constant = NULL;

    for (int key = 0; key < keys->count; key++)
        if (is_settled(input, NIL, list_nth(items->keys, key)))
            constant = bms_add_member(constant, key);
    return constant;
}

/* Sorted input gives sorted groups. `found` has the keys that need no order. */
static void keep_order_of_keys(const Plan *plan, const KeyColumns *keys, const Items *items,
                               Bitmapset *found, Subtree *subtree) {
    ListCell *cell;

    if (!has_strategy(plan, AGG_SORTED))
        subtree->order = NIL;
    foreach (cell, subtree->order) {
        OrderKey *key = lfirst(cell);
        int item = find_item(items, (Node *)key->expr);

        if (item < 0) {
            subtree->order = foreach_delete_current(subtree->order, cell);
            continue;
        }
        key->expr = list_nth(items->vars, item);
        found = item < keys->count ? bms_add_member(found, item) : found;
    }
    subtree->has_unknown_order =
        has_strategy(plan, AGG_SORTED) && bms_num_members(found) < keys->count;
}

const char *split_groups(Subtree *subtree) {
    ListCell *cell;

    if (subtree->grain == GRAIN_ROWS)
        return NULL;
    /* Without keys there is a group even of no rows, which only a final step takes for nothing. */
    if (subtree->having || (subtree->key_count == 0 && !is_partial(subtree->grouping)))
        return GROUPS_OF_GROUPS;
    /* A function could tell apart the equal values that a key stands for. */
    foreach (cell, subtree->outputs)
        if (!IsA(lfirst(cell), Var) && !IsA(lfirst(cell), Const))
            return GROUPS_OF_GROUPS;
    subtree->grain = GRAIN_SPLIT_GROUPS;
    return NULL;
}

static const char *read_keys(const Plan *plan, const KeyColumns *keys, Subtree *subtree,
                             Items *items) {
    subtree->key_operators = palloc(sizeof(Oid) * (keys->count + 1));
    for (int key = 0; key < keys->count; key++) {
        Node *var = list_nth(subtree->outputs, keys->columns[key] - 1);

        if (keys->operators[key] != lookup_type_cache(exprType(var), TYPECACHE_EQ_OPR)->eq_opr)
            return "a key has an equality of its own";
        subtree->key_operators[key] = keys->operators[key];
        items->keys = lappend(items->keys, var);
    }
    /* With all its keys dropped as constant, it still has no group without a row. */
    if (keys->count == 0 && !has_strategy(plan, AGG_PLAIN)) {
        subtree->key_operators[0] = BooleanEqualOperator;
        items->keys = list_make1(makeBoolConst(true, false));
    }
    subtree->key_count = list_length(items->keys);
    return NULL;
}

const char *read_grouping(const PlannedStmt *statement, const Plan *plan, Subtree *subtree) {
    KeyColumns keys = key_columns(plan);
    Items items = {0};
    ListCell *cell;
    const char *obstacle;

    if (IsA(plan, Agg) && ((const Agg *)plan)->groupingSets)
        return "the query has grouping sets";
    if ((obstacle = split_groups(subtree)) || (obstacle = flatten_outputs(subtree)) ||
        (obstacle = read_keys(plan, &keys, subtree, &items)) ||
        (obstacle = read_items(statement, plan, subtree, &items)))
        return obstacle;
    subtree->value_count = list_length(items.values);

    Bitmapset *constant = constant_keys(subtree, &keys, &items);
    List *all = list_concat_copy(items.values, items.aggregates);
    if (!all)
        return "the query has neither keys nor aggregates";
    foreach (cell, subtree->branches)
        if ((obstacle = group_branch(subtree, &keys, all, lfirst(cell))))
            return obstacle;

    items.vars = vars_for(all, OUTER_VAR);
    for (int key = 0; key < keys.count; key++)
        list_nth_node(Var, items.vars, key)->varcollid = keys.collations[key];
    keep_order_of_keys(plan, &keys, &items, constant, subtree);
    subtree->outputs = (List *)over_items((Node *)target_expressions(plan->targetlist), &items);
    subtree->having = (List *)over_items((Node *)plan->qual, &items);
    subtree->columns = items.vars;
    subtree->grain = GRAIN_GROUPS;
    subtree->grouping = plan;
    subtree->is_blocking |= !has_strategy(plan, AGG_SORTED);
    return NULL;
}
