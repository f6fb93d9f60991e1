/* What EXPLAIN shows of a GpuAgg or a GpuScan. Of several branches, the first stands for all. */
#include "postgres.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "src/compat.h"
#include "src/executor/state.h"

/*
 * The counts lie in spare fields of the node's Instrumentation, which PostgreSQL adds up over the
 * parallel workers. One field has a digit for each site: how many processes have used it.
 */
#define CACHED_BLOCKS nfiltered1
#define HEAP_BLOCKS nfiltered2
#define SITE_DIGITS ntuples2
#define SITE_DIGIT_BITS 12

void count_site(OffloadState *state, Site site) {
    Instrumentation *counts = state->node.ss.ps.instrument;

    if (counts && !(state->sites_used >> site & 1))
        counts->SITE_DIGITS += (double)(UINT64CONST(1) << SITE_DIGIT_BITS * site);
    state->sites_used |= 1 << site;
}

void count_blocks(OffloadState *state, const TableScan *scan) {
    Instrumentation *counts = state->node.ss.ps.instrument;

    if (counts) {
        counts->CACHED_BLOCKS += scan->cached_blocks;
        counts->HEAP_BLOCKS += scan->heap_blocks;
    }
}

static bool has_used(const Instrumentation *counts, Site site) {
    return counts &&
           (uint64)counts->SITE_DIGITS >> SITE_DIGIT_BITS * site & low_bits(SITE_DIGIT_BITS);
}

static void explain_tables(const OffloadState *state, ExplainState *output) {
    const Index *named = find_named_tables(executor_state(state)->es_plannedstmt);
    List *tables = NIL;
    StringInfoData names;
    ListCell *cell;

    foreach (cell, state->plan->branches) {
        Index index = ((Branch *)lfirst(cell))->table_index;

        index = list_length(state->plan->branches) > 1 ? named[index] : index;
        tables = list_append_unique_oid(tables, rt_fetch(index, output->rtable)->relid);
    }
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
    /* A constant first key only says that there is no group without a row. */
    explain_expressions(
        "Group Key",
        list_copy_tail(offload->keys, offload->keys && IsA(linitial(offload->keys), Const)),
        context, output);
    explain_expressions("Having", offload->having, context, output);
    explain_order(offload->order, context, output);
}

static void explain_executions(const OffloadState *state, ExplainState *output) {
    const Instrumentation *counts = state->node.ss.ps.instrument;
    StringInfoData engines;

    initStringInfo(&engines);
    for (int site = SITE_COUNT; site-- > 0;)
        if (has_used(counts, site))
            appendStringInfo(&engines, engines.len ? ", %s" : "%s", site_engines[site]);
    if (engines.len == 0)
        return;
    ExplainPropertyText("Engine", engines.data, output);
    if (has_used(counts, SITE_POSTGRES))
        ExplainPropertyText("Fallback Reason",
                            state->fallback_reason ? state->fallback_reason
                                                   : "a parallel worker chose PostgreSQL's plan",
                            output);
    ExplainPropertyInteger("Cached Blocks", NULL, (int64)counts->CACHED_BLOCKS, output);
    ExplainPropertyInteger("Heap Blocks", NULL, (int64)counts->HEAP_BLOCKS, output);
}

void explain_offload(CustomScanState *node, List *ancestors, ExplainState *output) {
    const OffloadState *state = (OffloadState *)node;

    if (!node->ss.ss_currentRelation)
        explain_tables(state, output);
    explain_branch(linitial(state->plan->branches),
                   set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, ancestors),
                   output);
    if (output->analyze)
        explain_executions(state, output);
    /* PostgreSQL's plan shows only if it ran. */
    if (!state->postgres_has_run && !has_used(node->ss.ps.instrument, SITE_POSTGRES))
        outerPlanState(node) = NULL;
}
