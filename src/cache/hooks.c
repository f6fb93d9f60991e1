#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/cache/choices.h"
#include "src/cache/coverage.h"
#include "src/cache/hooks.h"
#include "src/cache/loader.h"
#include "src/cache/message.h"
#include "src/cache/split.h"
#include "src/cache/worker.h"
#include "src/client/supervisor.h"

static object_access_hook_type next_object_access_hook;
static List *unsettled; /* in the transaction's memory */
static bool has_new_choice;
static WorkOrder loads;

static void release_unless_chosen_at_commit(Oid relation) {
    MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

    unsettled = list_append_unique_oid(unsettled, relation);
    MemoryContextSwitchTo(outer);
}

void settle_at_commit(Oid relation) {
    release_unless_chosen_at_commit(relation);
    has_new_choice = true;
}

/* The list decides, since a subtransaction may have rolled back. */
static void prepare_to_settle(void) {
    ListCell *cell;

    loads = (WorkOrder){TASK_LOAD, MyDatabaseId};
    foreach (cell, unsettled) {
        Oid relation = lfirst_oid(cell);

        if (!table_is_chosen(relation)) {
            if (engine_is_running())
                message_about_table(PATIENCE_BRIEF,
                                    (TableMessage){CACHE_FORGET, .relation = relation}, NULL);
        } else if (has_new_choice && loads.table_count++ < MAX_ORDERED_TABLES) {
            loads.tables[loads.table_count - 1] = relation;
        }
    }
}

static void follow_transaction(XactEvent event, void *unused) {
    static bool has_resumed;

    if (event == XACT_EVENT_PRE_COMMIT && !has_resumed) {
        has_resumed = true;
        supervisor_resume();
    }
    if (event == XACT_EVENT_PRE_COMMIT && unsettled)
        prepare_to_settle();
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
        event == XACT_EVENT_PRE_PREPARE)
        return;
    if (event == XACT_EVENT_COMMIT && loads.table_count > 0) {
        if (loads.table_count > MAX_ORDERED_TABLES)
            loads.table_count = 0;
        worker_launch(&loads, NULL);
    }
    loads.table_count = 0;
    unsettled = NIL;
    has_new_choice = false;
    split_close_all();
}

static void follow_drop(Oid relation) {
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP || !table_is_chosen(relation) ||
        !lock_table_cache(relation, UNTIL_TRANSACTION_ENDS, false))
        return;
    remove_choice_unless_locked(relation);
    release_unless_chosen_at_commit(relation);
}

/* It joins its parent or leaves it. The background loads those that join. */
static void follow_partition(Oid relation, Oid parent) {
    List *leaves = get_rel_relkind(parent) == RELKIND_PARTITIONED_TABLE && table_is_chosen(parent)
                       ? leaf_tables(relation)
                       : NIL;
    ListCell *cell;

    foreach (cell, leaves)
        release_unless_chosen_at_commit(lfirst_oid(cell));
}

/* What this misses, the background notices. */
static void follow_object(ObjectAccessType access, Oid catalog, Oid object, int part,
                          void *detail) {
    if (next_object_access_hook)
        next_object_access_hook(access, catalog, object, part, detail);
    if (access == OAT_DROP && catalog == RelationRelationId && part == 0)
        follow_drop(object);
    else if (access == OAT_POST_ALTER && catalog == InheritsRelationId)
        follow_partition(object, ((ObjectAccessPostAlter *)detail)->auxiliary_id);
}

void cache_init(void) {
    choices_init();
    coverage_init();
    RegisterXactCallback(follow_transaction, NULL);
    next_object_access_hook = object_access_hook;
    object_access_hook = follow_object;
}
