/* Opens a scan in the engine, and learns which blocks the cache serves. */
#pragma once

#include "src/cache/map.h"
#include "src/cache/scan.h"

typedef struct Split {
    MapReading map; /* for PURPOSE_HEAP_QUERY, only the length */
    ScanAnswer answer;
    ColumnFacts *facts;
    const uint64 *served; /* NULL if all blocks are, or none */
} Split;

/* Needs an open connection. It renews stale stamps. All it returns is in the current context. */
Status split_open(Relation relation, Purpose purpose, const ScanColumn *columns, int column_count,
                  Split *split);

/* After the last heap segment: updates `answer` and `facts`. */
Status split_finish(Split *split, int column_count);

/* Does not wait. */
void split_close(uint64 scan);

/* Removes the served blocks from a set. */
void split_remove_served(const Split *split, uint64 *blocks);

/* No scan outlasts its transaction, even if an error kept its owner from closing it. */
void split_close_all(void);
