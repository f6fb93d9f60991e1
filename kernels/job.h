/* The jobs behind the SQL functions. Each is written once, on either engine's primitives. */
#pragma once

#include "kernels/primitives.h"

#define JOB_MAX_INPUTS 2

typedef enum JobKind {
    JOB_EXTREME,      /* -> position */
    JOB_BEST,         /* -> count; PART_POSITIONS, PART_VALUES */
    JOB_RANGE_COUNT,  /* -> count */
    JOB_RANGE_FILTER, /* -> count; PART_POSITIONS, PART_VALUES */
    JOB_SUM,          /* -> sum, and count of the elements that are not NULL */
    JOB_ENUMERATE,    /* -> count, overflow; PART_POSITIONS, PART_VALUES as words */
    JOB_CRC_COUNT,    /* -> count */
    JOB_CRC_FILTER,   /* -> count; PART_POSITIONS as window numbers, PART_VALUES as records */
    /*
     * Labels, and perhaps values -> count, last_label_is_null; PART_STARTS, PART_LABELS; and
     * PART_VALUES with PART_VALIDITY, or without values PART_POSITIONS.
     */
    JOB_GROUP_BY,
    /* Labels and values -> count; PART_VALUES as GroupSummary. */
    JOB_GROUP_SUMMARY,
    JOB_KIND_COUNT
} JobKind;

typedef struct Job {
    JobKind kind;
    bool wants_positions; /* for JOB_CRC_FILTER and JOB_GROUP_BY */
    union {
        struct {
            bool greatest, skip_nan;
            uint32_t limit;
        } order;
        struct {
            KeyRange keys;
            bool outside;
        } range;
        Counter first;
        struct {
            CrcSearch search;
            uint32_t max_record_bytes; /* if the records take more, they are left out */
        } crc;
    };
} Job;

typedef enum PartKind {
    PART_POSITIONS,
    PART_VALUES,
    PART_VALIDITY,
    PART_STARTS,
    PART_LABELS,
    PART_COUNT
} PartKind;

typedef struct Part {
    void *data;
    size_t size;
} Part;

typedef struct JobResult {
    uint32_t count, position;
    bool overflow, last_label_is_null;
    Sum sum;
    Part parts[PART_COUNT];
} JobResult;

/* The least and greatest key; `low > high` if there is none. */
C_LINKAGE KeyRange key_bounds(Workspace *workspace, const Column *column);

/* Whether a job's arguments are within the bounds that `job_run` relies on. */
C_LINKAGE bool job_is_sound(const Job *job, const Column *inputs, int input_count);

C_LINKAGE void job_run(Workspace *workspace, const Job *job, const Column *inputs, int input_count,
                       JobResult *result);
