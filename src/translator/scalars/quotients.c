/*
 * Division of numerics. PostgreSQL rounds a quotient to 16 digits or more, which seldom fit a word.
 * But the quotient by a constant such as 1000 is exact and short, and of one that is rounded or
 * compared at once, only the first decimals matter.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "src/decimal.h"
#include "src/translator/scalars/scalars.h"

/* The least that PostgreSQL gives a quotient, and the digits in one of its base 10000. */
#define SIGNIFICANT_DIGITS 16
#define BASE_DIGITS 4
#define MAX_WEIGHTS 8

/* -1 unless it is a constant. */
static int decimals_of_constant(const Expr *expr, bool is_count) {
    const Const *fixed = (const Const *)expr;

    if (!IsA(expr, Const) || fixed->constisnull)
        return -1;
    int decimals = is_count ? Max(DatumGetInt32(fixed->constvalue), 0)
                            : decimal_to_scaled(PG_DETOAST_DATUM_PACKED(fixed->constvalue)).scale;
    return decimals < SIGNIFICANT_DIGITS ? decimals : -1;
}

int decimals_that_matter(Handler *handler, List *args, int argument) {
    if (handler == compare_decimals)
        return decimals_of_constant(list_nth(args, 1 - argument), false);
    if (handler == decimal_rounding && list_length(args) == 2)
        return decimals_of_constant(lsecond(args), true);
    return handler == decimal_rounding || handler == decimal_to_integer ? 0 : -1;
}

static Term *sign_of(Term *term) {
    return with_constant(OP_MIN, with_constant(OP_MAX, term, -1), 1);
}

/*
 * It has one more decimal than matters, and then a digit that tells whether anything is left.
 * With a dividend this small, PostgreSQL's own rounding cannot reach what that decimal decides.
 */
static Value shortened_quotient(const Call *call, int decimals) {
    Translator *translator = call->translator;
    int64 limit = power_of_ten(SIGNIFICANT_DIGITS - decimals) - 1;
    Term *divisor, *dividend = align_decimals(call, &divisor).term;

    dividend = with_constant(OP_MULTIPLY, require_range(translator, dividend, -limit, limit),
                             power_of_ten(decimals + 1));
    Term *rest =
        binary(OP_MULTIPLY, sign_of(remainder_of(translator, dividend, divisor)), sign_of(divisor));
    Value result = plain_value(
        call->type,
        binary(OP_ADD, with_constant(OP_MULTIPLY, truncated_division(dividend, divisor), 10),
               rest));
    result.scale = decimals + 2;
    return result;
}

/* PostgreSQL's choice of decimals, from a guess at the weight by the first digit of each side. */
static Term *chosen_scale(const Value *dividend, const Value *divisor) {
    DecimalParts parts = decimal_parts(
        (struct varlena *)decimal_from_int128(divisor->term->low, divisor->scale, divisor->scale));
    int64 *steps = palloc(sizeof *steps * MAX_WEIGHTS),
          *scales = palloc(sizeof *scales * (MAX_WEIGHTS + 1));
    int count = 0, weight = -dividend->scale / BASE_DIGITS - 2;
    int16 first_digit;

    memcpy(&first_digit, parts.digits, sizeof first_digit);
    scales[0] = SIGNIFICANT_DIGITS + BASE_DIGITS * (parts.weight + 1); /* of 0 */
    for (; count < MAX_WEIGHTS; weight++) {
        int exponent = BASE_DIGITS * weight + dividend->scale;
        int64 step = first_digit + 1;
        if (exponent < 0)
            step = (int64)divide_up(step, power_of_ten(-exponent));
        else if (exponent > MAX_DECIMAL_SCALE ||
                 __builtin_mul_overflow(step, power_of_ten(exponent), &step))
            break;
        steps[count++] = step;
        scales[count] = SIGNIFICANT_DIGITS + BASE_DIGITS * (parts.weight - weight);
    }
    return binary(OP_MAX,
                  look_up(scales, count + 1, count_at_most(steps, count, absolute(dividend->term))),
                  binary(OP_MAX, dividend->display_scale, divisor->display_scale));
}

static Value exact_quotient(const Call *call) {
    Translator *translator = call->translator;
    const Value *divisor = &call->args[1];
    Value result = call->args[0];
    int digits = 0;

    while (divisor->term->low != 0 && digits <= MAX_DECIMAL_SCALE &&
           power_of_ten(digits) % divisor->term->low != 0)
        digits++;
    if (divisor->term->low == 0 || digits > MAX_DECIMAL_SCALE)
        decline(translator, "a quotient of numerics has too many digits, and is not rounded");

    result.term = require_range(translator, result.term, -INT64_MAX, INT64_MAX);
    result.display_scale = chosen_scale(&result, divisor);
    result.term = checked(translator, OP_MULTIPLY, result.term,
                          constant(power_of_ten(digits) / divisor->term->low));
    result.scale += digits - divisor->scale;
    result = rescale(translator, result, Max(result.scale, 0));
    require_short_decimal(translator, &result);
    /* PostgreSQL would round it. */
    fail_if(translator, in_range(result.display_scale, INT64_MIN, result.scale - 1));
    return result;
}

Value decimal_division(const Call *call) {
    return call->variant < 0 ? exact_quotient(call) : shortened_quotient(call, call->variant);
}
