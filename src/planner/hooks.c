#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"

#include "src/executor/nodes.h"
#include "src/planner/planner.h"
#include "src/settings.h"

/* A plan this cheap ends before the engine could answer, so it gets no second look. */
#define MIN_OFFLOADED_COST 200

typedef const char *Offer(Proposal *proposal, RelOptInfo *output, bool is_distinct);

static set_rel_pathlist_hook_type previous_pathlist_hook;
static create_upper_paths_hook_type previous_upper_hook;

static const char *shape_refusal(const RelOptInfo *table, const RangeTblEntry *entry) {
    if (entry->tablesample)
        return "the query has TABLESAMPLE";
    return table->lateral_relids ? "the table is on the inner side of a LATERAL join" : NULL;
}

static bool has_gpu_scan(const RelOptInfo *table) {
    return table->cheapest_total_path && table->cheapest_total_path->pathtype == T_CustomScan;
}

static void consider(PlannerInfo *root, RelOptInfo *table, RelOptInfo *output, Offer *offer,
                     bool is_distinct) {
    if (settings.offload == OFFLOAD_OFF || !IS_SIMPLE_REL(table) ||
        table->rtekind != RTE_RELATION || !output->pathlist)
        return;

    const RangeTblEntry *entry = planner_rt_fetch(table->relid, root);
    /* One that is cheap thanks to a GpuScan may rest on too low an estimate of its rows. */
    bool is_cheap = settings.offload == OFFLOAD_AUTO && !has_gpu_scan(table) &&
                    ((Path *)linitial(output->pathlist))->total_cost < MIN_OFFLOADED_COST;
    if ((is_cheap && !is_explaining()) || entry->relid < FirstNormalObjectId || IS_DUMMY_REL(table))
        return;

    Proposal proposal = {root, table, table_open(entry->relid, NoLock), {entry->relid}};
    const char *reason = is_cheap ? CHEAPER_WITHOUT : shape_refusal(table, entry);
    if (!reason && lacks_privileges(root))
        reason = "the role lacks a privilege that the query needs";
    if (!reason && has_hidden_rows(root, table))
        reason = "row-level security or a security barrier hides some of its rows";
    if (!reason && !entry->inh)
        reason = table_scan_refusal(proposal.relation);
    if (!reason && !entry->inh)
        reason = offer(&proposal, output, is_distinct);
    else if (!reason && output != table && !IS_OTHER_REL(table)) /* or its children get the paths */
        reason = is_distinct ? "SELECT DISTINCT reads several partitions"
                             : offer_partitioned_agg(&proposal, output);

    /* Below an aggregate, the reason that matters is the aggregate's. */
    const Query *query = root->parse;
    bool is_below_aggregate = output == table &&
                              bms_membership(root->all_baserels) == BMS_SINGLETON &&
                              (query->hasAggs || query->groupClause || query->distinctClause);
    if (reason && is_explaining() && !is_below_aggregate)
        explain_refusal(proposal.relation, reason);
    table_close(proposal.relation, NoLock);
}

static void add_scan_paths(PlannerInfo *root, RelOptInfo *table, Index index,
                           RangeTblEntry *entry) {
    if (previous_pathlist_hook)
        previous_pathlist_hook(root, table, index, entry);
    consider(root, table, table, offer_gpu_scan, false);
}

static void add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                            RelOptInfo *output, void *extra) {
    if (previous_upper_hook)
        previous_upper_hook(root, stage, input, output, extra);
    if (stage == UPPERREL_GROUP_AGG || stage == UPPERREL_DISTINCT)
        consider(root, input, output, offer_gpu_agg, stage == UPPERREL_DISTINCT);
}

void planner_init(void) {
    RegisterCustomScanMethods(&gpu_agg_methods);
    RegisterCustomScanMethods(&gpu_scan_methods);
    previous_pathlist_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_scan_paths;
    previous_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = add_upper_paths;
    explain_init();
}
