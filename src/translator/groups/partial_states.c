/*
 * The states that PostgreSQL's own aggregates pass from one plan node to the next, for those whose
 * state is not simply their result.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "src/decimal.h"
#include "src/translator/groups/aggregates.h"

#define NEGATIVE_SIGN 0x4000

enum { HAS_SQUARES = 4, HAS_SPECIAL_COUNTS = 8 };

static Datum array_of_words(Datum *words, int count, Oid type) {
    return PointerGetDatum(
        construct_array(words, count, type, sizeof(int64), true, TYPALIGN_DOUBLE));
}

static Datum finish_integer_state(const Output *output, const GroupRow *row) {
    Datum words[] = {Int64GetDatum(term_evaluate(output->count, row)),
                     Int64GetDatum((int64)exact_sum(&output->sum, row))};
    return array_of_words(words, lengthof(words), INT8OID);
}

/* An average does not use the squares, but they would overflow beside an infinity unless NaN. */
static Datum finish_float_state(const Output *output, const GroupRow *row) {
    double count = (double)term_evaluate(output->count, row);
    double sum = count > 0 ? float_sum(output, row) : 0;
    bool has_squares = count > 0 && (output->variant & HAS_SQUARES || !isfinite(sum));
    Datum words[] = {Float8GetDatum(count), Float8GetDatum(sum),
                     Float8GetDatum(has_squares ? float_deviations(output, row) : 0)};
    return array_of_words(words, lengthof(words), FLOAT8OID);
}

static void send_numeric(StringInfo message, Datum value) {
    DecimalParts parts = decimal_parts((struct varlena *)DatumGetPointer(value));

    pq_sendint32(message, parts.digit_count);
    pq_sendint32(message, parts.weight);
    pq_sendint32(message, parts.is_negative ? NEGATIVE_SIGN : 0);
    pq_sendint32(message, parts.display_scale);
    for (int digit = 0; digit < parts.digit_count; digit++)
        pq_sendint16(message, ((const int16 *)parts.digits)[digit]);
}

static Datum finish_serialized_state(const Output *output, const GroupRow *row) {
    StringInfoData message;

    pq_begintypsend(&message);
    pq_sendint64(&message, term_evaluate(output->count, row));
    send_numeric(&message, decimal_sum(output, row));
    if (output->variant & HAS_SQUARES)
        send_numeric(&message, decimal_squares(output, row));
    if (output->variant & HAS_SPECIAL_COUNTS) {
        /* The greatest scale, and how many have it; then the NaNs and each infinity. */
        pq_sendint32(&message, (int32)term_evaluate(output->value.display_scale, row));
        for (int counter = 0; counter < 4; counter++)
            pq_sendint64(&message, counter == 0);
    }
    return PointerGetDatum(pq_endtypsend(&message));
}

static Oid serializer_of(Oid aggregate) {
    HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
    Oid function = ((Form_pg_aggregate)GETSTRUCT(row))->aggserialfn;

    ReleaseSysCache(row);
    return function;
}

bool has_partial_state(const Aggref *aggregate) {
    return DO_AGGSPLIT_SKIPFINAL(aggregate->aggsplit) &&
           (aggregate->aggtype == BYTEAOID || aggregate->aggtype == INT8ARRAYOID ||
            aggregate->aggtype == FLOAT8ARRAYOID);
}

void finish_as_partial_state(Translator *translator, const Aggref *aggregate, bool is_variance,
                             Output *output) {
    output->variant = is_variance ? HAS_SQUARES : 0;
    output->value.null = constant(false);
    if (aggregate->aggtype != BYTEAOID) {
        output->finish =
            aggregate->aggtype == INT8ARRAYOID ? finish_integer_state : finish_float_state;
        return;
    }

    Oid serializer = serializer_of(aggregate->aggfnoid);
    if (serializer == F_NUMERIC_AVG_SERIALIZE || serializer == F_NUMERIC_SERIALIZE)
        output->variant |= HAS_SPECIAL_COUNTS;
    else if (serializer != F_INT8_AVG_SERIALIZE && serializer != F_NUMERIC_POLY_SERIALIZE)
        decline(translator, "an aggregate cannot be computed partition by partition");
    output->value.null = equals(output->count, 0);
    output->finish = finish_serialized_state;
}
