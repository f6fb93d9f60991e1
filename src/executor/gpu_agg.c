/*
 * GpuAgg. Its scan tuple holds the keys and the aggregates, from which PostgreSQL computes HAVING
 * and the select list. Its child is PostgreSQL's own plan for all that, started only if needed:
 * starting a hash aggregate can take longer than the whole offload.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "src/compat.h"
#include "src/executor/nodes.h"

typedef struct GpuAggState {
    OffloadState base;
    Relation relation;
    int flags;
    PlanState *fallback;
} GpuAggState;

static bool require_execute(Oid function, void *unused) {
    AclResult result = function_acl_check(function, GetUserId(), ACL_EXECUTE);

    if (result != ACLCHECK_OK)
        aclcheck_error(result,
                       get_func_prokind(function) == 'a' ? OBJECT_AGGREGATE : OBJECT_FUNCTION,
                       get_func_name(function));
    InvokeFunctionExecuteHook(function);
    return false;
}

static bool check_functions(Node *node, void *unused) {
    return node && (check_functions_in_node(node, require_execute, NULL) ||
                    expression_tree_walker(node, check_functions, NULL));
}

static void begin(CustomScanState *node, EState *estate, int flags) {
    GpuAggState *state = (GpuAggState *)node;
    const Offload *offload = &state->base.offload;

    offload_state_begin(&state->base, estate);
    check_functions((Node *)list_make3(offload->conditions, offload->keys, offload->aggregates),
                    NULL);
    state->relation = table_open(offload->relation, AccessShareLock);
    state->flags = flags;
}

static TupleTableSlot *next_from_fallback(GpuAggState *state) {
    PlanState *node = &state->base.node.ss.ps;

    if (!state->fallback) {
        MemoryContext outer = MemoryContextSwitchTo(node->state->es_query_cxt);
        state->fallback = ExecInitNode(linitial(((CustomScan *)node->plan)->custom_plans),
                                       node->state, state->flags);
        state->base.node.custom_ps = list_make1(state->fallback);
        MemoryContextSwitchTo(outer);
    }

    /* The parent counts on the kind of this node's own slot. */
    TupleTableSlot *row = ExecProcNode(state->fallback);
    TupleTableSlot *own =
        node->ps_ProjInfo ? node->ps_ResultTupleSlot : state->base.node.ss.ss_ScanTupleSlot;
    return TupIsNull(row) ? NULL : ExecCopySlot(own, row);
}

static TupleTableSlot *next(CustomScanState *node) {
    GpuAggState *state = (GpuAggState *)node;
    OffloadState *base = &state->base;
    ExprContext *context = node->ss.ps.ps_ExprContext;
    TupleTableSlot *slot = context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;

    offload_state_run(base, state->relation);
    if (base->fell_back)
        return next_from_fallback(state);

    while (base->next_row < base->result.rows.count) {
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context);
        ExecClearTuple(slot);
        MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        for (int column = 0; column < slot->tts_tupleDescriptor->natts; column++)
            slot->tts_values[column] =
                output_datum(&base->result, column, base->next_row, &slot->tts_isnull[column]);
        MemoryContextSwitchTo(outer);
        ExecStoreVirtualTuple(slot);
        base->next_row++;
        if (ExecQual(node->ss.ps.qual, context))
            return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
        InstrCountFiltered1(node, 1);
    }
    return NULL;
}

static void rescan(CustomScanState *node) {
    GpuAggState *state = (GpuAggState *)node;

    offload_state_rescan(&state->base);
    if (state->fallback && node->ss.ps.chgParam)
        UpdateChangedParamSet(state->fallback, node->ss.ps.chgParam);
    if (state->fallback && !state->fallback->chgParam)
        ExecReScan(state->fallback);
}

static void end(CustomScanState *node) {
    GpuAggState *state = (GpuAggState *)node;

    ExecEndNode(state->fallback);
    table_close(state->relation, NoLock);
}

/* The offload's expressions keep the planner's number for the table, not the final plan's. */
static Node *renumber(Node *node, void *table_index) {
    node = expression_tree_mutator(node, renumber, table_index);
    if (node && IsA(node, Var)) {
        ((Var *)node)->varno = *(int *)table_index;
        ((Var *)node)->varnosyn = 0;
    }
    return node;
}

static void explain(CustomScanState *node, List *ancestors, ExplainState *output) {
    const GpuAggState *state = (GpuAggState *)node;
    const Offload *offload = &state->base.offload;
    List *context = set_deparse_context_plan(output->deparse_cxt, node->ss.ps.plan, ancestors);
    const char *labels[] = {"Conditions", "Group Key"};
    List *exprs[] = {offload->conditions, offload->keys};
    int table_index = 1;
    ListCell *cell;

    while (rt_fetch(table_index, output->rtable)->rtekind != RTE_RELATION ||
           rt_fetch(table_index, output->rtable)->relid != offload->relation)
        table_index++;
    ExplainPropertyText("Table", RelationGetRelationName(state->relation), output);
    for (size_t property = 0; property < lengthof(labels); property++) {
        List *texts = NIL;
        foreach (cell, (List *)renumber((Node *)exprs[property], &table_index))
            texts = lappend(texts, deparse_expression(lfirst(cell), context, false, false));
        if (texts)
            ExplainPropertyList(labels[property], texts, output);
    }
    offload_state_explain(node, ancestors, output);
}

static Node *create(CustomScan *plan) {
    static const CustomExecMethods methods = {"GpuAgg", begin,  next,
                                              end,      rescan, .ExplainCustomScan = explain};
    return offload_state_create(sizeof(GpuAggState), &methods);
}

const CustomScanMethods gpu_agg_methods = {"GpuAgg", create};
