#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/cache/loader.h"
#include "src/cache/reader.h"
#include "src/cache/schedule.h"
#include "src/cache/split.h"

/* The advisory locks of SQL have 1 or 2 in this field. */
#define LOCK_KIND 0x6770

static LOCKTAG cache_lock_tag(Oid relation) {
    LOCKTAG tag;

    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, relation, LOCK_KIND);
    return tag;
}

bool lock_table_cache(Oid relation, LockSpan span, bool waits) {
    LOCKTAG tag = cache_lock_tag(relation);
    return LockAcquire(&tag, ExclusiveLock, span == UNTIL_UNLOCKED, !waits) !=
           LOCKACQUIRE_NOT_AVAIL;
}

void unlock_table_cache(Oid relation) {
    LOCKTAG tag = cache_lock_tag(relation);
    LockRelease(&tag, ExclusiveLock, true);
}

static void count_visible(Load *load, const MapReading *map, const uint64 *visible) {
    size_t words = divide_up(map->block_count, 64);

    while (words > 0 && visible[words - 1] == 0)
        words--;
    load->block_count = map->block_count;
    load->visible_count = block_set_count(visible, 0, map->block_count);
    load->tail_count =
        map->block_count - (words > 0 ? (words - 1) * 64 + bit_length(visible[words - 1]) : 0);
}

/* A segment is loaded whole if it lacks any block that is all-visible. */
static void choose_segments(Reading *reading, const Split *split) {
    const ScanAnswer *answer = &split->answer;
    BlockNumber block_count = split->map.block_count;
    uint64 *missing = palloc(block_set_size(block_count));
    BlockRange *ranges = palloc(
        (block_count / answer->segment_blocks + map_page_count(block_count)) * sizeof *ranges);

    memcpy(missing, reading->wanted, block_set_size(block_count));
    split_remove_served(split, missing);
    for (BlockRange range = {0}; range.first < answer->loadable_blocks; range.first = range.end) {
        range.end = Min(segment_end(range.first, answer->segment_blocks), block_count);
        if (block_set_next(missing, range.first, range.end) < range.end) {
            ranges[reading->range_count++] = range;
            reading->wanted_count += block_set_count(reading->wanted, range.first, range.end);
        }
    }
    reading->ranges = ranges;
}

/* They were made without the cache. CacheInvalidateRelcache writes WAL, as no standby can. */
static void discard_plans(Relation relation) {
    SharedInvalidationMessage message = {
        .rc = {SHAREDINVALRELCACHE_ID, MyDatabaseId, RelationGetRelid(relation)}};

    SendSharedInvalidMessages(&message, 1);
}

static Status run_load(void *context) {
    Load *load = context;
    Reading reading = {load->relation, GetActiveSnapshot(), .is_load = true,
                       .detoast_limit = INFINITY, .between_segments = load->between_segments};
    Split split;

    reading.columns = columns_to_load(load->relation, load->attributes, &reading.column_count);
    if (!schedule_this_database()) {
        snprintf(connection.detail, sizeof connection.detail, "%d databases have cached tables",
                 MAX_CACHING_DATABASES);
        return STATUS_OUT_OF_MEMORY;
    }
    Status status =
        split_open(load->relation, load->is_background ? PURPOSE_BACKGROUND_LOAD : PURPOSE_LOAD,
                   reading.columns, reading.column_count, &split);
    if (status != STATUS_DONE)
        return status;
    if ((status = split_renew(load->relation, INFINITY, &split)) != STATUS_DONE) {
        split_close(split.answer.scan);
        return status;
    }

    reading.scan = split.answer.scan;
    reading.wanted = map_visible_set(&split.map);
    count_visible(load, &split.map, reading.wanted);
    choose_segments(&reading, &split);
    reading.workers = reader_workers(load->relation, reading.wanted_count, load->workers);
    if (reading.range_count > 0)
        status = reader_run(&reading);
    load->workers = reading.workers;
    /* Again, in case a worker found nothing here just before the scan opened. */
    schedule_this_database();
    split_close(reading.scan);

    if (reading.wanted_count > split.answer.served_count)
        discard_plans(load->relation);
    return status;
}

Status load_table(Load *load) {
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg load", ALLOCSET_DEFAULT_SIZES));

    load->workers = max_parallel_workers / (load->is_background ? 2 : 1);
    Status status = connection_exchange(PATIENCE_FULL, run_load, load);
    /* Each segment on its way takes memory too, so one at a time may get further. */
    if (status == STATUS_OUT_OF_MEMORY && load->workers > 0) {
        load->workers = 0;
        status = connection_exchange(PATIENCE_FULL, run_load, load);
    }
    MemoryContextDelete(MemoryContextSwitchTo(outer));
    return status;
}
