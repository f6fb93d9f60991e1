/* Which tables and columns the cache can hold. */
#pragma once

#include "nodes/bitmapset.h"
#include "utils/relcache.h"

typedef enum Encoding {
    ENCODING_NONE, /* the cache cannot hold the type */
    ENCODING_INTEGER,
    ENCODING_FLOAT32,
    ENCODING_FLOAT64,
    ENCODING_DECIMAL,
    ENCODING_DICTIONARY,
} Encoding;

/* Domains have their base type's. */
Encoding type_encoding(Oid type);

/*
 * A scan's column is an attribute number; or its negation for the display scale of each value of a
 * numeric attribute, as an integer that is never NULL (a NULL's is 0); or 0 for the locations.
 */
typedef int16 ScanColumn;

/* Why table_scan_open cannot read this kind of relation, or NULL. */
const char *table_scan_refusal(Relation relation);

/* Why it can never be cached, or NULL. */
const char *table_cache_refusal(Relation relation);

/* Why this transaction must neither load it nor use its cache, or NULL. */
const char *table_cache_obstacle(Relation relation);

Bitmapset *cacheable_attributes(Relation relation);

/* The locations, these attributes, and the display scales of those that are numeric. */
ScanColumn *columns_to_load(Relation relation, const Bitmapset *attributes, int *count);
