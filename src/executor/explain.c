/* What EXPLAIN shows of a GpuAgg or a GpuScan. Of several branches, the first stands for all. */
#include "postgres.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "src/compat.h"
#include "src/executor/state.h"

static void explain_tables(const OffloadState *state, ExplainState *output) {
    const Index *named = find_named_tables(executor_state(state)->es_plannedstmt);
    List *tables = NIL;
    StringInfoData names;
    ListCell *cell;

    foreach (cell, state->plan->branches)
        tables = list_append_unique_oid(
            tables, rt_fetch(named[((Branch *)lfirst(cell))->table_index], output->rtable)->relid);
    initStringInfo(&names);
    foreach (cell, tables)
        appendStringInfo(&names, names.len ? ", %s" : "%s", get_rel_name(lfirst_oid(cell)));
    ExplainPropertyText("Table", names.data, output);
    if (list_length(state->plan->branches) > 1)
        ExplainPropertyInteger("Scans", NULL, list_length(state->plan->branches), output);
}

static void explain_expressions(const char *label, List *exprs, List *context,
                                ExplainState *output) {
    List *texts = NIL;
    ListCell *cell;

    foreach (cell, exprs)
        texts = lappend(texts, deparse_expression(lfirst(cell), context, output->verbose, false));
    if (texts)
        ExplainPropertyList(label, texts, output);
}

static void explain_order(List *order, List *context, ExplainState *output) {
    List *texts = NIL;
    ListCell *cell;

    foreach (cell, order) {
        const OrderKey *key = lfirst(cell);
        if (!key->only_breaks_ties)
            texts = lappend(texts, psprintf("%s%s%s",
                                            deparse_expression((Node *)key->expr, context,
                                                               output->verbose, false),
                                            key->is_descending ? " DESC" : "",
                                            key->nulls_first == key->is_descending ? ""
                                            : key->nulls_first                     ? " NULLS FIRST"
                                                               : " NULLS LAST"));
    }
    if (texts)
        ExplainPropertyList("Top-N Key", texts, output);
}

static void explain_branch(const Branch *branch, List *context, ExplainState *output) {
    const Offload *offload = branch->offload;

    explain_expressions("Conditions", offload->conditions, context, output);
    explain_expressions("Filter",
                        list_copy_tail(branch->conditions, list_length(offload->conditions)),
                        context, output);
    explain_expressions("Group Key", offload->keys, context, output);
    explain_expressions("Having", offload->having, context, output);
    explain_order(offload->order, context, output);
}

static void explain_executions(const OffloadState *state, ExplainState *output) {
    StringInfoData engines;

    initStringInfo(&engines);
    for (int site = SITE_COUNT; site-- > 0;)
        if (state->sites_used >> site & 1)
            appendStringInfo(&engines, engines.len ? ", %s" : "%s", site_engines[site]);
    ExplainPropertyText("Engine", engines.data, output);
    if (state->fallback_reason)
        ExplainPropertyText("Fallback Reason", state->fallback_reason, output);
    ExplainPropertyInteger("Cached Blocks", NULL, state->cached_blocks, output);
    ExplainPropertyInteger("Heap Blocks", NULL, state->heap_blocks, output);
}

void explain_offload(CustomScanState *node, List *ancestors, ExplainState *output) {
    const OffloadState *state = (OffloadState *)node;

    if (!node->ss.ss_currentRelation)
        explain_tables(state, output);
    explain_branch(linitial(state->plan->branches),
                   set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, ancestors),
                   output);
    if (output->analyze && state->sites_used != 0)
        explain_executions(state, output);
    /* PostgreSQL's plan shows only if it ran. */
    if (!(state->sites_used >> SITE_POSTGRES & 1))
        outerPlanState(node) = NULL;
}
