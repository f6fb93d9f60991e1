#include "postgres.h"

#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/choices.h"
#include "src/cache/coverage.h"
#include "src/cache/eligibility.h"
#include "src/cache/message.h"
#include "src/cache/schedule.h"
#include "src/cache/split.h"
#include "src/cache/worker.h"
#include "src/clock.h"
#include "src/settings.h"

#define KEEP_ESTIMATE_MS 1000
#define KEPT_ESTIMATES 8
#define MIN_AUTO_CACHE_BLOCKS 512

typedef struct Estimate {
    Oid relation;
    int column_count;
    ScanColumn columns[MAX_SCAN_COLUMNS];
    int64 expires_at;
    uint64 cache_changes;
    TimestampTz statement; /* an unmet demand counts once for each; otherwise 0 */
    Coverage coverage;
} Estimate;

static Estimate estimates[KEPT_ESTIMATES];

static void note_invalidation(Datum unused, Oid relation) {
    for (Estimate *estimate = estimates; estimate < estimates + KEPT_ESTIMATES; estimate++)
        if (!OidIsValid(relation) || estimate->relation == relation)
            estimate->expires_at = 0;
}

void coverage_init(void) {
    CacheRegisterRelcacheCallback(note_invalidation, 0);
}

/* The one for these columns, or else the oldest, now expired. */
static Estimate *find_estimate(Oid relation, const ScanColumn *columns, int column_count) {
    Estimate *oldest = estimates;

    for (Estimate *estimate = estimates; estimate < estimates + KEPT_ESTIMATES; estimate++) {
        if (estimate->relation == relation && estimate->column_count == column_count &&
            memcmp(estimate->columns, columns, column_count * sizeof *columns) == 0)
            return estimate;
        if (estimate->expires_at < oldest->expires_at)
            oldest = estimate;
    }
    oldest->relation = relation;
    oldest->column_count = column_count;
    memcpy(oldest->columns, columns, column_count * sizeof *columns);
    oldest->expires_at = 0;
    return oldest;
}

static bool is_current(const Estimate *estimate, bool is_chosen) {
    return clock_ms() < estimate->expires_at && estimate->coverage.is_chosen == is_chosen &&
           connection.board && estimate->cache_changes == connection.board->cache_changes &&
           (estimate->statement == 0 || estimate->statement == GetCurrentStatementStartTimestamp());
}

static const char *cause_of_nothing(Relation relation, const Estimate *estimate,
                                    const Split *split) {
    if (split->answer.is_loading)
        return "the table is being loaded";
    if (split->answer.is_short_of_memory)
        return "there is no room for the table in gpuagg.host_memory";
    if (!estimate->coverage.is_chosen)
        return "the table is not cached";

    const Bitmapset *chosen = chosen_attributes(relation);
    for (int index = LOCATION_COLUMN + 1; index < estimate->column_count; index++)
        if (!bms_is_member(abs(estimate->columns[index]), chosen))
            return "a column that the query needs is not cached";
    if (split->map.block_count == 0)
        return "the table is empty";
    if (split->map.visible && block_set_count(split->map.visible, 0, split->map.block_count) == 0)
        return "no block is all-visible; the table needs VACUUM";
    return "the table is not loaded yet";
}

typedef struct Inquiry {
    Relation relation;
    Purpose purpose;
    Estimate *estimate;
} Inquiry;

static Status inquire(void *context) {
    const Inquiry *inquiry = context;
    Estimate *estimate = inquiry->estimate;
    Coverage *coverage = &estimate->coverage;
    Split split;

    if (coverage->is_chosen || inquiry->purpose == PURPOSE_DEMAND)
        schedule_this_database();
    estimate->cache_changes = connection.board->cache_changes;
    Status status = split_open(inquiry->relation, inquiry->purpose, estimate->columns,
                               estimate->column_count, &split);
    if (status != STATUS_DONE)
        return status;

    coverage->share = (double)split.answer.served_count / Max(split.map.block_count, 1);
    coverage->cause =
        coverage->share > 0 ? NULL : cause_of_nothing(inquiry->relation, estimate, &split);
    memcpy(coverage->facts, split.facts, estimate->column_count * sizeof(ColumnFacts));
    estimate->statement = inquiry->purpose == PURPOSE_DEMAND && coverage->share == 0
                              ? GetCurrentStatementStartTimestamp()
                              : 0;
    estimate->expires_at = clock_ms() + KEEP_ESTIMATE_MS;
    return STATUS_DONE;
}

static Status ask_engine(Inquiry inquiry) {
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg coverage", ALLOCSET_DEFAULT_SIZES));
    /* A busy engine is worth a wait: each plan that went without it would add a heap scan. */
    Status status = connection_exchange(PATIENCE_NORMAL, inquire, &inquiry);

    MemoryContextDelete(MemoryContextSwitchTo(outer));
    return status;
}

/* Returns why there is no estimate, or NULL. */
static const char *update(Relation relation, bool is_chosen, Estimate *estimate) {
    if (is_current(estimate, is_chosen))
        return NULL;
    /* The cache of a table that is not large can only be there by choice. */
    if (!is_chosen && RelationGetNumberOfBlocks(relation) < MIN_AUTO_CACHE_BLOCKS)
        return "the table is not cached";

    bool is_demand = !is_chosen && settings.auto_cache;
    estimate->expires_at = 0;
    estimate->coverage.is_chosen = is_chosen;
    if (!engine_is_running()) {
        if (is_chosen || is_demand)
            worker_start_soon();
    } else if (ask_engine((Inquiry){relation, is_demand ? PURPOSE_DEMAND : PURPOSE_ESTIMATE,
                                    estimate}) == STATUS_DONE) {
        return NULL;
    }
    return is_chosen ? "the table is not loaded yet" : "the table is not cached";
}

void table_coverage(Relation relation, const ScanColumn *columns, int column_count,
                    Coverage *coverage) {
    coverage->is_chosen = table_is_chosen(RelationGetRelid(relation));
    coverage->share = 0;
    coverage->cause = table_cache_obstacle(relation);
    if (!coverage->cause) {
        Estimate *estimate = find_estimate(RelationGetRelid(relation), columns, column_count);

        if (!(coverage->cause = update(relation, coverage->is_chosen, estimate)))
            memcpy(coverage, &estimate->coverage,
                   offsetof(Coverage, facts) + column_count * sizeof(ColumnFacts));
    }
    if (coverage->share > 0 && IsolationIsSerializable() && !(XactReadOnly && XactDeferrable)) {
        coverage->share = 0;
        coverage->cause = "a serializable transaction reads the heap";
    }
    coverage->has_device = connection.board && connection.board->has_device;
}
