/*
 * Floats. A real is held as the double with its value: an operation on two of them, rounded to a
 * double and then to a real, gives the real that the operation itself would.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"

#include "src/translator/scalars/scalars.h"

#define ORDERED_INFINITY (FLOAT64_NAN_KEY - 1)

static int least_bit(Oid type) {
    return type == FLOAT4OID ? FLT_MIN_EXP - FLT_MANT_DIG : DBL_MIN_EXP - DBL_MANT_DIG;
}

static int greatest_bit(Oid type) {
    return type == FLOAT4OID ? FLT_MAX_EXP : DBL_MAX_EXP;
}

/* `is_finite` is about the operands: the result can still overflow. */
Value float_value(Oid type, Term *term, int lowest_bit, int highest_bit, bool is_finite) {
    Value value = plain_value(type, term);

    value.lowest_bit = Min(Max(lowest_bit, least_bit(type)), greatest_bit(type));
    value.highest_bit = Max(Min(highest_bit, greatest_bit(type)), value.lowest_bit);
    is_finite = is_finite && highest_bit < greatest_bit(type);
    int64 bound = is_finite ? float64_to_ordered(ldexp(1, value.highest_bit)) : ORDERED_INFINITY;
    value.term = term_assume(term, ~bound, is_finite ? bound : ORDERED_NAN64);
    return value;
}

static Term *is_finite(Term *ordered) {
    return in_range(ordered, ~ORDERED_INFINITY + 1, ORDERED_INFINITY - 1);
}

static Term *is_zero(Term *ordered) {
    return in_range(ordered, ORDERED_NEGATIVE_ZERO, 0);
}

bool float_is_finite(const Value *value) {
    return value->term->low > ~ORDERED_INFINITY && value->term->high < ORDERED_INFINITY;
}

/* Widens the bounds to take this value in. */
void float_bits_of(double value, int *lowest_bit, int *highest_bit) {
    int exponent;

    if (value == 0 || !isfinite(value))
        return;
    uint64 mantissa = (uint64)ldexp(fabs(frexp(value, &exponent)), DBL_MANT_DIG);
    *lowest_bit = Min(*lowest_bit, exponent - DBL_MANT_DIG + __builtin_ctzll(mantissa));
    *highest_bit = Max(*highest_bit, exponent);
}

Term *without_negative_zero(Term *ordered) {
    return binary(OP_ADD, ordered, equals(ordered, ORDERED_NEGATIVE_ZERO));
}

Value compare_floats(const Call *call) {
    Term *a = call->args[0].term, *b = call->args[1].term;
    Comparator comparator = call->variant;
    Term *result;

    if (!is_constant(b) || is_always(is_zero(b), false)) {
        /* Against any constant but a zero, -0 needs no care. */
        bool b_is_plain = is_constant(b);
        result = compare_terms(comparator, b_is_plain ? a : without_negative_zero(a),
                               without_negative_zero(b));
    } else if (comparator == CMP_EQ || comparator == CMP_NE) {
        result = comparator == CMP_EQ ? is_zero(a) : negation(is_zero(a));
    } else {
        bool from_below = comparator == CMP_LT || comparator == CMP_GE;
        result = compare_terms(comparator, a, constant(from_below ? ORDERED_NEGATIVE_ZERO : 0));
    }
    return plain_value(BOOLOID, result);
}

/* Rounds to the call's type, and fails where PostgreSQL reports an overflow or an underflow. */
static Value checked_result(const Call *call, Term *exact, int lowest_bit, int highest_bit,
                            Term *operands_are_finite, Term *must_not_vanish) {
    Term *rounded = call->type == FLOAT4OID ? unary(OP_FLOAT_TO_REAL, exact) : exact;
    Value result = float_value(call->type, rounded, lowest_bit, highest_bit,
                               is_always(operands_are_finite, true));

    if (highest_bit >= greatest_bit(call->type))
        fail_if(call->translator, both(operands_are_finite, negation(is_finite(rounded))));
    if (lowest_bit < least_bit(call->type))
        fail_if(call->translator, both(must_not_vanish, is_zero(rounded)));
    if (is_always(operands_are_finite, true))
        result.term = term_assume(result.term, ~ORDERED_INFINITY + 1, ORDERED_INFINITY - 1);
    return result;
}

Value float_arithmetic(const Call *call) {
    const Value *a = &call->args[0], *b = &call->args[1];
    Term *exact = binary(call->variant, a->term, b->term);
    Term *finite = both(is_finite(a->term), is_finite(b->term));
    Term *nonzero = both(finite, negation(either(is_zero(a->term), is_zero(b->term))));

    switch (call->variant) {
    case OP_FLOAT_MULTIPLY:
        return checked_result(call, exact, a->lowest_bit + b->lowest_bit,
                              a->highest_bit + b->highest_bit + 1, finite, nonzero);
    case OP_FLOAT_DIVIDE:
        fail_if(call->translator, is_zero(b->term));
        return checked_result(call, exact, a->lowest_bit - b->highest_bit - DBL_MANT_DIG,
                              a->highest_bit - b->lowest_bit + 1, finite, nonzero);
    default:
        return checked_result(call, exact, Min(a->lowest_bit, b->lowest_bit),
                              Max(a->highest_bit, b->highest_bit) + 2, finite, constant(false));
    }
}

Value float_sign(const Call *call) {
    Value value = call->args[0];
    Term *negated = with_constant(OP_FLOAT_MULTIPLY, value.term, float64_to_ordered(-1));

    if (call->variant == SIGN_KEPT)
        return value;
    return float_value(
        call->type, call->variant == SIGN_NEGATED ? negated : binary(OP_MAX, value.term, negated),
        value.lowest_bit, value.highest_bit, float_is_finite(&value));
}

Value float_rounding(const Call *call) {
    const Value *value = &call->args[0];
    return float_value(call->type, unary(call->variant, value->term), Max(value->lowest_bit, 0),
                       Max(value->highest_bit, 0) + 1, float_is_finite(value));
}

Value float_cast(const Call *call) {
    Value value = call->args[0];

    if (call->type == FLOAT4OID)
        return checked_result(call, value.term, value.lowest_bit, value.highest_bit + 1,
                              is_finite(value.term), negation(is_zero(value.term)));
    value.type = call->type;
    return value;
}

static int magnitude_bits(const Term *term) {
    return bit_length(Max(term->low, ~term->low) | Max(term->high, ~term->high)) + 1;
}

Value float_from_integer(const Call *call) {
    Term *integer = call->args[0].term;
    return float_value(
        call->type,
        unary(call->type == FLOAT4OID ? OP_INTEGER_TO_REAL : OP_INTEGER_TO_FLOAT, integer), 0,
        magnitude_bits(integer), true);
}

Value float_to_integer(const Call *call) {
    int bits = Min(Max(call->args[0].highest_bit, 0), 63);
    Term *whole = require_range(call->translator, unary(OP_FLOAT_NEAREST, call->args[0].term),
                                float64_to_ordered(-0x1p63), float64_to_ordered(0x1p63) - 1);
    int64 bound = bits < 63 ? INT64_C(1) << bits : INT64_MAX;
    Call cast = *call;

    cast.args[0].term = term_assume(unary(OP_FLOAT_TO_INTEGER, whole), ~bound, bound);
    return integer_cast(&cast);
}

/* The quotient of two floats that are exact is the float nearest to the numeric. */
Value float_from_decimal(const Call *call) {
    const Value *decimal = &call->args[0];
    bool is_real = call->type == FLOAT4OID;
    int64 exact_limit = INT64_C(1) << (is_real ? FLT_MANT_DIG : DBL_MANT_DIG);
    Call step = {call->translator, OP_FLOAT_DIVIDE, call->type, {*decimal}};

    if (decimal->scale == 0)
        return float_from_integer(call);
    if (decimal->scale > (is_real ? 10 : MAX_DECIMAL_SCALE))
        decline(call->translator, "a numeric has too many digits");
    step.args[0].term = require_range(call->translator, decimal->term, -exact_limit, exact_limit);
    step.args[0] = float_from_integer(&step);

    int64 unit = power_of_ten(decimal->scale);
    step.args[1] = float_value(call->type, constant(float64_to_ordered((double)unit)), 0,
                               bit_length(unit), true);
    return float_arithmetic(&step);
}
