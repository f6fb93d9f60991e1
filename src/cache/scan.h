/*
 * The rows of a table that a snapshot sees, made ready in the engine: the cache's where it is
 * current, and the others read from the heap. All but table_scan_close can raise errors, and must
 * run within a connection_exchange.
 */
#pragma once

#include "storage/block.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "src/arena.h"
#include "src/client/connection.h"
#include "src/protocol/column_facts.h"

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

typedef struct TableScan {
    uint64 id;   /* names it in the engine, for this connection */
    uint64 rows; /* at least the number that the snapshot sees */
    BlockNumber cached_blocks, heap_blocks;
    int workers;        /* that helped to read the heap */
    ColumnFacts *facts; /* by column */
} TableScan;

/* `columns[LOCATION_COLUMN]` is 0. Works for tables that are not cached, too. */
Status table_scan_open(Relation relation, Snapshot snapshot, const ScanColumn *columns,
                       int column_count, TableScan *scan);

/* Does not wait. */
void table_scan_close(TableScan *scan);

#define NO_CODE UINT32_MAX

/*
 * A dictionary's entry is a varlena's data without its header, or the bytes of another value.
 * These give the codes of some entries, or NO_CODE; and the values of some codes.
 */
Status table_scan_find_codes(const TableScan *scan, int column, const Part *entries, int count,
                             uint32 *codes);
Status table_scan_fetch_values(const TableScan *scan, int column, Oid type, const uint32 *codes,
                               size_t count, Arena *arena, Datum *values);

/* For the planner: cheap, perhaps a second old, and never waiting for the engine to start. */
typedef struct Coverage {
    bool is_chosen;    /* the table is in the list of cached tables */
    double share;      /* of its blocks that a scan of these columns would get from the cache */
    bool has_device;   /* the engine has a GPU */
    const char *cause; /* if `share` is 0: why, in words for EXPLAIN */
    ColumnFacts facts[MAX_SCAN_COLUMNS]; /* by column, of the cached part, if `share` is not 0 */
} Coverage;

void table_coverage(Relation relation, const ScanColumn *columns, int column_count,
                    Coverage *coverage);

/* Why table_scan_open cannot read this kind of relation, or NULL. */
const char *table_scan_refusal(Relation relation);

/* Called once, when the library is loaded. */
void cache_init(void);
