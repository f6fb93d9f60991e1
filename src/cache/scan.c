#include "postgres.h"

#include "access/tupmacs.h"
#include "optimizer/cost.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/cache/message.h"
#include "src/cache/reader.h"
#include "src/cache/split.h"
#include "src/client/transfer.h"
#include "src/settings.h"

/* Enough that the readers finish at about the same time. */
#define SEGMENTS_PER_READER 4
#define MIN_SHARED_SEGMENT_BLOCKS 128

static void divide_blocks(Reading *reading, BlockNumber block_count) {
    uint32 size = settings.segment_blocks, taken = 0;

    if (reading->workers > 0)
        size = Min(size, Max(reading->wanted_count / (SEGMENTS_PER_READER * (reading->workers + 1)),
                             MIN_SHARED_SEGMENT_BLOCKS));
    BlockRange *ranges = palloc(divide_up(reading->wanted_count, size) * sizeof *ranges);
    FOR_EACH_BLOCK (block, reading->wanted, 0, block_count) {
        if (taken++ % size == 0)
            ranges[reading->range_count++].first = block;
        ranges[reading->range_count - 1].end = block + 1;
    }
    reading->ranges = ranges;
}

static Status read_other_blocks(Reading *reading, Split *split) {
    BlockNumber block_count = split->map.block_count;
    uint64 *wanted = palloc0(block_set_size(block_count));

    block_set_fill(wanted, 0, block_count);
    split_remove_served(split, wanted);
    reading->scan = split->answer.scan;
    reading->wanted = wanted;
    reading->wanted_count = block_set_count(wanted, 0, block_count);
    reading->workers =
        reader_workers(reading->relation, reading->wanted_count, max_parallel_workers_per_gather);
    divide_blocks(reading, block_count);

    Status status = reader_run(reading);
    return status == STATUS_DONE ? split_finish(split, reading->column_count) : status;
}

Status table_scan_open(Relation relation, Snapshot snapshot, const ScanColumn *columns,
                       int column_count, TableScan *scan) {
    Reading reading = {relation, snapshot, .columns = columns, .column_count = column_count};
    Split split;

    *scan = (TableScan){.facts = palloc0(column_count * sizeof(ColumnFacts))};
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg scan", ALLOCSET_DEFAULT_SIZES));
    PredicateLockRelation(relation, snapshot);
    /* Only a look at each tuple finds the conflicts of a serializable transaction. */
    bool uses_cache = snapshot->snapshot_type == SNAPSHOT_MVCC && !table_cache_obstacle(relation) &&
                      !CheckForSerializableConflictOutNeeded(relation, snapshot);

    Status status = split_open(relation, uses_cache ? PURPOSE_QUERY : PURPOSE_HEAP_QUERY, columns,
                               column_count, &split);
    if (status == STATUS_DONE && split.answer.served_count < split.map.block_count &&
        (status = read_other_blocks(&reading, &split)) != STATUS_DONE)
        split_close(split.answer.scan);
    if (status == STATUS_DONE) {
        BlockNumber served = split.answer.served_count;

        scan->id = split.answer.scan;
        scan->rows = split.answer.rows;
        scan->cached_blocks = served > 0 ? served + split.map.unused_count : 0;
        scan->heap_blocks = split.map.block_count + split.map.unused_count - scan->cached_blocks;
        scan->workers = reading.workers;
        memcpy(scan->facts, split.facts, column_count * sizeof(ColumnFacts));
        pgstat_count_heap_scan(relation);
        /* A prepared statement is not planned again, yet a new engine must hear of its demand. */
        if (uses_cache && served == 0)
            table_coverage(relation, columns, column_count, palloc(sizeof(Coverage)));
    }
    MemoryContextDelete(MemoryContextSwitchTo(outer));
    return status;
}

void table_scan_close(TableScan *scan) {
    if (scan->id != 0)
        split_close(scan->id);
    scan->id = 0;
}

static void start_message(StringInfo message, CacheMessageKind kind, const TableScan *scan,
                          int column, size_t count) {
    initStringInfo(message);
    message_put(message, &(ScanMessage){kind, column, (uint32)count, scan->id},
                sizeof(ScanMessage));
}

Status table_scan_find_codes(const TableScan *scan, int column, const Part *entries, int count,
                             uint32 *codes) {
    StringInfoData message;
    MessageCursor answer;
    size_t size = 0;

    if (count == 0)
        return STATUS_DONE;
    start_message(&message, CACHE_FIND_CODES, scan, column, count);
    uint32 *offsets = message_extend(&message, (count + 1) * sizeof *offsets);
    for (int index = 0; index < count; size += entries[index++].size)
        offsets[index] = (uint32)size;
    offsets[count] = (uint32)size;
    char *bytes = message_extend(&message, size);
    for (int index = 0; index < count; index++)
        bytes = mempcpy(bytes, entries[index].data, entries[index].size);

    Status status = message_send(message.data, message.len, &answer);
    pfree(message.data);
    if (status != STATUS_DONE)
        return status;
    uint32 *found = ANSWER_TAKE(&answer, uint32, count);
    memcpy(codes, found, count * sizeof *codes);
    pfree(found);
    return STATUS_DONE;
}

static Datum entry_value(Arena *arena, const char *data, size_t size, int16 length,
                         bool is_by_value) {
    if (is_by_value) {
        Datum word = 0;
        memcpy(&word, data, Min(size, sizeof word));
        return fetch_att(&word, true, length);
    }
    return length > 0 ? arena_datum(arena, PointerGetDatum(data), false, length)
                      : PointerGetDatum(arena_varlena(arena, data, size));
}

Status table_scan_fetch_values(const TableScan *scan, int column, Oid type, const uint32 *codes,
                               size_t count, Arena *arena, Datum *values) {
    bool is_by_value;
    int16 length;

    get_typlenbyval(type, &length, &is_by_value);
    /* In batches, so that the engine needs little room for an answer. */
    for (size_t done = 0, batch; done < count; done += batch) {
        StringInfoData message;
        MessageCursor answer;

        batch = Min(count - done, DICTIONARY_PAGE_CODES / 2);
        start_message(&message, CACHE_FETCH_VALUES, scan, column, batch);
        message_put(&message, codes + done, batch * sizeof *codes);
        Status status = message_send(message.data, message.len, &answer);
        pfree(message.data);
        if (status != STATUS_DONE)
            return status;

        uint32 *offsets = ANSWER_TAKE(&answer, uint32, batch + 1);
        const char *bytes = ANSWER_TAKE(&answer, char, offsets[batch]);
        for (size_t index = 0; index < batch; index++)
            values[done + index] =
                entry_value(arena, bytes + offsets[index], offsets[index + 1] - offsets[index],
                            length, is_by_value);
        pfree(offsets);
    }
    return STATUS_DONE;
}
