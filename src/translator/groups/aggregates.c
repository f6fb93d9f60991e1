#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/regproc.h"

#include "src/compat.h"
#include "src/functions/by_key.h"
#include "src/translator/groups/aggregates.h"
#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

/* A display scale fits this many bits. */
#define SCALE_BITS 6

typedef enum Kind {
    KIND_NONE,
    KIND_COUNT,
    KIND_SUM,
    KIND_AVERAGE,
    KIND_MIN,
    KIND_MAX,
    KIND_VARIANCE
} Kind;

/* One aggregate in the making. */
typedef struct Build {
    Aggregation *aggregation;
    Translator *translator;
    int level;
    Value input;
    Output output;
} Build;

/* clang-format off */
#define NUMBERS(name) \
    case F_##name##_INT2: case F_##name##_INT4: case F_##name##_INT8: \
    case F_##name##_FLOAT4: case F_##name##_FLOAT8: case F_##name##_NUMERIC
#define ORDERED_TYPES(name) \
    NUMBERS(name): case F_##name##_DATE: case F_##name##_TIME: case F_##name##_TIMESTAMP: \
    case F_##name##_TIMESTAMPTZ: case F_##name##_TEXT: case F_##name##_BPCHAR: case F_##name##_ANYENUM

static Kind kind_of(Oid function, int *variant) {
    switch (function) {
    case F_COUNT_: case F_COUNT_ANY: return KIND_COUNT;
    NUMBERS(SUM): return KIND_SUM;
    NUMBERS(AVG): return KIND_AVERAGE;
    ORDERED_TYPES(MIN): case F_BOOL_AND: case F_EVERY: return KIND_MIN;
    ORDERED_TYPES(MAX): case F_BOOL_OR: return KIND_MAX;
    NUMBERS(VAR_POP): *variant = 0; return KIND_VARIANCE;
    NUMBERS(VAR_SAMP): NUMBERS(VARIANCE): *variant = STATISTIC_SAMPLE; return KIND_VARIANCE;
    NUMBERS(STDDEV_POP): *variant = STATISTIC_ROOT; return KIND_VARIANCE;
    NUMBERS(STDDEV_SAMP): NUMBERS(STDDEV):
        *variant = STATISTIC_SAMPLE | STATISTIC_ROOT; return KIND_VARIANCE;
    default:
        return is_bytea_max(function) ? KIND_MAX
             : is_bytea_min(function) || aggregate_by_key(function) != BY_NO_KEY ? KIND_MIN : KIND_NONE;
    }
}
/* clang-format on */

static bool is_float(const Value *value) {
    return value->type == FLOAT4OID || value->type == FLOAT8OID;
}

const Aggref *aggregate_for_state(const Aggref *aggregate, List *all) {
    ListCell *cell;

    foreach (cell, all) {
        const Aggref *other = lfirst(cell);
        if (has_partial_state(aggregate) && other->aggtransno == aggregate->aggtransno &&
            kind_of(other->aggfnoid, &(int){0}) == KIND_VARIANCE)
            return other;
    }
    return aggregate;
}

bool aggregate_is_distinct(const Aggref *aggregate) {
    Kind kind = kind_of(aggregate->aggfnoid, &(int){0});
    return aggregate->aggdistinct && kind != KIND_MIN && kind != KIND_MAX;
}

bool aggregate_ignores_order(const Aggref *aggregate) {
    Kind kind = kind_of(aggregate->aggfnoid, &(int){0});
    bool adds_up = kind == KIND_SUM || kind == KIND_AVERAGE || kind == KIND_VARIANCE;
    Oid input = adds_up ? linitial_oid(aggregate->aggargtypes) : InvalidOid;

    return kind != KIND_NONE && input != FLOAT4OID && input != FLOAT8OID;
}

/* gpu_min_by is the least value among the rows that have their group's best key. */
static Term *has_best_key(Translator *translator, const Aggref *aggregate, Term *is_counted,
                          List *group_keys, Estimate estimate) {
    Expr *argument = lsecond_node(TargetEntry, aggregate->args)->expr;
    Value key = translate_where(translator, is_counted, argument);
    Term *order = is_float(&key) ? without_negative_zero(key.term) : key.term;
    bool wants_greatest = aggregate_by_key(aggregate->aggfnoid) == BY_GREATEST_KEY;

    require_plain_equality(translator, argument, aggregate->inputcollid);
    key.null = either(key.null, negation(is_counted));
    if (has_order_keys(&key, aggregate->inputcollid))
        drop_losing_texts(translator, &key, wants_greatest, group_keys, estimate);
    if (type_encoding(key.type) == ENCODING_DICTIONARY)
        order = rank_codes(translator, &key, aggregate->inputcollid, 0).of_row;
    Term *has_key = negation(key.null), *merit = distance_from_worst(order, wants_greatest);
    GroupBests best = greatest_in_group(translator, narrow_keys(translator, group_keys),
                                        choose(has_key, merit, constant(0)), estimate);
    /* The bounds of ranks and of `of_row` can follow from codes. */
    return opaque(both(has_key, binary(OP_EQUAL, merit, best.of_row)));
}

Value aggregate_input(Translator *translator, const Aggref *aggregate, List *group_keys,
                      Estimate estimate) {
    Kind kind = kind_of(aggregate->aggfnoid, &(int){0});
    Value input = plain_value(BOOLOID, constant(true));

    if (kind == KIND_NONE)
        decline(translator, "aggregate %s is not supported", format_procedure(aggregate->aggfnoid));
    if (aggregate->aggorder)
        decline(translator, "an aggregate has ORDER BY");

    Term *is_counted = aggregate->aggfilter
                           ? is_true(translate_expr(translator, aggregate->aggfilter))
                           : constant(true);
    if (aggregate->args) {
        Expr *argument = linitial_node(TargetEntry, aggregate->args)->expr;
        if (kind != KIND_COUNT || !translate_stand_in(translator, argument, &input))
            input = translate_where(translator, is_counted, argument);
        if (aggregate_is_distinct(aggregate) || kind == KIND_MIN || kind == KIND_MAX)
            require_plain_equality(translator, argument, aggregate->inputcollid);
    }
    if (list_length(aggregate->args) == 2)
        is_counted = has_best_key(translator, aggregate, is_counted, group_keys, estimate);
    input.null = either(input.null, negation(is_counted));
    if ((kind == KIND_MIN || kind == KIND_MAX) && has_order_keys(&input, aggregate->inputcollid))
        drop_losing_texts(translator, &input, kind == KIND_MAX, group_keys, estimate);
    if (kind == KIND_COUNT) {
        input.display_scale = constant(0);
        input.term = is_float(&input) ? without_negative_zero(input.term) : input.term;
    }
    return input;
}

static Term *unless_null(const Build *build, Term *term) {
    return choose(build->input.null, constant(0), term);
}

static Term *total(Build *build, Term *addend) {
    Grouping *levels = build->aggregation->levels;
    Term *sum = grouping_total(&levels[build->level], unless_null(build, addend));

    if (build->level + 1 == build->aggregation->level_count)
        return sum;
    return term_assume(grouping_total(&levels[1], sum), sum->low, sum->high);
}

/* A group without values has any result. */
static Term *extreme(Build *build, Term *term, bool is_greatest) {
    Term *distance = unless_null(build, distance_from_worst(term, is_greatest));

    for (int level = build->level; level < build->aggregation->level_count; level++)
        distance = grouping_greatest(&build->aggregation->levels[level], distance);
    return term_assume(is_greatest ? with_constant(OP_ADD, distance, term->low)
                                   : binary(OP_SUBTRACT, constant(term->high), distance),
                       term->low, term->high);
}

static void doubt_if(Build *build, Term *condition) {
    build->aggregation->doubts =
        lappend(build->aggregation->doubts, both(condition, negation(build->output.value.null)));
}

Term *aggregate_agreed(Aggregation *aggregation, Term *term, Term *null) {
    Build build = {aggregation, .input.null = null, .output.value.null = constant(false)};
    Term *greatest = extreme(&build, term, true);

    /* Without values, the least comes out above the greatest. */
    doubt_if(&build, binary(OP_LESS, extreme(&build, term, false), greatest));
    return greatest;
}

static void add_limb(Limbs *limbs, Term *term, int shift) {
    limbs->terms = lappend(limbs->terms, term);
    limbs->shifts = lappend_int(limbs->shifts, shift);
}

/* How many bits an addend may have for its total to fit a word. */
static int limb_bits(const Build *build) {
    return 63 - bit_length(Max(build->aggregation->levels[0].rows, 1));
}

static bool fits_limb(const Build *build, const Term *term) {
    return term->low >= -(INT64_C(1) << limb_bits(build)) && term->high <= INT64_C(1)
                                                                               << limb_bits(build);
}

static void add_up_integers(Build *build, Limbs *limbs, Term *term, int shift) {
    int64 offset;

    if (!fits_limb(build, term)) {
        add_limb(limbs, total(build, with_constant(OP_AND, term, PG_UINT32_MAX)), shift);
        add_limb(limbs, total(build, with_constant(OP_SHIFT_RIGHT, term, 32)), shift + 32);
    } else if (is_offset(term, &offset) && fits_limb(build, term->operands[0])) {
        /* The sums of x + 1 and x + 2 share their accumulators. */
        int64 rows = (int64)build->aggregation->levels[0].rows;
        Term *sum = binary(OP_ADD, total(build, term->operands[0]),
                           with_constant(OP_MULTIPLY, total(build, constant(1)), offset));
        add_limb(limbs, term_assume(sum, Min(term->low, 0) * rows, Max(term->high, 0) * rows),
                 shift);
    } else {
        add_limb(limbs, total(build, term), shift);
    }
}

static void add_up_floats(Build *build, Limbs *limbs, Term *term, int lowest_bit, int highest_bit) {
    int bits = Min(limb_bits(build), DBL_MANT_DIG - 1); /* approximate_output needs exact digits */
    int64 bound = (int64)low_bits(bits);

    for (int shift = lowest_bit; shift < highest_bit; shift += bits)
        add_limb(limbs,
                 total(build,
                       term_assume(term_apply(OP_FLOAT_LIMB, term, constant(shift), constant(bits)),
                                   -bound, bound)),
                 shift);
}

static void build_exact_sum(Build *build, Kind kind) {
    Output *output = &build->output;
    Term *term = build->input.term;

    add_up_integers(build, &output->sum, term, 0);
    output->value.scale = build->input.scale;
    output->value.display_scale = extreme(build, build->input.display_scale, true);
    if (kind == KIND_SUM && list_length(output->sum.terms) == 1)
        output->value.term = linitial(output->sum.terms);
    else
        output->finish = kind == KIND_SUM       ? finish_exact_sum
                         : kind == KIND_AVERAGE ? finish_exact_average
                                                : finish_exact_variance;
    if (kind != KIND_VARIANCE)
        return;

    /* By halves, so that each product fits. */
    if (term->low < -(INT64_C(1) << 62) || term->high >= INT64_C(1) << 62)
        decline(build->translator, "the values are too large to square");
    bool is_narrow = term->low >= PG_INT32_MIN && term->high <= PG_INT32_MAX;
    Term *upper = is_narrow ? constant(0) : with_constant(OP_SHIFT_RIGHT, term, 31);
    Term *lower = is_narrow ? term : with_constant(OP_AND, term, PG_INT32_MAX);
    add_up_integers(build, &output->squares, binary(OP_MULTIPLY, lower, lower), 0);
    add_up_integers(build, &output->squares, binary(OP_MULTIPLY, upper, lower), 32);
    add_up_integers(build, &output->squares, binary(OP_MULTIPLY, upper, upper), 62);
}

static void build_float_sum(Build *build, Kind kind) {
    Output *output = &build->output;
    const Value *input = &build->input;
    int total_bits = input->highest_bit + bit_length(build->aggregation->levels[0].rows);

    /* Whether PostgreSQL overflows then depends on its order. An average sums squares too. */
    if (kind == KIND_SUM
            ? total_bits >= (output->value.type == FLOAT4OID ? FLT_MAX_EXP : DBL_MAX_EXP) - 1
            : 2 * (total_bits + 1) >= DBL_MAX_EXP)
        decline(build->translator, "a sum of floats may overflow");
    add_up_floats(build, &output->sum, input->term, input->lowest_bit, input->highest_bit);
    if (!float_is_finite(input))
        output->least = extreme(build, input->term, false);
    if (!float_is_finite(input) || (kind == KIND_SUM && may_be(input->term, ORDERED_NEGATIVE_ZERO)))
        output->greatest = extreme(build, input->term, true);
    output->finish = kind == KIND_SUM       ? finish_float_sum
                     : kind == KIND_AVERAGE ? finish_float_average
                                            : finish_float_variance;
    if (kind != KIND_VARIANCE)
        return;

    if (2 * input->lowest_bit < DBL_MIN_EXP)
        decline(build->translator, "the values are too small to square");
    add_up_floats(build, &output->squares, binary(OP_FLOAT_MULTIPLY, input->term, input->term),
                  2 * input->lowest_bit, 2 * input->highest_bit + 1);
    add_up_floats(build, &output->squares, unary(OP_FLOAT_SQUARE_ERROR, input->term),
                  2 * input->lowest_bit, 2 * input->highest_bit + 1 - DBL_MANT_DIG);
}

/* Equal numerics can differ in their display scale: both ends of that must agree. */
static void build_extreme_of_scales(Build *build, bool is_greatest) {
    const int64 unit = INT64_C(1) << SCALE_BITS;
    Term *shifted = with_constant(OP_MULTIPLY, build->input.term, unit);
    Value *value = &build->output.value;

    if (build->input.term->low <= INT64_MIN / unit || build->input.term->high >= INT64_MAX / unit)
        decline(build->translator, "a numeric has too many digits");
    Term *one_way =
        extreme(build, binary(OP_ADD, shifted, build->input.display_scale), is_greatest);
    Term *other_way = extreme(
        build,
        binary(OP_SUBTRACT, with_constant(OP_ADD, shifted, unit - 1), build->input.display_scale),
        is_greatest);
    value->term = floor_divide(one_way, unit);
    value->display_scale = floor_remainder(one_way, unit);
    doubt_if(build,
             negation(equals(binary(OP_ADD, value->display_scale, floor_remainder(other_way, unit)),
                             unit - 1)));
}

static Term *swap_zeros(Term *ordered) {
    Term *swapped = choose(in_range(ordered, ORDERED_NEGATIVE_ZERO, 0),
                           with_constant(OP_XOR, ordered, -1), ordered);
    return term_assume(swapped, ordered->low, ordered->high);
}

static void build_extreme(Build *build, const Aggref *aggregate, bool is_greatest) {
    Value *value = &build->output.value;
    Term *term = build->input.term, *null = value->null;
    bool has_both_zeros =
        is_float(&build->input) && may_be(term, ORDERED_NEGATIVE_ZERO) && may_be(term, 0);

    *value = build->input;
    value->null = null;
    if (type_encoding(value->type) == ENCODING_DICTIONARY) {
        Ranks ranks = rank_codes(build->translator, &build->input, aggregate->inputcollid, 0);
        Term *rank = extreme(build, ranks.of_row, is_greatest);
        value->term = look_up(ranks.codes, (uint32)rank->high + 1, rank);
        /* Its bounds would tell whether the dictionary was large enough to drop losing texts. */
        value->null = opaque(null);
    } else if (!is_constant(value->display_scale)) {
        build_extreme_of_scales(build, is_greatest);
    } else if (has_both_zeros) {
        /* -0 wins a tie, so that it shows. Whether it met a 0 is not known. */
        value->term = is_greatest ? swap_zeros(extreme(build, swap_zeros(term), true))
                                  : extreme(build, term, false);
        doubt_if(build, equals(value->term, ORDERED_NEGATIVE_ZERO));
    } else {
        value->term = extreme(build, term, is_greatest);
    }
}

Output aggregate_output(Aggregation *aggregation, int level, const Aggref *aggregate, Value input) {
    Build build = {aggregation,
                   aggregation->translator,
                   level,
                   input,
                   {plain_value(aggregate->aggtype, constant(0))}};
    Output *output = &build.output;
    Kind kind = kind_of(aggregate->aggfnoid, &output->variant);
    bool is_never_empty =
        is_always(input.null, false) && aggregation->levels[aggregation->level_count - 1].keys;

    if (!is_never_empty || has_partial_state(aggregate) || kind == KIND_COUNT ||
        kind == KIND_AVERAGE || kind == KIND_VARIANCE) {
        output->count = total(&build, constant(1));
        if (kind != KIND_COUNT)
            output->value.null = in_range(output->count, 0, output->variant & STATISTIC_SAMPLE);
    }
    if (kind == KIND_COUNT)
        output->value.term = output->count;
    else if (kind == KIND_MIN || kind == KIND_MAX)
        build_extreme(&build, aggregate, kind == KIND_MAX);
    else if (is_float(&input))
        build_float_sum(&build, kind);
    else
        build_exact_sum(&build, kind);
    if (has_partial_state(aggregate))
        finish_as_partial_state(build.translator, aggregate, kind == KIND_VARIANCE, output);
    return *output;
}
