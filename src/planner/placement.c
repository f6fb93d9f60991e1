/* Goes down the finished plan, and puts nodes over the highest parts that can take one. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "src/cache/choices.h"
#include "src/planner/planner.h"
#include "src/settings.h"

/* A plan this cheap ends before the engine could answer, so it gets no second look. */
#define MIN_OFFLOADED_COST 200

/* For EXPLAIN: why no node above has taken the tables below. */
typedef struct Refusal {
    const char *reason;
    bool is_final; /* it is about a grouping that could be read, so nothing below says it better */
} Refusal;

/* Whether a scan below may visit so many rows. One with an open range may visit any number. */
static bool has_scan_of(const Plan *plan, double rows, int workers) {
    ListCell *cell;

    if (is_core_scan(plan))
        return most_visited_rows(plan, workers) >= rows ||
               has_open_range(index_conditions_of((const Scan *)plan));
    foreach (cell, appended_plans(plan))
        if (has_scan_of(lfirst(cell), rows, workers))
            return true;
    return *input_of(plan) &&
           has_scan_of(*input_of(plan), rows, Max(gather_workers(plan), workers));
}

static bool is_candidate(const Plan *plan) {
    return is_grouping_node(plan) || is_core_scan(plan) || IsA(plan, Sort) ||
           gather_workers(plan) > 0;
}

static bool is_too_cheap(const Plan *plan, int workers) {
    bool is_cheap = plan->total_cost < MIN_OFFLOADED_COST;

    return settings.offload == OFFLOAD_AUTO &&
           ((is_cheap && is_core_scan(plan)) ||
            !has_scan_of(plan, is_cheap ? INFINITY : MIN_BRANCH_ROWS, workers));
}

/* Returns whether that settles all below: it has put a node there, or nothing is worth one. */
static bool try_to_offload(Planning *planning, Plan **place, const Consumer *consumer,
                           Refusal *refusal) {
    Proposal proposal = {planning, *place, *consumer};
    int workers = consumer->gather ? gather_workers(consumer->gather) : 0;
    bool is_cheap = is_too_cheap(*place, workers);

    if ((is_cheap && !planning->is_explaining) || !extension_is_created())
        return false;
    const char *reason = read_subtree(planning->statement, *place, workers, &proposal.subtree);
    bool is_grouping = !reason && proposal.subtree.grain == GRAIN_GROUPS;

    if (!reason && settings.offload == OFFLOAD_AUTO) {
        bool are_all_small;

        is_cheap |= has_small_branches(&proposal.subtree, &are_all_small);
        if (are_all_small && !planning->is_explaining)
            return true;
    }
    if (!reason)
        reason = is_cheap ? CHEAPER_WITHOUT : propose_offload(&proposal);
    if (!reason && !planning->is_explaining) {
        planning->replaced_cost += proposal.subtree.is_shared ? 0 : (*place)->total_cost;
        *place = &make_offload_node(&proposal)->scan.plan;
        return true;
    }
    if (!reason)
        reason = "the plan was made when the cache could not serve it";
    /* Of a sort or a gather that cannot be read, the scans below tell more. */
    if (!refusal->is_final &&
        (is_grouping || (!refusal->reason && (is_grouping_node(*place) || is_core_scan(*place) ||
                                              (consumer->limit && IsA(*place, Sort))))))
        *refusal = (Refusal){reason, is_grouping};
    return false;
}

static void explain_leaf(Planning *planning, const Plan *plan, Refusal refusal) {
    const OffloadPlan *offloaded = offload_plan_of(plan);
    ListCell *cell;

    if (IsA(plan, SampleScan))
        refusal.reason = "the query has TABLESAMPLE";
    if (refusal.reason && (is_core_scan(plan) || IsA(plan, SampleScan)))
        explain_refusal(planning, ((const Scan *)plan)->scanrelid, refusal.reason);
    if (refusal.reason && offloaded && !offloaded->is_grouped)
        foreach (cell, offloaded->branches)
            explain_refusal(planning, ((Branch *)lfirst(cell))->table_index, refusal.reason);
}

static void visit(Planning *planning, Plan **place, Consumer consumer, Refusal refusal) {
    Plan *plan = *place;
    ListCell *cell;

    check_stack_depth();
    if (!plan || (is_candidate(plan) && try_to_offload(planning, place, &consumer, &refusal)))
        return;
    if (planning->is_explaining)
        explain_leaf(planning, plan, refusal);
    /* What lies below another extension's node is that extension's business. */
    if (IsA(plan, CustomScan) || IsA(plan, ForeignScan) || is_core_scan(plan))
        return;

    Consumer below = outer_consumer(plan, consumer);
    foreach (cell, appended_plans(plan))
        visit(planning, (Plan **)&lfirst(cell), below, refusal);
    visit(planning, input_of(plan), below, refusal);
    if (plan->righttree)
        visit(planning, &plan->righttree, inner_consumer(plan, consumer), refusal);
}

void place_offloads(Planning *planning) {
    PlannedStmt *statement = planning->statement;
    ListCell *cell;

    visit(planning, &statement->planTree, (Consumer){ORDER_KEPT, READS_AS_CLIENT}, (Refusal){0});
    foreach (cell, statement->subplans)
        visit(planning, (Plan **)&lfirst(cell), (Consumer){ORDER_KEPT, MAY_STOP_EARLY},
              (Refusal){0});
}

Index named_table(Planning *planning, Index table_index) {
    if (!planning->named_tables)
        planning->named_tables = find_named_tables(planning->statement);
    return planning->named_tables[table_index];
}
