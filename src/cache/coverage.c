#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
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
/* Enough for the partitions of a table that is worth offloading. */
#define KEPT_ESTIMATES 1024
#define MIN_AUTO_CACHE_BLOCKS 512

typedef struct Estimate {
    uint64 key; /* a hash of the question */
    int64 expires_at;
    uint64 cache_changes, invalidations;
    TimestampTz statement; /* an unmet demand counts once for each; otherwise 0 */
    Coverage coverage;
} Estimate;

static uint64 invalidations;

static void note_invalidation(Datum unused, Oid relation) {
    invalidations++;
}

void coverage_init(void) {
    CacheRegisterRelcacheCallback(note_invalidation, 0);
}

typedef struct Inquiry {
    Relation relation;
    const ScanColumn *columns;
    int column_count;
    bool is_demand, is_chosen;
    Estimate *estimate;
} Inquiry;

/* One that held another question comes back expired. */
static Estimate *find_estimate(const Inquiry *inquiry) {
    static Estimate estimates[KEPT_ESTIMATES];
    uint64 question = hash_bytes_extended((const uint8 *)inquiry->columns,
                                          inquiry->column_count * (int)sizeof(ScanColumn),
                                          1 + inquiry->is_demand);
    /* Partitions have OIDs close together, which this keeps apart. */
    uint64 key = question + RelationGetRelid(inquiry->relation);
    Estimate *estimate = &estimates[key % KEPT_ESTIMATES];

    if (estimate->key != key)
        *estimate = (Estimate){key};
    return estimate;
}

static bool is_current(const Estimate *estimate) {
    return clock_ms() < estimate->expires_at && estimate->invalidations == invalidations &&
           connection.board && estimate->cache_changes == connection.board->cache_changes &&
           (estimate->statement == 0 || estimate->statement == GetCurrentStatementStartTimestamp());
}

static const char *cause_of_nothing(const Inquiry *inquiry, const Split *split) {
    if (split->answer.is_loading)
        return "the table is being loaded";
    if (split->answer.is_short_of_memory)
        return "there is no room for the table in gpuagg.host_memory";
    if (!inquiry->is_chosen)
        return "the table is not cached";

    const Bitmapset *chosen = chosen_attributes(inquiry->relation);
    for (int index = LOCATION_COLUMN + 1; index < inquiry->column_count; index++)
        if (!bms_is_member(abs(inquiry->columns[index]), chosen))
            return "a column that the query needs is not cached";
    if (split->map.block_count == 0)
        return "the table is empty";
    if (split->map.visible && block_set_count(split->map.visible, 0, split->map.block_count) == 0)
        return "no block is all-visible; the table needs VACUUM";
    return "the table is not loaded yet";
}

static bool counts_as_demand(const Inquiry *inquiry) {
    return inquiry->is_demand && !inquiry->is_chosen && settings.auto_cache;
}

static Status inquire(void *context) {
    const Inquiry *inquiry = context;
    Estimate *estimate = inquiry->estimate;
    Coverage *coverage = &estimate->coverage;
    Split split;

    if (inquiry->is_chosen || counts_as_demand(inquiry))
        schedule_this_database();
    estimate->cache_changes = connection.board->cache_changes;
    estimate->invalidations = invalidations;
    Status status =
        split_open(inquiry->relation, counts_as_demand(inquiry) ? PURPOSE_DEMAND : PURPOSE_ESTIMATE,
                   inquiry->columns, inquiry->column_count, &split);
    if (status != STATUS_DONE)
        return status;

    coverage->share = (double)split.answer.served_count / Max(split.map.block_count, 1);
    coverage->cause = coverage->share > 0 ? NULL : cause_of_nothing(inquiry, &split);
    estimate->statement =
        counts_as_demand(inquiry) && coverage->share == 0 ? GetCurrentStatementStartTimestamp() : 0;
    estimate->expires_at = clock_ms() + KEEP_ESTIMATE_MS;
    return STATUS_DONE;
}

static Status ask_engine(Inquiry *inquiry) {
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg coverage", ALLOCSET_DEFAULT_SIZES));
    /* A busy engine is worth a wait: each plan that went without it would add a heap scan. */
    Status status = connection_exchange(PATIENCE_NORMAL, inquire, inquiry);

    MemoryContextDelete(MemoryContextSwitchTo(outer));
    return status;
}

/* Returns why there is no estimate, or NULL. */
static const char *update(Inquiry *inquiry) {
    if (is_current(inquiry->estimate))
        return NULL;
    inquiry->estimate->expires_at = 0;
    inquiry->is_chosen = table_is_chosen(RelationGetRelid(inquiry->relation));
    /* The cache of a table that is not large can only be there by choice. */
    if (!inquiry->is_chosen && RelationGetNumberOfBlocks(inquiry->relation) < MIN_AUTO_CACHE_BLOCKS)
        return "the table is not cached";

    if (!engine_is_running()) {
        if (inquiry->is_chosen || counts_as_demand(inquiry))
            worker_start_soon();
    } else if (ask_engine(inquiry) == STATUS_DONE) {
        return NULL;
    }
    return inquiry->is_chosen ? "the table is not loaded yet" : "the table is not cached";
}

Coverage table_coverage(Relation relation, const ScanColumn *columns, int column_count,
                        bool is_demand) {
    Inquiry inquiry = {relation, columns, column_count, is_demand};
    const char *cause = table_cache_obstacle(relation);

    inquiry.estimate = find_estimate(&inquiry);
    if (cause)
        return (Coverage){0, cause};

    Coverage coverage =
        (cause = update(&inquiry)) ? (Coverage){0, cause} : inquiry.estimate->coverage;
    coverage.awaits_demand = coverage.share == 0 && is_demand && settings.auto_cache &&
                             RelationGetNumberOfBlocks(relation) >= MIN_AUTO_CACHE_BLOCKS &&
                             !table_is_chosen(RelationGetRelid(relation));
    return coverage;
}
