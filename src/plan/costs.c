#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"

#include "src/cache/reader.h"
#include "src/plan/costs.h"
#include "src/settings.h"

/* The round trips for one table, and a worker's first connection. */
#define CPU_TRIP_NS 60e3
#define GPU_TRIP_NS 90e3
#define CONNECTION_NS 1e6
/* For each cached value: on one core, and on the GPU. */
#define CPU_VALUE_NS 0.5
#define GPU_VALUE_NS 0.004
/* To read and encode what the cache lacks. */
#define HEAP_BLOCK_NS 1000
#define HEAP_ROW_NS 15
#define HEAP_VALUE_NS 15
#define DETOASTED_BYTE_NS 1
/* Starting workers, at its fastest and at its slowest. */
#define MIN_WORKER_START_NS 1.5e6
#define MAX_WORKER_START_NS 4e6

/* Shares of PostgreSQL's time: for all the work, and for the part that may be in vain. */
#define MAX_TOTAL_SHARE 0.8
#define MAX_ATTEMPT_SHARE 0.5
/* The size of TOAST values is known only by reading them, so little is risked on that. */
#define MAX_DETOASTING_SHARE 0.1
#define SPARE_ROW_SHARE 0.1
/* Of the time of an attempt. */
#define PROBE_SHARE 0.25
#define PROBED_ROW_NS 100

/* Before this backend has met the engine, it assumes the best. */
static double engine_ns(const Branch *branch) {
    const Board *board = connection.board;
    double values = branch->table_rows * Max(branch->offload->column_count - 1, 1) +
                    branch->dictionary_ns / CPU_VALUE_NS;

    if (settings.engine != ENGINE_CPU && (!board || board->has_device))
        return GPU_TRIP_NS + values * GPU_VALUE_NS;
    int cores = board ? board->cores : PG_INT32_MAX;
    return CPU_TRIP_NS +
           values * CPU_VALUE_NS / Max(settings.threads ? Min(settings.threads, cores) : cores, 1);
}

static double block_ns(const Branch *branch) {
    return HEAP_BLOCK_NS + branch->table_rows / Max(branch->table_blocks, 1) *
                               (HEAP_ROW_NS + HEAP_VALUE_NS * (branch->offload->column_count - 1));
}

static int heap_workers(const Prospect *prospect, double blocks) {
    return reader_workers(prospect->relation, (BlockNumber)Min(blocks, MaxBlockNumber),
                          max_parallel_workers_per_gather);
}

static double heap_ns(const Prospect *prospect, double blocks) {
    int workers = blocks > 0 ? heap_workers(prospect, blocks) : 0;

    return blocks * block_ns(prospect->branch) / (1 + workers) +
           (workers > 0 ? MAX_WORKER_START_NS : 0);
}

static double expected_heap_blocks(const Prospect *prospect) {
    return (1 - prospect->cached_share) * prospect->branch->table_blocks;
}

static double attempt_ns(const Prospect *prospect) {
    return engine_ns(prospect->branch) + heap_ns(prospect, expected_heap_blocks(prospect)) +
           prospect->branch->evaluated_values * prospect->branch->evaluation_ns;
}

double spare_ns(const OffloadPlan *plan, const Prospect *prospects, int count) {
    double postgres = plan->workers > 0 ? MIN_WORKER_START_NS : 0, hand_over = 0;
    double attempt = plan->is_in_worker ? CONNECTION_NS : 0, excess_rows = 0;

    for (const Prospect *prospect = prospects; prospect < prospects + count; prospect++) {
        postgres += prospect->scale * prospect->branch->postgres_ns;
        hand_over += prospect->scale * prospect->branch->hand_over_ns;
        attempt += attempt_ns(prospect);
        excess_rows += prospect->branch->least_result_rows - prospect->branch->max_result_rows;
    }
    if (excess_rows > 0)
        return -INFINITY;
    return Min(MAX_TOTAL_SHARE * postgres - hand_over, MAX_ATTEMPT_SHARE * postgres) - attempt;
}

const char *consult_cache(Prospect *prospects, int count, bool is_demand) {
    const char *cause = NULL;
    bool has_any = false;

    for (Prospect *prospect = prospects; prospect < prospects + count; prospect++) {
        const Offload *offload = prospect->branch->offload;
        Coverage coverage =
            table_coverage(prospect->relation, offload->columns, offload->column_count, is_demand);

        prospect->cached_share = coverage.share;
        prospect->awaits_demand = coverage.awaits_demand;
        has_any |= coverage.share > 0;
        cause = cause ? cause : coverage.cause;
    }
    return has_any ? NULL : cause;
}

double spare_result_rows(const Prospect *prospects, int count) {
    double rows = 0;

    for (const Prospect *prospect = prospects; count > 1 && prospect < prospects + count;
         prospect++)
        rows += prospect->scale * prospect->branch->max_result_rows;
    return SPARE_ROW_SHARE * rows;
}

OffloadLimits offload_limits(const Prospect *prospect, double spare, double spare_rows) {
    const Branch *branch = prospect->branch;
    double expected = expected_heap_blocks(prospect), time = heap_ns(prospect, expected) + spare;
    double alone = time / block_ns(branch);
    double shared =
        (time - MAX_WORKER_START_NS) / block_ns(branch) * (1 + heap_workers(prospect, alone));

    return (OffloadLimits){
        {Max(Max(alone, shared), expected),
         MAX_DETOASTING_SHARE * prospect->scale * branch->postgres_ns / DETOASTED_BYTE_NS},
        prospect->scale * branch->max_result_rows + spare_rows,
        branch->evaluated_values + spare / branch->evaluation_ns};
}

double heap_overrun_ns(const Prospect *prospect, double blocks) {
    return heap_ns(prospect, blocks) - heap_ns(prospect, expected_heap_blocks(prospect));
}

double probed_rows(const Prospect *prospect) {
    return PROBE_SHARE * attempt_ns(prospect) / PROBED_ROW_NS;
}

double blocks_per_attempt(const OffloadPlan *plan, const Prospect *prospect) {
    /* Workers would have shared those blocks. */
    return attempt_ns(prospect) / block_ns(prospect->branch) / (1 + plan->workers);
}
