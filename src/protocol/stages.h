/*
 * The message of a REQUEST_STAGES: a StageHeader, its instructions, a TableSpec for each lookup
 * table, and then what those point to. The answer is a SinkStatus, and the words that it counts.
 */
#pragma once

#include "kernels/table/entry_job.h"
#include "kernels/table/program.h"
#include "kernels/table/text.h"

#define MAX_LOOKUP_TABLES 1024

/* Fewer rows than this come back unsorted: the backend sorts them sooner than a GPU. */
#define MIN_ROWS_SORTED_IN_ENGINE 2048

/* A scan keeps buffers between its stages: two tables of groups, and the latest lookup tables. */
#define KEPT_GROUP_TABLES 2
#define KEPT_LOOKUP_TABLES 16
#define KEPT_BUFFERS (KEPT_GROUP_TABLES + KEPT_LOOKUP_TABLES)

typedef struct StageHeader {
    uint64_t scan_id;
    uint32_t length, registers, table_count;
    uint32_t input_words; /* in a slot of the kept groups that it reads; 0 to read the table */
    SinkShape sink;       /* the number of rows is only a first guess */
    uint32_t max_rows;    /* unless 0: a larger answer has its count, but no rows */
    bool keeps_groups;    /* for the next stages, rather than answer with them */
    bool kept_at;         /* which of the two tables of groups that is; it may read the other */
    uint8_t sampling;     /* it reads the first of 2^sampling parts of each segment */
} StageHeader;

_Static_assert(sizeof(StageHeader) % 16 == 0, "the GPU loads instructions as vectors");

typedef enum TableKind {
    TABLE_OF_ENTRIES, /* of 64 bits each */
    TABLE_OF_TEXT,    /* a TextFunction of each entry of a dictionary */
    TABLE_OF_JOB,     /* an EntryJob on each */
    TABLE_ON_DEMAND,  /* a TextFunction, for OP_TEXT */
} TableKind;

typedef struct TableSpec {
    TableKind kind;
    uint32_t count;
    uint16_t column; /* of the dictionary */
    uint8_t kept_at; /* which of the scan's lookup tables a dictionary's results become */
    bool is_kept;    /* an earlier stage has made them */
    uint64_t offset; /* in the message, of the entries, function or job */
} TableSpec;

static inline size_t table_contents_size(TableKind kind, uint32_t count) {
    return kind == TABLE_OF_TEXT || kind == TABLE_ON_DEMAND ? sizeof(TextFunction)
           : kind == TABLE_OF_JOB                           ? sizeof(EntryJob)
                                                            : sizeof(int64_t) * count;
}
