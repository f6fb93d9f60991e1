/*
 * A plan that was made while its tables were not cached has no GpuAgg or GpuScan, and may be kept.
 * Its executions must still count toward gpuagg.auto_cache. So it gets a subplan that nothing reads
 * and EXPLAIN does not show, but which each execution initializes.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"

#include "src/executor/nodes.h"
#include "src/plan/costs.h"
#include "src/settings.h"

static void begin(CustomScanState *node, EState *estate, int flags) {
    ListCell *cell;

    if (settings.offload == OFFLOAD_OFF)
        return;
    foreach (cell, ((CustomScan *)node->ss.ps.plan)->custom_private) {
        Branch *branch = lfirst(cell);
        Prospect prospect = {branch, table_open(branch->relation, AccessShareLock)};

        consult_cache(&prospect, 1, true);
        table_close(prospect.relation, NoLock);
    }
}

static void end(CustomScanState *node) {}

static Node *create(CustomScan *plan) {
    static const CustomExecMethods methods = {GPU_DEMAND_NAME, begin, .EndCustomScan = end};
    CustomScanState *state = makeNode(CustomScanState);

    state->methods = &methods;
    return (Node *)state;
}

const CustomScanMethods gpu_demand_methods = {GPU_DEMAND_NAME, create};
