#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "catalog/pg_type.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/protocol/cache.h"

/* So many characters take at most 2,000 bytes, and TOAST starts at about that size. */
#define MAX_SHORT_CHARACTERS 500

Encoding type_encoding(Oid type) {
    switch (type) {
    case BOOLOID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return ENCODING_INTEGER;
    case FLOAT4OID:
        return ENCODING_FLOAT32;
    case FLOAT8OID:
        return ENCODING_FLOAT64;
    case NUMERICOID:
        return ENCODING_DECIMAL;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
    case UUIDOID:
    case BYTEAOID:
    case INT2ARRAYOID:
    case INT4ARRAYOID:
    case INT8ARRAYOID:
    case FLOAT4ARRAYOID:
    case FLOAT8ARRAYOID:
        return ENCODING_DICTIONARY;
    default:
        if (get_typtype(type) == TYPTYPE_DOMAIN)
            return type_encoding(getBaseType(type));
        return type_is_enum(type) ? ENCODING_DICTIONARY : ENCODING_NONE;
    }
}

bool has_size_column(Form_pg_attribute attribute) {
    int32 typmod = attribute->atttypmod;

    if (attribute->attlen != -1 || type_encoding(attribute->atttypid) != ENCODING_DICTIONARY)
        return false;
    Oid type = getBaseTypeAndTypmod(attribute->atttypid, &typmod);
    return (type != BPCHAROID && type != VARCHAROID) || typmod < VARHDRSZ ||
           typmod - VARHDRSZ > MAX_SHORT_CHARACTERS;
}

Encoding column_encoding(TupleDesc descriptor, ScanColumn column) {
    return column > 0 ? type_encoding(TupleDescAttr(descriptor, column - 1)->atttypid)
                      : ENCODING_INTEGER;
}

const char *table_scan_refusal(Relation relation) {
    char kind = relation->rd_rel->relkind;

    if (kind == RELKIND_PARTITIONED_TABLE)
        return "it is partitioned, and has no rows of its own";
    if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW)
        return "it is neither a table nor a materialized view";
    if (!RelationIsScannable(relation))
        return "it has not been populated";
    if (relation->rd_tableam != GetHeapamTableAmRoutine())
        return "its access method is not heap";
    if (IsCatalogRelation(relation))
        return "it is a system catalog";
    if (RELATION_IS_OTHER_TEMP(relation))
        return "it is a temporary table of another session";
    if (snapshots_can_expire())
        return "old_snapshot_threshold is set";
    return NULL;
}

const char *table_cache_refusal(Relation relation) {
    const char *refusal = table_scan_refusal(relation);

    if (refusal)
        return refusal;
    if (RelationUsesLocalBuffers(relation))
        return "it is temporary, so no WAL shows its changes";
    if (!RelationIsPermanent(relation))
        return "it is unlogged, so no WAL shows its changes";
    return BLCKSZ == 8192 ? NULL : "the server's block size is not 8 kB";
}

const char *table_cache_obstacle(Relation relation) {
    const char *refusal = table_cache_refusal(relation);

    /* COPY FREEZE and TRUNCATE can then change its pages and leave no trace in the map. */
    if (!refusal && relation_storage_is_new(relation))
        return "it was created or rewritten in this transaction";
    return refusal;
}

Bitmapset *cacheable_attributes(Relation relation) {
    Bitmapset *attributes = NULL;

    for (int index = 0; index < RelationGetDescr(relation)->natts; index++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), index);
        if (!attribute->attisdropped && !attribute_is_virtual(attribute) &&
            type_encoding(attribute->atttypid) != ENCODING_NONE)
            attributes = bms_add_member(attributes, attribute->attnum);
    }
    return attributes;
}

BlockNumber toast_block_count(Relation relation) {
    if (!OidIsValid(relation->rd_rel->reltoastrelid))
        return 0;

    Relation toast = relation_open(relation->rd_rel->reltoastrelid, AccessShareLock);
    BlockNumber blocks = RelationGetNumberOfBlocks(toast);
    relation_close(toast, AccessShareLock);
    return blocks;
}

ScanColumn *columns_to_load(Relation relation, const Bitmapset *columns, const Bitmapset *omitted,
                            int *count) {
    const Bitmapset *cacheable = cacheable_attributes(relation);
    ScanColumn *list = palloc0((1 + 2 * bms_num_members(columns)) * sizeof *list);
    bool has_toast = toast_block_count(relation) > 0;

    *count = 1;
    for (int number = -1; (number = bms_next_member(cacheable, number)) >= 0;) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), number - 1);
        bool is_wanted = bms_is_member(number, columns);

        if (is_wanted && !bms_is_member(number, omitted))
            list[(*count)++] = (ScanColumn)number;
        if ((is_wanted && type_encoding(attribute->atttypid) == ENCODING_DECIMAL) ||
            (((is_wanted && has_toast) || bms_is_member(column_member(-number), columns)) &&
             has_size_column(attribute)))
            list[(*count)++] = (ScanColumn)-number;
    }
    return list;
}
