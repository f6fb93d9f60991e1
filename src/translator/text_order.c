/* Comparisons, ORDER BY, min and max of values that sort by their bytes, however many there are. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "src/translator/collations.h"
#include "src/translator/text.h"

/* PostgreSQL ranks this many values in the time of a pass. */
#define FEW_TEXTS 1000
#define MIN_ROWS_PER_GROUP 16
#define MAX_PASSES 16

static bool sorts_by_bytes(Oid type, Oid collation) {
    return type == UUIDOID || type == BYTEAOID ||
           ((type == TEXTOID || type == VARCHAROID) && collation_sorts_by_bytes(collation));
}

bool has_order_keys(const Translator *translator, const Value *value, Oid collation) {
    return value->dictionary != 0 && is_worth_mapping(translator, value) &&
           sorts_by_bytes(value->type, collation);
}

/* With `prefix.data` NULL, so many bytes are passed over. */
static Term *keys_after(Translator *translator, const Value *value, Part prefix) {
    TextFunction *function = make_text_function(TEXT_ORDER);

    function->prefix_length = prefix.size;
    if (prefix.data)
        memcpy(function->prefix, prefix.data, prefix.size);
    else
        function->skipped_units = prefix.size;
    return map_dictionary(translator, value, function, ORDER_AFTER_PREFIX);
}

Term *order_keys(Translator *translator, const Value *value, const StringInfoData *prefix) {
    return keys_after(translator, value, (Part){prefix->data, prefix->len});
}

static bool text_may_go_on(int64 key) {
    return key > ORDER_BEFORE_PREFIX && key < ORDER_AFTER_PREFIX &&
           ((key - ORDER_AT_PREFIX) & low_bits(ORDER_LENGTH_BITS)) == ORDER_KEY_BYTES;
}

bool extend_prefix(StringInfo prefix, int64 key) {
    for (int byte = ORDER_KEY_BYTES; byte-- > 0;)
        appendStringInfoChar(prefix,
                             (char)((key - ORDER_AT_PREFIX) >> (ORDER_LENGTH_BITS + 8 * byte)));
    return text_may_go_on(key);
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
    if (!has_order_keys(translator, &value, collation))
        return false;
    Datum bound = evaluate_now(translator, other, &is_null);
    Part bytes = is_null ? (Part){0} : dictionary_entry(&bound, value.type);
    if (bytes.size > MAX_PREFIX_LENGTH)
        return false;

    *result = plain_value(
        BOOLOID, in_range(keys_after(translator, &value, bytes), passing.low, passing.high));
    result->null = either(value.null, constant(is_null));
    return true;
}

/* Whether a value is one that some row with the condition has. That spares others the condition. */
static Term *is_among(Translator *translator, const Value *value, Term *condition) {
    Term *const guard = translator->guard;
    List *matches = NIL;

    translator->guard = both(guard, condition);
    Answer codes = distinct_terms(translator, value->term);
    translator->guard = guard;
    for (uint64 index = 0; index < codes.count; index++)
        matches = lappend(matches, equals(value->term, (int64)codes.words[index]));
    return both(negation(value->null), any_of(matches));
}

/* Each pass keeps the values that have their group's best next few bytes. */
void drop_losing_texts(Translator *translator, Value *value, bool wants_greatest, List *group_keys,
                       Estimate estimate) {
    Term *const guard = translator->guard, *is_left = negation(value->null);
    size_t passes = 0;
    bool may_differ = estimate.rows > FEW_TEXTS &&
                      estimate.rows > MIN_ROWS_PER_GROUP * estimate.groups &&
                      has_narrow_keys(group_keys);

    for (; may_differ && passes < MAX_PASSES; passes++) {
        Term *key = keys_after(translator, value, (Part){NULL, passes * ORDER_KEY_BYTES});
        Term *merit = distance_from_worst(key, wants_greatest);

        translator->guard = both(guard, is_left);
        GroupBests best = greatest_in_group(translator, group_keys, merit, estimate);
        translator->guard = guard;
        if (best.rows <= FEW_TEXTS)
            break;
        is_left = both(is_left, binary(OP_EQUAL, merit, best.of_row));
        may_differ = false;
        for (uint32 group = 0; group < best.count; group++)
            may_differ |= text_may_go_on(wants_greatest ? best.values[group]
                                                        : ORDER_AFTER_PREFIX - best.values[group]);
    }
    value->null =
        negation(passes > 2 && estimate.groups <= FEW_TEXTS ? is_among(translator, value, is_left)
                                                            : is_left);
}
