/* Estimates, for the planner, what the cache holds of a table. */
#pragma once

#include "src/cache/eligibility.h"
#include "src/protocol/column_facts.h"

/* So many scans of a large table make gpuagg.auto_cache load it. */
#define SCANS_BEFORE_AUTO_CACHE 3

/* Cheap, and perhaps a second old. It waits for a busy engine, but not for a first one. */
typedef struct Coverage {
    bool is_chosen;    /* the table is in the list of cached tables */
    double share;      /* of its blocks that a scan of these columns would get from the cache */
    bool has_device;   /* the engine has a GPU */
    const char *cause; /* if `share` is 0: why, in words for EXPLAIN */
    ColumnFacts facts[MAX_SCAN_COLUMNS]; /* by column, of the cached part, if `share` is not 0 */
} Coverage;

void table_coverage(Relation relation, const ScanColumn *columns, int column_count,
                    Coverage *coverage);

void coverage_init(void);
