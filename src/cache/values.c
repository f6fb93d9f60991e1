#include "postgres.h"

#include "access/detoast.h"

#include "src/compat.h"
#include "src/cache/message.h"
#include "src/cache/values.h"
#include "src/decimal.h"

#define INITIAL_CAPACITY 512

Values *values_create(Form_pg_attribute attribute, bool is_sizes) {
    Values *values = palloc0(sizeof *values);

    values->encoding = is_sizes ? ENCODING_INTEGER : type_encoding(attribute->atttypid);
    if (values->encoding == ENCODING_NONE)
        elog(ERROR, "gpuagg cannot encode type %u", attribute->atttypid);
    values->length = attribute->attlen;
    values->is_sizes = is_sizes;
    values->is_text = !is_sizes && OidIsValid(attribute->attcollation);
    values->capacity = INITIAL_CAPACITY;
    values->numbers = palloc(INITIAL_CAPACITY * sizeof(int64));
    values->scales = palloc(INITIAL_CAPACITY);
    values->nulls = palloc0(block_set_size(INITIAL_CAPACITY));
    if (values->encoding == ENCODING_DICTIONARY)
        entries_init(&values->entries);
    return values;
}

void values_clear(Values *values) {
    memset(values->nulls, 0, block_set_size(values->count));
    values->count = values->null_count = 0;
    values->is_unfit = values->has_common_scale = false;
    if (values->encoding == ENCODING_DICTIONARY)
        entries_clear(&values->entries);
}

static void grow(Values *values) {
    size_t nulls_size = block_set_size(values->capacity);

    values->capacity *= 2;
    values->numbers = repalloc(values->numbers, values->capacity * sizeof(int64));
    values->scales = repalloc(values->scales, values->capacity);
    values->nulls = repalloc(values->nulls, 2 * nulls_size);
    memset((char *)values->nulls + nulls_size, 0, nulls_size);
}

static inline void set_null(Values *values, uint32 row) {
    block_set_add(values->nulls, row);
    values->null_count++;
    values->numbers[row] = 0;
    values->scales[row] = 0;
}

static inline bool is_toasted(const char *field) {
    return VARATT_IS_EXTERNAL(field) || VARATT_IS_COMPRESSED(field);
}

static inline int64 size_of(const char *field) {
    return (int64)(is_toasted(field) ? toast_raw_datum_size(PointerGetDatum(field)) - VARHDRSZ
                                     : VARSIZE_ANY_EXHDR(field));
}

size_t values_toasted_bytes(const Values *values, const char *const *fields, int count) {
    size_t bytes = 0;

    if (values->encoding != ENCODING_DICTIONARY || values->length > 0 || values->is_unfit)
        return 0;
    for (int row = 0; row < count; row++)
        if (fields[row] && is_toasted(fields[row]))
            bytes += size_of(fields[row]);
    return bytes;
}

static inline int64 decimal_number(Values *values, uint32 row, const char *field) {
    /* TOAST leaves alone what is no larger than its pointer, as any numeric of 64 bits is. */
    ScaledInteger decimal = is_toasted(field) ? (ScaledInteger){.scale = -1}
                                              : decimal_to_scaled((const struct varlena *)field);

    if (decimal.scale < 0 || decimal.scale > MAX_DECIMAL_SCALE) {
        values->is_unfit = true;
        decimal = (ScaledInteger){0};
    }
    values->scales[row] = (uint8)decimal.scale;
    return decimal.value;
}

static inline int64 text_number(Values *values, const char *field) {
    struct varlena *stored = (struct varlena *)field;
    struct varlena *value = is_toasted(field) ? detoast_attr(stored) : stored;
    int64 number = entries_add(&values->entries, VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));

    if (value != stored)
        pfree(value);
    return number;
}

#define APPEND_EACH(number)                                \
    for (uint32 row = first; row < first + count; row++) { \
        const char *field = fields[row - first];           \
        if (likely(field))                                 \
            numbers[row] = (number);                       \
        else                                               \
            set_null(values, row);                         \
    }

void values_append(Values *values, const char *const *fields, int count) {
    uint32 first = values->count;

    while (first + count > values->capacity)
        grow(values);
    int64 *numbers = values->numbers;
    if (values->is_unfit) {
        for (uint32 row = first; row < first + count; row++)
            set_null(values, row);
    } else if (values->is_sizes) {
        APPEND_EACH(size_of(field));
    } else if (values->encoding == ENCODING_DECIMAL) {
        APPEND_EACH(decimal_number(values, row, field));
    } else if (values->encoding == ENCODING_FLOAT32) {
        APPEND_EACH(float32_to_ordered(*(const float *)field));
    } else if (values->encoding == ENCODING_FLOAT64) {
        APPEND_EACH(float64_to_ordered(*(const double *)field));
    } else if (values->length < 0) {
        APPEND_EACH(text_number(values, field));
    } else if (values->encoding == ENCODING_DICTIONARY) {
        APPEND_EACH(entries_add(&values->entries, field, values->length));
    } else if (values->length == sizeof(int64)) {
        APPEND_EACH(*(const int64 *)field);
    } else if (values->length == sizeof(int32)) {
        APPEND_EACH(*(const int32 *)field);
    } else if (values->length == sizeof(int16)) {
        APPEND_EACH(*(const int16 *)field);
    } else {
        APPEND_EACH(*field != 0);
    }
    values->count += count;
}

void write_codes(StringInfo message, ChunkHeader header, const int64 *numbers, uint32 count,
                 int64 base, uint64 greatest_code) {
    header.width = code_width(greatest_code);
    message_put(message, &header, sizeof header);

    size_t size = codes_size(count, header.width), used = (size_t)count * header.width;
    char *codes = message_extend(message, size);
    WITH_CODE_TYPE(header.width, for (uint32 row = 0; row < count; row++)((Code *)codes)[row] =
                                     (Code)((uint64)numbers[row] - (uint64)base));
    memset(codes + used, 0, size - used);
}

static void scale_range(const Values *values, ColumnFacts *range) {
    uint8 min = values->count > 0 ? UINT8_MAX : 0, max = 0;

    for (uint32 row = 0; row < values->count; row++) {
        min = Min(min, values->scales[row]);
        max = Max(max, values->scales[row]);
    }
    *range = (ColumnFacts){min, max};
}

static uint8 use_common_scale(Values *values) {
    ColumnFacts scales;

    scale_range(values, &scales);
    values->has_common_scale |= scales.min == scales.max;
    for (uint32 row = 0; !values->has_common_scale && row < values->count; row++)
        values->is_unfit |=
            !shift_decimal(&values->numbers[row], (int)scales.max - values->scales[row]);
    values->has_common_scale = true;
    return (uint8)scales.max;
}

static void find_float_bits(const Values *values, ColumnFacts *facts) {
    ColumnFacts found = {0};

    for (uint32 row = 0; row < values->count; row++)
        add_float(&found, values->encoding, values->numbers[row]);
    add_float_bits(facts, found.lowest_bit, found.highest_bit);
}

/* Also gives each NULL the least value, and so the code 0. */
static void find_range(Values *values, ColumnFacts *facts) {
    int64 *numbers = values->numbers, min = PG_INT64_MAX, max = PG_INT64_MIN;
    bool has_nulls = facts->has_nulls;

    for (uint32 row = 0; row < values->count; row++)
        if (!has_nulls || !block_set_has(values->nulls, row)) {
            min = Min(min, numbers[row]);
            max = Max(max, numbers[row]);
        }
    if (has_nulls)
        FOR_EACH_BLOCK (row, values->nulls, 0, values->count)
            numbers[row] = min;
    facts->min = min;
    facts->max = max;
}

static void find_alphabet(const Entries *entries, ColumnFacts *facts) {
    Alphabet of_all = text_alphabet(entries->bytes.data, entries->bytes.len);

    /* Outside UTF-8, the bytes that call for the widest alphabet can straddle two entries. */
    facts->alphabet = Min(of_all, ALPHABET_PLAIN_CASE);
    for (uint32 number = 0; facts->alphabet < of_all && number < entries->count; number++)
        add_text(facts, entries->bytes.data + entries->offsets[number],
                 entries->offsets[number + 1] - entries->offsets[number]);
}

void values_write(Values *values, StringInfo message) {
    ChunkHeader header = {.facts.has_nulls = values->null_count > 0,
                          .entry_count = values->entries.count,
                          .has_values = values->null_count < values->count};
    ColumnFacts *facts = &header.facts;

    if (values->encoding == ENCODING_DECIMAL)
        facts->scale = use_common_scale(values);
    if (values->encoding == ENCODING_FLOAT32 || values->encoding == ENCODING_FLOAT64)
        find_float_bits(values, facts);
    if (header.has_values)
        find_range(values, facts);
    if (values->is_text)
        find_alphabet(&values->entries, facts);
    facts->is_unfit = values->is_unfit;

    write_codes(message, header, values->numbers, values->count, facts->min,
                (uint64)facts->max - (uint64)facts->min);
    if (facts->has_nulls)
        message_put(message, values->nulls, block_set_size(values->count));
    if (header.entry_count > 0)
        entries_write(&values->entries, message);
}

void values_write_scales(const Values *values, StringInfo message) {
    ChunkHeader header = {.has_values = values->count > 0};

    scale_range(values, &header.facts);
    header.facts.is_unfit = values->is_unfit;
    header.width = code_width(header.facts.max - header.facts.min);
    message_put(message, &header, sizeof header);

    size_t size = codes_size(values->count, header.width);
    uint8 *codes = message_extend(message, size);
    for (size_t row = 0; row < size; row++)
        codes[row] = row < values->count ? values->scales[row] - header.facts.min : 0;
}
