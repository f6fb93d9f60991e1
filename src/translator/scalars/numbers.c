/* Integers, and numerics as scaled integers. */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "src/decimal.h"
#include "src/translator/scalars/scalars.h"

/* Products may have more decimals than a column, as long as their digits fit. */
#define MAX_PRODUCT_SCALE 60

Term *compare_terms(Comparator comparator, Term *a, Term *b) {
    static const Comparator mirrored[] = {CMP_EQ, CMP_NE, CMP_GT, CMP_GE, CMP_LT, CMP_LE};

    if (is_constant(a) && !is_constant(b))
        return compare_terms(mirrored[comparator], b, a);

    int64 bound = b->low;
    switch (comparator) {
    case CMP_EQ:
        return is_constant(b) ? equals(a, bound) : binary(OP_EQUAL, a, b);
    case CMP_NE:
        return negation(compare_terms(CMP_EQ, a, b));
    case CMP_LT:
        return is_constant(b) && bound > INT64_MIN ? in_range(a, INT64_MIN, bound - 1)
                                                   : binary(OP_LESS, a, b);
    case CMP_LE:
        return is_constant(b) ? in_range(a, INT64_MIN, bound) : negation(binary(OP_LESS, b, a));
    case CMP_GT:
        return is_constant(b) && bound < INT64_MAX ? in_range(a, bound + 1, INT64_MAX)
                                                   : binary(OP_LESS, b, a);
    default:
        return is_constant(b) ? in_range(a, bound, INT64_MAX) : negation(binary(OP_LESS, a, b));
    }
}

Value compare_integers(const Call *call) {
    return plain_value(BOOLOID,
                       compare_terms(call->variant, call->args[0].term, call->args[1].term));
}

static Term *within_type(const Call *call, Term *term) {
    int64 high = call->type == INT2OID   ? PG_INT16_MAX
                 : call->type == INT4OID ? PG_INT32_MAX
                                         : PG_INT64_MAX;
    return require_range(call->translator, term, ~high, high);
}

Value integer_arithmetic(const Call *call) {
    return plain_value(call->type,
                       within_type(call, checked(call->translator, call->variant,
                                                 call->args[0].term, call->args[1].term)));
}

Term *truncated_division(Term *a, Term *b) {
    return a->low >= 0 && is_constant(b) && b->low > 0 ? floor_divide(a, b->low)
                                                       : binary(OP_DIVIDE, a, b);
}

Term *remainder_of(Translator *translator, Term *a, Term *b) {
    int64 limit = (int64)Max(Max(-(__int128)b->low, b->high) - 1, 0);

    fail_if(translator, equals(b, 0));
    return term_assume(binary(OP_SUBTRACT, a, binary(OP_MULTIPLY, truncated_division(a, b), b)),
                       a->low < 0 ? -limit : 0, a->high > 0 ? limit : 0);
}

Value integer_division(const Call *call) {
    Term *a = call->args[0].term, *b = call->args[1].term;

    if (call->variant == REMAINDER)
        return plain_value(call->type, remainder_of(call->translator, a, b));
    fail_if(call->translator, either(equals(b, 0), both(equals(a, INT64_MIN), equals(b, -1))));
    return plain_value(call->type, within_type(call, truncated_division(a, b)));
}

/* Also for numerics. */
Value integer_sign(const Call *call) {
    Value result = call->args[0];

    if (call->variant == SIGN_KEPT)
        return result;
    Term *negatable = require_range(call->translator, result.term, INT64_MIN + 1, INT64_MAX);
    result.term = within_type(call, call->variant == SIGN_DROPPED
                                        ? absolute(negatable)
                                        : binary(OP_SUBTRACT, constant(0), negatable));
    return result;
}

Value integer_cast(const Call *call) {
    Term *term = call->args[0].term;
    return plain_value(call->type,
                       call->type == BOOLOID ? negation(equals(term, 0)) : within_type(call, term));
}

static int64 decimal_unit(Translator *translator, int64 digits) {
    if (digits > MAX_DECIMAL_SCALE)
        decline(translator, "a numeric has too many digits");
    return power_of_ten((int)digits);
}

/* To a scale that is no less. */
Value rescale(Translator *translator, Value decimal, int scale) {
    if (!is_always(decimal.term, 0))
        decimal.term = checked(translator, OP_MULTIPLY, decimal.term,
                               constant(decimal_unit(translator, scale - decimal.scale)));
    decimal.scale = scale;
    return decimal;
}

Value align_decimals(const Call *call, Term **other) {
    int scale = Max(call->args[0].scale, call->args[1].scale);
    Value first = rescale(call->translator, call->args[0], scale);

    *other = rescale(call->translator, call->args[1], scale).term;
    first.display_scale = binary(OP_MAX, first.display_scale, call->args[1].display_scale);
    return first;
}

Value compare_decimals(const Call *call) {
    Term *second, *first = align_decimals(call, &second).term;
    return plain_value(BOOLOID, compare_terms(call->variant, first, second));
}

void require_short_decimal(Translator *translator, const Value *decimal) {
    if (Max(decimal->scale, decimal->display_scale->high) > MAX_PRODUCT_SCALE)
        decline(translator, "a numeric has too many digits");
}

Value decimal_arithmetic(const Call *call) {
    Value result = call->args[0];
    Term *second = call->args[1].term;

    if (call->variant == OP_MULTIPLY) {
        result.scale += call->args[1].scale;
        result.display_scale = binary(OP_ADD, result.display_scale, call->args[1].display_scale);
        require_short_decimal(call->translator, &result);
    } else {
        result = align_decimals(call, &second);
    }
    result.term = checked(call->translator, call->variant, result.term, second);
    return result;
}

Value decimal_remainder(const Call *call) {
    Term *second;
    Value result = align_decimals(call, &second);

    result.term = remainder_of(call->translator, result.term, second);
    return result;
}

/* Numerics round halves away from zero. */
static Term *divide_rounding(Translator *translator, Term *term, int64 unit, int mode) {
    if (mode == OP_FLOAT_FLOOR)
        return floor_divide(term, unit);
    if (mode == OP_FLOAT_CEILING)
        return floor_divide(checked(translator, OP_ADD, term, constant(unit - 1)), unit);

    Term *if_negative = constant(mode == OP_FLOAT_NEAREST ? (unit - 1) / 2 : unit - 1);
    Term *if_not = constant(mode == OP_FLOAT_NEAREST ? unit / 2 : 0);
    return floor_divide(checked(translator, OP_ADD, term,
                                choose(in_range(term, INT64_MIN, -1), if_negative, if_not)),
                        unit);
}

static Value round_decimal(Translator *translator, Value value, int64 decimals, int mode) {
    int shown = (int)Max(decimals, 0);

    if (decimals < value.scale) {
        value.term = divide_rounding(translator, value.term,
                                     decimal_unit(translator, value.scale - decimals), mode);
        value.scale = (int)decimals;
    }
    if (shown > MAX_PRODUCT_SCALE)
        decline(translator, "a numeric has too many digits");
    value = rescale(translator, value, shown);
    value.display_scale = constant(shown);
    return value;
}

static int64 fixed_integer(const Call *call, int argument) {
    if (!is_constant(call->args[argument].term))
        decline(call->translator, "the number of decimals varies by row");
    return call->args[argument].term->low;
}

Value decimal_rounding(const Call *call) {
    return round_decimal(call->translator, call->args[0],
                         call->arg_count == 2 ? fixed_integer(call, 1) : 0, call->variant);
}

Value decimal_typmod(const Call *call) {
    DecimalTypmod typmod;

    if (!decimal_typmod_of((int32)fixed_integer(call, 1), &typmod))
        return call->args[0];

    Value result = round_decimal(call->translator, call->args[0], typmod.scale, OP_FLOAT_NEAREST);
    int digits = typmod.precision - typmod.scale + result.scale;
    if (digits <= MAX_DECIMAL_SCALE)
        result.term = require_range(call->translator, result.term, 1 - power_of_ten(digits),
                                    power_of_ten(digits) - 1);
    return result;
}

Value decimal_from_integer(const Call *call) {
    return plain_value(NUMERICOID, call->args[0].term);
}

Value decimal_to_integer(const Call *call) {
    Value whole = round_decimal(call->translator, call->args[0], 0, OP_FLOAT_NEAREST);
    return plain_value(call->type, within_type(call, whole.term));
}
