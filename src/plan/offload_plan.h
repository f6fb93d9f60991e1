/*
 * What the planner hands to the executor.
 *
 * A GpuAgg or GpuScan is a CustomScan that stands over a part of PostgreSQL's finished plan: its
 * outer plan, which gives the same rows and runs whenever the engine does not. Its custom_private
 * is an OffloadPlan.
 */
#pragma once

#include "nodes/plannodes.h"

#include "src/plan/records.h"
#include "src/translator/offload.h"

/* The names of the CustomScans. The last reads the engine's results, within a finishing plan. */
#define GPU_AGG_NAME "GpuAgg"
#define GPU_SCAN_NAME "GpuScan"
#define GPU_RESULT_NAME "GpuResult"
/* Of a subplan that only counts the use of tables which are not cached. */
#define GPU_DEMAND_NAME "GpuDemand"

/* How many of a node's rows the plan above it reads. */
typedef enum Appetite {
    READS_ALL,
    READS_AS_CLIENT, /* all, unless the client asks for only some */
    MAY_STOP_EARLY,
} Appetite;

/* One scan of one table: a partition, an arm of a UNION ALL, or the only table. */
typedef struct Branch {
    ExtensibleNode header;
    Offload *offload;
    List *conditions;       /* all of them, where the offload may have only the first */
    List *columns;          /* what it gives: the rows' values, or the keys and the aggregates */
    List *index_conditions; /* if they have parameters, and PostgreSQL's scan is sure to start */

    Plan *
        probe; /* an index scan of the rows that it visits, if the planner may count far too many */

    Index table_index; /* in the range table */
    Oid relation;
    int scan_id;       /* the plan_node_id of PostgreSQL's scan */
    NodeTag scan_tag;  /* and its kind */
    int indexed_count; /* of the conditions: the first ones, which an index answers */

    /* Estimates. Those after the table's size are for the rows that the planner expects. */
    double table_rows, table_blocks;
    double visited_rows, rows;
    double postgres_ns, hand_over_ns;
    double evaluated_values, evaluation_ns; /* of dictionaries, by PostgreSQL; and for each */
    double dictionary_ns;                   /* the engine's, on one core */
    double least_result_rows, max_result_rows;
} Branch;

typedef struct OffloadPlan {
    ExtensibleNode header;
    List *branches;
    Plan *finish; /* combines, sorts and projects the results; NULL for rows in no order */
    Node *limit_count, *limit_offset; /* of the Limit above, if there is one */
    List *fallible; /* HAVING and the select list, if they may fail on a group that is never read */
    List *certain;  /* those of them that PostgreSQL evaluates for its first group */
    List *functions, *indexes; /* the OIDs that PostgreSQL's plan would check, and open */

    bool is_grouped;
    bool has_ties;       /* the limit is WITH TIES */
    bool has_pruning;    /* PostgreSQL leaves out partitions as it runs */
    bool is_streaming;   /* its plan returns rows before it has read them all */
    bool has_head_start; /* its plan is a sequential scan, which can skip the first blocks */
    bool can_rehearse;   /* nobody can tell if what is fallible runs twice */
    bool is_shared;      /* it is a parallel scan, and is run as the Gather above starts */
    bool may_stop_at_first_row;
    bool spares_workers; /* with few rows, the Gather above is faster without any */
    Appetite appetite;
    int workers;        /* of a Gather within PostgreSQL's plan */
    bool is_in_worker;  /* there is a Gather above, and each process runs the whole node */
    int jit_flags;      /* as PostgreSQL chose them for its own plan */
    uint32 fingerprint; /* the same for each planning of a statement */
} OffloadPlan;

/* Called once, when the library is loaded. */
void offload_plan_init(void);

/* NULL for any other node. */
const OffloadPlan *offload_plan_of(const Plan *plan);

/* The nodes of a finishing plan depend on this parameter, which stands for the results. */
#define RESULTS_PARAMETER(statement) list_length((statement)->paramExecTypes)

List *targets_of(List *exprs);

/* Replaces each Var of `varno` by that member of the list. The result shares the members. */
Node *substitute(const void *expr, int varno, List *replacements);

/* By range table entry: the table that the query names, of which it may be a partition or child. */
Index *find_named_tables(const PlannedStmt *statement);
