#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/relation.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/cache/encoder.h"
#include "src/cache/loader.h"
#include "src/cache/message.h"
#include "src/cache/reader.h"
#include "src/cache/schedule.h"
#include "src/cache/split.h"
#include "src/settings.h"

/* The advisory locks of SQL have 1 or 2 in this field. */
#define LOCK_KIND 0x6770

/* Segments are planned to reach this share of a reader's limits, since rows vary. */
#define PLANNED_FULLNESS 0.5

/* What a load has learned from its failures so far. */
typedef struct Attempt {
    Load *load;
    int worker_limit;
    Bitmapset *omitted;
    uint32 smaller_segments; /* the blocks to start over with, or 0 */
} Attempt;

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

/* Nothing tells whose values TOAST holds, so it counts only if all that could be are loaded. */
static double toast_blocks(Relation relation, const Bitmapset *loaded) {
    TupleDesc descriptor = RelationGetDescr(relation);

    for (int index = 0; index < descriptor->natts; index++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, index);

        if (attribute->attstorage != TYPSTORAGE_PLAIN && !bms_is_member(index + 1, loaded) &&
            (attribute->attisdropped || type_encoding(attribute->atttypid) == ENCODING_NONE ||
             has_size_column(attribute)))
            return 0;
    }
    return toast_block_count(relation);
}

/* A guess: compression can make a block's text any size. */
static uint32 plan_segment_blocks(const Reading *reading) {
    Relation relation = reading->relation;
    EncoderLimits limits = encoder_limits();
    double rows = relation->rd_rel->reltuples / Max(relation->rd_rel->relpages, 1);
    double values = Min(Max(rows, 1), MaxHeapTuplesPerPage) * reading->column_count;
    double blocks = PLANNED_FULLNESS * (double)limits.segment_values / values;
    Bitmapset *texts = NULL;

    for (int index = 0; index < reading->column_count; index++)
        if (column_encoding(RelationGetDescr(relation), reading->columns[index]) ==
            ENCODING_DICTIONARY)
            texts = bms_add_member(texts, reading->columns[index]);
    if (texts) {
        double toast = toast_blocks(relation, texts) / Max(RelationGetNumberOfBlocks(relation), 1);
        blocks = Min(blocks, (double)limits.segment_text / BLCKSZ / (1 + toast / PLANNED_FULLNESS));
    }
    return (uint32)Max(Min(blocks, settings.segment_blocks), 1);
}

static Status load_segments(Attempt *attempt, Reading *reading, Split *split) {
    Load *load = attempt->load;
    Status status = split_renew(load->relation, INFINITY, split);

    if (status != STATUS_DONE)
        return status;
    reading->scan = split->answer.scan;
    reading->wanted = map_visible_set(&split->map);
    count_visible(load, &split->map, reading->wanted);
    choose_segments(reading, split);
    reading->workers = reader_workers(load->relation, reading->wanted_count, attempt->worker_limit);
    if (reading->range_count > 0)
        status = reader_run(reading);
    load->workers = reading->workers;
    attempt->smaller_segments = reading->stop.segment_blocks;
    if (reading->wanted_count > split->answer.served_count)
        discard_plans(load->relation);
    return status;
}

static Status run_load(void *context) {
    Attempt *attempt = context;
    const Load *load = attempt->load;
    Reading reading = {load->relation, GetActiveSnapshot(), .is_load = true,
                       .detoast_limit = INFINITY, .between_segments = load->between_segments};
    Split split;

    reading.columns =
        columns_to_load(load->relation, load->attributes, attempt->omitted, &reading.column_count);
    if (!schedule_this_database()) {
        snprintf(connection.detail, sizeof connection.detail, "%d databases have cached tables",
                 MAX_CACHING_DATABASES);
        return STATUS_OUT_OF_MEMORY;
    }
    SegmentSize size = attempt->smaller_segments > 0
                           ? (SegmentSize){attempt->smaller_segments, true}
                           : (SegmentSize){plan_segment_blocks(&reading)};
    Status status = split_open_for_load(
        load->relation, load->is_background ? PURPOSE_BACKGROUND_LOAD : PURPOSE_LOAD,
        reading.columns, reading.column_count, size, &split);
    if (status != STATUS_DONE)
        return status;
    status = load_segments(attempt, &reading, &split);
    /* Again, in case a worker found nothing here just before the scan opened. */
    schedule_this_database();
    split_close(split.answer.scan);
    return status;
}

/* Returns whether the engine now leaves out more of the load's attributes. */
static bool ask_for_omissions(Attempt *attempt) {
    const Load *load = attempt->load;
    TableMessage message = {CACHE_ASK_OMISSIONS, .relation = RelationGetRelid(load->relation),
                            .block_count = RelationGetNumberOfBlocks(load->relation)};
    int known = bms_num_members(attempt->omitted);
    MessageCursor answer;

    if (message_about_table(PATIENCE_FULL, message, &answer) != STATUS_DONE)
        return false;
    const Omissions *omissions = ANSWER_TAKE(&answer, Omissions, 1);
    FOR_EACH_BLOCK (number, omissions->attributes, 1, MAX_ATTRIBUTES + 1)
        if (bms_is_member((int)number, load->attributes))
            attempt->omitted = bms_add_member(attempt->omitted, (int)number);
    return bms_num_members(attempt->omitted) > known;
}

/* Changes the attempt so that it may get further, if there is a way. */
static bool tries_again(Attempt *attempt, Status status) {
    if (status != STATUS_OUT_OF_MEMORY)
        return status == STATUS_DONE && attempt->smaller_segments > 0;
    if (ask_for_omissions(attempt))
        return true;
    /* Each segment on its way takes memory too, so one at a time may get further. */
    bool was_parallel = attempt->worker_limit > 0 && attempt->load->workers > 0;
    attempt->worker_limit = 0;
    return was_parallel;
}

static Status report_omission(const Attempt *attempt) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(attempt->load->relation),
                                                bms_next_member(attempt->omitted, 0) - 1);

    snprintf(connection.detail, sizeof connection.detail,
             "there is no room for column \"%s\" in gpuagg.host_memory",
             NameStr(attribute->attname));
    return STATUS_OUT_OF_MEMORY;
}

Status load_table(Load *load) {
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg load", ALLOCSET_DEFAULT_SIZES));
    Attempt attempt = {load, max_parallel_workers / (load->is_background ? 2 : 1)};
    Status status;

    /* Whoever asks for a load wants each column tried again. */
    if (load->is_background)
        ask_for_omissions(&attempt);
    do
        status = connection_exchange(PATIENCE_FULL, run_load, &attempt);
    while (tries_again(&attempt, status));
    if (status == STATUS_DONE && attempt.omitted && !load->is_background)
        status = report_omission(&attempt);
    MemoryContextDelete(MemoryContextSwitchTo(outer));
    return status;
}
