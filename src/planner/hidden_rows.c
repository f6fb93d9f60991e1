/*
 * A scan's bounds and dictionaries describe all rows, and they steer the translator. Whoever writes
 * the query can read them back, from a fallback or from the order of the groups. So like
 * PostgreSQL's statistics, they are only for queries that may see each row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "src/planner/planner.h"

/* A policy of USING (true) is an empty list by now. */
static bool has_policy(const RangeTblEntry *entry) {
    ListCell *cell;

    foreach (cell, entry->securityQuals)
        if (lfirst(cell))
            return true;
    return false;
}

/* A subquery gets its `subroot` only once it is planned, so one without may be this one. */
static bool may_be_behind_barrier(const PlannerInfo *root) {
    for (const PlannerInfo *outer = root->parent_root; outer; outer = outer->parent_root)
        for (int index = 1; index < outer->simple_rel_array_size; index++) {
            const RelOptInfo *other = outer->simple_rel_array[index];
            if (other && !other->subroot && outer->simple_rte_array[index]->security_barrier)
                return true;
        }
    return false;
}

static bool user_may_read(PlannerInfo *root, Oid relation) {
    root->glob->dependsOnRole = true;
    return pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
           check_enable_rls(relation, InvalidOid, true) != RLS_ENABLED;
}

bool has_hidden_rows(PlannerInfo *root, const RelOptInfo *table) {
    bool is_behind_barrier = may_be_behind_barrier(root);
    Oid named = InvalidOid;

    /* A partition has the policies and privileges of the table that the query names. */
    for (Index index = table->relid; index > 0;) {
        const RangeTblEntry *entry = planner_rt_fetch(index, root);
        const AppendRelInfo *link = root->append_rel_array ? root->append_rel_array[index] : NULL;

        if (has_policy(entry))
            return true;
        is_behind_barrier |= entry->security_barrier;
        named = entry->rtekind == RTE_RELATION ? entry->relid : named;
        index = link ? link->parent_relid : 0;
    }
    return is_behind_barrier && !user_may_read(root, named);
}
