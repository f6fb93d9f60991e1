/* Has EXPLAIN say why a query on a cached table is not offloaded. */
#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "tcop/tcopprot.h"
#include "utils/rel.h"

#include "src/cache/coverage.h"
#include "src/compat.h"
#include "src/planner/planner.h"
#include "src/settings.h"

typedef struct Explanation {
    const char *source;
    ExplainState *output;
    MemoryContext context;
    List *reasons;
} Explanation;

static Explanation *current;
static ExplainOneQuery_hook_type previous_explain_hook;
static ExecutorEnd_hook_type previous_end_hook;

bool is_explaining(void) {
    return current != NULL;
}

void explain_refusal(Relation relation, const char *reason) {
    Coverage coverage;

    table_coverage(relation, &(ScanColumn){0}, 1, &coverage);
    if (!coverage.is_chosen && coverage.share == 0 && settings.offload != OFFLOAD_ALWAYS)
        return;

    MemoryContext outer = MemoryContextSwitchTo(current->context);
    current->reasons = list_append_unique(
        current->reasons,
        makeString(psprintf("%s: %s", RelationGetRelationName(relation), reason)));
    MemoryContextSwitchTo(outer);
}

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
    Explanation explanation = {source, output, CurrentMemoryContext}, *outer = current;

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

/* The only hook that all versions call while the query's properties are still being written. */
static void end_executor(QueryDesc *query) {
    if (current && current->reasons && query->sourceText == current->source) {
        StringInfoData text;
        ListCell *cell;

        initStringInfo(&text);
        foreach (cell, current->reasons)
            appendStringInfo(&text, text.len ? "; %s" : "%s", strVal(lfirst(cell)));
        ExplainPropertyText("Not Offloaded", text.data, current->output);
        current->reasons = NIL;
    }
    (previous_end_hook ? previous_end_hook : standard_ExecutorEnd)(query);
}

void explain_init(void) {
    previous_explain_hook = ExplainOneQuery_hook;
    ExplainOneQuery_hook = explain_query;
    previous_end_hook = ExecutorEnd_hook;
    ExecutorEnd_hook = end_executor;
}
