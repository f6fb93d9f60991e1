#include "postgres.h"

#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "src/compat.h"
#include "src/planner/subtree.h"

/* No program has room for more. */
#define MAX_EXPRESSION_NODES (4 * MAX_INSTRUCTIONS)

bool is_grouping_node(const Plan *plan) {
    return IsA(plan, Agg) || IsA(plan, Group) || IsA(plan, Unique);
}

bool is_core_scan(const Plan *plan) {
    return IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
           IsA(plan, BitmapHeapScan);
}

Plan **input_of(const Plan *plan) {
    return IsA(plan, SubqueryScan) ? &((SubqueryScan *)plan)->subplan : &((Plan *)plan)->lefttree;
}

List *appended_plans(const Plan *plan) {
    return IsA(plan, Append)        ? ((const Append *)plan)->appendplans
           : IsA(plan, MergeAppend) ? ((const MergeAppend *)plan)->mergeplans
                                    : NIL;
}

int gather_workers(const Plan *plan) {
    return IsA(plan, Gather)        ? ((const Gather *)plan)->num_workers
           : IsA(plan, GatherMerge) ? ((const GatherMerge *)plan)->num_workers
                                    : 0;
}

List *vars_for(List *exprs, int varno) {
    List *vars = NIL;
    ListCell *cell;

    foreach (cell, exprs)
        vars = lappend(vars, makeVar(varno, (AttrNumber)(foreach_current_index(cell) + 1),
                                     exprType(lfirst(cell)), exprTypmod(lfirst(cell)),
                                     exprCollation(lfirst(cell)), 0));
    return vars;
}

OrderKey *make_order_key(Expr *expr, Oid sort_operator, Oid collation, bool nulls_first) {
    OrderKey *key = MAKE_RECORD(OrderKey);

    key->expr = expr;
    key->sort_operator = sort_operator;
    key->collation = collation;
    key->is_descending =
        sort_operator == lookup_type_cache(exprType((Node *)expr), TYPECACHE_GT_OPR)->gt_opr;
    key->nulls_first = nulls_first;
    return key;
}

List *with_order_keys(List *exprs, List *order) {
    ListCell *cell;

    exprs = list_copy(exprs);
    foreach (cell, order)
        exprs = list_append_unique(exprs, ((OrderKey *)lfirst(cell))->expr);
    return exprs;
}

static bool count_nodes(Node *node, void *count) {
    return node && (++*(int *)count > MAX_EXPRESSION_NODES ||
                    expression_tree_walker(node, count_nodes, count));
}

bool is_too_large(const void *expr) {
    return count_nodes((Node *)expr, &(int){0});
}

List *target_expressions(List *targets) {
    List *exprs = NIL;
    ListCell *cell;

    foreach (cell, targets)
        exprs = lappend(exprs, lfirst_node(TargetEntry, cell)->expr);
    return exprs;
}

static bool note_function(Oid function, void *context) {
    Subtree *subtree = context;

    if (list_member_oid(subtree->functions, function))
        return false;
    subtree->functions = lappend_oid(subtree->functions, function);
    subtree->has_effects |= func_volatile(function) == PROVOLATILE_VOLATILE;
    return false;
}

static bool note_node(Node *node, void *subtree) {
    if (!node || IsA(node, Var))
        return false;
    ((Subtree *)subtree)->has_effects |= IsA(node, SubPlan) || IsA(node, NextValueExpr);
    check_functions_in_node(node, note_function, subtree);
    return expression_tree_walker(node, note_node, subtree);
}

void note_expressions(Subtree *subtree, const void *exprs) {
    note_node((Node *)exprs, subtree);
}

int position_in(List *exprs, const Expr *expr) {
    ListCell *cell;

    foreach (cell, exprs)
        if (equal(lfirst(cell), expr))
            return foreach_current_index(cell);
    return -1;
}

const char *flatten_outputs(Subtree *subtree) {
    List *vars = vars_for(subtree->outputs, OUTER_VAR);
    ListCell *cell;

    foreach (cell, subtree->branches) {
        Branch *branch = lfirst(cell);
        branch->columns = (List *)substitute(subtree->outputs, OUTER_VAR, branch->columns);
        if (is_too_large(branch->columns))
            return TOO_LONG;
    }
    foreach (cell, subtree->order) {
        OrderKey *key = lfirst(cell);
        int position = position_in(subtree->outputs, key->expr);
        subtree->has_unknown_order |= position < 0;
        if (position >= 0)
            key->expr = list_nth(vars, position);
        else
            subtree->order = foreach_delete_current(subtree->order, cell);
    }
    subtree->outputs = vars;
    return NULL;
}

const char *flatten_rows(Subtree *subtree) {
    int output_count = list_length(subtree->outputs);

    subtree->outputs = with_order_keys(subtree->outputs, subtree->order);
    const char *obstacle = flatten_outputs(subtree);
    subtree->columns = subtree->outputs;
    subtree->outputs = list_truncate(list_copy(subtree->columns), output_count);
    return obstacle;
}

/* Both are over the columns. A gate has none, and PostgreSQL tests it before anything below. */
static const char *add_conditions(Subtree *subtree, List *conditions, bool is_gate) {
    ListCell *cell;

    if (!conditions)
        return NULL;
    if (subtree->grain == GRAIN_SPLIT_GROUPS || (subtree->grain == GRAIN_GROUPS && is_gate))
        return "a condition stands between two steps of the grouping";
    if (subtree->grain == GRAIN_GROUPS) {
        subtree->having = list_concat_copy(subtree->having, conditions);
        return is_too_large(subtree->having) ? TOO_LONG : NULL;
    }
    foreach (cell, subtree->branches) {
        Branch *branch = lfirst(cell);
        List *own = (List *)substitute(conditions, OUTER_VAR, branch->columns);

        if (is_too_large(own))
            return TOO_LONG;
        branch->conditions = is_gate ? list_concat(own, branch->conditions)
                                     : list_concat_copy(branch->conditions, own);
        if (is_gate && branch->indexed_count > 0) {
            branch->indexed_count += list_length(conditions);
            branch->index_conditions = NIL;
            branch->probe = NULL;
        }
    }
    return NULL;
}

static bool has_whole_row(Node *node, void *unused) {
    return node && (IsA(node, Var) ? ((Var *)node)->varattno <= 0
                                   : expression_tree_walker(node, has_whole_row, NULL));
}

/* A node's conditions and targets, which name its input by `varno`. */
static const char *filter_and_project(const Plan *plan, int varno, Subtree *subtree) {
    if (has_whole_row((Node *)list_make2(plan->qual, plan->targetlist), NULL))
        return "the query uses a whole row of a subquery";
    const char *obstacle =
        add_conditions(subtree, (List *)substitute(plan->qual, varno, subtree->outputs), false);

    subtree->outputs =
        (List *)substitute(target_expressions(plan->targetlist), varno, subtree->outputs);
    return !obstacle && is_too_large(subtree->outputs) ? TOO_LONG : obstacle;
}

#define READ_ORDER(node, subtree)                                                              \
    read_order((node)->numCols, (node)->sortColIdx, (node)->sortOperators, (node)->collations, \
               (node)->nullsFirst, subtree)

static void read_order(int count, const AttrNumber *columns, const Oid *operators,
                       const Oid *collations, const bool *nulls_first, Subtree *subtree) {
    subtree->order = NIL;
    subtree->has_unknown_order = false;
    for (int key = 0; key < count; key++)
        subtree->order = lappend(subtree->order,
                                 make_order_key(list_nth(subtree->outputs, columns[key] - 1),
                                                operators[key], collations[key], nulls_first[key]));
}

static void add_arm(Subtree *subtree, const Subtree *arm) {
    subtree->branches = list_concat(subtree->branches, arm->branches);
    subtree->is_shared |= arm->is_shared;
    subtree->is_blocking &= arm->is_blocking;
    subtree->is_sorted &= arm->is_sorted;
    subtree->has_pruning |= arm->has_pruning;
    subtree->has_effects |= arm->has_effects;
    subtree->workers = Max(subtree->workers, arm->workers);
    subtree->functions = list_concat_unique_oid(subtree->functions, arm->functions);
    subtree->indexes = list_concat(subtree->indexes, arm->indexes);
    subtree->tables = bms_add_members(subtree->tables, arm->tables);
}

static const char *read_input(const PlannedStmt *statement, const Plan *plan, int workers,
                              Subtree *subtree) {
    const char *obstacle = read_subtree(statement, plan, workers, subtree);

    /* Its parameters would be set only once PostgreSQL's plan starts. */
    if (!obstacle && plan->initPlan)
        return "a subquery in FROM has a subquery of its own";
    if (!obstacle && subtree->has_effects)
        return contain_volatile_functions((Node *)list_make2(plan->targetlist, plan->qual))
                   ? "the query calls a volatile function"
                   : "the query has a subquery that runs for each row";
    return obstacle;
}

/* An Append that is ordered has the order of its first arm. */
static const char *read_append(const PlannedStmt *statement, const Plan *plan, int workers,
                               Subtree *subtree) {
    ListCell *cell;

    foreach (cell, appended_plans(plan)) {
        bool is_first = foreach_current_index(cell) == 0;
        Subtree arm;
        const char *obstacle = read_input(statement, lfirst(cell), workers, &arm);

        if (obstacle || (obstacle = split_groups(&arm)) || (obstacle = flatten_outputs(&arm)))
            return obstacle;
        if (!is_first && arm.grain != subtree->grain)
            return "only some arms of a UNION ALL have groups";
        if (is_first)
            *subtree = arm;
        else
            add_arm(subtree, &arm);
    }
    /* An arm may have another collation or length than the whole. */
    subtree->outputs = vars_for(target_expressions(plan->targetlist), OUTER_VAR);
    foreach (cell, subtree->order) {
        OrderKey *key = lfirst(cell);
        key->expr = list_nth(subtree->outputs, ((Var *)key->expr)->varattno - 1);
    }
    subtree->columns = NIL;
    subtree->is_shared |= plan->parallel_aware;
    subtree->is_blocking &= IsA(plan, MergeAppend); /* an Append starts its arms in turn */
    if (IsA(plan, MergeAppend)) {
        const MergeAppend *merge = (const MergeAppend *)plan;
        READ_ORDER(merge, subtree);
        subtree->has_pruning |= prunes_at_run_time(merge);
        subtree->tables = bms_add_members(subtree->tables, merge->apprelids);
    } else {
        subtree->has_pruning |= prunes_at_run_time((const Append *)plan);
        subtree->tables = bms_add_members(subtree->tables, ((const Append *)plan)->apprelids);
    }
    return NULL;
}

static const char *read_gather(const Plan *plan, Subtree *subtree) {
    const char *obstacle = subtree->is_shared ? split_groups(subtree) : NULL;

    if (IsA(plan, GatherMerge)) {
        READ_ORDER((const GatherMerge *)plan, subtree);
    } else if (subtree->is_shared) {
        subtree->order = NIL;
        subtree->has_unknown_order = false;
    }
    subtree->workers = subtree->is_shared ? gather_workers(plan) : 0;
    subtree->is_shared = false;
    return obstacle ? obstacle : filter_and_project(plan, OUTER_VAR, subtree);
}

static const char *read_result(const Result *result, Subtree *subtree) {
    note_expressions(subtree, result->resconstantqual);

    const char *obstacle = add_conditions(subtree, (List *)result->resconstantqual, true);
    return obstacle ? obstacle : filter_and_project(&result->plan, OUTER_VAR, subtree);
}

/* `subtree` is the node's input at first. */
static const char *read_node(const PlannedStmt *statement, const Plan *plan, Subtree *subtree) {
    note_expressions(subtree, list_make2(plan->targetlist, plan->qual));
    switch (nodeTag(plan)) {
    case T_Sort:
    case T_IncrementalSort:
        READ_ORDER((const Sort *)plan, subtree);
        subtree->is_sorted = true;
        subtree->is_blocking |= IsA(plan, Sort);
        /* What is computed above it is computed only for the rows that are read. */
        return subtree->grain == GRAIN_ROWS ? flatten_rows(subtree) : NULL;
    case T_Gather:
    case T_GatherMerge:
        return read_gather(plan, subtree);
    case T_Result:
        return read_result((const Result *)plan, subtree);
    case T_SubqueryScan:
        subtree->tables = bms_add_member(subtree->tables, (int)((const Scan *)plan)->scanrelid);
        return filter_and_project(plan, (int)((const Scan *)plan)->scanrelid, subtree);
    default:
        return read_grouping(statement, plan, subtree);
    }
}

/* The node's only input if `read_node` knows it, or else NULL. */
static const Plan *readable_input(const Plan *plan) {
    return IsA(plan, Sort) || IsA(plan, IncrementalSort) || IsA(plan, Result) ||
                   IsA(plan, SubqueryScan) || gather_workers(plan) > 0 || is_grouping_node(plan)
               ? *input_of(plan)
               : NULL;
}

static const char *describe_unknown(const Plan *plan) {
    switch (nodeTag(plan)) {
    case T_NestLoop:
    case T_HashJoin:
    case T_MergeJoin:
        return "the query groups or sorts a join";
    case T_SampleScan:
        return "the query has TABLESAMPLE";
    case T_CustomScan:
    case T_ForeignScan:
        return "another extension plans a part of the query";
    default:
        return "the query groups or sorts rows that do not come straight from tables";
    }
}

const char *read_subtree(const PlannedStmt *statement, const Plan *plan, int outer_workers,
                         Subtree *subtree) {
    check_stack_depth();
    *subtree = (Subtree){0};
    if (offload_plan_of(plan))
        return read_subtree(statement, outerPlan(plan), outer_workers, subtree);
    if (is_core_scan(plan))
        return read_scan(statement, (const Scan *)plan, outer_workers, subtree);
    if (appended_plans(plan))
        return read_append(statement, plan, outer_workers, subtree);

    const Plan *input = readable_input(plan);
    if (!input)
        return describe_unknown(plan);
    const char *obstacle =
        read_input(statement, input, Max(gather_workers(plan), outer_workers), subtree);
    return obstacle ? obstacle : read_node(statement, plan, subtree);
}
