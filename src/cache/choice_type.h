/*
 * The SQL type gpuagg_choice: a table's OID and an attribute's number, so that it survives
 * renaming. Its text is made of names, so that it also survives a dump.
 */
#pragma once

/* Among the chosen attributes, it stands for each that the cache can hold, now or later. */
#define ALL_ATTRIBUTES 0

typedef struct Choice {
    Oid relation;
    int32 attribute;
} Choice;

static inline Datum choice_datum(Oid relation, int attribute) {
    return UInt64GetDatum((uint64)relation << 32 | (uint32)attribute);
}

static inline Choice datum_choice(Datum value) {
    return (Choice){(Oid)(DatumGetUInt64(value) >> 32),
                    (int32)(DatumGetUInt64(value) & PG_INT16_MAX)};
}
