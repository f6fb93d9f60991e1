#include "postgres.h"

#include "jit/jit.h"
#include "optimizer/planner.h"

#include "src/executor/nodes.h"
#include "src/planner/planner.h"
#include "src/settings.h"

static planner_hook_type previous_planner_hook;

/* Compiling what is left would take longer than the whole offload. A fallback has its own flags. */
static void reconsider_jit(PlannedStmt *statement, Cost replaced_cost) {
    Cost left = statement->planTree->total_cost - replaced_cost;

    if (left <= jit_above_cost)
        statement->jitFlags = PGJIT_NONE;
    if (left <= jit_optimize_above_cost)
        statement->jitFlags &= ~PGJIT_OPT3;
    if (left <= jit_inline_above_cost)
        statement->jitFlags &= ~PGJIT_INLINE;
}

static void add_demands(PlannedStmt *statement, List *branches) {
    CustomScan *node = makeNode(CustomScan);

    node->custom_private = branches;
    node->methods = &gpu_demand_methods;
    statement->subplans = lappend(statement->subplans, node);
}

static PlannedStmt *plan_query(Query *query, const char *source, int options,
                               ParamListInfo params) {
    PlannedStmt *statement = (previous_planner_hook ? previous_planner_hook : standard_planner)(
        query, source, options, params);
    Planning planning = {statement, source};

    note_offload_setting_in_plan();
    if (settings.offload != OFFLOAD_OFF)
        place_offloads(&planning);
    if (planning.demands)
        add_demands(statement, planning.demands);
    if (planning.replaced_cost > 0)
        reconsider_jit(statement, planning.replaced_cost);
    return statement;
}

void planner_init(void) {
    offload_plan_init();
    previous_planner_hook = planner_hook;
    planner_hook = plan_query;
    explain_init();
}
