/* Offers GpuAgg and GpuScan paths to PostgreSQL's planner. */
#pragma once

#include "nodes/pathnodes.h"

#include "src/translator/offload.h"

/* Called once, when the library is loaded. */
void planner_init(void);

/* What both kinds of path are made from. */
typedef struct Proposal {
    PlannerInfo *root;
    RelOptInfo *table;
    Relation relation;
    Offload offload;
    OffloadNeeds needs;
} Proposal;

/* These return NULL, or why they offered no path. `output` is the relation that gets it. */
const char *offer_gpu_agg(Proposal *proposal, RelOptInfo *output, bool is_distinct);
const char *offer_gpu_scan(Proposal *proposal, RelOptInfo *output, bool is_distinct);

const char *offer_partitioned_agg(Proposal *parent, RelOptInfo *output);

#define CHEAPER_WITHOUT "PostgreSQL's plan is cheaper"

/* agg_path.c */

/* Fills the offload from the query. `target` is what the aggregation must give. */
const char *read_grouping(Proposal *proposal, PathTarget *target, bool is_distinct);
void estimate_groups(Proposal *proposal);
/* `fallback` is PostgreSQL's own path to the same rows. */
const char *make_gpu_agg_path(Proposal *proposal, RelOptInfo *output, Path *fallback, Path **made);

/* clauses.c */

/* Expressions or RestrictInfos, as expressions in the order that a plan node gives them. */
List *conditions_in_order(PlannerInfo *root, List *clauses);
/* The query's ORDER BY, as far as it is by the types' own order, if a constant LIMIT cuts it.
 * Without an ORDER BY, only the limit. */
void find_limited_order(PlannerInfo *root, Offload *offload);
/* The query's clauses name the columns of a partition's parent. */
Node *in_terms_of_table(const Proposal *proposal, Node *clause);

/* crc_hits.c: a condition that the table's rows must meet to matter, or NULL */

Expr *crc_hit_condition(PlannerInfo *root, const RelOptInfo *table);

/* hidden_rows.c */

/* Whether row-level security or a security barrier keeps some rows from the current user. */
bool has_hidden_rows(PlannerInfo *root, const RelOptInfo *table);

/* privileges.c */

/* Whether the executor will refuse the query, for a table or view that it may not read. */
bool lacks_privileges(PlannerInfo *root);

/* costs.c */

/* Adds what a path takes to find its rows. Returns NULL, or why it should not be offered. */
const char *add_offload_cost(const Proposal *proposal, Path *path);
/* Adds the path, as the only one under `always`. Returns NULL, or why it will not be chosen. */
const char *offer_path(RelOptInfo *output, Path *path);

/* explain.c */

void explain_init(void);
bool is_explaining(void);
void explain_refusal(Relation relation, const char *reason);
