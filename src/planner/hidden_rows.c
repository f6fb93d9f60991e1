/*
 * A scan's bounds describe all the rows that its snapshot sees, and they steer the translator.
 * Whoever writes the query can read them back from its fallbacks. So like PostgreSQL's statistics,
 * they are only for queries that may see each row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rowsecurity.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "src/compat.h"
#include "src/planner/planner.h"

/* Permissive policies come joined by OR. */
static bool is_always_true(const Node *condition) {
    ListCell *cell;

    if (is_orclause(condition))
        foreach (cell, ((const BoolExpr *)condition)->args)
            if (is_always_true(lfirst(cell)))
                return true;
    return IsA(condition, Const) && !((const Const *)condition)->constisnull &&
           DatumGetBool(((const Const *)condition)->constvalue);
}

/* The finished plan no longer tells a policy's conditions from the query's. */
static bool has_policy(const PlannedStmt *statement, Index table_index) {
    RangeTblEntry *entry = rt_fetch(table_index, statement->rtable);
    Query query = {.type = T_Query, .commandType = CMD_SELECT};
    List *conditions, *checks;
    bool has_security, has_subqueries;
    ListCell *cell;

    copy_permissions(&query, statement);
    get_row_security_policies(&query, entry, (int)table_index, &conditions, &checks, &has_security,
                              &has_subqueries);
    foreach (cell, conditions)
        if (!is_always_true(lfirst(cell)))
            return true;
    return false;
}

/* Nor does it tell which tables are behind a barrier, so any may be. */
static bool has_barrier(const PlannedStmt *statement) {
    ListCell *cell;

    foreach (cell, statement->rtable)
        if (lfirst_node(RangeTblEntry, cell)->security_barrier)
            return true;
    return false;
}

bool has_hidden_rows(PlannedStmt *statement, Index named_index) {
    Oid relation = rt_fetch(named_index, statement->rtable)->relid;

    if (has_policy(statement, named_index))
        return true;
    if (!has_barrier(statement))
        return false;
    statement->dependsOnRole = true;
    return pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
           check_enable_rls(relation, InvalidOid, true) == RLS_ENABLED;
}
