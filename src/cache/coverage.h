/* Estimates what the cache holds of a table. */
#pragma once

#include "src/cache/eligibility.h"

/* So many scans of a large table make gpuagg.auto_cache load it. */
#define SCANS_BEFORE_AUTO_CACHE 3

typedef struct Coverage {
    double share;       /* of its blocks that a scan of these columns would get from the cache */
    const char *cause;  /* if `share` is 0: why, in words for EXPLAIN */
    bool awaits_demand; /* more use of the table could have it cached */
} Coverage;

/*
 * Cheap, and perhaps a second old. It waits for a busy engine, but not for a first one. A demand
 * counts toward gpuagg.auto_cache.
 */
Coverage table_coverage(Relation relation, const ScanColumn *columns, int column_count,
                        bool is_demand);

void coverage_init(void);
