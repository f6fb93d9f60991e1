/*
 * Reads a part of PostgreSQL's finished plan back into what it computes: conditions on tables, at
 * most one grouping, and an order. It knows only core nodes, so it never looks past another
 * extension's. How PostgreSQL gets there (indexes, workers, partial aggregates) drops out.
 */
#pragma once

#include "src/plan/offload_plan.h"

#define TOO_LONG "the query is too long"

typedef enum Grain {
    GRAIN_ROWS,
    GRAIN_GROUPS,
    GRAIN_SPLIT_GROUPS, /* of each worker or table by itself, to be grouped again */
} Grain;

typedef struct Subtree {
    List *branches; /* Branch, without its offload and its times */
    /* These three are over the branches' columns, which they name as Vars of OUTER_VAR. */
    List *outputs, *having;
    List *order; /* OrderKey; as far as it is known */

    Grain grain;
    const Plan *grouping; /* the topmost node that groups */
    int key_count;        /* the first columns, by which that node groups */
    int value_count;      /* those, and the ones that follow from them; the rest are aggregates */
    Oid *key_operators;
    List *columns;          /* a Var for each; of rows, only as they are sorted or flattened */
    bool has_unknown_order; /* it has one that `order` does not tell */

    bool is_shared;   /* among the processes of a Gather above it */
    bool is_blocking; /* it reads all rows before it returns one */
    bool is_sorted;   /* by a node of its own */
    bool has_pruning; /* at run time */
    bool has_effects; /* volatile functions or subplans, which must run just as they do */
    int workers;      /* of a Gather within */
    List *functions, *indexes;
    Bitmapset *tables; /* all range table entries that EXPLAIN may have to name */
} Subtree;

/* Returns NULL, or why it cannot be read. `outer_workers` is of the Gather above, or 0. */
const char *read_subtree(const PlannedStmt *statement, const Plan *plan, int outer_workers,
                         Subtree *subtree);

/* Makes the outputs, and any other keys of the order, the columns of its branches. */
const char *flatten_rows(Subtree *subtree);

bool is_grouping_node(const Plan *plan);
/* Whether it is an Agg that gives states, for a final one. */
bool is_partial(const Plan *plan);
bool is_core_scan(const Plan *plan);
/* Where a node keeps its only or outer input. */
Plan **input_of(const Plan *plan);
/* Of an Append or a MergeAppend; else NIL. */
List *appended_plans(const Plan *plan);
/* Of a Gather or a Gather Merge; else 0. */
int gather_workers(const Plan *plan);

/* From 0; -1 if the list has no equal expression. */
int position_in(List *exprs, const Expr *expr);
/* Vars of `varno` with the types of these expressions. */
List *vars_for(List *exprs, int varno);
OrderKey *make_order_key(Expr *expr, Oid sort_operator, Oid collation, bool nulls_first);
/* A copy of the list, and after that the keys that it lacks. */
List *with_order_keys(List *exprs, List *order);
/* Substituting projections into one another can make an expression grow exponentially. */
bool is_too_large(const void *expr);

/* For the reader's own files. */

List *target_expressions(List *targets);
/* Notes the functions and the subplans of some of a node's expressions. */
void note_expressions(Subtree *subtree, const void *exprs);
/* Makes the outputs the branches' columns. */
const char *flatten_outputs(Subtree *subtree);

/* subtree_scans.c */

const char *read_scan(const PlannedStmt *statement, const Scan *scan, int workers,
                      Subtree *subtree);
/* By the plan alone. `workers` is of the Gather above, or 0. */
double most_visited_rows(const Plan *scan, int workers);
/* What a scan asks of its index, in terms of the table's columns. */
List *index_conditions_of(const Scan *scan);

/* subtree_groups.c */

/* Makes groups GRAIN_SPLIT_GROUPS, if grouping them again would be like grouping their rows. */
const char *split_groups(Subtree *subtree);
/* `subtree` is the node's input at first. */
const char *read_grouping(const PlannedStmt *statement, const Plan *plan, Subtree *subtree);

/* dropped_keys.c: the keys and the expression are over the input's columns */

/* Whether the conditions leave the expression one value, or the value of a key. */
bool is_settled(const Subtree *input, List *keys, const Expr *expr);
bool groups_by_primary_key(const PlannedStmt *statement, const Subtree *input, List *keys);
