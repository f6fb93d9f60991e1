/* Chooses between the engine and PostgreSQL's plan, for one execution, and makes the attempt. */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "src/cache/choices.h"
#include "src/compat.h"
#include "src/executor/state.h"
#include "src/settings.h"

static ExecutorRun_hook_type previous_run_hook;

/* A client that fetches so many rows at a time is going through all of them. */
#define MIN_BATCH_ROWS 100
/* A scan that would have stopped just after its head start is slower by one part in so many. */
#define HEAD_START_FACTOR 10

#define STOPS_EARLY "the query may stop after its first rows"
#define FORBIDDEN "the role may not call a function, or the extension has been dropped"

/* The running query, and the rows that its caller wants: as by FETCH, or SELECT INTO. 0 for all. */
static struct ClientRequest {
    const EState *query;
    uint64 count;
} request;

static void run_executor(QueryDesc *query, ScanDirection direction,
                         uint64 count EXECUTOR_RUN_TAIL(bool once)) {
    struct ClientRequest outer = request;

    request = (struct ClientRequest){query->estate, count};
    PG_TRY();
    {
        (previous_run_hook ? previous_run_hook
                           : standard_ExecutorRun)(query, direction, count EXECUTOR_RUN_TAIL(once));
    }
    PG_FINALLY();
    { request = outer; }
    PG_END_TRY();
}

void choice_init(void) {
    previous_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = run_executor;
}

static bool is_asked_for_some_rows(const OffloadState *state) {
    return state->plan->appetite == READS_AS_CLIENT && request.count > 0 &&
           request.query == executor_state(state);
}

static bool may_leave_rows_unread(const OffloadState *state) {
    return state->plan->appetite == MAY_STOP_EARLY || state->plan->may_stop_at_first_row ||
           is_asked_for_some_rows(state);
}

/* Before it has read all of the tables. */
static bool may_stop_early(const OffloadState *state) {
    return state->plan->is_streaming && may_leave_rows_unread(state);
}

/* Not if one batch, as postgres_fdw fetches them, has room for all the rows that are expected. */
static bool is_likely_to_stop(const OffloadState *state) {
    return state->plan->is_streaming &&
           (state->plan->appetite == MAY_STOP_EARLY ||
            (is_asked_for_some_rows(state) &&
             (double)request.count <
                 Max(executor_state(state)->es_plannedstmt->planTree->plan_rows, MIN_BATCH_ROWS)));
}

/* A cursor that can scroll could not go back across its end. */
static bool can_take_head_start(const OffloadState *state) {
    return state->plan->has_head_start && !state->forgoes_head_start &&
           !(state->flags & EXEC_FLAG_BACKWARD);
}

bool may_execute(List *functions) {
    ListCell *cell;

    foreach (cell, functions) {
        if (function_acl_check(lfirst_oid(cell), GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
            return false;
        InvokeFunctionExecuteHook(lfirst_oid(cell));
    }
    return true;
}

static bool is_forbidden(const OffloadState *state) {
    return state->is_forbidden ||
           (state->user != GetUserId() && !may_execute(state->plan->functions));
}

void choose_postgres(OffloadState *state, const char *reason) {
    state->way = WAY_POSTGRES;
    count_site(state, SITE_POSTGRES);
    if (!state->fallback_reason)
        state->fallback_reason = MemoryContextStrdup(executor_state(state)->es_query_cxt, reason);
    spools_reset(&state->spools);
}

static void allocate_state(OffloadState *state) {
    EState *estate = executor_state(state);
    int count = list_length(state->plan->branches);
    MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);

    state->prospects = palloc(sizeof *state->prospects * count);
    state->results = palloc(sizeof *state->results * count);
    state->branch_numbers = palloc(sizeof *state->branch_numbers * count);
    state->evaluation = CreateExprContext(estate);
    state->spools.context =
        AllocSetContextCreate(estate->es_query_cxt, "gpuagg results", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(outer);
}

static void find_live_branches(OffloadState *state) {
    const Bitmapset *live = state->plan->has_pruning ? live_scans(state) : NULL;
    ListCell *cell;

    state->live_count = 0;
    foreach (cell, state->plan->branches) {
        Branch *branch = lfirst(cell);

        if (state->plan->has_pruning && !bms_is_member(branch->scan_id, live))
            continue;
        state->branch_numbers[state->live_count] = foreach_current_index(cell);
        state->prospects[state->live_count++] = (Prospect){
            branch, ExecOpenScanRelation(executor_state(state), branch->table_index, state->flags),
            .scale = 1, .cached_share = 1};
    }
}

static const char *plan_head_start(OffloadState *state) {
    bool is_likely = is_likely_to_stop(state);

    if (!can_take_head_start(state) || !may_stop_early(state) ||
        (!is_likely && !state->plan->may_stop_at_first_row))
        return NULL;
    double blocks = ceil(blocks_per_attempt(state->plan, state->prospects) *
                         (is_likely ? HEAD_START_FACTOR : 1));
    if (blocks >= state->prospects->branch->table_blocks)
        return is_likely ? STOPS_EARLY : NULL;
    state->head_blocks = (BlockNumber)blocks;
    state->head_ends_at_first_row = !is_likely;
    return NULL;
}

static const char *refuse_by_cost(OffloadState *state) {
    const OffloadPlan *plan = state->plan;
    const char *cause;

    estimate_by_parameters(state);
    if (spare_ns(plan, state->prospects, state->live_count) < 0) {
        history_note_cheap(plan);
        return CHEAPER_WITHOUT;
    }
    if ((cause = consult_cache(state->prospects, state->live_count, true)))
        return cause;
    state->spare_ns = spare_ns(plan, state->prospects, state->live_count);
    if (state->spare_ns < 0)
        return "too much of the table would be read from the heap";
    if (range_is_short(state)) {
        history_note_cheap(plan);
        return CHEAPER_WITHOUT;
    }
    state->spare_rows = spare_result_rows(state->prospects, state->live_count);
    return plan_head_start(state);
}

/* Only PostgreSQL's own scans take the right predicate locks, and find the conflicts. */
static bool looks_for_conflicts(const OffloadState *state) {
    for (int index = 0; IsolationIsSerializable() && index < state->live_count; index++)
        if (CheckForSerializableConflictOutNeeded(state->prospects[index].relation,
                                                  executor_state(state)->es_snapshot))
            return true;
    return false;
}

/* What is known without a look at the tables. */
static const char *refuse_at_once(const OffloadState *state) {
    const OffloadPlan *plan = state->plan;

    if (settings.offload == OFFLOAD_OFF)
        return "gpuagg.offload is off";
    if (is_forbidden(state) || !extension_is_created())
        return FORBIDDEN;
    if (executor_state(state)->es_epq_active)
        return "a row is checked again after a concurrent update";
    if (plan->fallible && !plan->can_rehearse && may_leave_rows_unread(state))
        return "a function could fail on a group that the query never reads";
    if (settings.offload == OFFLOAD_ALWAYS)
        return NULL;
    /* The planner's estimates allow for groups that a node above stops reading. */
    if (is_likely_to_stop(state) && !can_take_head_start(state) &&
        !(plan->is_grouped && plan->appetite == MAY_STOP_EARLY))
        return STOPS_EARLY;
    return history_refusal(plan);
}

static const char *refuse(OffloadState *state) {
    find_live_branches(state);
    state->spare_ns = INFINITY;
    if (state->live_count == 0)
        return "no partition is left to read";
    if (looks_for_conflicts(state))
        return "a serializable transaction needs PostgreSQL's own scans";
    if (settings.offload == OFFLOAD_AUTO)
        return refuse_by_cost(state);
    consult_cache(state->prospects, state->live_count, true); /* so that it gets loaded */
    return NULL;
}

void choose_way(OffloadState *state) {
    const char *reason = refuse_at_once(state);

    if (!reason) {
        if (!state->evaluation)
            allocate_state(state);
        ResetExprContext(state->evaluation);
        MemoryContext outer = MemoryContextSwitchTo(state->evaluation->ecxt_per_tuple_memory);
        reason = refuse(state);
        MemoryContextSwitchTo(outer);
    }
    if (reason)
        choose_postgres(state, reason);
    else if (state->head_blocks > 0)
        state->way = WAY_HEAD_START;
    else
        attempt_offload(state);
}

static bool run_branch(OffloadState *state, const Prospect *prospect, OffloadResult *result) {
    const Offload *offload = prospect->branch->offload;
    bool is_optional = isfinite(state->spare_ns);
    OffloadRun run = {offload,
                      prospect->relation,
                      state->evaluation,
                      &state->spools,
                      offload->is_limited ? state->limit : 0,
                      state->plan->is_shared  ? MAY_READ_NO_ROW
                      : may_stop_early(state) ? MAY_READ_ONE_ROW
                                              : READS_ALL_ROWS,
                      is_optional ? offload_limits(prospect, state->spare_ns, state->spare_rows)
                                  : NO_OFFLOAD_LIMITS};

    /* Partitions for the future are common, and cannot be cached. */
    *result = (OffloadResult){0};
    if (state->live_count > 1 && prospect->cached_share == 0 &&
        RelationGetNumberOfBlocks(prospect->relation) == 0)
        return true;

    bool is_done = offload_run(&run, result);
    ResetExprContext(state->evaluation);
    count_blocks(state, &result->scan);
    /* The engine hands over a small table of groups whole, but many such add up. */
    if (is_done && offload->is_grouped && state->live_count > 1 &&
        (double)result->rows.count > run.limits.result_rows) {
        result->outcome = (Outcome){SITE_POSTGRES, FALLBACK_VALUE};
        result->reason = "its partitions have too many groups";
        return false;
    }
    if (is_done && is_optional) {
        state->spare_ns =
            Max(state->spare_ns - heap_overrun_ns(prospect, result->scan.heap_blocks), 0);
        state->spare_rows =
            Max(Min(state->spare_rows, run.limits.result_rows - (double)result->rows.count), 0);
    }
    return is_done;
}

static const char *refuse_results(OffloadState *state) {
    if (results_need_large_files(state))
        return "the result is too large for temp_file_limit";
    if (state->plan->fallible && may_leave_rows_unread(state) &&
        !results_finish_without_error(state))
        return "a group that the query may never read could raise an error";
    return NULL;
}

void attempt_offload(OffloadState *state) {
    const char *reason;

    spools_reset(&state->spools);
    if (is_forbidden(state)) {
        choose_postgres(state, FORBIDDEN);
        return;
    }
    for (int index = 0; index < state->live_count; index++) {
        OffloadResult *result = &state->results[index];

        if (!run_branch(state, &state->prospects[index], result)) {
            history_note_attempt(state->plan, result);
            choose_postgres(state, result->reason);
            return;
        }
    }
    if ((reason = refuse_results(state))) {
        history_note_attempt(state->plan, &(OffloadResult){.outcome.fallback = FALLBACK_VALUE});
        choose_postgres(state, reason);
        return;
    }
    for (int index = 0; index < state->live_count; index++)
        if (state->results[index].outcome.site != SITE_POSTGRES) {
            count_site(state, state->results[index].outcome.site);
            table_scan_count(state->prospects[index].relation, &state->results[index].scan);
        }
    history_note_attempt(state->plan, NULL);
    state->way = WAY_ENGINE;
    state->has_new_results = true;
}
