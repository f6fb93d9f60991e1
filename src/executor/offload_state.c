#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/executor/nodes.h"

Node *offload_state_create(size_t size, const CustomExecMethods *methods) {
    OffloadState *state = palloc0(size);

    NodeSetTag(state, T_CustomScanState);
    state->node.methods = methods;
    return (Node *)state;
}

void offload_state_begin(OffloadState *state, EState *estate) {
    state->offload = offload_from_list(((CustomScan *)state->node.ss.ps.plan)->custom_private);
    state->result_context =
        AllocSetContextCreate(estate->es_query_cxt, "gpuagg result", ALLOCSET_DEFAULT_SIZES);
    state->evaluation = CreateExprContext(estate);
}

void offload_state_run(OffloadState *state, Relation relation) {
    OffloadReport report;

    if (state->has_run)
        return;
    MemoryContextReset(state->result_context);
    MemoryContext outer = MemoryContextSwitchTo(state->result_context);
    state->fell_back =
        !offload_run(&state->offload, relation, state->evaluation, &state->result, &report);
    MemoryContextSwitchTo(outer);

    ResetExprContext(state->evaluation);
    state->has_run = true;
    state->sites_used |= 1 << report.outcome.site;
    state->cached_blocks += report.cached_blocks;
    state->heap_blocks += report.heap_blocks;
    if (state->fell_back && !state->fallback_reason)
        state->fallback_reason =
            MemoryContextStrdup(state->node.ss.ps.state->es_query_cxt, report.reason);
    if (state->fell_back)
        MemoryContextReset(state->result_context);
}

void offload_state_rescan(OffloadState *state) {
    state->has_run &= state->node.ss.ps.chgParam == NULL;
    state->next_row = 0;
}

void offload_state_explain(CustomScanState *node, List *ancestors, ExplainState *explain) {
    const OffloadState *state = (OffloadState *)node;
    StringInfoData engines;

    if (!explain->analyze || state->sites_used == 0)
        return;
    initStringInfo(&engines);
    for (int site = SITE_COUNT; site-- > 0;)
        if (state->sites_used >> site & 1)
            appendStringInfo(&engines, engines.len ? ", %s" : "%s", site_engines[site]);
    ExplainPropertyText("Engine", engines.data, explain);
    if (state->fallback_reason)
        ExplainPropertyText("Fallback Reason", state->fallback_reason, explain);
    ExplainPropertyInteger("Cached Blocks", NULL, state->cached_blocks, explain);
    ExplainPropertyInteger("Heap Blocks", NULL, state->heap_blocks, explain);
}
