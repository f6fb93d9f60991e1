/* GpuScan, for the conditions on one table, and for its best rows by ORDER BY and LIMIT. */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "src/compat.h"
#include "src/executor/nodes.h"
#include "src/planner/planner.h"
#include "src/settings.h"
#include "src/translator/text/text.h"

static Plan *make_plan(PlannerInfo *root, RelOptInfo *table, CustomPath *path, List *targets,
                       List *clauses, List *children) {
    CustomScan *plan = makeNode(CustomScan);
    Offload offload = offload_from_list(path->custom_private);

    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = extract_actual_clauses(clauses, false);
    plan->scan.scanrelid = table->relid;
    plan->flags = path->flags;
    /* So that the node hears when one of their parameters changes. */
    plan->custom_exprs = copyObject(offload_row_expressions(&offload));
    plan->custom_private = path->custom_private;
    plan->methods = &gpu_scan_methods;
    return &plan->scan.plan;
}

/* The scan's slot has a row's location and table, but not its header. */
static bool needs_row_headers(const RelOptInfo *table, List *conditions) {
    Bitmapset *used = NULL;

    pull_varattnos((Node *)list_make2(table->reltarget->exprs, conditions), table->relid, &used);
    for (int attribute = MaxCommandIdAttributeNumber; attribute <= MinTransactionIdAttributeNumber;
         attribute++)
        if (bms_is_member(attribute - FirstLowInvalidHeapAttributeNumber, used))
            return true;
    return false;
}

static const char *check(Proposal *proposal) {
    return offload_check(&proposal->offload, proposal->relation, &proposal->needs);
}

static bool may_stop_early(const PlannerInfo *root) {
    return root->tuple_fraction > 0 && !root->parse->sortClause && !root->parse->hasAggs;
}

/* Only a leading run of them, or a row could skip a condition that raises an error on it. */
static const char *take_conditions(Proposal *proposal, List *conditions) {
    Offload *offload = &proposal->offload;
    const char *reason = NULL;
    int count = 0;

    for (; count < list_length(conditions); count++) {
        offload->conditions = list_make1(list_nth(conditions, count));
        reason = check(proposal);
        if (!reason && proposal->needs.may_raise && may_stop_early(proposal->root))
            reason = "a condition may raise an error on rows that the query never gets to";
        if (reason)
            break;
    }
    offload->conditions = list_truncate(conditions, count);
    return reason;
}

static void take_sort_keys(Proposal *proposal) {
    Offload *offload = &proposal->offload;
    Offload trial = {offload->relation};
    int count = 0;

    find_limited_order(proposal->root, offload);
    /* A key can be offloaded if it can be grouped by. */
    for (trial.is_grouped = true; count < list_length(offload->sort_keys); count++) {
        SortKey *sort_key = list_nth(offload->sort_keys, count);
        /* The best rows of a partitioned table are among the best of each partition. */
        Expr *key = sort_key->expr = (Expr *)in_terms_of_table(proposal, (Node *)sort_key->expr);
        trial.keys = list_make1(key);
        if ((type_encoding(exprType((Node *)key)) == ENCODING_DICTIONARY &&
             !as_dictionary_column(key)) ||
            offload_check(&trial, proposal->relation, &proposal->needs))
            break;
    }
    offload->may_drop_ties &= count == list_length(offload->sort_keys);
    offload->sort_keys = list_truncate(offload->sort_keys, count);
    offload->limit = count > 0 ? offload->limit : 0;
}

/* Rows come in the heap's order, so the more pages are read, the less each costs. */
static Cost fetch_cost(const RelOptInfo *table, double rows) {
    double all_pages = Max(table->pages, 1), pages = all_pages * (1 - exp(-rows / all_pages));
    Cost page_cost =
        random_page_cost - (random_page_cost - seq_page_cost) * sqrt(pages / all_pages);

    return pages * page_cost + rows * (2 * cpu_tuple_cost + table->baserestrictcost.per_tuple +
                                       table->reltarget->cost.per_tuple);
}

const char *offer_gpu_scan(Proposal *proposal, RelOptInfo *table, bool is_distinct) {
    static const CustomPathMethods methods = {"GpuScan", make_plan};
    PlannerInfo *root = proposal->root;
    Offload *offload = &proposal->offload;
    List *conditions = conditions_in_order(root, table->baserestrictinfo);

    if (root->rowMarks || bms_is_member((int)table->relid, root->all_result_relids))
        return "the query changes or locks rows";
    if (needs_row_headers(table, conditions))
        return "the query uses a system column";

    Expr *has_hits = crc_hit_condition(root, table);
    const char *reason =
        take_conditions(proposal, has_hits ? lappend(conditions, has_hits) : conditions);
    if (!reason && root->limit_tuples > 0 && bms_membership(root->all_baserels) == BMS_SINGLETON)
        take_sort_keys(proposal);
    if (!offload->conditions && !offload->sort_keys)
        return reason ? reason : "the query has no condition or aggregate on the table";
    offload->estimate.rows =
        reason || has_hits
            ? clamp_row_est(table->tuples *
                            clauselist_selectivity(root, offload->conditions, 0, JOIN_INNER, NULL))
            : table->rows;
    if (offload->limit > 0)
        offload->estimate.rows = Min(offload->estimate.rows, 2.0 * (double)offload->limit);
    offload->may_stop_early = settings.offload == OFFLOAD_AUTO && may_stop_early(root);
    if ((reason = check(proposal)))
        return reason;

    CustomPath *path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = table;
    path->path.pathtarget = table->reltarget;
    path->path.rows = Min(table->rows, offload->estimate.rows);
    path->path.startup_cost = offload->estimate.rows * cpu_operator_cost;
    path->path.total_cost = path->path.startup_cost + fetch_cost(table, offload->estimate.rows);
    if ((reason = add_offload_cost(proposal, &path->path)))
        return reason;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
    path->custom_private = offload_to_list(offload);
    path->methods = &methods;
    return offer_path(table, &path->path);
}
