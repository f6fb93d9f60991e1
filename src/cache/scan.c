#include "postgres.h"

#include <math.h>

#include "executor/instrument.h"
#include "optimizer/cost.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/cache/reader.h"
#include "src/cache/split.h"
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
    reading->range_count = 0;
    FOR_EACH_BLOCK (block, reading->wanted, 0, block_count) {
        if (taken++ % size == 0)
            ranges[reading->range_count++].first = block;
        ranges[reading->range_count - 1].end = block + 1;
    }
    reading->ranges = ranges;
}

static void stop_if_unfit(Reading *reading, const Split *split) {
    for (int index = 0; !reading->stop.cause && index < split->column_count; index++)
        if (split->facts[index].is_unfit)
            reading->stop = (Stop){STOP_UNFIT, index};
}

static uint64 *unserved_blocks(const Split *split) {
    uint64 *blocks = palloc0(block_set_size(split->map.block_count));

    block_set_fill(blocks, 0, split->map.block_count);
    split_remove_served(split, blocks);
    return blocks;
}

static Status read_and_finish(Reading *reading, const uint64 *blocks, Split *split) {
    Status status = STATUS_DONE;

    reading->scan = split->answer.scan;
    reading->wanted = blocks;
    reading->wanted_count = block_set_count(blocks, 0, split->map.block_count);
    reading->workers =
        reader_workers(reading->relation, reading->wanted_count, max_parallel_workers_per_gather);
    divide_blocks(reading, split->map.block_count);
    if (reading->wanted_count > 0)
        status = reader_run(reading);
    if (status == STATUS_DONE && !reading->stop.cause)
        status = split_finish(split);
    stop_if_unfit(reading, split);
    return status;
}

/*
 * The engine withholds blocks for the values of rows that the snapshot cannot see. So reading them
 * counts toward no limit, and toward nothing that EXPLAIN shows.
 */
static Status read_withheld_blocks(Reading *reading, const uint64 *already_read, Split *split) {
    uint64 *withheld = unserved_blocks(split);
    BufferUsage usage = pgBufferUsage;

    for (size_t word = 0; word < divide_up(split->map.block_count, 64); word++)
        withheld[word] &= ~already_read[word];
    reading->detoast_limit = INFINITY;
    Status status = read_and_finish(reading, withheld, split);
    pgBufferUsage = usage;
    return status;
}

static void count_blocks(const Split *split, TableScan *scan) {
    BlockNumber served = split->answer.served_count;

    scan->cached_blocks = served > 0 ? served + split->map.unused_count : 0;
    scan->heap_blocks = split->map.block_count + split->map.unused_count - scan->cached_blocks;
}

/* Brings into the engine what the cache does not serve, or else sets `reading->stop`. */
static Status complete(Reading *reading, double block_limit, Split *split, TableScan *scan) {
    Status status = STATUS_DONE;

    if (split_unserved_count(split) <= block_limit)
        status = split_renew(reading->relation, block_limit, split);
    if (split->answer.stale_count > 0 || split_unserved_count(split) > block_limit)
        reading->stop = (Stop){STOP_BLOCKS};
    stop_if_unfit(reading, split);
    if (status != STATUS_DONE || reading->stop.cause)
        return status;
    count_blocks(split, scan);
    if (split->answer.is_complete)
        return STATUS_DONE;

    const uint64 *unserved = unserved_blocks(split);
    status = read_and_finish(reading, unserved, split);
    scan->workers = reading->workers;
    if (status == STATUS_DONE && !reading->stop.cause && !split->answer.is_complete)
        status = read_withheld_blocks(reading, unserved, split);
    return status;
}

static const char *describe_stop(const Reading *reading) {
    if (reading->stop.cause == STOP_BLOCKS)
        return "too much of the table would be read from the heap";
    if (reading->stop.cause == STOP_DETOASTING)
        return "too much of the table would be detoasted";

    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(reading->relation),
                                                abs(reading->columns[reading->stop.column]) - 1);
    return psprintf(type_encoding(attribute->atttypid) == ENCODING_DECIMAL
                        ? "column \"%s\" has a NaN, an infinity or over 18 digits"
                        : "column \"%s\" has values that are too long",
                    NameStr(attribute->attname));
}

static void describe_scan(const Split *split, TableScan *scan) {
    scan->id = split->answer.scan;
    scan->rows = split->answer.rows;
    memcpy(scan->facts, split->facts, split->column_count * sizeof(ColumnFacts));
}

Status table_scan_open(Relation relation, Snapshot snapshot, const ScanColumn *columns,
                       int column_count, ScanLimits limits, TableScan *scan) {
    Reading reading = {relation, snapshot, .columns = columns, .column_count = column_count,
                       .detoast_limit = limits.detoasted_bytes};
    Split split;

    *scan = (TableScan){.facts = palloc0(column_count * sizeof(ColumnFacts))};
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg scan", ALLOCSET_DEFAULT_SIZES));
    bool uses_cache = snapshot->snapshot_type == SNAPSHOT_MVCC && !table_cache_obstacle(relation);

    Status status = split_open(relation, uses_cache ? PURPOSE_QUERY : PURPOSE_HEAP_QUERY, columns,
                               column_count, &split);
    if (status == STATUS_DONE) {
        status = complete(&reading, limits.heap_blocks, &split, scan);
        if (status == STATUS_DONE && !reading.stop.cause)
            describe_scan(&split, scan);
        else
            split_close(split.answer.scan);
    }
    MemoryContextDelete(MemoryContextSwitchTo(outer));
    if (status == STATUS_DONE && reading.stop.cause)
        scan->refusal = describe_stop(&reading);
    scan->is_over_limit = scan->refusal && reading.stop.cause != STOP_UNFIT;
    return status;
}

void table_scan_count(Relation relation, const TableScan *scan) {
    pgstat_count_heap_scan(relation);
    /* For a table, the counter that this raises is seq_tup_read. */
    pgstat_count_index_tuples(relation, (PgStat_Counter)scan->rows);
}

void table_scan_close(TableScan *scan) {
    if (scan->id != 0)
        split_close(scan->id);
    scan->id = 0;
}
