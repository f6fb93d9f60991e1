/*
 * The state of a GpuAgg or a GpuScan, as the executor's own files see it. Each execution chooses
 * between the engine and PostgreSQL's plan. The engine's results are complete before the first of
 * them is returned, so PostgreSQL's plan can still take over, under the same snapshot.
 */
#pragma once

#include "access/parallel.h"
#include "access/tableam.h"
#include "commands/explain.h"
#include "nodes/execnodes.h"

#include "src/plan/costs.h"

typedef enum Way {
    WAY_UNDECIDED,
    WAY_HEAD_START, /* the node reads the first blocks itself: they may be all that is wanted */
    WAY_ENGINE,
    WAY_POSTGRES,
} Way;

/* Of a branch whose rows are fetched from the heap. */
typedef struct RowReader {
    TupleTableSlot *row;
    ExprState *conditions;
    ProjectionInfo *projection;
} RowReader;

typedef struct SharedRows SharedRows;

typedef struct OffloadState {
    CustomScanState node;
    const OffloadPlan *plan;
    int flags;
    Relation *indexes;
    ExprState *limit_count, *limit_offset;
    Oid user; /* at the start, when PostgreSQL checks privileges; another may fetch from a cursor */
    bool is_forbidden; /* that role may not call one of its functions */

    Way way;
    bool is_started; /* since the last rescan */
    int64 limit;     /* with the offset; 0 for none */

    /* The branches that this execution reads. The arrays have room for all. */
    int live_count;
    Prospect *prospects;
    OffloadResult *results;
    int *branch_numbers;
    double spare_ns, spare_rows;
    Spools spools;
    ExprContext *evaluation;

    int current;        /* of the live branches */
    uint64 next_row;    /* of its result */
    RowReader *readers; /* by branch number */
    PlanState *finish;
    bool has_new_results; /* that `finish` has not seen */

    PlanState *probe;
    TableScanDesc head_scan;
    BlockNumber head_blocks; /* whose rows have been returned, or are being */
    bool head_ends_at_first_row;
    bool forgoes_head_start; /* each fallback after one would set up another plan */

    PlanState *postgres;
    bool postgres_has_run;
    bool postgres_is_altered; /* it was started without JIT, or to skip the head start */

    SharedRows *shared;
    uint64 claimed_end; /* of this process's batch of those */

    /* Over all executions. */
    int sites_used; /* a bit for each */
    const char *fallback_reason;
} OffloadState;

static inline EState *executor_state(const OffloadState *state) {
    return state->node.ss.ps.state;
}

/* choice.c */

/* Sets the way. That of the engine comes with its results. */
void choose_way(OffloadState *state);
/* For the live branches. Sets the way to the engine's, or to PostgreSQL's. */
void attempt_offload(OffloadState *state);
void choose_postgres(OffloadState *state, const char *reason);
bool may_execute(List *functions);
void choice_init(void);

/* index_ranges.c */

/* Sets each live branch's `scale`. */
void estimate_by_parameters(OffloadState *state);
/* Reads the start of the index's range, and tells whether that was all. */
bool range_is_short(OffloadState *state);

/* history.c: what this backend has learnt from earlier executions of the same statement */

/* Why the offload should not even be tried this time, or NULL. */
const char *history_refusal(const OffloadPlan *plan);
void history_note_attempt(const OffloadPlan *plan, const OffloadResult *failed);
/* For an execution whose parameters left PostgreSQL's plan the cheaper. */
void history_note_cheap(const OffloadPlan *plan);

/* fallback.c */

/* Between these two calls, the role and the memory are those of the query's start. */
typedef struct Surroundings {
    Oid user;
    int security, jit_flags;
    MemoryContext memory;
} Surroundings;
Surroundings begin_late_init(const OffloadState *state, int jit_flags);
void end_late_init(const OffloadState *state, Surroundings outer);
/* ExecInitNode, at any time and with these JIT flags. */
PlanState *init_plan(OffloadState *state, Plan *plan, int jit_flags);
void fallback_init(OffloadState *state, int jit_flags);
/* Gets PostgreSQL's plan ready to give its rows from the first. */
void fallback_start(OffloadState *state);

/* pruning.c */

/* The plan_node_ids of the scans that are left after pruning. */
Bitmapset *live_scans(const OffloadState *state);
/* Whether it leaves out partitions by values that come only as it runs. */
bool prunes_late(PlanState *node);

/* results.c */

/* Tells a sort at the top of the plan how many rows the Limit above reads. */
void bound_by_limit(const OffloadState *state, PlanState *plan);

void results_start(OffloadState *state);
/* Tries out the groups that the plan may read: PostgreSQL could stop before one that fails. */
bool results_finish_without_error(OffloadState *state);

/* Whether sorting or combining them could come near temp_file_limit. */
bool results_need_large_files(const OffloadState *state);

/* rows.c: these give the next row in the slot, which is the same for all calls, or NULL */

TupleTableSlot *next_fetched_row(OffloadState *state, TupleTableSlot *slot);
TupleTableSlot *next_head_row(OffloadState *state, TupleTableSlot *slot);
void end_head_scan(OffloadState *state);

/* parallel.c, for a GpuScan over a parallel scan */

Size estimate_shared_rows(CustomScanState *node, ParallelContext *team);
void share_rows(CustomScanState *node, ParallelContext *team, void *memory);
void unshare_rows(CustomScanState *node, ParallelContext *team, void *memory);
void attach_shared_rows(CustomScanState *node, shm_toc *contents, void *memory);
Way shared_way(const SharedRows *shared);
bool next_shared_location(OffloadState *state, uint64 *location);

/* explain.c */

/* Counts an execution, or one branch of it, for EXPLAIN ANALYZE. */
void count_site(OffloadState *state, Site site);
void count_blocks(OffloadState *state, const TableScan *scan);
void explain_offload(CustomScanState *node, List *ancestors, ExplainState *output);
