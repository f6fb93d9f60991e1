/* Reads a scan: all that it tests, wherever PostgreSQL tests it, and the order of its index. */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "src/planner/planner.h"

/* An index-only scan names the index's columns. */
static List *over_table(const Scan *scan, List *exprs) {
    return IsA(scan, IndexOnlyScan)
               ? (List *)substitute(exprs, INDEX_VAR,
                                    target_expressions(((const IndexOnlyScan *)scan)->indextlist))
               : exprs;
}

List *index_conditions_of(const Scan *scan) {
    return IsA(scan, IndexScan)       ? ((const IndexScan *)scan)->indexqualorig
           : IsA(scan, IndexOnlyScan) ? over_table(scan, ((const IndexOnlyScan *)scan)->recheckqual)
           : IsA(scan, BitmapHeapScan) ? ((const BitmapHeapScan *)scan)->bitmapqualorig
                                       : NIL;
}

static List *indexes_of(const Plan *plan) {
    List *indexes = NIL, *members = IsA(plan, BitmapAnd)  ? ((const BitmapAnd *)plan)->bitmapplans
                                    : IsA(plan, BitmapOr) ? ((const BitmapOr *)plan)->bitmapplans
                                                          : NIL;
    ListCell *cell;

    if (IsA(plan, BitmapHeapScan))
        return indexes_of(outerPlan(plan));
    if (IsA(plan, IndexScan))
        return list_make1_oid(((const IndexScan *)plan)->indexid);
    if (IsA(plan, IndexOnlyScan))
        return list_make1_oid(((const IndexOnlyScan *)plan)->indexid);
    if (IsA(plan, BitmapIndexScan))
        return list_make1_oid(((const BitmapIndexScan *)plan)->indexid);
    foreach (cell, members)
        indexes = list_concat(indexes, indexes_of(lfirst(cell)));
    return indexes;
}

/* An index's own expressions call its table 1. */
static List *for_scan(const Scan *scan, List *exprs) {
    ChangeVarNodes((Node *)exprs, 1, (int)scan->scanrelid, 0);
    return exprs;
}

/* The output that is this column of the table, or else this expression; or NULL. */
static Expr *find_output(const Subtree *subtree, AttrNumber attribute, Expr *expr) {
    ListCell *column, *output;

    forboth (column, ((Branch *)linitial(subtree->branches))->columns, output, subtree->outputs) {
        Expr *given = unrelabeled(lfirst(column));
        if (expr ? equal(given, unrelabeled(expr))
                 : IsA(given, Var) && ((Var *)given)->varattno == attribute)
            return lfirst(output);
    }
    return NULL;
}

static void read_btree_order(const Scan *scan, Relation index, bool is_backward, Subtree *subtree) {
    List *exprs = for_scan(scan, RelationGetIndexExpressions(index));

    for (int key = 0, next_expr = 0; key < IndexRelationGetNumberOfKeyAttributes(index); key++) {
        AttrNumber attribute = index->rd_index->indkey.values[key];
        Expr *output =
            find_output(subtree, attribute, attribute ? NULL : list_nth(exprs, next_expr++));
        bool is_descending = is_backward != ((index->rd_indoption[key] & INDOPTION_DESC) != 0);
        bool nulls_first = is_backward != ((index->rd_indoption[key] & INDOPTION_NULLS_FIRST) != 0);
        Oid sort_operator = get_opfamily_member(
            index->rd_opfamily[key], index->rd_opcintype[key], index->rd_opcintype[key],
            is_descending ? BTGreaterStrategyNumber : BTLessStrategyNumber);

        if (output)
            subtree->order =
                lappend(subtree->order, make_order_key(output, sort_operator,
                                                       index->rd_indcollation[key], nulls_first));
    }
}

/* Returns a partial index's predicate, for which the plan has no condition. */
static List *read_index(const Scan *scan, Subtree *subtree) {
    Relation index = index_open(linitial_oid(subtree->indexes), AccessShareLock);
    List *predicate = for_scan(scan, RelationGetIndexPredicate(index));

    subtree->has_unknown_order = true;
    if (index->rd_rel->relam == BTREE_AM_OID)
        read_btree_order(scan, index,
                         ScanDirectionIsBackward(
                             IsA(scan, IndexScan) ? ((const IndexScan *)scan)->indexorderdir
                                                  : ((const IndexOnlyScan *)scan)->indexorderdir),
                         subtree);
    index_close(index, NoLock);
    return predicate;
}

/* An adviser such as HypoPG has EXPLAIN plan with indexes that do not exist. */
static bool has_imaginary_index(List *indexes) {
    ListCell *cell;

    foreach (cell, indexes)
        if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
            return true;
    return false;
}

static const char *measure_table(Branch *branch) {
    Relation relation = table_open(branch->relation, NoLock);
    const char *refusal = branch->relation < FirstNormalObjectId ? "it is a system catalog"
                                                                 : table_scan_refusal(relation);
    BlockNumber blocks = 0;
    double visible_share;

    if (!refusal)
        estimate_rel_size(relation, NULL, &blocks, &branch->table_rows, &visible_share);
    branch->table_blocks = blocks;
    table_close(relation, NoLock);
    return refusal;
}

static bool has_fallible_bounds(Node *node, void *unused) {
    if (!node || IsA(node, Param))
        return false;
    return !IsA(node, List) && is_column_free((Expr *)node)
               ? may_fail((Expr *)node)
               : expression_tree_walker(node, has_fallible_bounds, NULL);
}

/*
 * Whether a B-tree scan passes over no entry between those that it returns: all conditions but
 * those on the last column are equalities, and no column before that is left out.
 */
static bool is_one_range(List *conditions, const Bitmapset *columns, Relation index) {
    int last = bms_num_members(columns);
    ListCell *cell;

    foreach (cell, conditions) {
        const OpExpr *condition = lfirst(cell);
        const Var *column =
            IsA(condition, OpExpr) ? (Var *)unrelabeled(linitial(condition->args)) : NULL;

        if (!column || column->varattno > last ||
            (column->varattno < last &&
             get_op_opfamily_strategy(condition->opno, index->rd_opfamily[column->varattno - 1]) !=
                 BTEqualStrategyNumber))
            return false;
    }
    return true;
}

/* The planner takes an index's columns as independent, which a tenant and a time seldom are. */
static Plan *make_probe(const Scan *scan, List *indexes) {
    const Plan *inner = outerPlan(scan);
    List *conditions = IsA(scan, IndexScan)       ? ((const IndexScan *)scan)->indexqual
                       : IsA(scan, IndexOnlyScan) ? ((const IndexOnlyScan *)scan)->indexqual
                       : inner && IsA(inner, BitmapIndexScan)
                           ? ((const BitmapIndexScan *)inner)->indexqual
                           : NIL;
    Bitmapset *columns = NULL;

    pull_varattnos((Node *)conditions, INDEX_VAR, &columns);
    if (bms_membership(columns) != BMS_MULTIPLE)
        return NULL;
    Relation index = index_open(linitial_oid(indexes), AccessShareLock);
    bool is_bounded =
        index->rd_rel->relam == BTREE_AM_OID && is_one_range(conditions, columns, index);
    index_close(index, NoLock);
    if (!is_bounded)
        return NULL;

    IndexScan *probe = makeNode(IndexScan);
    probe->scan.scanrelid = scan->scanrelid;
    probe->indexid = linitial_oid(indexes);
    probe->indexqual = conditions;
    probe->indexorderdir = ForwardScanDirection;
    return &probe->scan.plan;
}

double most_visited_rows(const Plan *scan, int workers) {
    double rows = whole_rows(scan, workers);

    if (!scan->qual)
        return rows;
    if (IsA(scan, BitmapHeapScan))
        return Max(outerPlan(scan)->plan_rows, rows);
    /* With a filter, the plan tells only what its cost allows. */
    return scan->total_cost / cpu_tuple_cost * rows / scan->plan_rows;
}

const char *read_scan(const PlannedStmt *statement, const Scan *scan, int workers,
                      Subtree *subtree) {
    Branch *branch = MAKE_RECORD(Branch);

    branch->table_index = scan->scanrelid;
    branch->relation = rt_fetch(scan->scanrelid, statement->rtable)->relid;
    branch->scan_id = scan->plan.plan_node_id;
    branch->scan_tag = nodeTag(scan);
    branch->columns = over_table(scan, target_expressions(scan->plan.targetlist));
    *subtree = (Subtree){list_make1(branch), vars_for(branch->columns, OUTER_VAR),
                         .is_shared = scan->plan.parallel_aware, .indexes = indexes_of(&scan->plan),
                         .tables = bms_make_singleton((int)scan->scanrelid)};

    const char *refusal = measure_table(branch);
    if (refusal || has_imaginary_index(subtree->indexes))
        return refusal ? refusal : "another extension plans a part of the query";

    /* A bitmap scan's conditions include the predicates. */
    List *indexed = index_conditions_of(scan);
    if (IsA(scan, IndexScan) || IsA(scan, IndexOnlyScan))
        indexed = list_concat(read_index(scan, subtree), indexed);
    branch->conditions = list_concat_copy(indexed, over_table(scan, scan->plan.qual));
    branch->indexed_count = list_length(indexed);
    /* A parallel scan is weighed as its Gather starts, which may never get to it. */
    if (!scan->plan.parallel_aware || !has_fallible_bounds((Node *)indexed, NULL)) {
        branch->index_conditions = has_parameters(indexed) ? indexed : NIL;
        branch->probe = make_probe(scan, subtree->indexes);
    }
    branch->rows = whole_rows(&scan->plan, workers);
    branch->visited_rows =
        Max(indexed ? Min(most_visited_rows(&scan->plan, workers), branch->table_rows)
                    : branch->table_rows,
            1);
    note_expressions(subtree, list_make2(branch->columns, branch->conditions));
    return NULL;
}
