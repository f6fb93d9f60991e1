/* Reads blocks of the heap into segments of a scan, with parallel workers if there are many. */
#pragma once

#include "storage/dsm.h"
#include "storage/shm_toc.h"

#include "src/cache/scan.h"

/* Those of its blocks that are wanted become one segment. */
typedef struct BlockRange {
    BlockNumber first, end;
} BlockRange;

typedef enum StopCause {
    STOP_NONE,
    STOP_BLOCKS,
    STOP_DETOASTING,
    STOP_UNFIT,
    STOP_LARGE_SEGMENT, /* a load's range is too much to hold in one process */
} StopCause;

/* Why the rest of the blocks were not worth reading. */
typedef struct Stop {
    StopCause cause;
    int column;            /* that is unfit: its index in the scan */
    uint32 segment_blocks; /* that would fit, instead of the large segment's */
} Stop;

typedef struct Reading {
    Relation relation;
    /* A load takes all rows of the blocks that are all-visible. Its snapshot protects TOAST. */
    Snapshot snapshot;
    bool is_load;
    uint64 scan;
    const ScanColumn *columns;
    int column_count;
    const uint64 *wanted;
    BlockNumber wanted_count;
    const BlockRange *ranges; /* in ascending order */
    uint32 range_count;
    double detoast_limit;                        /* in bytes, for all readers together */
    int workers;                                 /* to ask for; then those that started */
    void (*between_segments)(Relation relation); /* optional; for the leader */
    Stop stop;                                   /* set by reader_run */
} Reading;

/* The workers that are worth starting for so many blocks. */
int reader_workers(Relation relation, BlockNumber blocks, int limit);

/* Needs an open connection. */
Status reader_run(Reading *reading);

extern PGDLLEXPORT void gpuagg_reader_main(dsm_segment *memory, shm_toc *contents);
