/*
 * PostgreSQL checks privileges only once a query is planned. But planning an offload asks the
 * engine, which counts that as use of the table, and loads tables that are in use.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "src/compat.h"
#include "src/planner/planner.h"

static bool may_select(const TablePermission *needed) {
    Oid table = needed->relid;
    Oid user = OidIsValid(needed->checkAsUser) ? needed->checkAsUser : GetUserId();

    if (pg_class_aclcheck(table, user, ACL_SELECT) == ACLCHECK_OK)
        return true;
    for (int member = -1; (member = bms_next_member(needed->selectedCols, member)) >= 0;) {
        AttrNumber attribute = (AttrNumber)(member + FirstLowInvalidHeapAttributeNumber);
        AclResult result = attribute == InvalidAttrNumber
                               ? pg_attribute_aclcheck_all(table, user, ACL_SELECT, ACLMASK_ALL)
                               : pg_attribute_aclcheck(table, attribute, user, ACL_SELECT);
        if (result != ACLCHECK_OK)
            return false;
    }
    return pg_attribute_aclcheck_all(table, user, ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK;
}

bool lacks_privileges(PlannedStmt *statement) {
    ListCell *cell;

    foreach (cell, statement_permissions(statement)) {
        const TablePermission *needed = lfirst(cell);

        /* Before 16, an entry that another extension made a subquery keeps its requirements. */
        if (OidIsValid(needed->relid) && (needed->requiredPerms & ACL_SELECT) &&
            !may_select(needed)) {
            statement->dependsOnRole = true;
            return true;
        }
    }
    return false;
}
