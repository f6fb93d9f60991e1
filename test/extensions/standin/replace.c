/*
 * Replaces a table's paths, as for a compressed chunk. If a table t has a companion t_compressed
 * with the same columns, the only way to read t is a node that returns the rows of both.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "standin.h"

#define SUFFIX "_compressed"
#define TABLES 2

typedef struct {
    CustomScanState node;
    Relation companion;
    TableScanDesc scans[TABLES];
    TupleTableSlot *slots[TABLES];
    int current;
} DecompressState;

static set_rel_pathlist_hook_type next_hook;

static void begin_scan(CustomScanState *node, EState *estate, int flags) {
    DecompressState *state = (DecompressState *)node;
    Relation own = node->ss.ss_currentRelation;
    state->companion = table_open(companion_of(RelationGetRelid(own), SUFFIX), AccessShareLock);

    Relation tables[TABLES] = {state->companion, own};
    for (int i = 0; i < TABLES; i++) {
        state->scans[i] = table_beginscan(tables[i], estate->es_snapshot, 0, NULL);
        state->slots[i] = table_slot_create(tables[i], &estate->es_tupleTable);
    }
}

static TupleTableSlot *next_row(ScanState *node) {
    DecompressState *state = (DecompressState *)node;
    for (; state->current < TABLES; state->current++) {
        TupleTableSlot *slot = state->slots[state->current];
        if (table_scan_getnextslot(state->scans[state->current], ForwardScanDirection, slot))
            return ExecCopySlot(node->ss_ScanTupleSlot, slot);
    }
    return ExecClearTuple(node->ss_ScanTupleSlot);
}

static bool recheck_row(ScanState *node, TupleTableSlot *slot) {
    return true;
}

static TupleTableSlot *exec_scan(CustomScanState *node) {
    return ExecScan(&node->ss, next_row, recheck_row);
}

static void restart_scan(CustomScanState *node) {
    DecompressState *state = (DecompressState *)node;
    for (int i = 0; i < TABLES; i++)
        table_rescan(state->scans[i], NULL);
    state->current = 0;
}

static void end_scan(CustomScanState *node) {
    DecompressState *state = (DecompressState *)node;
    for (int i = 0; i < TABLES; i++)
        table_endscan(state->scans[i]);
    table_close(state->companion, NoLock);
}

static const CustomExecMethods exec_methods = {
    .CustomName = "Decompress",
    .BeginCustomScan = begin_scan,
    .ExecCustomScan = exec_scan,
    .ReScanCustomScan = restart_scan,
    .EndCustomScan = end_scan,
};

static Node *create_state(CustomScan *scan) {
    CustomScanState *node = (CustomScanState *)newNode(sizeof(DecompressState), T_CustomScanState);
    node->methods = &exec_methods;
    return (Node *)node;
}

static const CustomScanMethods scan_methods = {"Decompress", create_state};

static Plan *create_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                         List *clauses, List *children) {
    CustomScan *scan = makeNode(CustomScan);
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    scan->scan.scanrelid = rel->relid;
    scan->methods = &scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"Decompress", create_scan};

static void replace_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry) {
    if (next_hook)
        next_hook(root, rel, index, entry);
    if (entry->rtekind != RTE_RELATION || entry->inh || root->parse->commandType != CMD_SELECT ||
        IS_DUMMY_REL(rel) || !OidIsValid(companion_of(entry->relid, SUFFIX)))
        return;

    Path *whole_table = create_seqscan_path(root, rel, rel->lateral_relids, 0);
    rel->pathlist = list_make1(make_custom_path(whole_table, &path_methods));
    rel->partial_pathlist = NIL;
}

void replace_init(void) {
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = replace_paths;
}
