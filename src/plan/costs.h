/*
 * Whether the engine beats PostgreSQL's plan, in nanoseconds. The planner's own units will not do:
 * they price reads from a disk, so one of them is ten times as long in a sequential scan as in an
 * index scan. No estimate here may rest on the cache's contents, which hold dead rows.
 */
#pragma once

#include "src/cache/coverage.h"
#include "src/plan/offload_plan.h"

/* A branch, as things stand for one planning or one execution. */
typedef struct Prospect {
    Branch *branch;
    Relation relation;
    double scale; /* of the rows that PostgreSQL would visit, against the planner's estimate */
    double cached_share;
    bool awaits_demand; /* as in Coverage */
} Prospect;

#define CHEAPER_WITHOUT "PostgreSQL's plan is cheaper"

/* The time that the engine's way may take beyond its estimate; negative if that way loses. */
double spare_ns(const OffloadPlan *plan, const Prospect *prospects, int count);

/* Sets `cached_share`. Returns NULL, or why the cache has nothing of any of them. */
const char *consult_cache(Prospect *prospects, int count, bool is_demand);

/* What the branches may give beyond their own limits, so that a small one does not stop all. */
double spare_result_rows(const Prospect *prospects, int count);
OffloadLimits offload_limits(const Prospect *prospect, double spare, double spare_rows);
/* What it took to read so many blocks from the heap, beyond the estimate. */
double heap_overrun_ns(const Prospect *prospect, double blocks);

/* How many rows are worth reading from an index, to see whether that is all of them. */
double probed_rows(const Prospect *prospect);
/* How many blocks PostgreSQL's scan reads in the time that the engine's answer takes. */
double blocks_per_attempt(const OffloadPlan *plan, const Prospect *prospect);

/* selectivity.c */

/* The share of the table's rows that pass, by PostgreSQL's statistics. */
double estimate_selectivity(const Branch *branch, List *conditions);
