/* Which tables and columns the cache can hold. See also src/cache/scan.h. */
#pragma once

#include "nodes/bitmapset.h"

#include "src/cache/scan.h"

/* Why it can never be cached, or NULL. */
const char *table_cache_refusal(Relation relation);

/* Why this transaction must neither load it nor use its cache, or NULL. */
const char *table_cache_obstacle(Relation relation);

Bitmapset *cacheable_attributes(Relation relation);

/* The locations, these attributes, and the display scales of those that are numeric. */
ScanColumn *columns_to_load(Relation relation, const Bitmapset *attributes, int *count);
