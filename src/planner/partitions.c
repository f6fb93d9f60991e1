/*
 * Aggregates over a partitioned table or an inheritance tree. Each leaf that is left after pruning
 * gets a partial aggregate, by GpuAgg where that is cheaper, and PostgreSQL combines the states.
 */
#include "postgres.h"

#include "access/table.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "src/compat.h"
#include "src/planner/planner.h"
#include "src/settings.h"

typedef struct Split {
    const Proposal *parent;
    PathTarget *rows;   /* what the aggregates read */
    PathTarget *states; /* the keys, then the partial aggregates */
    AggStrategy strategy;
    AggClauseCosts costs;
    bool has_offload;
} Split;

static PathTarget *target_of_keys(const Proposal *parent) {
    const Query *query = parent->root->parse;
    PathTarget *target = create_empty_pathtarget();
    ListCell *cell;

    foreach (cell, query->groupClause) {
        const TargetEntry *key =
            get_sortgroupclause_tle(lfirst(cell), parent->root->processed_tlist);
        add_column_to_pathtarget(target, key->expr, key->ressortgroupref);
    }
    return target;
}

static PathTarget *target_of_rows(const Proposal *parent) {
    PathTarget *target = target_of_keys(parent);

    add_new_columns_to_pathtarget(target, parent->table->reltarget->exprs);
    return set_pathtarget_cost_width(parent->root, target);
}

static PathTarget *target_of_states(const Proposal *parent) {
    PathTarget *target = target_of_keys(parent);
    ListCell *cell;

    add_new_columns_to_pathtarget(target, parent->offload.keys);
    foreach (cell, parent->offload.aggregates) {
        Aggref *partial = copyObject(lfirst_node(Aggref, cell));
        mark_partial_aggref(partial, AGGSPLIT_INITIAL_SERIAL);
        add_column_to_pathtarget(target, (Expr *)partial, 0);
    }
    return set_pathtarget_cost_width(parent->root, target);
}

static PathTarget *for_leaf(const Proposal *parent, RelOptInfo *leaf, PathTarget *target) {
    target = copy_pathtarget(target);
    target->exprs =
        (List *)translate_to_child(parent->root, (Node *)target->exprs, leaf, parent->table);
    return target;
}

static Path *aggregate_leaf(Split *split, RelOptInfo *leaf) {
    const Proposal *parent = split->parent;
    PlannerInfo *root = parent->root;
    PathTarget *states = for_leaf(parent, leaf, split->states);
    Oid oid = planner_rt_fetch(leaf->relid, root)->relid;
    Proposal proposal = {root,
                         leaf,
                         table_open(oid, NoLock),
                         {oid, conditions_in_order(root, leaf->baserestrictinfo), true}};
    Offload *offload = &proposal.offload;
    ListCell *cell;

    foreach (cell, states->exprs)
        if (IsA(lfirst(cell), Aggref))
            offload->aggregates = lappend(offload->aggregates, lfirst(cell));
        else
            offload->keys = list_append_unique(offload->keys, lfirst(cell));
    estimate_groups(&proposal);

    Path *rows = (Path *)create_projection_path(root, leaf, leaf->cheapest_total_path,
                                                for_leaf(parent, leaf, split->rows));
    Path *own = (Path *)create_agg_path(root, leaf, rows, states, split->strategy,
                                        AGGSPLIT_INITIAL_SERIAL, root->parse->groupClause, NIL,
                                        &split->costs, offload->estimate.groups);
    Path *offloaded = NULL;
    const char *reason = table_scan_refusal(proposal.relation);
    if (!reason)
        reason = make_gpu_agg_path(&proposal, leaf, own, &offloaded);
    if (!reason && settings.offload == OFFLOAD_AUTO && offloaded->total_cost >= own->total_cost)
        reason = CHEAPER_WITHOUT;
    if (reason && is_explaining())
        explain_refusal(proposal.relation, reason);
    table_close(proposal.relation, NoLock);
    split->has_offload |= !reason;
    return reason ? own : offloaded;
}

/* postgres_fdw cannot return partial states, so it would have to fetch every row instead. */
static bool is_pushed_to_a_shard(const PlannerInfo *root) {
    ListCell *cell;

    foreach (cell, root->upper_rels[UPPERREL_GROUP_AGG]) {
        const Path *cheapest = lfirst_node(RelOptInfo, cell)->cheapest_total_path;
        if (cheapest && IsA(cheapest, ForeignPath))
            return true;
    }
    return false;
}

const char *offer_partitioned_agg(Proposal *parent, RelOptInfo *output) {
    PlannerInfo *root = parent->root;
    const Query *query = root->parse;
    PathTarget *target = ((Path *)linitial(output->pathlist))->pathtarget;
    const char *reason = read_grouping(parent, target, false);
    AggClauseCosts final_costs = {0};
    List *leaves = NIL;

    if (reason || is_pushed_to_a_shard(root))
        return reason;
    if (root->hasNonPartialAggs || root->hasNonSerialAggs ||
        !grouping_is_hashable(query->groupClause))
        return "an aggregate cannot be computed partition by partition";

    Split split = {parent, target_of_rows(parent), target_of_states(parent),
                   query->groupClause ? AGG_HASHED : AGG_PLAIN};
    get_agg_clause_costs(root, AGGSPLIT_INITIAL_SERIAL, &split.costs);
    get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &final_costs);
    for (int index = 1; index < root->simple_rel_array_size; index++) {
        RelOptInfo *leaf = root->simple_rel_array[index];
        if (leaf && bms_equal(leaf->top_parent_relids, parent->table->relids) &&
            !planner_rt_fetch(index, root)->inh && !IS_DUMMY_REL(leaf))
            leaves = lappend(leaves, aggregate_leaf(&split, leaf));
    }
    if (!split.has_offload)
        return NULL; /* each leaf has given its reason */

    /* As a path of the table itself, it prunes at run time too. */
    Path *states =
        (Path *)create_append_path(root, parent->table, leaves, NIL, NIL, NULL, 0, false, -1);
    states->pathtarget = split.states;
    return offer_path(output, (Path *)create_agg_path(root, output, states, target, split.strategy,
                                                      AGGSPLIT_FINAL_DESERIAL, query->groupClause,
                                                      (List *)query->havingQual, &final_costs,
                                                      parent->offload.estimate.groups));
}
