/* Decides whether a part of the plan gets a node, and makes that node. */
#include "postgres.h"

#include "access/table.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "src/executor/nodes.h"
#include "src/planner/planner.h"
#include "src/settings.h"

/* Above PostgreSQL's own numbers, by which the parallel executor finds a node's shared state. */
#define FIRST_NODE_ID (1 << 30)

#define IN_INDEX_ORDER "PostgreSQL reads an index, whose order the query may need"

static bool is_changed_or_locked(const PlannedStmt *statement, Index table_index) {
    ListCell *cell;

    foreach (cell, statement->rowMarks)
        if (lfirst_node(PlanRowMark, cell)->rti == table_index)
            return true;
    return list_member_int(statement->resultRelations, (int)table_index);
}

/* Whether the node can read the first blocks itself, and then go on in either way. */
static bool allows_head_start(const Plan *plan) {
    return IsA(plan, Gather) ? IsA(outerPlan(plan), SeqScan)
                             : IsA(plan, SeqScan) && !plan->parallel_aware;
}

/* The node and PostgreSQL's scan would each build its table, and only one hears of a change. */
static bool has_changing_hash_table(Node *node, void *statement) {
    const SubPlan *subplan = (SubPlan *)node;

    if (node && IsA(node, SubPlan) && subplan->useHashTable &&
        !bms_is_empty(exec_subplan_get_plan((PlannedStmt *)statement, subplan)->extParam))
        return true;
    return node && expression_tree_walker(node, has_changing_hash_table, statement);
}

static const char *refuse_rows(const Proposal *proposal) {
    const Subtree *subtree = &proposal->subtree;
    const Plan *plan = proposal->plan;
    ListCell *cell;

    foreach (cell, subtree->branches)
        if (is_changed_or_locked(proposal->planning->statement,
                                 ((Branch *)lfirst(cell))->table_index))
            return "the query changes or locks rows";
    if (subtree->has_effects &&
        has_changing_hash_table((Node *)list_make2(plan->targetlist, plan->qual),
                                proposal->planning->statement))
        return "a subquery depends on an outer query's row";
    /* The engine would be asked as the Gather starts. */
    if (settings.offload == OFFLOAD_AUTO && subtree->is_shared &&
        (proposal->consumer.is_gated ||
         (proposal->consumer.is_pruned &&
          add_plan_parameters(NULL, ((Branch *)linitial(subtree->branches))->conditions))))
        return "the parallel workers may never start this scan";
    if (IsA(plan, IndexOnlyScan))
        return "PostgreSQL reads only an index";
    if (subtree->order && !subtree->is_blocking && !is_core_scan(plan))
        return IN_INDEX_ORDER;
    if (settings.offload == OFFLOAD_AUTO && !subtree->is_blocking &&
        proposal->consumer.appetite == MAY_STOP_EARLY && !allows_head_start(plan))
        return "the query may stop after its first rows";
    return NULL;
}

static const char *refuse_shape(const Proposal *proposal) {
    const Subtree *subtree = &proposal->subtree;
    const Consumer *consumer = &proposal->consumer;

    if (subtree->grain == GRAIN_SPLIT_GROUPS ||
        (subtree->is_shared && !is_core_scan(proposal->plan)))
        return "parallel workers share the work";
    /* PostgreSQL's own sort would lose its bound. */
    if (consumer->has_hidden_limit && subtree->is_sorted)
        return "the LIMIT is volatile, or above parallel workers";
    if (subtree->has_effects && subtree->grain == GRAIN_ROWS && !is_core_scan(proposal->plan))
        return "the query calls a volatile function, or has a subquery that runs for each row";
    if (subtree->has_unknown_order && consumer->order == ORDER_KEPT)
        return IN_INDEX_ORDER;
    return subtree->grain == GRAIN_ROWS ? refuse_rows(proposal) : NULL;
}

static const char *refuse_tables(const Proposal *proposal) {
    Index checked = 0;
    ListCell *cell;

    if (lacks_privileges(proposal->planning->statement))
        return "the role lacks a privilege that the query needs";
    foreach (cell, proposal->subtree.branches) {
        Index named = named_table(proposal->planning, ((Branch *)lfirst(cell))->table_index);

        if (named != checked && has_hidden_rows(proposal->planning->statement, named))
            return "row-level security or a security barrier hides some of its rows";
        checked = named;
    }
    return NULL;
}

static OffloadPlan *begin_offload_plan(const Proposal *proposal) {
    const Subtree *subtree = &proposal->subtree;
    const Consumer *consumer = &proposal->consumer;
    const char *source = proposal->planning->source ? proposal->planning->source : "";
    OffloadPlan *plan = MAKE_RECORD(OffloadPlan);

    plan->branches = subtree->branches;
    plan->functions = subtree->functions;
    plan->indexes = subtree->indexes;
    if (consumer->limit) {
        plan->limit_count = consumer->limit->limitCount;
        plan->limit_offset = consumer->limit->limitOffset;
        plan->has_ties = consumer->limit->limitOption == LIMIT_OPTION_WITH_TIES;
    }
    plan->is_grouped = subtree->grain == GRAIN_GROUPS;
    find_fallible(proposal, plan);
    plan->has_pruning = subtree->has_pruning;
    plan->is_streaming = !subtree->is_blocking;
    plan->has_head_start = !plan->is_grouped && allows_head_start(proposal->plan);
    plan->appetite = consumer->appetite;
    plan->may_stop_at_first_row = consumer->may_stop_at_first_row;
    plan->is_shared = subtree->is_shared;
    plan->workers = subtree->workers;
    plan->is_in_worker = consumer->gather && !subtree->is_shared;
    plan->spares_workers =
        subtree->is_shared &&
        outerPlan(consumer->gather)->total_cost - proposal->plan->total_cost < parallel_setup_cost;
    plan->jit_flags = proposal->planning->statement->jitFlags;
    plan->fingerprint = hash_combine(
        hash_bytes((const uint8 *)source, (int)strlen(source)),
        hash_combine(proposal->planning->statement->stmt_location, proposal->plan->plan_node_id));
    return plan;
}

/* As if all were cached, and each open range were the whole table. */
static bool could_win(const Proposal *proposal, bool with_open_ranges) {
    int count = list_length(proposal->subtree.branches);

    for (Prospect *prospect = proposal->prospects; prospect < proposal->prospects + count;
         prospect++) {
        const Branch *branch = prospect->branch;

        prospect->cached_share = 1;
        prospect->scale = with_open_ranges && has_open_range(branch->index_conditions)
                              ? branch->table_rows / branch->visited_rows
                              : 1;
    }
    return spare_ns(proposal->offload_plan, proposal->prospects, count) >= 0;
}

/* A plan that is kept gets its node if any parameters could use it. A load has it planned anew. */
static const char *refuse_by_cost(const Proposal *proposal) {
    bool has_result_of_any_size = !proposal->offload_plan->is_grouped && !proposal->consumer.limit;

    if (!could_win(proposal, !has_result_of_any_size))
        return CHEAPER_WITHOUT;
    const char *cause = consult_cache(proposal->prospects, list_length(proposal->subtree.branches),
                                      could_win(proposal, false));
    for (int index = 0; cause && index < list_length(proposal->subtree.branches); index++)
        if (proposal->prospects[index].awaits_demand)
            proposal->planning->demands =
                lappend(proposal->planning->demands, proposal->prospects[index].branch);
    /* By now, the engine's speed is known. */
    return cause ? cause : could_win(proposal, !has_result_of_any_size) ? NULL : CHEAPER_WITHOUT;
}

static const char *offload_branches(Proposal *proposal) {
    bool is_grouped = proposal->offload_plan->is_grouped;
    int count = list_length(proposal->subtree.branches);

    for (Prospect *prospect = proposal->prospects; prospect < proposal->prospects + count;
         prospect++) {
        OffloadNeeds needs;
        const char *reason =
            (is_grouped ? offload_groups : offload_rows)(proposal, prospect, &needs);

        if (reason)
            return reason;
        estimate_branch(proposal, prospect, &needs);
    }
    return settings.offload == OFFLOAD_AUTO ? refuse_by_cost(proposal) : NULL;
}

const char *propose_offload(Proposal *proposal) {
    Subtree *subtree = &proposal->subtree;
    int count = list_length(subtree->branches);
    const char *reason;

    if (subtree->has_effects)
        proposal->consumer.order = ORDER_KEPT;
    if ((reason = refuse_shape(proposal)) || (reason = refuse_tables(proposal)))
        return reason;
    if (is_core_scan(proposal->plan))
        subtree->order = NIL;
    if (subtree->grain == GRAIN_GROUPS)
        settle_group_order(subtree, &proposal->consumer);
    else if (!(subtree->order && subtree->columns) && (reason = flatten_rows(subtree)))
        return reason;

    proposal->offload_plan = begin_offload_plan(proposal);
    proposal->prospects = palloc(sizeof(Prospect) * count);
    for (int index = 0; index < count; index++) {
        Branch *branch = list_nth(subtree->branches, index);
        proposal->prospects[index] = (Prospect){branch, table_open(branch->relation, NoLock)};
    }
    reason = offload_branches(proposal);
    for (int index = 0; index < count; index++)
        table_close(proposal->prospects[index].relation, NoLock);
    return reason;
}

/* The same columns, as Vars of `varno`. An INSERT wants to see the NULL of a dropped column. */
static List *targets_for(List *targets, int varno) {
    List *copies = NIL;
    ListCell *cell;

    foreach (cell, targets) {
        TargetEntry *copy = flatCopyTargetEntry(lfirst(cell));

        if (!IsA(copy->expr, Const))
            copy->expr = (Expr *)makeVarFromTargetEntry(varno, copy);
        copies = lappend(copies, copy);
    }
    return copies;
}

/* It keeps PostgreSQL's costs, by which the plan cache chooses between custom and generic plans. */
CustomScan *make_offload_node(const Proposal *proposal) {
    OffloadPlan *offload_plan = proposal->offload_plan;
    CustomScan *node = makeNode(CustomScan);
    Plan *plan = &node->scan.plan, *own = proposal->plan;

    *plan = *own;
    NodeSetTag(plan, T_CustomScan);
    plan->plan_node_id += FIRST_NODE_ID;
    plan->targetlist = targets_for(own->targetlist, INDEX_VAR);
    plan->qual = NIL;
    plan->lefttree = own;
    plan->allParam = add_plan_parameters(bms_copy(own->allParam), proposal->consumer.search);
    plan->extParam = add_plan_parameters(bms_copy(own->extParam), proposal->consumer.search);
    /* Both ways need them, and they must run only once. */
    own->initPlan = NIL;

    node->scan.scanrelid = is_core_scan(own) ? ((Scan *)own)->scanrelid : 0;
    node->flags = ExecSupportsBackwardScan(own) ? CUSTOMPATH_SUPPORT_BACKWARD_SCAN : 0;
    node->custom_scan_tlist = targets_for(own->targetlist, OUTER_VAR);
    node->custom_relids = proposal->subtree.tables;
    node->custom_private = list_make1(offload_plan);
    node->methods = offload_plan->is_grouped ? &gpu_agg_methods : &gpu_scan_methods;
    offload_plan->finish = make_finishing_plan(proposal);
    return node;
}
