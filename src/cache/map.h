/* A reading of a table's length and of its visibility map, with the LSN of each map page. */
#pragma once

#include "utils/relcache.h"

#include "src/protocol/cache.h"

typedef struct MapReading {
    WalPosition position;     /* from before the pages were read */
    BlockNumber block_count;  /* without the unused blocks */
    BlockNumber unused_count; /* at the end: allocated ahead, so never marked all-visible */
    uint64 *stamps;
    uint64 *visible; /* NULL if all blocks are */
} MapReading;

/* To serve a snapshot, it must be read after that was taken. */
MapReading map_read(Relation relation);

/* The all-visible blocks as a set, also if that is all of them. */
uint64 *map_visible_set(const MapReading *map);
