/*
 * A row of the list holds one gpuagg_choice. The list is read and written without SQL, so neither
 * privileges nor the search path matter. A partitioned table's rows stand for whichever partitions
 * it has at the time.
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
/* A restore, or CREATE EXTENSION, changes the list without a word to other backends. */
#define KEEP_LIST_MS 1000

static Choice *choices;
static int choice_count, choice_capacity;
static Oid list_oid;
static int64 expires_at;

static Oid extension_schema(void) {
    Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;

    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("gpuagg"));
    SysScanDesc scan = systable_beginscan(catalog, ExtensionNameIndexId, true, NULL, 1, &key);
    HeapTuple tuple = systable_getnext(scan);
    Oid schema = tuple ? ((Form_pg_extension)GETSTRUCT(tuple))->extnamespace : InvalidOid;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return schema;
}

/* NULL in a database without the extension. */
static Relation open_list(LOCKMODE mode) {
    list_oid = get_relname_relid(LIST_NAME, extension_schema());

    Relation list = OidIsValid(list_oid) ? try_table_open(list_oid, mode) : NULL;
    if (list && (table_scan_refusal(list) || RelationGetDescr(list)->natts != 1 ||
                 TupleDescAttr(RelationGetDescr(list), 0)->attlen != sizeof(uint64))) {
        table_close(list, mode);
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

static void read_list(void) {
    if (clock_ms() < expires_at)
        return;

    Relation list = open_list(AccessShareLock);
    choice_count = 0;
    if (list) {
        SysScanDesc scan = systable_beginscan(list, InvalidOid, false, NULL, 0, NULL);
        for (HeapTuple tuple; (tuple = systable_getnext(scan));)
            keep_choice(tuple_choice(list, tuple));
        systable_endscan(scan);
        table_close(list, AccessShareLock);
    }
    expires_at = clock_ms() + KEEP_LIST_MS;
}

void choices_forget(void) {
    expires_at = 0;
}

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

void choose_attributes(Oid relation, const Bitmapset *attributes) {
    Relation list = open_list(RowExclusiveLock);
    Bitmapset *added = bms_copy(attributes);
    bool has_changed = false;

    if (!list)
        return;
    SysScanDesc scan = systable_beginscan(list, InvalidOid, false, NULL, 0, NULL);
    for (HeapTuple tuple; (tuple = systable_getnext(scan));) {
        Choice choice = tuple_choice(list, tuple);

        if (choice.relation == relation && bms_is_member(choice.attribute, added)) {
            added = bms_del_member(added, choice.attribute);
        } else if (choice.relation == relation) {
            simple_heap_delete(list, &tuple->t_self);
            has_changed = true;
        }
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
