/* Opens a scan in the engine, and learns which blocks the cache serves. */
#pragma once

#include "src/cache/map.h"
#include "src/cache/scan.h"

typedef struct Split {
    MapReading map; /* for PURPOSE_HEAP_QUERY, only the length */
    int column_count;
    ScanAnswer answer;
    ColumnFacts *facts;
    const StaleSegment *stale;
    const uint64 *served; /* NULL if all blocks are, or none */
} Split;

/* Needs an open connection. All it returns is in the current context. */
Status split_open(Relation relation, Purpose purpose, const ScanColumn *columns, int column_count,
                  Split *split);

/* A table keeps its size of segments unless the load starts over, or it has none yet. */
typedef struct SegmentSize {
    uint32 blocks;
    bool starts_over;
} SegmentSize;

Status split_open_for_load(Relation relation, Purpose purpose, const ScanColumn *columns,
                           int column_count, SegmentSize size, Split *split);

/*
 * The served blocks count only once no segment is stale. This leaves the stale ones as they are if
 * renewing them is more work than reading `block_limit` blocks.
 */
Status split_renew(Relation relation, double block_limit, Split *split);

static inline BlockNumber split_unserved_count(const Split *split) {
    return split->map.block_count - split->answer.served_count;
}

/* After the last heap segment: updates `answer` and `facts`, and may withhold served blocks. */
Status split_finish(Split *split);

/* Does not wait. */
void split_close(uint64 scan);

/* Removes the served blocks from a set. */
void split_remove_served(const Split *split, uint64 *blocks);

/* No scan outlasts its transaction, even if an error kept its owner from closing it. */
void split_close_all(void);
