/* Where values come from (columns, constants and choices between them), and how they end up. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "src/decimal.h"
#include "src/translator/groups/grouping.h"
#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

Value plain_value(Oid type, Term *term) {
    Term *zero = constant(0);
    return (Value){type, term, zero, .display_scale = zero};
}

Value null_value(Oid type) {
    Value value = plain_value(type, constant(0));
    value.null = constant(true);
    return value;
}

static int find_column(const Translator *translator, ScanColumn column) {
    for (int index = 0; index < translator->column_count; index++)
        if (translator->columns[index] == column)
            return index;
    return -1;
}

int column_index(const Translator *translator, ScanColumn column) {
    int index = find_column(translator, column);

    if (index < 0)
        elog(ERROR, "column %d is not in the scan", column);
    return index;
}

Term *row_location(void) {
    return term_input(OP_LOAD_LOCATION, LOCATION_COLUMN, NULL, 0,
                      (int64)MaxBlockNumber << LOCATION_OFFSET_BITS | MaxOffsetNumber);
}

static Term *load_column(const Translator *translator, int index, int scale) {
    const ColumnFacts *facts = &translator->facts[index];
    return term_input(OP_LOAD, index, constant(scale), facts->min, facts->max);
}

static Value read_column(Translator *translator, AttrNumber attribute, int index) {
    Form_pg_attribute definition =
        TupleDescAttr(RelationGetDescr(translator->relation), attribute - 1);
    const ColumnFacts *facts = &translator->facts[index];
    Value value = plain_value(getBaseType(definition->atttypid), load_column(translator, index, 0));

    switch (translator->columns[index] < 0 ? ENCODING_INTEGER : type_encoding(value.type)) {
    case ENCODING_FLOAT32:
        value.term = unary(OP_WIDEN_REAL, value.term);
        /* FALLTHROUGH */
    case ENCODING_FLOAT64:
        value = float_value(value.type, value.term, facts->lowest_bit, facts->highest_bit, false);
        break;
    case ENCODING_DECIMAL:
        value.scale = facts->scale;
        value.display_scale = constant(facts->scale);
        if (scale_varies(definition)) {
            value.term = load_column(translator, index, facts->scale);
            value.display_scale =
                load_column(translator, column_index(translator, (ScanColumn)-attribute), 0);
        }
        break;
    case ENCODING_DICTIONARY:
        value.dictionary = index;
        value.term->reads_codes = !is_constant(value.term);
        break;
    default:
        break;
    }
    value.null = term_input(OP_LOAD_NULL, index, NULL, false, facts->has_nulls);
    return value;
}

bool scale_varies(Form_pg_attribute attribute) {
    int32 typmod = attribute->atttypmod;
    return getBaseTypeAndTypmod(attribute->atttypid, &typmod) == NUMERICOID && typmod < 0;
}

Value column_value(Translator *translator, AttrNumber attribute) {
    int index = find_column(translator, attribute);

    if (index < 0)
        index = column_index(translator, (ScanColumn)-attribute);
    if (!translator->column_values[index].term)
        translator->column_values[index] = read_column(translator, attribute, index);
    return translator->column_values[index];
}

static void encode_decimals(Translator *translator, const Datum *datums, const bool *nulls,
                            uint32 count, int64 *terms, Term *place, Value *value) {
    int64 *display_scales = palloc0(sizeof(int64) * count);
    bool fits = true;

    for (uint32 index = 0; index < count; index++) {
        ScaledInteger decimal = nulls[index]
                                    ? (ScaledInteger){0}
                                    : decimal_to_scaled(PG_DETOAST_DATUM_PACKED(datums[index]));
        CHECK_FOR_INTERRUPTS();
        terms[index] = decimal.value;
        display_scales[index] = decimal.scale;
        value->scale = Max(value->scale, decimal.scale);
        fits &= decimal.scale >= 0 && decimal.scale <= MAX_DECIMAL_SCALE;
    }
    for (uint32 index = 0; index < count && fits; index++)
        fits = !__builtin_mul_overflow(
            terms[index], power_of_ten(value->scale - (int)display_scales[index]), &terms[index]);
    if (!fits)
        decline(translator, "a numeric is a NaN or an infinity, or has over 18 digits");
    value->display_scale = look_up(display_scales, count, place);
}

Value value_from_datums(Translator *translator, Oid type, const Datum *datums, const bool *nulls,
                        uint32 count, Term *place) {
    Value value = null_value(getBaseType(type));
    Encoding encoding = type_encoding(value.type);
    int64 *terms = palloc0(sizeof(int64) * count), *null_flags = palloc(sizeof(int64) * count);
    int16 length = get_typlen(value.type);
    int lowest_bit = PG_INT16_MAX, highest_bit = PG_INT16_MIN;
    int64 some_term = 0;

    if (encoding == ENCODING_NONE)
        decline(translator, "type %s is not supported", format_type_be(type));
    if (count == 0)
        return value;
    if (encoding == ENCODING_DECIMAL)
        encode_decimals(translator, datums, nulls, count, terms, place, &value);
    for (uint32 index = 0; index < count; index++) {
        Datum datum = datums[index];
        CHECK_FOR_INTERRUPTS();
        if ((null_flags[index] = nulls[index]))
            continue;
        if (encoding == ENCODING_INTEGER) {
            terms[index] = length == 1   ? DatumGetBool(datum)
                           : length == 2 ? DatumGetInt16(datum)
                           : length == 4 ? DatumGetInt32(datum)
                                         : DatumGetInt64(datum);
        } else if (encoding == ENCODING_DICTIONARY) {
            terms[index] = label_of(translator, datum, value.type);
        } else if (encoding != ENCODING_DECIMAL) {
            double number =
                encoding == ENCODING_FLOAT32 ? DatumGetFloat4(datum) : DatumGetFloat8(datum);
            terms[index] = float64_to_ordered(number);
            float_bits_of(number, &lowest_bit, &highest_bit);
        }
        some_term = terms[index];
    }
    /* So that NULLs do not widen the bounds. */
    for (uint32 index = 0; index < count; index++)
        terms[index] = nulls[index] ? some_term : terms[index];
    value.term = look_up(terms, count, place);
    value.null = look_up(null_flags, count, place);
    if (lowest_bit <= highest_bit) {
        value.lowest_bit = lowest_bit;
        value.highest_bit = highest_bit;
    }
    return value;
}

Value choose_value(Translator *translator, Term *condition, Value if_true, Value if_false) {
    Term *guard = translator->guard, *null = choose(condition, if_true.null, if_false.null);
    Value *sides[] = {&if_true, &if_false};
    int scale = Max(if_true.scale, if_false.scale),
        dictionary = Max(if_true.dictionary, if_false.dictionary);

    for (int side = 0; side < 2; side++) {
        Term *is_chosen = side == 0 ? condition : negation(condition);
        translator->guard = both(guard, both(is_chosen, negation(sides[side]->null)));
        *sides[side] = dictionary ? recode(translator, *sides[side], dictionary)
                                  : rescale(translator, *sides[side], scale);
    }
    translator->guard = guard;

    /* A side that is always NULL adds nothing but that. */
    Value chosen = is_always(if_true.null, true) ? if_false : if_true;
    if (!is_always(if_true.null, true) && !is_always(if_false.null, true)) {
        chosen.term = choose(condition, if_true.term, if_false.term);
        chosen.display_scale = choose(condition, if_true.display_scale, if_false.display_scale);
        chosen.has_labels = if_true.has_labels || if_false.has_labels;
        chosen.lowest_bit = Min(if_true.lowest_bit, if_false.lowest_bit);
        chosen.highest_bit = Max(if_true.highest_bit, if_false.highest_bit);
    }
    chosen.null = null;
    return chosen;
}

Datum value_datum(const Value *value, const GroupRow *row) {
    int64 term = term_evaluate(value->term, row);

    switch (value->type) {
    case NUMERICOID:
        return decimal_from_int128(term, value->scale,
                                   (int)term_evaluate(value->display_scale, row));
    case FLOAT4OID:
        return Float4GetDatum((float4)ordered_to_float64(term));
    case FLOAT8OID:
        return Float8GetDatum(ordered_to_float64(term));
    default:
        return Int64GetDatum(term);
    }
}

typedef struct Evaluation {
    Expr *expr;
    ExprContext *context;
    NullableDatum result;
} Evaluation;

static void evaluate(void *argument) {
    Evaluation *evaluation = argument;
    NullableDatum *result = &evaluation->result;
    Datum value = ExecEvalExprSwitchContext(ExecInitExpr(evaluation->expr, NULL),
                                            evaluation->context, &result->isnull);
    int16 length;
    bool by_value;

    get_typlenbyval(exprType((Node *)evaluation->expr), &length, &by_value);
    result->value = result->isnull ? (Datum)0 : datumCopy(value, by_value, length);
}

Datum evaluate_now(Translator *translator, Expr *expr, bool *is_null) {
    Evaluation evaluation = {expr, translator->context};

    if (IsA(expr, Const)) {
        *is_null = ((Const *)expr)->constisnull;
        return ((Const *)expr)->constvalue;
    }
    if (translator->stage.is_lenient && may_fail(expr))
        decline(translator, "an expression may raise an error that no row gets to");
    *is_null = translator->stage.rows == 0 || is_always(translator->guard, false) ||
               (may_fail(expr) && !some_row_is_guarded(translator));
    if (*is_null)
        return (Datum)0;

    trap_errors(translator, expr, evaluate, &evaluation);
    *is_null = evaluation.result.isnull;
    return evaluation.result.value;
}

Candidates evaluate_candidates(Translator *translator, Expr *expr, bool is_array) {
    Candidates candidates = {exprType((Node *)expr), palloc(sizeof(Datum))};
    Datum value = evaluate_now(translator, expr, &candidates.has_null);
    bool *nulls, by_value;
    int16 length;
    char alignment;
    int count;

    if (!is_array) {
        candidates.values[0] = value;
        candidates.count = !candidates.has_null;
        return candidates;
    }
    candidates.type = get_base_element_type(candidates.type);
    if (candidates.has_null)
        return candidates;
    get_typlenbyvalalign(candidates.type, &length, &by_value, &alignment);
    deconstruct_array(DatumGetArrayTypeP(value), candidates.type, length, by_value, alignment,
                      &candidates.values, &nulls, &count);
    for (int index = 0; index < count; index++)
        if (nulls[index])
            candidates.has_null = true;
        else
            candidates.values[candidates.count++] = candidates.values[index];
    translator->candidate_count += count;
    return candidates;
}

Value any_candidate(const Candidates *candidates, Term *some_match, Term *subject_is_null) {
    Value result = plain_value(BOOLOID, some_match);

    result.null = candidates->has_null ? either(subject_is_null, negation(some_match))
                                       : both(subject_is_null, constant(candidates->count > 0));
    return result;
}
