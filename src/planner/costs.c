/* What an offload costs, in the planner's units, and whether it wins. */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/rel.h"

#include "src/cache/coverage.h"
#include "src/planner/planner.h"
#include "src/settings.h"

#define HAND_OVER_COST 60
/* Of each value in an IN list. */
#define CANDIDATE_COST 1
/* What a cached value costs, in operators. */
#define CPU_VALUE_OPERATORS 0.04
#define GPU_VALUE_OPERATORS 0.001
/* What it costs to encode a value from the heap, and to evaluate one of a dictionary. */
#define HEAP_VALUE_OPERATORS 2
#define DICTIONARY_VALUE_OPERATORS 20
/* The heap path must win clearly, or it is not worth the risk. */
#define HEAP_CAUTION 1.5

static Cost heap_cost(const Proposal *proposal, double share) {
    RelOptInfo *table = proposal->table;
    double pages = share * table->pages;
    int workers = max_parallel_workers > 0
                      ? compute_parallel_worker(table, pages, -1, max_parallel_workers_per_gather)
                      : 0;
    Cost per_row =
        cpu_tuple_cost + HEAP_VALUE_OPERATORS * cpu_operator_cost * proposal->needs.column_count;

    return HEAP_CAUTION *
               (pages * seq_page_cost + share * table->tuples * per_row / (1 + workers)) +
           (workers > 0 ? parallel_setup_cost : 0);
}

const char *add_offload_cost(const Proposal *proposal, Path *path) {
    const OffloadNeeds *needs = &proposal->needs;
    bool is_optional = settings.offload == OFFLOAD_AUTO;
    Coverage coverage;
    Cost cost = HAND_OVER_COST + CANDIDATE_COST * (double)needs->candidate_count;

    table_coverage(proposal->relation, needs->columns, needs->column_count, &coverage);
    if (is_optional && coverage.share == 0)
        return coverage.cause;
    for (int column = 1; column < needs->column_count && is_optional; column++) {
        const ColumnFacts *facts = &coverage.facts[column];
        if (facts->is_unfit)
            return psprintf("column \"%s\" has a value that the cache cannot hold, such as a NaN "
                            "or over 18 digits",
                            NameStr(TupleDescAttr(RelationGetDescr(proposal->relation),
                                                  abs(needs->columns[column]) - 1)
                                        ->attname));
        double rows = bms_is_member(column, needs->tested_columns) ? proposal->table->tuples
                                                                   : proposal->table->rows;
        if (bms_is_member(column, needs->evaluated_columns))
            cost +=
                DICTIONARY_VALUE_OPERATORS * cpu_operator_cost * Min(facts->dictionary_size, rows);
    }

    bool uses_gpu = coverage.has_device && settings.engine != ENGINE_CPU;
    cost += proposal->table->tuples * needs->column_count * cpu_operator_cost *
            (uses_gpu ? GPU_VALUE_OPERATORS : CPU_VALUE_OPERATORS);
    cost += heap_cost(proposal, 1 - coverage.share);
    path->startup_cost += cost;
    path->total_cost += cost;
    return NULL;
}

/*
 * A plan that sorts the rows before it groups them would stay for the sake of its order. Where the
 * planner expects a group for each row, as of date_trunc, it would then beat sorting the groups.
 */
static void drop_slow_starters(RelOptInfo *output, const Path *path) {
    ListCell *cell;

    foreach (cell, output->pathlist)
        if (((Path *)lfirst(cell))->startup_cost > path->total_cost)
            output->pathlist = foreach_delete_current(output->pathlist, cell);
}

const char *offer_path(RelOptInfo *output, Path *path) {
    bool is_cheapest = path->total_cost < ((Path *)linitial(output->pathlist))->total_cost;

    if (settings.offload == OFFLOAD_ALWAYS)
        output->pathlist = output->partial_pathlist = NIL;
    else if (!is_cheapest)
        return CHEAPER_WITHOUT;
    else if (IS_UPPER_REL(output))
        drop_slow_starters(output, path);
    add_path(output, path);
    return NULL;
}
