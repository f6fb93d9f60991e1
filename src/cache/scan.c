#include "postgres.h"

#include "optimizer/cost.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/cache/coverage.h"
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
