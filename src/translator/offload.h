/* The part of a query that gpuagg runs, from the planner's check to the executor's rows. */
#pragma once

#include "src/client/stats.h"
#include "src/translator/groups/aggregates.h"
#include "src/translator/best_rows.h"

typedef struct Offload {
    Oid relation;
    List *conditions; /* in the order in which PostgreSQL evaluates them */
    bool is_grouped;  /* else the result is the rows' locations */
    List *keys, *aggregates;
    List *having;        /* PostgreSQL checks these again */
    List *sort_keys;     /* SortKey; it sorts again, too */
    bool may_stop_early; /* the plan may want only the first few rows */
    int64 limit;         /* with the offset; 0 if the result is not cut short */
    bool may_drop_ties;  /* any of the rows that tie on `sort_keys` can fill the limit */
    Estimate estimate;
} Offload;

/* For a plan's custom_private. */
List *offload_to_list(const Offload *offload);
Offload offload_from_list(List *list);
/* All that it evaluates on the table's rows. */
List *offload_row_expressions(const Offload *offload);

typedef struct OffloadNeeds {
    ScanColumn columns[MAX_SCAN_COLUMNS];
    int column_count;
    int64 candidate_count;        /* in its IN lists */
    Bitmapset *evaluated_columns; /* by index: PostgreSQL goes through their dictionaries */
    Bitmapset *tested_columns;    /* those that it goes through for the conditions */
    bool may_raise;               /* one value in those can raise an error, with no fallback */
} OffloadNeeds;

/* Returns NULL, or why this cannot be offloaded. */
const char *offload_check(const Offload *offload, Relation relation, OffloadNeeds *needs);

/* What EXPLAIN shows of an execution. */
typedef struct OffloadReport {
    Outcome outcome;
    const char *reason; /* of a fallback */
    BlockNumber cached_blocks, heap_blocks;
} OffloadReport;

typedef struct OffloadResult {
    GroupRows rows;  /* of an offload that is not grouped: one location each, ascending */
    Output *outputs; /* the keys, then the aggregates */
} OffloadResult;

/* In the current memory context. Returns false if PostgreSQL must do the work. */
bool offload_run(const Offload *offload, Relation relation, ExprContext *context,
                 OffloadResult *result, OffloadReport *report);

/* groups/grouped_query.c */

void run_grouped(Translator *translator, const Offload *offload, OffloadResult *result);
Datum output_datum(const OffloadResult *result, int column, uint64 group, bool *is_null);

/* groups/having.c */

void drop_unwanted_groups(Translator *translator, const Offload *offload, const Grouping *grouping,
                          const Output *outputs);
