/* Estimates, for the planner, what the cache holds of a table. See also src/cache/scan.h. */
#pragma once

/* So many scans of a large table make gpuagg.auto_cache load it. */
#define SCANS_BEFORE_AUTO_CACHE 3

void coverage_init(void);
