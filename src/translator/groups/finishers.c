/* Sums, averages and variances from their limbs, as PostgreSQL's final functions give them. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "kernels/exact_sum.h"
#include "src/decimal.h"
#include "src/translator/groups/aggregates.h"

/* Beyond twice a root's decimals, so that rounding it again is as rounding it once. */
#define ROOT_GUARD_DIGITS 60

static Datum integer(int64 value) {
    return decimal_from_int128(value, 0, 0);
}

__int128 exact_sum(const Limbs *limbs, const GroupRow *row) {
    __int128 sum = 0;
    ListCell *term, *shift;

    forboth (term, limbs->terms, shift, limbs->shifts)
        sum += term_evaluate(lfirst(term), row) * ((__int128)1 << lfirst_int(shift));
    return sum;
}

Datum decimal_sum(const Output *output, const GroupRow *row) {
    return decimal_from_int128(exact_sum(&output->sum, row), output->value.scale,
                               (int)term_evaluate(output->value.display_scale, row));
}

Datum finish_exact_sum(const Output *output, const GroupRow *row) {
    return output->value.type == INT8OID ? Int64GetDatum((int64)exact_sum(&output->sum, row))
                                         : decimal_sum(output, row);
}

Datum finish_exact_average(const Output *output, const GroupRow *row) {
    return DirectFunctionCall2(numeric_div, decimal_sum(output, row),
                               integer(term_evaluate(output->count, row)));
}

static Datum times(Datum a, Datum b) {
    return DirectFunctionCall2(numeric_mul, a, b);
}

static Datum with_scale(Datum value, int display_scale) {
    return DirectFunctionCall2(numeric_round, value, Int32GetDatum(display_scale));
}

Datum decimal_squares(const Output *output, const GroupRow *row) {
    int scale = 2 * output->value.scale;
    Datum squares = integer(0);
    ListCell *term, *shift;

    forboth (term, output->squares.terms, shift, output->squares.shifts)
        squares = DirectFunctionCall2(
            numeric_add, squares,
            times(decimal_from_int128(term_evaluate(lfirst(term), row), scale, scale),
                  decimal_from_int128((__int128)1 << lfirst_int(shift), 0, 0)));
    return with_scale(squares, 2 * (int)term_evaluate(output->value.display_scale, row));
}

Datum finish_exact_variance(const Output *output, const GroupRow *row) {
    int64 count = term_evaluate(output->count, row);
    Datum sum = decimal_sum(output, row), squares = decimal_squares(output, row);
    Datum spread =
        DirectFunctionCall2(numeric_sub, times(integer(count), squares), times(sum, sum));
    if (decimal_parts((struct varlena *)spread).digit_count == 0)
        return integer(0);
    Datum variance = DirectFunctionCall2(
        numeric_div, spread, integer(count * (count - (output->variant & STATISTIC_SAMPLE))));
    if (!(output->variant & STATISTIC_ROOT))
        return variance;
    int decimals = decimal_parts((struct varlena *)variance).display_scale;
    return with_scale(
        DirectFunctionCall1(numeric_sqrt, with_scale(variance, 2 * decimals + ROOT_GUARD_DIGITS)),
        decimals);
}

/* The limbs as doubles that add up to the sum exactly. Returns how many. */
static int float_pieces(const Limbs *limbs, const GroupRow *row, double **pieces) {
    int count = 0;
    ListCell *term, *shift;

    *pieces = palloc(sizeof(double) * 2 * list_length(limbs->terms));
    forboth (term, limbs->terms, shift, limbs->shifts) {
        int64 limb = term_evaluate(lfirst(term), row), lower = limb % (INT64_C(1) << 32);
        (*pieces)[count++] = ldexp((double)lower, lfirst_int(shift));
        (*pieces)[count++] = ldexp((double)(limb - lower), lfirst_int(shift));
    }
    return count;
}

double float_sum(const Output *output, const GroupRow *row) {
    double least = output->least ? ordered_to_float64(term_evaluate(output->least, row)) : 0;
    double greatest =
        output->greatest ? ordered_to_float64(term_evaluate(output->greatest, row)) : 0;
    double *pieces;
    WideSum sum = {0};

    if (!isfinite(least) || !isfinite(greatest))
        return least + greatest;
    for (int piece = float_pieces(&output->sum, row, &pieces); piece-- > 0;)
        wide_sum_add(&sum, pieces[piece]);
    double rounded = wide_sum_round(&sum);
    return rounded == 0 && greatest == 0 ? greatest : rounded; /* a sum of only -0 is -0 */
}

Datum finish_float_sum(const Output *output, const GroupRow *row) {
    double sum = float_sum(output, row);
    return output->value.type == FLOAT4OID ? Float4GetDatum((float4)sum) : Float8GetDatum(sum);
}

Datum finish_float_average(const Output *output, const GroupRow *row) {
    return Float8GetDatum((0.0 + float_sum(output, row)) /
                          (double)term_evaluate(output->count, row));
}

static void add_product(WideSum *sum, double a, double b) {
    wide_sum_add(sum, a * b);
    wide_sum_add(sum, fma(a, b, -(a * b)));
}

double float_deviations(const Output *output, const GroupRow *row) {
    double count = (double)term_evaluate(output->count, row), *pieces;
    WideSum spread = {0};

    if (!isfinite(float_sum(output, row)))
        return get_float8_nan();
    for (int piece = float_pieces(&output->squares, row, &pieces); piece-- > 0;)
        add_product(&spread, count, pieces[piece]);
    for (int piece_count = float_pieces(&output->sum, row, &pieces), a = 0; a < piece_count; a++)
        for (int b = 0; b < piece_count; b++)
            add_product(&spread, -pieces[a], pieces[b]);

    return wide_sum_round(&spread) / count;
}

Datum finish_float_variance(const Output *output, const GroupRow *row) {
    int64 freedom = term_evaluate(output->count, row) - (output->variant & STATISTIC_SAMPLE);
    double variance = float_deviations(output, row) / (double)freedom;

    return Float8GetDatum(output->variant & STATISTIC_ROOT ? sqrt(variance) : variance);
}

/* From the top limb down, after carrying, so that no rounded value cancels against another. */
static Term *approximate_sum(const Limbs *limbs, int limb, Term *carry) {
    Term *digit = binary(OP_ADD, list_nth(limbs->terms, limb), carry), *above = constant(0);
    int shift = list_nth_int(limbs->shifts, limb);

    if (limb + 1 < list_length(limbs->terms)) {
        int bits = list_nth_int(limbs->shifts, limb + 1) - shift;
        above = approximate_sum(limbs, limb + 1, with_constant(OP_SHIFT_RIGHT, digit, bits));
        digit = with_constant(OP_AND, digit, (int64)low_bits(bits));
    }
    return binary(OP_FLOAT_ADD, above,
                  with_constant(OP_FLOAT_MULTIPLY, unary(OP_INTEGER_TO_FLOAT, digit),
                                float64_to_ordered(ldexp(1, shift))));
}

const Value *approximate_output(const Output *output) {
    bool is_average =
        output->finish == finish_exact_average || output->finish == finish_float_average;

    if ((!is_average && output->finish != finish_exact_sum && output->finish != finish_float_sum) ||
        output->least || !output->sum.terms)
        return NULL;

    Value *value = palloc(sizeof *value);
    Term *sum = approximate_sum(&output->sum, 0, constant(0));
    *value = plain_value(
        FLOAT8OID,
        is_average ? binary(OP_FLOAT_DIVIDE, sum, unary(OP_INTEGER_TO_FLOAT, output->count)) : sum);
    value->null = output->value.null;
    return value;
}
