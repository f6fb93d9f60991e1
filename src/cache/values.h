/* One attribute's values in the segment being built, and their encoding as chunks. */
#pragma once

#include "catalog/pg_attribute.h"
#include "port/atomics.h"

#include "src/cache/entries.h"
#include "src/cache/scan.h"

/* What a reader may still spend on values. One that it cannot afford makes its chunk unfit. */
typedef struct Allowance {
    pg_atomic_uint64 *detoasted_bytes; /* by all readers */
    double detoast_limit;
    bool is_overdrawn; /* a value passed that limit */
    size_t text_room;  /* what the segment's entries may still take */
} Allowance;

typedef struct Values {
    Encoding encoding;
    int length; /* of the type */
    uint32 count, capacity;
    int64 *numbers; /* a numeric's is scaled by its own display scale */
    uint8 *scales;
    uint64 *nulls;
    uint32 null_count;
    bool is_text, is_unfit, has_common_scale;
    Entries entries;
} Values;

Values *values_create(Form_pg_attribute attribute);
void values_clear(Values *values);

/* Each field points at a value as a tuple stores it, or is NULL. */
void values_append(Values *values, const char *const *fields, int count, Allowance *allowance);

void values_write(Values *values, StringInfo message);
void values_write_scales(const Values *values, StringInfo message);

/* Writes a header, whose width it chooses, and codes that are `numbers - base`. */
void write_codes(StringInfo message, ChunkHeader header, const int64 *numbers, uint32 count,
                 int64 base, uint64 greatest_code);
