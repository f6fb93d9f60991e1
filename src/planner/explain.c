/* Has EXPLAIN say why a query on a cached table is not offloaded, by going over its plan again. */
#include "postgres.h"

#include "access/table.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "src/cache/choices.h"
#include "src/compat.h"
#include "src/planner/planner.h"
#include "src/settings.h"

static bool is_cached(Oid oid) {
    Relation relation = table_open(oid, NoLock);
    bool has_blocks = table_coverage(relation, &(ScanColumn){0}, 1, false).share > 0;

    table_close(relation, NoLock);
    return has_blocks;
}

void explain_refusal(Planning *planning, Index table_index, const char *reason) {
    List *tables = planning->statement->rtable;
    Oid relation = rt_fetch(table_index, tables)->relid;
    Node *line = (Node *)makeString(psprintf(
        "%s: %s", get_rel_name(rt_fetch(named_table(planning, table_index), tables)->relid),
        reason));

    if (relation >= FirstNormalObjectId && !list_member(planning->reasons, line) &&
        (settings.offload == OFFLOAD_ALWAYS || table_is_chosen(relation) || is_cached(relation)))
        planning->reasons = lappend(planning->reasons, line);
}

static void explain_refusals(PlannedStmt *statement, ExplainState *output) {
    Planning planning = {statement, .is_explaining = true};
    StringInfoData text;
    ListCell *cell;

    if (settings.offload == OFFLOAD_OFF || !extension_is_created())
        return;
    place_offloads(&planning);
    initStringInfo(&text);
    foreach (cell, planning.reasons)
        appendStringInfo(&text, text.len ? "; %s" : "%s", strVal(lfirst(cell)));
    if (text.len > 0)
        ExplainPropertyText("Not Offloaded", text.data, output);
}

#ifdef HAS_EXPLAIN_PER_PLAN_HOOK

static explain_per_plan_hook_type previous_plan_hook;

static void explain_plan(PlannedStmt *statement, IntoClause *into, ExplainState *output,
                         const char *source, ParamListInfo params, QueryEnvironment *environment) {
    if (previous_plan_hook)
        previous_plan_hook(statement, into, output, source, params, environment);
    explain_refusals(statement, output);
}

void explain_init(void) {
    previous_plan_hook = explain_per_plan_hook;
    explain_per_plan_hook = explain_plan;
}

#else

typedef struct Explanation {
    const char *source;
    ExplainState *output;
} Explanation;

static Explanation *current;
static ExplainOneQuery_hook_type previous_explain_hook;
static ExecutorEnd_hook_type previous_end_hook;

#ifdef STANDARD_EXPLAIN_IS_PRIVATE
static void standard_ExplainOneQuery(Query *query, int options, IntoClause *into,
                                     ExplainState *output, const char *source, ParamListInfo params,
                                     QueryEnvironment *environment) {
    BufferUsage before = pgBufferUsage, buffers = {0};
    instr_time start, duration;

    INSTR_TIME_SET_CURRENT(start);
    PlannedStmt *plan = pg_plan_query(query, source, options, params);
    INSTR_TIME_SET_CURRENT(duration);
    INSTR_TIME_SUBTRACT(duration, start);
    BufferUsageAccumDiff(&buffers, &pgBufferUsage, &before);
    ExplainOnePlan(plan, into, output, source, params, environment, &duration,
                   output->buffers ? &buffers : NULL);
}
#endif

static void explain_query(Query *query, int options, IntoClause *into, ExplainState *output,
                          const char *source, ParamListInfo params, QueryEnvironment *environment) {
    Explanation explanation = {source, output}, *outer = current;

    current = &explanation;
    PG_TRY();
    {
        (previous_explain_hook ? previous_explain_hook : standard_ExplainOneQuery)(
            query, options, into, output, source, params, environment);
    }
    PG_FINALLY();
    { current = outer; }
    PG_END_TRY();
}

/* The only hook that is called while the query's properties are still being written. */
static void end_executor(QueryDesc *query) {
    if (current && query->sourceText == current->source) {
        current->source = NULL;
        explain_refusals(query->plannedstmt, current->output);
    }
    (previous_end_hook ? previous_end_hook : standard_ExecutorEnd)(query);
}

void explain_init(void) {
    previous_explain_hook = ExplainOneQuery_hook;
    ExplainOneQuery_hook = explain_query;
    previous_end_hook = ExecutorEnd_hook;
    ExecutorEnd_hook = end_executor;
}

#endif
