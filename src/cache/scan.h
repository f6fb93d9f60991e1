/*
 * The rows of a table that a snapshot sees, made ready in the engine: the cache's where it is
 * current, and the others read from the heap. All but table_scan_close can raise errors, and must
 * run within a connection_exchange.
 */
#pragma once

#include "storage/block.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "src/cache/eligibility.h"
#include "src/arena.h"
#include "src/client/connection.h"
#include "src/protocol/column_facts.h"

/* The most work that a scan may do outside the cache. INFINITY sets no limit. */
typedef struct ScanLimits {
    double heap_blocks, detoasted_bytes;
} ScanLimits;

typedef struct TableScan {
    uint64 id;   /* names it in the engine, for this connection */
    uint64 rows; /* that the snapshot sees */
    BlockNumber cached_blocks, heap_blocks;
    int workers;         /* that helped to read the heap */
    ColumnFacts *facts;  /* by column */
    const char *refusal; /* if set, no scan is open; in words for EXPLAIN */
    bool is_over_limit;  /* that is why; or else a value has no encoding */
} TableScan;

/*
 * `columns[LOCATION_COLUMN]` is 0. Works for tables that are not cached, too. It takes no predicate
 * lock and finds no conflict, so it is not for a serializable transaction that needs those.
 */
Status table_scan_open(Relation relation, Snapshot snapshot, const ScanColumn *columns,
                       int column_count, ScanLimits limits, TableScan *scan);

/* Counts it as a sequential scan in the table's statistics. It may be closed by then. */
void table_scan_count(Relation relation, const TableScan *scan);

/* Does not wait. */
void table_scan_close(TableScan *scan);

#define NO_CODE UINT32_MAX

/*
 * A dictionary's entry is a varlena's data without its header, or the bytes of another value.
 * These give the codes of some entries, or NO_CODE; and the values of some codes. The second lowers
 * `count` to those that fit MAX_FETCHED_BYTES, or to one.
 */
Status table_scan_find_codes(const TableScan *scan, int column, const Part *entries, int count,
                             uint32 *codes);
Status table_scan_fetch_values(const TableScan *scan, int column, Oid type, const uint32 *codes,
                               uint32 *count, Arena *arena, Datum *values);
