/*
 * How long each branch takes in PostgreSQL's plan, and what the engine's way leaves to the backend.
 * PostgreSQL's times are the least that were measured with the table in memory, so that a doubt
 * goes in its favour.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "src/planner/planner.h"

/* PostgreSQL's time for each row that it visits, by the kind of scan. */
#define SEQUENTIAL_ROW_NS 20
#define INDEX_ONLY_ROW_NS 35
#define INDEX_ROW_NS 60
#define BITMAP_ROW_NS 100
/* For each unit of a function's declared cost. */
#define OPERATOR_NS 8
/* Most rows fail an earlier condition. */
#define LATER_CONDITION_SHARE 0.25
/* For each row that passes. */
#define GROUPED_ROW_NS 25
#define SORTED_ROW_NS 20
#define SEARCHED_ROW_NS 400
#define DETOASTED_BYTE_NS 0.3

/* The backend's time for the engine's way: to fetch a row, and to combine a branch's group. */
#define FETCHED_ROW_NS 200
#define COMBINED_GROUP_NS 220
#define SERIALIZED_STATE_NS 330
#define HANDED_VALUE_NS 100
#define EVALUATED_VALUE_NS 100
#define CANDIDATE_NS 100
/* The engine's time on one core, for an entry of a dictionary and for each of its bytes. */
#define MAPPED_ENTRY_NS 5
#define MAPPED_BYTE_NS 0.3
#define SLICED_ENTRY_NS 120
#define SLICED_BYTE_NS 1.5
/* With fewer rows for each, sorting the groups takes as long as PostgreSQL's whole plan. */
#define ROWS_PER_SORTED_GROUP 1.5
#define ROWS_PER_SORTED_GROUP_IN_PARALLEL 4

double whole_rows(const Plan *plan, int workers) {
    /* The planner counts on the leader for what the workers leave it time to do. */
    return plan->plan_rows * (plan->parallel_aware ? workers + Max(1 - 0.3 * workers, 0) : 1);
}

static bool collect_parameters(Node *node, void *parameters) {
    if (node && IsA(node, Param))
        *(List **)parameters = lappend(*(List **)parameters, node);
    return node && expression_tree_walker(node, collect_parameters, parameters);
}

static List *parameters_of(const void *expr) {
    List *parameters = NIL;

    collect_parameters((Node *)expr, &parameters);
    return parameters;
}

bool has_parameters(const void *expr) {
    return parameters_of(expr) != NIL;
}

Bitmapset *add_plan_parameters(Bitmapset *ids, const void *expr) {
    ListCell *cell;

    foreach (cell, parameters_of(expr))
        if (lfirst_node(Param, cell)->paramkind == PARAM_EXEC)
            ids = bms_add_member(ids, lfirst_node(Param, cell)->paramid);
    return ids;
}

bool has_open_range(List *index_conditions) {
    ListCell *cell;

    foreach (cell, index_conditions) {
        const OpExpr *condition = lfirst(cell);
        if (has_parameters(condition) &&
            !(IsA(condition, OpExpr) && get_oprrest(condition->opno) == F_EQSEL))
            return true;
    }
    return false;
}

double expected_groups(const Subtree *subtree) {
    return Max(IsA(subtree->grouping, Agg) ? (double)((const Agg *)subtree->grouping)->numGroups
                                           : subtree->grouping->plan_rows,
               1);
}

bool has_small_branches(const Subtree *subtree, bool *are_all_small) {
    double total = 0, most = 0;
    ListCell *cell;

    foreach (cell, subtree->branches) {
        const Branch *branch = lfirst(cell);
        double rows =
            has_open_range(branch->index_conditions) ? branch->table_rows : branch->visited_rows;

        total += rows;
        most = Max(most, rows);
    }
    *are_all_small = most < MIN_BRANCH_ROWS;
    return total < MIN_BRANCH_ROWS * list_length(subtree->branches);
}

static bool add_function_ns(Oid function, void *total) {
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    *(double *)total += OPERATOR_NS * ((Form_pg_proc)GETSTRUCT(row))->procost;
    ReleaseSysCache(row);
    return false;
}

static bool add_expression_ns(Node *node, void *total) {
    return node && (check_functions_in_node(node, add_function_ns, total) ||
                    expression_tree_walker(node, add_expression_ns, total));
}

static double expression_ns(const void *expr) {
    double total = 0;

    add_expression_ns((Node *)expr, &total);
    return total;
}

static double visited_rows(const Branch *branch) {
    if (branch->indexed_count == 0 || branch->scan_tag == T_BitmapHeapScan ||
        branch->indexed_count == list_length(branch->conditions))
        return branch->visited_rows;
    return Max(branch->table_rows *
                   estimate_selectivity(
                       branch, list_truncate(list_copy(branch->conditions), branch->indexed_count)),
               branch->rows);
}

static double visit_ns(const Branch *branch) {
    List *filters = list_copy_tail(branch->conditions, branch->indexed_count);

    return (branch->scan_tag == T_SeqScan         ? SEQUENTIAL_ROW_NS
            : branch->scan_tag == T_IndexOnlyScan ? INDEX_ONLY_ROW_NS
            : branch->scan_tag == T_IndexScan     ? INDEX_ROW_NS
                                                  : BITMAP_ROW_NS) +
           (filters ? expression_ns(linitial(filters)) +
                          LATER_CONDITION_SHARE * expression_ns(list_copy_tail(filters, 1))
                    : 0);
}

/* These compare lengths first, or read only a slice. */
static bool may_skip_detoasting(List *functions) {
    static const Oid frugal[] = {F_TEXTEQ,
                                 F_TEXTNE,
                                 F_BYTEAEQ,
                                 F_BYTEANE,
                                 F_LEFT,
                                 F_STARTS_WITH,
                                 F_SUBSTR_TEXT_INT4_INT4,
                                 F_SUBSTRING_TEXT_INT4_INT4,
                                 F_SUBSTR_BYTEA_INT4_INT4,
                                 F_SUBSTRING_BYTEA_INT4_INT4};

    for (size_t index = 0; index < lengthof(frugal); index++)
        if (list_member_oid(functions, frugal[index]))
            return true;
    return false;
}

static Form_pg_attribute attribute_of(const Prospect *prospect, int column) {
    ScanColumn number = prospect->branch->offload->columns[column];
    return number > 0 ? TupleDescAttr(RelationGetDescr(prospect->relation), number - 1) : NULL;
}

/* For each row, if the query reads values that may be in the TOAST table. */
static double detoasting_ns(const Proposal *proposal, const Prospect *prospect) {

    bool reads_long_values = false;

    for (int column = 0; column < prospect->branch->offload->column_count; column++)
        reads_long_values |=
            attribute_of(prospect, column) && has_size_column(attribute_of(prospect, column));
    if (!reads_long_values || may_skip_detoasting(proposal->subtree.functions))
        return 0;
    return DETOASTED_BYTE_NS * toast_block_count(prospect->relation) * BLCKSZ /
           Max(prospect->branch->table_rows, 1);
}

static double distinct_values(const Branch *branch, AttrNumber attribute) {
    HeapTuple row = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(branch->relation),
                                    Int16GetDatum(attribute), BoolGetDatum(false));
    double distinct = row ? ((Form_pg_statistic)GETSTRUCT(row))->stadistinct : 0;

    if (row)
        ReleaseSysCache(row);
    return distinct > 0   ? distinct
           : distinct < 0 ? -distinct * branch->table_rows
                          : DEFAULT_NUM_DISTINCT;
}

static void estimate_evaluation(const Prospect *prospect, const OffloadNeeds *needs) {
    Branch *branch = prospect->branch;
    const Offload *offload = branch->offload;

    branch->evaluation_ns =
        EVALUATED_VALUE_NS +
        expression_ns(list_make3(offload->conditions, offload->keys, offload->aggregates));
    branch->evaluated_values =
        CANDIDATE_NS * (double)needs->candidate_count / branch->evaluation_ns;
    for (int column = 0; (column = bms_next_member(needs->evaluated_columns, column)) >= 0;)
        branch->evaluated_values +=
            Min(distinct_values(branch, offload->columns[column]),
                bms_is_member(column, needs->tested_columns) ? branch->table_rows : branch->rows);
}

static double dictionary_ns(const Branch *branch, const OffloadNeeds *needs) {
    double time = 0;

    for (int column = 0; column < branch->offload->column_count; column++) {
        bool is_mapped = bms_is_member(column, needs->mapped_columns);
        bool is_sliced = bms_is_member(column, needs->sliced_columns);

        if (!is_mapped && !is_sliced)
            continue;
        AttrNumber attribute = branch->offload->columns[column];
        double entries = distinct_values(branch, attribute),
               width = get_attavgwidth(branch->relation, attribute);
        double mapped =
            Min(entries, Max(ON_DEMAND_COST * branch->visited_rows, MIN_PROBED_ENTRIES));

        /* For each row that it visits, PostgreSQL spends more on such a function than the engine.
         */
        if (is_mapped)
            time +=
                Max(mapped - branch->visited_rows, 0) * (MAPPED_ENTRY_NS + MAPPED_BYTE_NS * width);
        if (is_sliced)
            time += entries * (SLICED_ENTRY_NS + SLICED_BYTE_NS * width);
    }
    return time;
}

/* -1 unless it is a constant. */
static double constant_count(const Node *expr) {
    return !expr ? 0
           : IsA(expr, Const) && !((const Const *)expr)->constisnull
               ? (double)DatumGetInt64(((const Const *)expr)->constvalue)
               : -1;
}

/* The rows that the Limit above reads, or -1 if that is not known yet. */
static double limited_rows(const OffloadPlan *plan) {
    double count = constant_count(plan->limit_count), offset = constant_count(plan->limit_offset);
    return plan->limit_count && count >= 0 && offset >= 0 ? count + offset : -1;
}

/* The part of its work that PostgreSQL's plan does before it is stopped. */
static double share_until_stop(const Proposal *proposal) {
    const OffloadPlan *plan = proposal->offload_plan;
    double limit = limited_rows(plan);

    if (!plan->is_streaming || plan->appetite != MAY_STOP_EARLY ||
        (plan->has_head_start && limit < 0))
        return 1;
    /* The planner can only guess how many groups HAVING drops. */
    return Min(Max(limit, 1) / (plan->is_grouped ? expected_groups(&proposal->subtree)
                                                 : Max(proposal->plan->plan_rows, 1)),
               1);
}

static double combined_group_ns(const Offload *offload) {
    double time = COMBINED_GROUP_NS;
    ListCell *cell;

    foreach (cell, offload->aggregates)
        time += lfirst_node(Aggref, cell)->aggtranstype == INTERNALOID ? SERIALIZED_STATE_NS : 0;
    return time;
}

/* With more groups than this, handing them over takes as long as PostgreSQL's whole plan. */
static double max_groups(const Subtree *subtree, const Branch *branch, double scan_ns) {
    double processes = 1 + subtree->workers, most = INFINITY;

    /* PostgreSQL combines groups too: each process's, as the engine's way does each branch's. */
    if (combines_groups(subtree))
        return scan_ns * Max(processes * Min(processes / list_length(subtree->branches), 1), 1) /
               combined_group_ns(branch->offload);
    if (branch->offload->is_limited)
        return most;
    if (subtree->order)
        most = branch->visited_rows /
               (subtree->workers > 0 ? ROWS_PER_SORTED_GROUP_IN_PARALLEL : ROWS_PER_SORTED_GROUP);
    /* In an index's order, a group costs PostgreSQL next to nothing. */
    if (!subtree->is_blocking)
        most = Min(most, scan_ns * processes / (HANDED_VALUE_NS * list_length(branch->columns)));
    return most;
}

/* The planner's count of groups is to be trusted only for one plain column. */
static double least_groups(const Branch *branch) {
    const Offload *offload = branch->offload;
    double least = 0;
    ListCell *cell;

    foreach (cell, offload->having ? NIL : offload->keys) {
        if (!IsA(lfirst(cell), Var))
            continue;
        double distinct = distinct_values(branch, ((Var *)lfirst(cell))->varattno);
        least = Max(least, list_length(offload->keys) == 1
                               ? Min(offload->estimate.groups, distinct)
                               : Min(distinct / Max(branch->table_rows, 1), 1) * branch->rows);
    }
    return least;
}

static void estimate_hand_over(const Proposal *proposal, Branch *branch, double scan_ns) {
    const Offload *offload = branch->offload;
    double limit = limited_rows(proposal->offload_plan);

    branch->max_result_rows =
        offload->is_grouped ? max_groups(&proposal->subtree, branch, scan_ns) : INFINITY;
    if (isfinite(branch->max_result_rows))
        branch->least_result_rows = least_groups(branch);
    if (offload->is_grouped)
        return;

    double row_ns = FETCHED_ROW_NS +
                    expression_ns(list_make2(branch->conditions, branch->columns)) +
                    (proposal->subtree.order ? SORTED_ROW_NS : 0);
    double rows = offload->is_limited ? Min(offload->estimate.rows, 2 * Max(limit, 1))
                                      : offload->estimate.rows;
    branch->hand_over_ns = row_ns * rows * share_until_stop(proposal);
    /* An index scan takes longer too, where more rows pass. */
    if (branch->scan_tag == T_SeqScan)
        branch->max_result_rows = Max(scan_ns / FETCHED_ROW_NS, 2 * rows);
}

void estimate_branch(const Proposal *proposal, const Prospect *prospect,
                     const OffloadNeeds *needs) {
    const Subtree *subtree = &proposal->subtree;
    Branch *branch = prospect->branch;
    int workers = subtree->is_shared ? gather_workers(proposal->consumer.gather) : subtree->workers;
    double row_ns = expression_ns(branch->columns) + detoasting_ns(proposal, prospect) +
                    (subtree->key_count > 0 ? GROUPED_ROW_NS : 0) +
                    (subtree->is_sorted ? SORTED_ROW_NS : 0) +
                    (proposal->consumer.search ? SEARCHED_ROW_NS : 0);

    branch->visited_rows = visited_rows(branch);
    double scan_ns =
        (branch->visited_rows * visit_ns(branch) + branch->rows * row_ns) / (1 + workers);
    branch->postgres_ns = scan_ns * share_until_stop(proposal);
    branch->dictionary_ns = dictionary_ns(branch, needs);
    estimate_evaluation(prospect, needs);
    estimate_hand_over(proposal, branch, scan_ns);
}
