#include "postgres.h"

#include <math.h>

#include "access/detoast.h"

#include "src/compat.h"
#include "src/cache/message.h"
#include "src/cache/values.h"
#include "src/decimal.h"

#define INITIAL_CAPACITY 512

Values *values_create(Form_pg_attribute attribute) {
    Values *values = palloc0(sizeof *values);

    values->encoding = type_encoding(attribute->atttypid);
    if (values->encoding == ENCODING_NONE)
        elog(ERROR, "gpuagg cannot encode type %u", attribute->atttypid);
    values->length = attribute->attlen;
    values->is_text = OidIsValid(attribute->attcollation);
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

static struct varlena *detoast_within(Allowance *allowance, struct varlena *value) {
    int64 size = (int64)toast_raw_datum_size(PointerGetDatum(value));

    allowance->is_overdrawn = (double)pg_atomic_add_fetch_u64(allowance->detoasted_bytes, size) >
                              allowance->detoast_limit;
    return allowance->is_overdrawn ? NULL : detoast_attr(value);
}

/* NULL if the allowance does not cover it. */
static inline struct varlena *unpack(const char *field, Allowance *allowance) {
    struct varlena *value = (struct varlena *)field;
    return VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)
               ? detoast_within(allowance, value)
               : value;
}

static inline void release_unpacked(struct varlena *value, const char *field) {
    if ((char *)value != field && value)
        pfree(value);
}

static inline int64 decimal_number(Values *values, uint32 row, const char *field,
                                   Allowance *allowance) {
    struct varlena *value = unpack(field, allowance);
    ScaledInteger decimal = value ? decimal_to_scaled(value) : (ScaledInteger){.scale = -1};

    release_unpacked(value, field);
    if (decimal.scale < 0 || decimal.scale > MAX_DECIMAL_SCALE) {
        values->is_unfit = true;
        decimal = (ScaledInteger){0};
    }
    values->scales[row] = (uint8)decimal.scale;
    return decimal.value;
}

static inline int64 entry_number(Values *values, const char *data, size_t size, size_t *room) {
    int before = values->entries.bytes.len;

    if (size > *room) {
        values->is_unfit = true;
        size = 0;
    }
    uint32 number = entries_add(&values->entries, data, size);
    *room -= values->entries.bytes.len - before;
    return number;
}

static inline int64 text_number(Values *values, const char *field, Allowance *allowance) {
    struct varlena *value = unpack(field, allowance);
    int64 number = value ? entry_number(values, VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value),
                                        &allowance->text_room)
                         : entry_number(values, "", SIZE_MAX, &allowance->text_room);

    release_unpacked(value, field);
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

void values_append(Values *values, const char *const *fields, int count, Allowance *allowance) {
    uint32 first = values->count;

    while (first + count > values->capacity)
        grow(values);
    int64 *numbers = values->numbers;
    if (values->encoding == ENCODING_DECIMAL) {
        APPEND_EACH(decimal_number(values, row, field, allowance));
    } else if (values->encoding == ENCODING_FLOAT32) {
        APPEND_EACH(float32_to_ordered(*(const float *)field));
    } else if (values->encoding == ENCODING_FLOAT64) {
        APPEND_EACH(float64_to_ordered(*(const double *)field));
    } else if (values->length < 0) {
        APPEND_EACH(text_number(values, field, allowance));
    } else if (values->encoding == ENCODING_DICTIONARY) {
        APPEND_EACH(entry_number(values, field, values->length, &allowance->text_room));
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
    int lowest = PG_INT16_MAX, highest = PG_INT16_MIN;

    for (uint32 row = 0; row < values->count; row++) {
        double value = values->encoding == ENCODING_FLOAT32
                           ? ordered_to_float32(values->numbers[row])
                           : ordered_to_float64(values->numbers[row]);
        if (value == 0 || !isfinite(value))
            continue;
        uint64 bits = double_to_bits(value);
        int exponent = (int)(bits >> 52 & 0x7ff), unit = Max(exponent, 1) - 1075;
        uint64 mantissa = (bits & low_bits(52)) | (uint64)(exponent > 0) << 52;

        lowest = Min(lowest, unit + __builtin_ctzll(mantissa));
        highest = Max(highest, unit + bit_length(mantissa));
    }
    if (lowest < highest) {
        facts->lowest_bit = (int16)lowest;
        facts->highest_bit = (int16)highest;
    }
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

static Alphabet find_alphabet(StringInfo text) {
    static const char kelvin_sign[] = "\xe2\x84\xaa", dotted_capital_i[] = "\xc4\xb0";
    uint64 all_bits = 0, word;

    enlargeStringInfo(text, sizeof word);
    memset(text->data + text->len, 0, sizeof word);
    for (int at = 0; at < text->len; at += sizeof word)
        all_bits |= *(uint64 *)memcpy(&word, text->data + at, sizeof word);
    if (!(all_bits & UINT64CONST(0x8080808080808080)))
        return ALPHABET_ASCII;
    return strstr(text->data, kelvin_sign) || strstr(text->data, dotted_capital_i)
               ? ALPHABET_ANY
               : ALPHABET_PLAIN_CASE;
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
        facts->alphabet = find_alphabet(&values->entries.bytes);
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
