/* Comparisons and order keys of values that sort by their bytes, however many there are. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "src/translator/text/collations.h"
#include "src/translator/text/text.h"

static bool sorts_by_bytes(Oid type, Oid collation) {
    return type == UUIDOID || type == BYTEAOID ||
           ((type == TEXTOID || type == VARCHAROID) && collation_sorts_by_bytes(collation));
}

/* Labels have no entries for the kernels to read. */
bool has_order_keys(const Value *value, Oid collation) {
    return value->dictionary != 0 && !value->has_labels && sorts_by_bytes(value->type, collation);
}

Term *order_keys(Translator *translator, const Value *value, Part prefix) {
    TextFunction *function = make_text_function(TEXT_ORDER);

    function->prefix_length = prefix.size;
    if (prefix.data)
        memcpy(function->prefix, prefix.data, prefix.size);
    else
        function->skipped_units = prefix.size;
    return map_dictionary(translator, value, function, ORDER_AFTER_PREFIX);
}

int order_key_length(int64 key) {
    bool has_prefix = key > ORDER_BEFORE_PREFIX && key < ORDER_AFTER_PREFIX;
    return has_prefix ? (int)((key - ORDER_AT_PREFIX) & (int64)low_bits(ORDER_LENGTH_BITS)) : 0;
}

bool extend_prefix(StringInfo prefix, int64 key) {
    for (int byte = 1; byte <= order_key_length(key); byte++)
        appendStringInfoChar(prefix, (char)((key - ORDER_AT_PREFIX) >>
                                            (ORDER_LENGTH_BITS + 8 * (ORDER_KEY_BYTES - byte))));
    return order_key_length(key) == ORDER_KEY_BYTES;
}

/* clang-format off */
static KeyRange passing_keys(Oid function) {
    switch (function) {
    case F_TEXT_LT: case F_UUID_LT: case F_BYTEALT: return (KeyRange){INT64_MIN, ORDER_BEFORE_PREFIX};
    case F_TEXT_LE: case F_UUID_LE: case F_BYTEALE: return (KeyRange){INT64_MIN, ORDER_AT_PREFIX};
    case F_TEXT_GE: case F_UUID_GE: case F_BYTEAGE: return (KeyRange){ORDER_AT_PREFIX, INT64_MAX};
    case F_TEXT_GT: case F_UUID_GT: case F_BYTEAGT: return (KeyRange){ORDER_AT_PREFIX + 1, INT64_MAX};
    default: return (KeyRange){1, 0};
    }
}
/* clang-format on */

bool translate_ordering(Translator *translator, Expr *column, Oid function, Oid collation,
                        Expr *other, Value *result) {
    KeyRange passing = passing_keys(function);
    bool is_null;

    if (passing.low > passing.high)
        return false;
    Value value = translate_expr(translator, column);
    if (!has_order_keys(&value, collation))
        return false;
    Datum bound = evaluate_now(translator, other, &is_null);
    Part bytes = is_null ? (Part){0} : dictionary_entry(&bound, value.type);
    if (bytes.size > MAX_PREFIX_LENGTH)
        return false;

    *result = plain_value(
        BOOLOID, in_range(order_keys(translator, &value, bytes), passing.low, passing.high));
    result->null = either(value.null, constant(is_null));
    return true;
}
