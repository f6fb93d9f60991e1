/* PostgreSQL's own estimate for a table's conditions, outside its planner. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"

#include "src/compat.h"
#include "src/plan/costs.h"

/* The planner's state for a query that reads only this table. */
static PlannerInfo *root_for_table(Oid relation) {
    PlannerInfo *root = makeNode(PlannerInfo);
    RangeTblEntry *entry = makeNode(RangeTblEntry);

    entry->rtekind = RTE_RELATION;
    entry->relid = relation;
    entry->relkind = RELKIND_RELATION;
    entry->rellockmode = AccessShareLock;
    root->parse = makeNode(Query);
    root->parse->commandType = CMD_SELECT;
    root->parse->rtable = list_make1(entry);
    add_table_permission(root->parse, entry);
    root->glob = makeNode(PlannerGlobal);
    root->query_level = 1;
    root->planner_cxt = CurrentMemoryContext;
    setup_simple_rel_arrays(root);
    build_simple_rel(root, 1, NULL);
    return root;
}

double estimate_selectivity(const Branch *branch, List *conditions) {
    conditions = copyObject(conditions);
    ChangeVarNodes((Node *)conditions, (int)branch->table_index, 1, 0);
    return clauselist_selectivity(root_for_table(branch->relation), conditions, 1, JOIN_INNER,
                                  NULL);
}
