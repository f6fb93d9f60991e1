/* A group that PostgreSQL never gets to, since the plan above stops, must raise no error. */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"

#include "src/planner/planner.h"

static bool is_user_defined(Oid function, void *unused) {
    return function >= FirstUnpinnedObjectId;
}

/* It could be slow, or give notices. */
static bool finds_user_code(Node *node, void *unused) {
    return node &&
           (IsA(node, CoerceToDomain) || check_functions_in_node(node, is_user_defined, NULL) ||
            expression_tree_walker(node, finds_user_code, NULL));
}

void find_fallible(const Proposal *proposal, OffloadPlan *plan) {
    const Subtree *subtree = &proposal->subtree;
    const Consumer *consumer = &proposal->consumer;
    List *exprs = list_concat_copy(subtree->having, subtree->outputs);

    /* A Sort above the groups reads them all. */
    if (proposal->plan != subtree->grouping || subtree->key_count == 0 ||
        (consumer->appetite == READS_ALL && !consumer->may_stop_at_first_row))
        return;
    /* In PostgreSQL's own order, the select list meets the same groups. */
    bool has_same_order =
        subtree->order && !((OrderKey *)linitial(subtree->order))->only_breaks_ties;
    if (!may_fail((Expr *)(has_same_order ? subtree->having : exprs)))
        return;
    plan->fallible = exprs;
    plan->certain = subtree->having ? list_make1(linitial(subtree->having)) : subtree->outputs;
    plan->can_rehearse = !subtree->has_effects && !finds_user_code((Node *)exprs, NULL);
}
