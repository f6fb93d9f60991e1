/*
 * The message of a REQUEST_STAGES: a StageHeader, its instructions, a TableSpec for each lookup
 * table, and then what those point to. The answer is a SinkStatus, and the words that it counts.
 */
#pragma once

#include "kernels/table/program.h"
#include "kernels/table/text.h"

#define MAX_LOOKUP_TABLES 1024

/* Fewer rows than this come back unsorted: the backend sorts them sooner than a GPU. */
#define MIN_ROWS_SORTED_IN_ENGINE 2048

typedef struct StageHeader {
    uint64_t scan_id;
    uint32_t length, registers, table_count;
    uint32_t input_words; /* in a slot of the scan's kept groups; 0 to read its table */
    SinkShape sink;       /* its slots are only a first guess, unless it is dense */
    bool keeps_groups;    /* for the next stages, rather than answer with them */
    uint8_t sampling;     /* it reads the first of 2^sampling parts of each segment */
} StageHeader;

_Static_assert(sizeof(StageHeader) % 16 == 0, "the GPU loads instructions as vectors");

typedef struct TableSpec {
    uint32_t count;
    int32_t column;  /* whose dictionary a TextFunction maps; -1 for 64-bit entries */
    uint64_t offset; /* of that function or those entries, in the message */
} TableSpec;
