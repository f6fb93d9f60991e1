#include "postgres.h"

#include "optimizer/cost.h"
#include "pgstat.h"
#include "storage/predicate.h"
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
    return status == STATUS_DONE && !reading->stop.cause ? split_finish(split) : status;
}

static Stop find_unfit_column(const Split *split) {
    for (int index = 0; index < split->column_count; index++)
        if (split->facts[index].is_unfit)
            return (Stop){STOP_UNFIT, index};
    return (Stop){0};
}

/* Brings into the engine what the cache does not serve, or else sets `reading->stop`. */
static Status complete(Reading *reading, double block_limit, Split *split) {
    Status status = STATUS_DONE;

    if (split_unserved_count(split) <= block_limit)
        status = split_renew(reading->relation, block_limit, split);
    if (status != STATUS_DONE)
        return status;
    if (split->answer.stale_count > 0 || split_unserved_count(split) > block_limit)
        reading->stop = (Stop){STOP_BLOCKS};
    else
        reading->stop = find_unfit_column(split);
    if (!reading->stop.cause && split_unserved_count(split) > 0)
        status = read_other_blocks(reading, split);
    if (!reading->stop.cause)
        reading->stop = find_unfit_column(split);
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
    BlockNumber served = split->answer.served_count;

    scan->id = split->answer.scan;
    scan->rows = split->answer.rows;
    scan->cached_blocks = served > 0 ? served + split->map.unused_count : 0;
    scan->heap_blocks = split->map.block_count + split->map.unused_count - scan->cached_blocks;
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
    PredicateLockRelation(relation, snapshot);
    /* Only a look at each tuple finds the conflicts of a serializable transaction. */
    bool uses_cache = snapshot->snapshot_type == SNAPSHOT_MVCC && !table_cache_obstacle(relation) &&
                      !CheckForSerializableConflictOutNeeded(relation, snapshot);

    Status status = split_open(relation, uses_cache ? PURPOSE_QUERY : PURPOSE_HEAP_QUERY, columns,
                               column_count, &split);
    if (status == STATUS_DONE) {
        status = complete(&reading, limits.heap_blocks, &split);
        if (status == STATUS_DONE && !reading.stop.cause)
            describe_scan(&split, scan);
        else
            split_close(split.answer.scan);
    }
    MemoryContextDelete(MemoryContextSwitchTo(outer));
    scan->workers = reading.workers;
    if (status == STATUS_DONE && reading.stop.cause)
        scan->refusal = describe_stop(&reading);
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
