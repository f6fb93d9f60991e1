/*
 * The board: a page of shared memory that the supervisor makes, and the engine and the backends
 * map. It outlives any one engine. All its fields are atomic, and none guards other memory.
 */
#pragma once

#include <stdatomic.h>

#include "kernels/portable.h"

/* Which memory holds the data, and so which processor works on it. */
typedef enum Place { PLACE_HOST, PLACE_DEVICE, PLACE_COUNT } Place;

#define AUTOMATIC_BUDGET (-1)

#define FOR_EACH_OPERATION(X) \
    X(gpu_crc_filter)         \
    X(gpu_crc_compact)        \
    X(gpu_crc_count)          \
    X(gpu_argmin)             \
    X(gpu_argmax)             \
    X(gpu_smallest)           \
    X(gpu_largest)            \
    X(gpu_filter)             \
    X(gpu_count)              \
    X(gpu_sum)                \
    X(gpu_group_by)           \
    X(gpu_group_agg)          \
    X(gpu_enumerate)          \
    X(GpuAgg)                 \
    X(GpuScan)

#define OPERATION_CONSTANT(name) OPERATION_##name,
typedef enum Operation { FOR_EACH_OPERATION(OPERATION_CONSTANT) OPERATION_COUNT } Operation;

/* Where a call ran. */
typedef enum Site {
    SITE_POSTGRES,
    SITE_BACKEND,
    SITE_ENGINE_CPU,
    SITE_ENGINE_GPU,
    SITE_COUNT
} Site;

/* Why it did not run somewhere faster. */
typedef enum Fallback {
    FALLBACK_NONE,
    FALLBACK_UNAVAILABLE,
    FALLBACK_OUT_OF_MEMORY,
    FALLBACK_VALUE,
    FALLBACK_UNCACHED,
    FALLBACK_COUNT
} Fallback;

typedef enum Tally {
    TALLY_CALLS,
    TALLY_RESIDENT_CALLS,
    TALLY_ROWS,
    TALLY_NANOSECONDS,
    TALLY_COUNT
} Tally;

#define STATS_ROWS (OPERATION_COUNT * SITE_COUNT * FALLBACK_COUNT)

#define MAX_CACHING_DATABASES 256
#define MAX_POSTPONED_TABLES 64

typedef struct Postponement {
    _Atomic uint64_t table; /* with its database in the upper half */
    _Atomic int64_t until;  /* by clock_ms */
} Postponement;

typedef struct Board {
    _Atomic uint64_t build_id;            /* the supervisor's; first in every build */
    _Atomic int64_t budgets[PLACE_COUNT]; /* in bytes, or AUTOMATIC_BUDGET */
    _Atomic uint64_t heartbeat;           /* the engine raises it while it and its GPU answer */
    _Atomic uint64_t restarts;
    _Atomic bool abandoned; /* its supervisor has gone */
    _Atomic uint64_t stats[STATS_ROWS][TALLY_COUNT];

    /* The engine posts these before it serves anyone. */
    _Atomic int64_t host_budget; /* the one in force, in bytes */
    _Atomic int32_t cores;       /* that it may use */

    _Atomic bool has_device;
    _Atomic bool waits_for_driver;      /* so a crash or a hang now is the GPU's */
    _Atomic int64_t device_rests_until; /* by clock_ms; no engine opens it before */
    _Atomic uint64_t cache_changes;     /* rises when a segment comes or goes */
    /* Those with cached tables, each with its tablespace in the upper half; or 0. */
    _Atomic uint64_t databases[MAX_CACHING_DATABASES];
    Postponement postponed[MAX_POSTPONED_TABLES]; /* damaged tables, which workers skip */
} Board;

static inline _Atomic uint64_t *board_find_database(Board *shared, uint32_t database) {
    for (int index = 0; index < MAX_CACHING_DATABASES; index++)
        if ((uint32_t)shared->databases[index] == database)
            return &shared->databases[index];
    return NULL;
}
