/* GpuAgg, for aggregates, GROUP BY and SELECT DISTINCT over one table. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "src/compat.h"
#include "src/executor/nodes.h"
#include "src/planner/planner.h"

static Plan *make_plan(PlannerInfo *root, RelOptInfo *output, CustomPath *path, List *targets,
                       List *clauses, List *children) {
    CustomScan *plan = makeNode(CustomScan);
    Offload offload = offload_from_list(path->custom_private);

    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = copyObject(offload.having);
    plan->custom_scan_tlist =
        add_to_flat_tlist(NIL, list_concat_copy(offload.keys, offload.aggregates));
    plan->custom_plans = children;
    plan->custom_private = path->custom_private;
    plan->methods = &gpu_agg_methods;
    return &plan->scan.plan;
}

/* A column outside the keys depends on them, as on a primary key, so it may as well be one. */
static bool collect_outputs(Node *node, void *context) {
    Offload *offload = context;

    if (!node || list_member(offload->keys, node))
        return false;
    if (IsA(node, Aggref))
        offload->aggregates = list_append_unique(offload->aggregates, node);
    else if (IsA(node, Var))
        offload->keys = lappend(offload->keys, node);
    else
        return IsA(node, GroupingFunc) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
               IsA(node, AlternativeSubPlan) ||
               expression_tree_walker(node, collect_outputs, context);
    return false;
}

void estimate_groups(Proposal *proposal) {
    Offload *offload = &proposal->offload;

    offload->estimate.rows = proposal->table->rows;
    offload->estimate.groups =
        offload->keys
            ? estimate_num_groups(proposal->root, offload->keys, offload->estimate.rows, NULL, NULL)
            : 1;
}

const char *read_grouping(Proposal *proposal, PathTarget *target, bool is_distinct) {
    PlannerInfo *root = proposal->root;
    const Query *query = root->parse;
    Offload *offload = &proposal->offload;
    ListCell *cell;

    if (!is_distinct && query->groupingSets)
        return "the query has grouping sets";
    if (is_distinct && (query->hasDistinctOn || query->hasTargetSRFs))
        return "the query has DISTINCT ON, or DISTINCT over a set-returning function";
    foreach (cell, is_distinct ? query->distinctClause : query->groupClause) {
        SortGroupClause *clause = lfirst(cell);
        Node *key =
            in_terms_of_table(proposal, get_sortgroupclause_expr(clause, root->processed_tlist));
        if (clause->eqop != lookup_type_cache(exprType(key), TYPECACHE_EQ_OPR)->eq_opr)
            return "a key has an equality of its own";
        offload->keys = list_append_unique(offload->keys, key);
    }
    if (expression_returns_set((Node *)offload->keys))
        return "a key is a set-returning function";
    offload->is_grouped = true;
    offload->conditions = conditions_in_order(root, proposal->table->baserestrictinfo);
    offload->having =
        conditions_in_order(root, (List *)in_terms_of_table(proposal, query->havingQual));
    if (collect_outputs((Node *)list_make2(target->exprs, offload->having), offload))
        return "the select list or HAVING has a subquery that runs for each group";
    if (!offload->keys && !offload->aggregates)
        return "the query has neither keys nor aggregates";
    if (contain_volatile_functions((Node *)offload->having))
        return "the query calls a volatile function";
    if ((is_distinct || !query->distinctClause) && !IS_OTHER_REL(proposal->table))
        find_limited_order(root, offload);
    estimate_groups(proposal);
    return NULL;
}

/* Copied, as add_path frees a loser. NULL for a plan that does not read the table. */
static Path *copy_for_fallback(const Path *path) {
    size_t size = IsA(path, AggPath)           ? sizeof(AggPath)
                  : IsA(path, GroupPath)       ? sizeof(GroupPath)
                  : IsA(path, UpperUniquePath) ? sizeof(UpperUniquePath)
                                               : 0;
    return size > 0 ? memcpy(palloc(size), path, size) : NULL;
}

const char *make_gpu_agg_path(Proposal *proposal, RelOptInfo *output, Path *fallback, Path **made) {
    static const CustomPathMethods methods = {"GpuAgg", make_plan};
    const Offload *offload = &proposal->offload;
    const char *reason = offload_check(offload, proposal->relation, &proposal->needs);
    QualCost having;

    if (reason)
        return reason;

    CustomPath *path = makeNode(CustomPath);
    double returned = offload->limit > 0
                          ? Min(offload->estimate.groups, 2.0 * (double)offload->limit)
                          : offload->estimate.groups;
    cost_qual_eval(&having, offload->having, proposal->root);
    path->path.pathtype = T_CustomScan;
    path->path.parent = output;
    path->path.pathtarget = fallback->pathtarget;
    path->path.rows = Min(fallback->rows, returned);
    path->path.startup_cost = offload->estimate.groups * cpu_operator_cost;
    path->path.total_cost =
        path->path.startup_cost +
        returned * (cpu_tuple_cost + having.per_tuple +
                    cpu_operator_cost * list_length(fallback->pathtarget->exprs));
    if ((reason = add_offload_cost(proposal, &path->path)))
        return reason;
    path->custom_paths = list_make1(fallback);
    path->custom_private = offload_to_list(offload);
    path->methods = &methods;
    *made = &path->path;
    return NULL;
}

const char *offer_gpu_agg(Proposal *proposal, RelOptInfo *output, bool is_distinct) {
    const Path *cheapest = linitial(output->pathlist);
    const char *reason = read_grouping(proposal, cheapest->pathtarget, is_distinct);
    Path *fallback = copy_for_fallback(cheapest), *path;

    if (reason)
        return reason;
    if (!fallback)
        return "PostgreSQL answers it from an index, or without reading the table";
    reason = make_gpu_agg_path(proposal, output, fallback, &path);
    return reason ? reason : offer_path(output, path);
}
