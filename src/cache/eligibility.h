/* Which tables and columns the cache can hold. */
#pragma once

#include "catalog/pg_attribute.h"
#include "nodes/bitmapset.h"
#include "storage/block.h"
#include "utils/relcache.h"

#include "src/protocol/column_facts.h"

/* Domains have their base type's. */
Encoding type_encoding(Oid type);

/*
 * A scan's column is an attribute number, or 0 for the locations. A negated number is an integer
 * for each of the attribute's values:
 *
 *   of a numeric             its display scale. It is never NULL: a NULL's is 0.
 *   if `has_size_column`     its bytes without the header, as by octet_length, or NULL. A scan can
 *                            have this column without the attribute, and then detoasts nothing.
 */
typedef int16 ScanColumn;

/* Whether its values are in a dictionary, and can be long enough for TOAST. */
bool has_size_column(Form_pg_attribute attribute);

/* While it is 0, no sizes are cached or asked for: they would only take room. */
BlockNumber toast_block_count(Relation relation);

Encoding column_encoding(TupleDesc descriptor, ScanColumn column);

/* Why table_scan_open cannot read this kind of relation, or NULL. */
const char *table_scan_refusal(Relation relation);

/* Why it can never be cached, or NULL. */
const char *table_cache_refusal(Relation relation);

/* Why this transaction must neither load it nor use its cache, or NULL. */
const char *table_cache_obstacle(Relation relation);

Bitmapset *cacheable_attributes(Relation relation);

/*
 * The locations and these columns, which is a set of `column_member`. Each attribute brings its
 * scales, or beside TOAST its sizes, even if it is itself among the `omitted`.
 */
ScanColumn *columns_to_load(Relation relation, const Bitmapset *columns, const Bitmapset *omitted,
                            int *count);
