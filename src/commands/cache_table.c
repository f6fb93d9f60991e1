/* gpu_cache_table and gpu_uncache_table. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "src/cache/choices.h"
#include "src/cache/eligibility.h"
#include "src/cache/hooks.h"
#include "src/cache/loader.h"
#include "src/cache/map.h"
#include "src/cache/message.h"
#include "src/cache/vacuum.h"
#include "src/cache/worker.h"
#include "src/functions/arguments.h"
#include "src/planner/foreign_plans.h"

/* Checked before any lock is taken, so that nobody can hold up another's table. */
static Oid owned_table(FunctionCallInfo fcinfo) {
    if (PG_ARGISNULL(0))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the table must not be NULL"));

    Oid relation = PG_GETARG_OID(0);
    const char *name = get_rel_name(relation);
    if (!name)
        raise_bad_argument(errmsg("there is no table with OID %u", relation),
                           errhint("Give the table's name."));
    if (!user_owns_relation(relation))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relation)), name);
    return relation;
}

static void require_cacheable(Relation relation) {
    const char *refusal = table_cache_refusal(relation);

    if (relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        refusal = RelationUsesLocalBuffers(relation) ? "its partitions are temporary" : NULL;
    if (!refusal && is_planned_by_another_extension(relation))
        refusal = "another extension plans its queries, and may keep its rows elsewhere";
    if (refusal)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot cache \"%s\": %s", RelationGetRelationName(relation), refusal),
                errhint("The cache holds ordinary, logged tables and materialized views."));
}

/* The name as it is stored, or else as SQL would read it. */
static int find_attribute(Relation relation, const char *name) {
    int number = get_attnum(RelationGetRelid(relation), name);
    List *identifiers;

    if (number == InvalidAttrNumber && SplitIdentifierString(pstrdup(name), ',', &identifiers) &&
        list_length(identifiers) == 1)
        number = get_attnum(RelationGetRelid(relation), linitial(identifiers));
    if (number == InvalidAttrNumber)
        raise_bad_argument(
            errmsg("column \"%s\" of \"%s\" does not exist", name,
                   RelationGetRelationName(relation)),
            strchr(name, ',')
                ? errhint("Give each column as an element of its own, as in '{a,b}'.")
                : errhint("A column that was created in quotes needs the same letter case."));
    return number;
}

static Bitmapset *named_attributes(Relation relation, ArrayType *names) {
    Bitmapset *cacheable = cacheable_attributes(relation), *attributes = NULL;
    ArrayIterator iterator = array_create_iterator(names, 0, NULL);
    bool is_null;

    for (Datum name; array_iterate(iterator, &name, &is_null);) {
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("a column's name must not be NULL"));
        int number = find_attribute(relation, TextDatumGetCString(name));
        if (number < 0 || !bms_is_member(number, cacheable))
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot cache column \"%s\" of type %s", TextDatumGetCString(name),
                           format_type_be(get_atttype(RelationGetRelid(relation), (int16)number))),
                    errhint("The cache holds stored columns of booleans, numbers, dates, times, "
                            "text, uuids, enums, bytea and arrays of integers or floats."));
        attributes = bms_add_member(attributes, number);
    }
    if (bms_is_empty(attributes))
        raise_bad_argument(errmsg("the list of columns is empty"),
                           errhint("Leave it out to cache each column that the cache can hold."));
    return attributes;
}

static void warn_unless_preloaded(void) {
    const char *lists[] = {shared_preload_libraries_string, session_preload_libraries_string,
                           local_preload_libraries_string};

    for (size_t index = 0; index < lengthof(lists); index++)
        if (lists[index] && strstr(lists[index], "gpuagg"))
            return;
    ereport(WARNING, errmsg("other connections will not use the cache until they load gpuagg"),
            errhint("Add gpuagg to session_preload_libraries or shared_preload_libraries."));
}

static void stop_worker(int code, Datum handle) {
    TerminateBackgroundWorker((BackgroundWorkerHandle *)DatumGetPointer(handle));
}

/* Even unused ones at the end cost each query a look. */
static bool has_unmarked_blocks(Relation relation) {
    MapReading map = map_read(relation);
    return map.visible || map.unused_count > 0;
}

/* The caller holds no lock that the worker needs: the deadlock detector cannot see this wait. */
static bool vacuum_and_wait(Oid relation) {
    BackgroundWorkerHandle *worker;

    if (!worker_launch(&(WorkOrder){TASK_VACUUM, MyDatabaseId, 1, {relation}}, &worker))
        return false;
    PG_ENSURE_ERROR_CLEANUP(stop_worker, PointerGetDatum(worker));
    WaitForBackgroundWorkerShutdown(worker);
    PG_END_ENSURE_ERROR_CLEANUP(stop_worker, PointerGetDatum(worker));
    return true;
}

static void report_load(const Load *load, Status status, bool had_worker) {
    const char *name = RelationGetRelationName(load->relation);

    if (status == STATUS_OUT_OF_MEMORY || status == STATUS_BACKEND_FULL)
        ereport(WARNING, errmsg("\"%s\" is not wholly cached: %s", name, connection.detail),
                errdetail("Queries read the rest from the heap."),
                errhint("Raise gpuagg.host_memory, or cache fewer columns."));
    else if (status != STATUS_DONE)
        ereport(WARNING, errmsg("\"%s\" is not loaded yet: %s", name, connection.detail),
                errdetail("The load follows once the engine runs."));
    else if (load->visible_count < load->block_count)
        ereport(NOTICE,
                errmsg("%d%% of \"%s\" is cached: the other blocks are not all-visible",
                       (int)(UINT64CONST(100) * load->visible_count / load->block_count), name),
                RecoveryInProgress()             ? errdetail("Only the primary can vacuum them.")
                : vacuum_refusal(load->relation) ? errdetail("%s", vacuum_refusal(load->relation))
                : had_worker
                    ? errdetail("They changed after an open transaction began, or VACUUM could not "
                                "lock them.")
                    : errdetail("No background worker was free to vacuum them."),
                errhint("Queries read them from the heap until the next VACUUM."));
}

/* NULL if it has been dropped or detached meanwhile, or cannot be cached. */
static Relation open_leaf(Oid oid) {
    Relation relation = try_relation_open(oid, AccessShareLock);
    const char *refusal = relation ? table_cache_refusal(relation) : NULL;

    if (!relation || (!refusal && table_is_chosen(oid)))
        return relation;
    if (refusal)
        ereport(NOTICE,
                errmsg("\"%s\" is not cached: %s", RelationGetRelationName(relation), refusal));
    relation_close(relation, AccessShareLock);
    return NULL;
}

/* Returns whether it was loaded, now and without a warning. */
static bool load_leaf(Oid oid) {
    lock_table_cache(oid, UNTIL_TRANSACTION_ENDS, true);
    Relation relation = open_leaf(oid);
    if (!relation)
        return false;
    if (!RecoveryInProgress())
        CacheInvalidateRelcache(relation);

    /* Only what is committed may be loaded, and a vacuum would wait for our locks and pins. */
    bool must_wait = IsTransactionBlock() || table_cache_obstacle(relation) ||
                     CheckRelationLockedByMe(relation, RowShareLock, true) ||
                     relation->rd_refcnt > 1;
    bool needs_vacuum = !must_wait && !RecoveryInProgress() && has_unmarked_blocks(relation);
    relation_close(relation, AccessShareLock);
    if (must_wait) {
        settle_at_commit(oid);
        return false;
    }
    bool had_worker = !needs_vacuum || vacuum_and_wait(oid);
    if (!(relation = open_leaf(oid)))
        return false;

    Load load = {relation, chosen_attributes(relation)};
    Status status = load_table(&load);
    report_load(&load, status, had_worker);
    relation_close(relation, AccessShareLock);
    return status == STATUS_DONE;
}

/* Each partition may have taken the memory of those before it. */
static void report_displaced(const char *name, List *loaded) {
    List *cached = loaded ? list_cached_tables(PATIENCE_NORMAL) : NIL;
    int count = 0;
    ListCell *cell;

    foreach (cell, cached) {
        const TableReport *report = ((CachedTable *)lfirst(cell))->report;
        count += report->is_short_of_memory && list_member_oid(loaded, report->key.relation);
    }
    if (count > 0)
        ereport(WARNING,
                errmsg("\"%s\" is not wholly cached: there is no room for %d of its partitions",
                       name, count),
                errdetail("Queries read the rest from the heap."),
                errhint("Raise gpuagg.host_memory, or cache fewer columns."));
}

SQL_FUNCTION(gpu_cache_table) {
    Oid oid = owned_table(fcinfo);

    lock_table_cache(oid, UNTIL_TRANSACTION_ENDS, true);
    choices_forget();
    Relation relation = relation_open(oid, AccessShareLock);
    require_cacheable(relation);
    Bitmapset *attributes = PG_ARGISNULL(1) ? bms_make_singleton(ALL_ATTRIBUTES)
                                            : named_attributes(relation, PG_GETARG_ARRAYTYPE_P(1));
    if (!RecoveryInProgress()) {
        PreventCommandIfReadOnly("gpu_cache_table()");
        choose_attributes(oid, attributes);
    } else if (!table_is_chosen(oid)) {
        ereport(
            ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
            errmsg("a standby cannot choose tables to cache"),
            errhint("Call gpu_cache_table on the primary. The standby loads them at first use."));
    }
    warn_unless_preloaded();

    const char *name = pstrdup(RelationGetRelationName(relation));
    List *leaves = leaf_tables(oid), *loaded = NIL;
    ListCell *cell;

    relation_close(relation, AccessShareLock);
    foreach (cell, leaves)
        if (load_leaf(lfirst_oid(cell)))
            loaded = lappend_oid(loaded, lfirst_oid(cell));
    if (list_length(leaves) > 1)
        report_displaced(name, loaded);
    PG_RETURN_VOID();
}

SQL_FUNCTION(gpu_uncache_table) {
    Oid oid = owned_table(fcinfo);
    ListCell *cell;

    PreventCommandIfReadOnly("gpu_uncache_table()");
    lock_table_cache(oid, UNTIL_TRANSACTION_ENDS, true);
    choose_attributes(oid, NULL);
    if (table_is_chosen(oid))
        ereport(WARNING,
                errmsg("\"%s\" stays cached, as a partition of a cached table", get_rel_name(oid)),
                errhint("Call gpu_uncache_table on that table."));

    List *leaves = leaf_tables(oid);
    foreach (cell, leaves) {
        lock_table_cache(lfirst_oid(cell), UNTIL_TRANSACTION_ENDS, true);
        if (get_rel_name(lfirst_oid(cell)))
            CacheInvalidateRelcacheByRelid(lfirst_oid(cell));
        settle_at_commit(lfirst_oid(cell));
    }
    PG_RETURN_VOID();
}
