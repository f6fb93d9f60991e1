/*
 * PostgreSQL plans first, untouched. Then gpuagg goes down the finished plan (placement.c), reads
 * the parts that it may be able to run (subtree.h), and puts a node over the largest of them that
 * could win (proposal.c). Whether it does is decided at each execution.
 */
#pragma once

#include "src/plan/costs.h"
#include "src/planner/subtree.h"

/* Called once, when the library is loaded. */
void planner_init(void);

typedef enum OrderUse {
    ORDER_KEPT,   /* the plan above may count on the order that the node has */
    ORDER_FREE,   /* any order is right, but it can show in the result */
    ORDER_UNSEEN, /* it cannot */
} OrderUse;

/* What the plan above a node does with its rows. */
typedef struct Consumer {
    OrderUse order;
    Appetite appetite;
    const Limit *limit;         /* that counts exactly these rows */
    bool has_hidden_limit;      /* there is one, but the node could not learn its count */
    const FuncExpr *search;     /* a gpu_crc_filter of the rows: one without a hit adds nothing */
    const Plan *gather;         /* the nearest one above */
    bool is_gated, is_pruned;   /* by a One-Time Filter, or by an Append, below that Gather */
    bool may_stop_at_first_row; /* as a hash join does if its other side is empty */
} Consumer;

typedef struct Planning {
    PlannedStmt *statement;
    const char *source;
    bool is_explaining; /* the plan stays as it is, and the reasons are collected */
    List *reasons;
    Cost replaced_cost;
    Index *named_tables; /* once they are needed */
    List *demands; /* Branch: those that lack only their cache, and could get it by being used */
} Planning;

/* placement.c */

void place_offloads(Planning *planning);
/* As find_named_tables gives it. */
Index named_table(Planning *planning, Index table_index);

/* consumers.c */

/* What a node does with the rows of its outer input, and with those of its inner. */
Consumer outer_consumer(const Plan *plan, Consumer consumer);
Consumer inner_consumer(const Plan *plan, Consumer consumer);

/* proposal.c */

typedef struct Proposal {
    Planning *planning;
    Plan *plan;
    Consumer consumer;
    Subtree subtree;
    OffloadPlan *offload_plan;
    Prospect *prospects; /* one for each branch */
} Proposal;

/* Returns NULL and sets `offload_plan`, or returns why there should be no node. */
const char *propose_offload(Proposal *proposal);
CustomScan *make_offload_node(const Proposal *proposal);

/* branches.c: these return NULL, or why not */

const char *offload_groups(const Proposal *proposal, Prospect *prospect, OffloadNeeds *needs);
const char *offload_rows(const Proposal *proposal, Prospect *prospect, OffloadNeeds *needs);

/* finishing.c */

/* Whether the groups of several branches are to be combined. */
bool combines_groups(const Subtree *subtree);
/* Adds keys to the order of groups until nothing is left to the dictionaries' codes. */
void settle_group_order(Subtree *subtree, const Consumer *consumer);
Plan *make_finishing_plan(const Proposal *proposal);

/* unread_groups.c */

/* Sets `fallible`, and what goes with it. */
void find_fallible(const Proposal *proposal, OffloadPlan *plan);

/* estimates.c */

/* With fewer rows than this in the mean, no table pays for its trips to the engine. */
#define MIN_BRANCH_ROWS 1000

/* A parallel scan's `plan_rows` are those of one process. */
double whole_rows(const Plan *plan, int workers);
bool has_parameters(const void *expr);
/* Adds those that the plan itself sets. */
Bitmapset *add_plan_parameters(Bitmapset *ids, const void *expr);
/* Whether an index scan's length could be anything, by the values of its parameters. */
bool has_open_range(List *index_conditions);
/* Before HAVING. */
double expected_groups(const Subtree *subtree);
/* Whether the trips to the engine alone rule it out, and whether they do for each part too. */
bool has_small_branches(const Subtree *subtree, bool *are_all_small);
void estimate_branch(const Proposal *proposal, const Prospect *prospect, const OffloadNeeds *needs);

/* crc_hits.c */

/* The gpu_crc_filter that the node runs on each row of its outer input, or NULL. */
const FuncExpr *find_search(const Plan *plan);
/* A condition that a row must meet for that to give anything, or NULL. */
Expr *crc_hit_condition(const FuncExpr *search);

/* hidden_rows.c */

/* Whether row-level security or a security barrier keeps some rows from the current user. */
bool has_hidden_rows(PlannedStmt *statement, Index named_index);

/* privileges.c */

/* Whether the executor will refuse the query, for a table or view that it may not read. */
bool lacks_privileges(PlannedStmt *statement);

/* explain.c */

void explain_init(void);
/* Notes why PostgreSQL reads a table by itself, if a user might expect otherwise. */
void explain_refusal(Planning *planning, Index table_index, const char *reason);
