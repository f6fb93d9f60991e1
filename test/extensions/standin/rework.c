/*
 * Reworks the aggregate paths that it finds, as standin.rework says:
 *
 *   split   Each aggregate becomes a partial one under a final one.
 *   repeat  Between those, or else on top, comes a node that returns each row twice. So a result
 *           shows whether the node ran.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/guc.h"

#include "standin.h"

enum { REWORK_OFF, REWORK_SPLIT, REWORK_REPEAT };

typedef struct {
    CustomScanState node;
    bool owes_repeat;
} RepeatState;

static int rework = REWORK_OFF;
static create_upper_paths_hook_type next_hook;

static void begin_repeat(CustomScanState *node, EState *estate, int flags) {
    Plan *input = linitial(((CustomScan *)node->ss.ps.plan)->custom_plans);
    node->custom_ps = list_make1(ExecInitNode(input, estate, flags));
}

static TupleTableSlot *next_row(ScanState *node) {
    RepeatState *state = (RepeatState *)node;
    state->owes_repeat = !state->owes_repeat;
    if (!state->owes_repeat)
        return node->ss_ScanTupleSlot;
    TupleTableSlot *row = ExecProcNode(linitial(state->node.custom_ps));
    return TupIsNull(row) ? ExecClearTuple(node->ss_ScanTupleSlot)
                          : ExecCopySlot(node->ss_ScanTupleSlot, row);
}

static TupleTableSlot *exec_repeat(CustomScanState *node) {
    return ExecScan(&node->ss, next_row, NULL);
}

static void restart_repeat(CustomScanState *node) {
    PlanState *input = linitial(node->custom_ps);
    ((RepeatState *)node)->owes_repeat = false;
    if (node->ss.ps.chgParam)
        UpdateChangedParamSet(input, node->ss.ps.chgParam);
    ExecReScan(input);
}

static void end_repeat(CustomScanState *node) {
    ExecEndNode(linitial(node->custom_ps));
}

static const CustomExecMethods exec_methods = {
    .CustomName = "Repeat",
    .BeginCustomScan = begin_repeat,
    .ExecCustomScan = exec_repeat,
    .ReScanCustomScan = restart_repeat,
    .EndCustomScan = end_repeat,
};

static Node *create_state(CustomScan *scan) {
    CustomScanState *node = (CustomScanState *)newNode(sizeof(RepeatState), T_CustomScanState);
    node->methods = &exec_methods;
    return (Node *)node;
}

static const CustomScanMethods scan_methods = {"Repeat", create_state};

static Plan *create_repeat(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                           List *clauses, List *children) {
    CustomScan *scan = makeNode(CustomScan);
    scan->scan.plan.targetlist = targets;
    scan->custom_scan_tlist = copyObject(((Plan *)linitial(children))->targetlist);
    scan->custom_plans = children;
    scan->methods = &scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {"Repeat", create_repeat};

static Path *repeated(Path *input) {
    if (rework != REWORK_REPEAT)
        return input;
    CustomPath *custom = make_custom_path(input, &path_methods);
    custom->custom_paths = list_make1(input);
    return &custom->path;
}

/* The keys, and the partial states of the aggregates in the outputs and in HAVING. */
static PathTarget *partial_target(const AggPath *whole) {
    PathTarget *target = whole->subpath->pathtarget;
    List *outputs = list_make2(whole->path.pathtarget->exprs, whole->qual);
    PathTarget *partial = create_empty_pathtarget();
    ListCell *cell;
    foreach (cell, target->exprs) {
        Index key = get_pathtarget_sortgroupref(target, foreach_current_index(cell));
        if (key != 0)
            add_column_to_pathtarget(partial, lfirst(cell), key);
    }
    foreach (cell, pull_var_clause((Node *)outputs, PVC_INCLUDE_AGGREGATES)) {
        if (!IsA(lfirst(cell), Aggref))
            continue;
        Aggref *state = copyObject(lfirst(cell));
        mark_partial_aggref(state, AGGSPLIT_INITIAL_SERIAL);
        add_new_column_to_pathtarget(partial, (Expr *)state);
    }
    return partial;
}

static Path *reworked(PlannerInfo *root, Path *path) {
    AggPath *whole = (AggPath *)path;
    if (!IsA(path, AggPath) || whole->aggsplit != AGGSPLIT_SIMPLE || root->hasNonPartialAggs)
        return repeated(path);

    Path *partial = (Path *)create_agg_path(
        root, path->parent, whole->subpath, partial_target(whole), whole->aggstrategy,
        AGGSPLIT_INITIAL_SERIAL, whole->groupClause, NIL, NULL, path->rows);
    return (Path *)create_agg_path(root, path->parent, repeated(partial), path->pathtarget,
                                   whole->aggstrategy, AGGSPLIT_FINAL_DESERIAL, whole->groupClause,
                                   whole->qual, NULL, path->rows);
}

static void rework_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                         RelOptInfo *output, void *extra) {
    if (next_hook)
        next_hook(root, stage, input, output, extra);
    if (rework == REWORK_OFF || stage != UPPERREL_GROUP_AGG)
        return;
    ListCell *cell;
    foreach (cell, output->pathlist)
        lfirst(cell) = reworked(root, lfirst(cell));
}

void rework_init(void) {
    static const struct config_enum_entry choices[] = {
        {"off", REWORK_OFF}, {"split", REWORK_SPLIT}, {"repeat", REWORK_REPEAT}, {NULL}};
    DefineCustomEnumVariable("standin.rework", "Chooses how aggregate paths are reworked.", NULL,
                             &rework, REWORK_OFF, choices, PGC_USERSET, 0, NULL, NULL, NULL);
    next_hook = create_upper_paths_hook;
    create_upper_paths_hook = rework_paths;
}
