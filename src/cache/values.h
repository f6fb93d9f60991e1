/* One attribute's values in the segment being built, and their encoding as chunks. */
#pragma once

#include "catalog/pg_attribute.h"

#include "src/cache/entries.h"
#include "src/cache/scan.h"

typedef struct Values {
    Encoding encoding;
    int length; /* of the type */
    uint32 count, capacity;
    int64 *numbers; /* a numeric's is scaled by its own display scale */
    uint8 *scales;
    uint64 *nulls;
    uint32 null_count;
    bool is_sizes, is_text, is_unfit, has_common_scale;
    Entries entries;
} Values;

/* Of the attribute itself, or of its sizes. */
Values *values_create(Form_pg_attribute attribute, bool is_sizes);
void values_clear(Values *values);

/* Each field points at a value as a tuple stores it, or is NULL. It detoasts them. */
void values_append(Values *values, const char *const *fields, int count);

/* The bytes that values_append would detoast. */
size_t values_toasted_bytes(const Values *values, const char *const *fields, int count);

void values_write(Values *values, StringInfo message);
void values_write_scales(const Values *values, StringInfo message);

/* Writes a header, whose width it chooses, and codes that are `numbers - base`. */
void write_codes(StringInfo message, ChunkHeader header, const int64 *numbers, uint32 count,
                 int64 base, uint64 greatest_code);
