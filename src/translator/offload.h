/* The engine's part of a query on one table, from the planner's check to the executor's rows. */
#pragma once

#include "nodes/extensible.h"

#include "src/client/stats.h"
#include "src/translator/best_rows.h"
#include "src/translator/groups/results.h"

/* These two are records of a plan (src/plan/records.h): nodes first, then plain values. */

typedef struct OrderKey {
    ExtensibleNode header;
    Expr *expr;
    Oid sort_operator, collation;
    bool is_descending, nulls_first;
    bool only_breaks_ties; /* the query would take any of the rows that tie before it */
} OrderKey;

typedef struct Offload {
    ExtensibleNode header;
    List *conditions; /* in the order in which PostgreSQL evaluates them */
    List *keys, *aggregates;
    List *having; /* PostgreSQL checks these again */
    List *order;  /* OrderKey: what a limit goes by. PostgreSQL sorts again, too. */

    bool is_grouped;    /* else the result is the rows' locations */
    bool is_limited;    /* only the first rows in that order matter */
    bool may_drop_ties; /* of rows that are not grouped */
    Estimate estimate;
    int column_count;
    ScanColumn columns[MAX_SCAN_COLUMNS];
} Offload;

/* The work of an offload besides its passes over the rows. */
typedef struct OffloadNeeds {
    int64 candidate_count;        /* in its IN lists */
    Bitmapset *evaluated_columns; /* by index: PostgreSQL goes through their dictionaries */
    Bitmapset *tested_columns;    /* those that it goes through for the conditions */
    Bitmapset *mapped_columns;    /* the engine goes through these, unless few rows ask */
    Bitmapset *sliced_columns;    /* and through all of these, to find their equal slices */
} OffloadNeeds;

/* Fills in the columns. Returns NULL, or why this cannot be offloaded. */
const char *offload_check(Offload *offload, Relation relation, OffloadNeeds *needs);

/* Past any of these, PostgreSQL's plan is faster. INFINITY sets no limit. */
typedef struct OffloadLimits {
    ScanLimits scan;
    double result_rows, evaluated_values;
} OffloadLimits;

#define NO_OFFLOAD_LIMITS ((OffloadLimits){{INFINITY, INFINITY}, INFINITY, INFINITY})

/* One execution. */
typedef struct OffloadRun {
    const Offload *offload;
    Relation relation;
    ExprContext *context;
    Spools *results;
    int64 limit; /* with the offset; 0 if the result is not cut short */
    Reach reach;
    OffloadLimits limits;
} OffloadRun;

typedef struct OffloadResult {
    SpooledRows rows;      /* of an offload that is not grouped: one location each, ascending */
    ResultColumn *columns; /* the keys, then the aggregates */

    Outcome outcome;
    const char *reason; /* of a fallback */
    TableScan scan;     /* closed */
} OffloadResult;

/* Returns false if PostgreSQL must do the work. The result lasts as long as `run->results`. */
bool offload_run(const OffloadRun *run, OffloadResult *result);

/* For the translator's own files. */

/* A new list of SortKey. */
List *offload_sort_keys(const Offload *offload);
/* The run's limit on the result as a Stage's `max_rows`, but no less than `least`. */
uint32 offload_max_rows(const OffloadRun *run, double least);

/* groups/grouped_query.c */

void run_grouped(Translator *translator, const OffloadRun *run, OffloadResult *result);

/* groups/having.c */

/* Whether the next function evaluates any, which can call functions or fail. */
bool has_expressions_on_groups(const Offload *offload, int64 limit);
void drop_unwanted_groups(Translator *translator, const Offload *offload, int64 limit,
                          const Output *outputs);
