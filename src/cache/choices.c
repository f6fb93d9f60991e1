/*
 * A row of the list holds one gpuagg_choice. The list is read and written without SQL, so neither
 * privileges nor the search path matter. A partitioned table's rows stand for whichever partitions
 * it has at the time.
 *
 * Each process keeps a copy. The planner and DDL consult it for unrelated statements, so reading it
 * never waits: while the list is locked, as by an uncommitted DROP EXTENSION, the old copy serves.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/cache/choices.h"
#include "src/cache/eligibility.h"
#include "src/clock.h"

#define LIST_NAME "gpuagg_cached_tables"
/* A restore changes the list without a word to other backends. */
#define KEEP_LIST_MS 1000

static Choice *choices;
static int choice_count, choice_capacity;
static Oid list_oid; /* invalid in a database without the extension */
static int64 expires_at;
static bool is_invalidated;

/* The caller has locked the catalog. Its indexes would each need a lock too, and it is small. */
static Oid extension_schema(void) {
    Relation catalog = table_open(ExtensionRelationId, NoLock);
    ScanKeyData key;

    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("gpuagg"));
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    Oid schema = tuple ? ((Form_pg_extension)GETSTRUCT(tuple))->extnamespace : InvalidOid;
    systable_endscan(scan);
    table_close(catalog, NoLock);
    return schema;
}

static bool lock_relation(Oid relation, LOCKMODE mode, bool waits) {
    if (waits)
        LockRelationOid(relation, mode);
    return waits || ConditionalLockRelationOid(relation, mode);
}

/* Sets list_oid. Returns false if the catalog is locked. */
static bool find_list(bool waits) {
    if (!lock_relation(ExtensionRelationId, AccessShareLock, waits))
        return false;
    list_oid = get_relname_relid(LIST_NAME, extension_schema());
    UnlockRelationOid(ExtensionRelationId, AccessShareLock);
    return true;
}

/* The caller has locked it. NULL if it has been dropped meanwhile, or altered beyond use. */
static Relation open_list(void) {
    Relation list = try_table_open(list_oid, NoLock);

    if (list && (table_scan_refusal(list) || RelationGetDescr(list)->natts != 1 ||
                 TupleDescAttr(RelationGetDescr(list), 0)->attlen != sizeof(uint64))) {
        table_close(list, NoLock);
        return NULL;
    }
    return list;
}

static Choice tuple_choice(Relation list, HeapTuple tuple) {
    bool is_null;
    return datum_choice(heap_getattr(tuple, 1, RelationGetDescr(list), &is_null));
}

static void keep_choice(Choice choice) {
    if (choice_count == choice_capacity) {
        size_t size = (2 * choice_capacity + 16) * sizeof *choices;
        choices = choices ? repalloc(choices, size) : MemoryContextAlloc(TopMemoryContext, size);
        choice_capacity = (int)(size / sizeof *choices);
    }
    choices[choice_count++] = choice;
}

/* Returns false if another transaction's lock is in the way. */
static bool copy_list(LOCKMODE mode) {
    if (!ConditionalLockRelationOid(list_oid, mode))
        return false;

    Relation list = open_list();
    choice_count = 0;
    if (list) {
        SysScanDesc scan = systable_beginscan(list, InvalidOid, false, NULL, 0, NULL);
        for (HeapTuple tuple; (tuple = systable_getnext(scan));)
            keep_choice(tuple_choice(list, tuple));
        systable_endscan(scan);
        table_close(list, NoLock);
    }
    UnlockRelationOid(list_oid, mode);
    return true;
}

bool choices_refresh(void) {
    expires_at = 0;
    is_invalidated = false;
    if (!find_list(false))
        return false;
    if (!OidIsValid(list_oid))
        choice_count = 0;
    /* Behind a waiter, a transaction that wrote to the list gets only the lock that it has. */
    else if (!copy_list(AccessShareLock) && !copy_list(RowExclusiveLock))
        return false;
    expires_at = clock_ms() + KEEP_LIST_MS;
    return true;
}

static void read_list(void) {
    if (is_invalidated || clock_ms() >= expires_at)
        choices_refresh();
}

bool extension_is_created(void) {
    read_list();
    return OidIsValid(list_oid);
}

void choices_forget(void) {
    is_invalidated = true;
}

/* Without the extension, any new relation may be the list. */
static void note_invalidation(Datum unused, Oid relation) {
    if (!OidIsValid(relation) || !OidIsValid(list_oid) || relation == list_oid)
        choices_forget();
}

void choices_init(void) {
    CacheRegisterRelcacheCallback(note_invalidation, 0);
}

List *leaf_tables(Oid relation) {
    List *leaves = NIL;
    ListCell *cell;

    if (get_rel_relkind(relation) != RELKIND_PARTITIONED_TABLE)
        return list_make1_oid(relation);
    List *tree = find_all_inheritors(relation, NoLock, NULL);
    foreach (cell, tree)
        if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
            leaves = lappend_oid(leaves, lfirst_oid(cell));
    list_sort(leaves, list_oid_cmp);
    return leaves;
}

/* Reads the list, and returns the tables above this one whose choices could apply to it. */
static List *read_ancestors(Oid relation) {
    read_list();
    return choice_count > 0 && get_rel_relispartition(relation) ? get_partition_ancestors(relation)
                                                                : NIL;
}

bool table_is_chosen(Oid relation) {
    List *ancestors = read_ancestors(relation);

    for (const Choice *choice = choices; choice < choices + choice_count; choice++)
        if (choice->relation == relation || list_member_oid(ancestors, choice->relation))
            return true;
    return false;
}

List *chosen_tables(void) {
    List *listed = NIL;
    ListCell *cell;

    read_list();
    for (int index = 0; index < choice_count; index++)
        listed = list_append_unique_oid(listed, choices[index].relation);

    List *tables = list_copy(listed);
    foreach (cell, listed)
        tables = list_concat(tables, leaf_tables(lfirst_oid(cell)));
    list_sort(tables, list_oid_cmp);
    list_deduplicate_oid(tables);
    return tables;
}

Bitmapset *chosen_attributes(Relation relation) {
    Oid oid = RelationGetRelid(relation);
    Bitmapset *cacheable = cacheable_attributes(relation), *chosen = NULL;
    List *ancestors = read_ancestors(oid);

    for (const Choice *choice = choices; choice < choices + choice_count; choice++) {
        if (choice->relation != oid && !list_member_oid(ancestors, choice->relation))
            continue;
        if (choice->attribute == ALL_ATTRIBUTES)
            return cacheable;
        /* A partition may number its attributes differently. */
        const char *name = get_attname(choice->relation, (AttrNumber)choice->attribute, true);
        if (name)
            chosen = bms_add_member(chosen, get_attnum(oid, name));
    }
    return bms_intersect(chosen, cacheable);
}

static void replace_choice(Oid relation, const Bitmapset *attributes, bool waits) {
    if (!find_list(waits) || !OidIsValid(list_oid) ||
        !lock_relation(list_oid, RowExclusiveLock, waits))
        return;

    Relation list = open_list();
    Bitmapset *added = bms_copy(attributes);
    bool has_changed = false;

    if (!list)
        return;
    SysScanDesc scan = systable_beginscan(list, InvalidOid, false, NULL, 0, NULL);
    for (HeapTuple tuple; (tuple = systable_getnext(scan));) {
        Choice choice = tuple_choice(list, tuple);
        TM_FailureData failure;

        if (choice.relation == relation && bms_is_member(choice.attribute, added))
            added = bms_del_member(added, choice.attribute);
        else if (choice.relation == relation)
            has_changed |= heap_delete(list, &tuple->t_self, GetCurrentCommandId(true),
                                       InvalidSnapshot, waits, &failure, false) == TM_Ok;
    }
    systable_endscan(scan);
    for (int number = -1; (number = bms_next_member(added, number)) >= 0; has_changed = true)
        simple_heap_insert(list, heap_form_tuple(RelationGetDescr(list),
                                                 &(Datum){choice_datum(relation, number)},
                                                 &(bool){false}));
    if (has_changed) {
        CacheInvalidateRelcache(list);
        CommandCounterIncrement();
    }
    table_close(list, NoLock);
}

void choose_attributes(Oid relation, const Bitmapset *attributes) {
    replace_choice(relation, attributes, true);
}

void remove_choice_unless_locked(Oid relation) {
    replace_choice(relation, NULL, false);
}
