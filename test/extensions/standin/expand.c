/*
 * Expands a table before PostgreSQL plans, as for a hypertable. If a table t has a companion view
 * t_chunks, a query that names t without ONLY reads that view's tables in its place.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "rewrite/rewriteHandler.h"

#include "standin.h"

static planner_hook_type next_hook;

static void expand_entry(RangeTblEntry *entry) {
    if (entry->rtekind != RTE_RELATION || !entry->inh)
        return;
    Oid chunks = companion_of(entry->relid, "_chunks");
    if (!OidIsValid(chunks))
        return;

    Relation view = relation_open(chunks, AccessShareLock);
    entry->subquery = copyObject(get_view_query(view));
    relation_close(view, NoLock);
    AcquireRewriteLocks(entry->subquery, true, false);
    entry->rtekind = RTE_SUBQUERY;
    entry->inh = false;
    /* As the entry of a view does, it keeps the OID for the check of privileges. */
    entry->relkind = RELKIND_VIEW;
}

static bool expand_tables(Node *node, void *context) {
    if (node == NULL)
        return false;
    if (!IsA(node, Query))
        return expression_tree_walker(node, expand_tables, context);

    Query *query = (Query *)node;
    ListCell *cell;
    foreach (cell, query->rtable)
        if (foreach_current_index(cell) + 1 != query->resultRelation)
            expand_entry(lfirst(cell));
    return query_tree_walker(query, expand_tables, context, 0);
}

static PlannedStmt *plan_expanded(Query *query, const char *text, int options,
                                  ParamListInfo parameters) {
    expand_tables((Node *)query, NULL);
    return (next_hook ? next_hook : standard_planner)(query, text, options, parameters);
}

void expand_init(void) {
    next_hook = planner_hook;
    planner_hook = plan_expanded;
}
