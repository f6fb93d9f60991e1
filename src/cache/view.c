/* The view gpuagg_cache. */
#include "postgres.h"

#include <math.h>

#include "access/relation.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "src/cache/choices.h"
#include "src/cache/eligibility.h"
#include "src/cache/message.h"
#include "src/cache/schedule.h"
#include "src/cache/split.h"
#include "src/functions/rows.h"

typedef struct Line {
    Oid oid;
    Relation relation; /* NULL while someone has it locked */
    AttrNumber attribute;
    ScanColumn column; /* whose coverage counts: its sizes, if an automatic cache has only those */
    bool is_chosen;
    int64 host_bytes, device_bytes, dictionary_size;
    double coverage, load_progress; /* negative if unknown */
} Line;

static Status measure_coverage(void *context) {
    Line *line = context;
    Split split;

    schedule_this_database();
    Status status = split_open(line->relation, PURPOSE_INSPECT,
                               (ScanColumn[]){LOCATION_COLUMN, line->column}, 2, &split);
    if (status != STATUS_DONE)
        return status;
    status = split_renew(line->relation, INFINITY, &split);
    split_close(split.answer.scan);
    if (status != STATUS_DONE)
        return status;
    line->coverage =
        split.map.block_count > 0 ? (double)split.answer.served_count / split.map.block_count : 1;
    return STATUS_DONE;
}

/* The attributes share the bytes of the locations. */
static void add_bytes(Line *line, const CachedTable *table, int attribute_count) {
    for (uint32 index = 0; index < table->report->column_count; index++) {
        const ColumnReport *column = &table->columns[index];
        int sharers = column->key.column == LOCATION_COLUMN ? attribute_count : 1;

        if (column->key.column != LOCATION_COLUMN && abs(column->key.column) != line->attribute)
            continue;
        line->host_bytes += (int64)column->host_bytes / sharers;
        line->device_bytes += (int64)column->device_bytes / sharers;
        if (column->key.encoding == ENCODING_DICTIONARY)
            line->dictionary_size = column->dictionary_size;
    }
    line->load_progress = table->report->load_progress;
}

static List *describe_table(List *lines, Oid oid, const CachedTable *table) {
    bool is_locked = ConditionalLockRelationOid(oid, AccessShareLock);
    Relation relation = is_locked ? try_relation_open(oid, NoLock) : NULL;
    bool is_chosen = table_is_chosen(oid);
    Bitmapset *attributes = relation && is_chosen ? chosen_attributes(relation) : NULL;
    Bitmapset *with_values = bms_copy(attributes);

    for (uint32 index = 0; table && index < table->report->column_count; index++) {
        ScanColumn column = table->columns[index].key.column;

        if (column != LOCATION_COLUMN)
            attributes = bms_add_member(attributes, abs(column));
        if (column > 0)
            with_values = bms_add_member(with_values, column);
    }
    if (relation)
        attributes = bms_intersect(attributes, cacheable_attributes(relation));
    for (int number = -1; (number = bms_next_member(attributes, number)) >= 0;) {
        Line *line = palloc(sizeof *line);

        *line = (Line){oid,
                       relation,
                       (AttrNumber)number,
                       (ScanColumn)(bms_is_member(number, with_values) ? number : -number),
                       is_chosen,
                       .dictionary_size = -1,
                       .coverage = relation ? 0 : -1,
                       .load_progress = -1};
        if (relation && !table_cache_obstacle(relation))
            connection_exchange(PATIENCE_NORMAL, measure_coverage, line);
        if (table)
            add_bytes(line, table, bms_num_members(attributes));
        lines = lappend(lines, line);
    }
    if (relation)
        relation_close(relation, NoLock);
    if (is_locked)
        UnlockRelationOid(oid, AccessShareLock);
    return lines;
}

static void add_line(Rows *rows, const Line *line) {
    const char *name = get_attname(line->oid, line->attribute, true);

    if (name)
        rows_add(rows,
                 (Datum[]){ObjectIdGetDatum(line->oid), CStringGetTextDatum(name),
                           Int64GetDatum(line->host_bytes), Int64GetDatum(line->device_bytes),
                           Float8GetDatum(line->coverage), Float8GetDatum(line->load_progress),
                           Int64GetDatum(line->dictionary_size), BoolGetDatum(!line->is_chosen)},
                 (bool[8]){
                     [4] = line->coverage < 0, line->load_progress < 0, line->dictionary_size < 0});
}

SQL_FUNCTION(gpuagg_cache) {
    bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_MONITOR);
    Rows rows = rows_begin(fcinfo);
    List *lines = NIL;
    ListCell *cell;

    choices_forget();
    List *tables = chosen_tables();
    List *cached = tables || engine_is_running() ? list_cached_tables(PATIENCE_NORMAL) : NIL;
    tables = add_cached_oids(tables, cached);
    foreach (cell, tables) {
        Oid oid = lfirst_oid(cell);
        char kind = get_rel_relkind(oid);

        if ((kind == RELKIND_RELATION || kind == RELKIND_MATVIEW) &&
            get_rel_persistence(oid) == RELPERSISTENCE_PERMANENT &&
            (sees_all || user_owns_relation(oid)))
            lines = describe_table(lines, oid, find_cached_table(cached, oid));
    }
    foreach (cell, lines)
        add_line(&rows, lfirst(cell));
    return rows_end(&rows);
}
