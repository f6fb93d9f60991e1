/* Times of day, and differences of timestamps. As an argument, such an interval is microseconds. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/datetime.h"

#include "src/translator/scalars/scalars.h"

Value timestamp_difference(const Call *call) {
    return plain_value(INTERVALOID,
                       binary(OP_SUBTRACT, ordinary_time(call->translator, call->args[0].term),
                              ordinary_time(call->translator, call->args[1].term)));
}

/* Intervals compare as if each month had 30 days of 24 hours. */
static Term *length_of(const Call *call, int argument) {
    if (!call->fixed[argument])
        return call->args[argument].term;

    const Interval *interval = DatumGetIntervalP(call->fixed[argument]);
    __int128 length = ((__int128)interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
                      interval->time;
    return constant((int64)Max(Min(length, INT64_MAX), INT64_MIN));
}

Value compare_durations(const Call *call) {
    return plain_value(BOOLOID,
                       compare_terms(call->variant, length_of(call, 0), length_of(call, 1)));
}

Value duration_extract(const Call *call) {
    const Value *duration = &call->args[1];
    Value field = plain_value(NUMERICOID, duration->term);
    int unit = unit_of(call);

    if (unit == DTK_EPOCH) {
        field.scale = 6;
        field.display_scale = constant(field.scale);
    } else if (unit == DTK_DAY && duration->type == INTERVALOID) {
        field.term = truncated_division(field.term, constant(USECS_PER_DAY));
    } else if (unit == DTK_HOUR || unit == DTK_MINUTE) {
        /* A time of day can be 24:00. */
        if (unit == DTK_MINUTE || duration->type == INTERVALOID)
            field.term = remainder_of(call->translator, field.term,
                                      constant(unit == DTK_HOUR ? USECS_PER_DAY : USECS_PER_HOUR));
        field.term = truncated_division(field.term, constant(microseconds_in(unit)));
    } else {
        decline_unit(call);
    }
    return field;
}
