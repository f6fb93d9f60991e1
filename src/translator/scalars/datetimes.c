/* Dates and timestamps. What needs the calendar takes the years 1 to 9999, and fails on others. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "src/compat.h"
#include "src/translator/scalars/scalars.h"

#define FIRST_ORDINARY_TIME (FIRST_ORDINARY_DAY * USECS_PER_DAY)
#define LAST_ORDINARY_TIME ((LAST_ORDINARY_DAY + 1) * USECS_PER_DAY - 1)
#define UNIX_DAYS_AT_EPOCH (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
/* Day 0 was a Saturday. */
#define DAYS_SINCE_MONDAY_AT_EPOCH 5

/* That of -infinity is its complement. */
static int64 infinity_of(Oid type) {
    return type == DATEOID ? DATEVAL_NOEND : DT_NOEND;
}

static Term *is_finite(const Value *value) {
    return in_range(value->term, ~infinity_of(value->type) + 1, infinity_of(value->type) - 1);
}

Term *ordinary_time(Translator *translator, Term *time) {
    return require_range(translator, time, FIRST_ORDINARY_TIME, LAST_ORDINARY_TIME);
}

/* As a timestamp without time zone. */
static Term *local_time(const Call *call, const Value *value) {
    Translator *translator = call->translator;

    if (value->type == DATEOID)
        return with_constant(
            OP_MULTIPLY,
            require_range(translator, value->term, FIRST_ORDINARY_DAY, LAST_ORDINARY_DAY),
            USECS_PER_DAY);
    Term *time = ordinary_time(translator, value->term);
    return value->type == TIMESTAMPOID ? time
                                       : ordinary_time(translator, to_local_time(call, time));
}

static Term *from_local_time(const Call *call, Term *local, Oid type) {
    return type == DATEOID        ? floor_divide(local, USECS_PER_DAY)
           : type == TIMESTAMPOID ? local
                                  : to_universal_time(call, local);
}

/* Applies `finite_case` to the finite values of `value`, and keeps its infinities. */
static Value keeping_infinities(const Call *call, const Value *value,
                                Term *(*finite_case)(const Call *, const Value *)) {
    Translator *translator = call->translator;
    Term *guard = translator->guard, *finite = is_finite(value);

    translator->guard = both(guard, finite);
    Term *result = finite_case(call, value);
    translator->guard = guard;
    Term *infinite = choose(in_range(value->term, 0, INT64_MAX), constant(infinity_of(call->type)),
                            constant(~infinity_of(call->type)));
    return plain_value(call->type, choose(finite, result, infinite));
}

static Term *cast_finite(const Call *call, const Value *value) {
    return from_local_time(call, local_time(call, value), call->type);
}

Value datetime_cast(const Call *call) {
    return keeping_infinities(call, &call->args[0], cast_finite);
}

Value datetime_at_zone(const Call *call) {
    Call in_zone = *call;

    in_zone.zone = find_zone(call->translator, call->fixed[0]);
    return keeping_infinities(&in_zone, &call->args[1], cast_finite);
}

Value compare_datetimes(const Call *call) {
    bool has_zone = call->args[0].type == TIMESTAMPTZOID || call->args[1].type == TIMESTAMPTZOID;
    Call cast = {call->translator, .type = has_zone ? TIMESTAMPTZOID : TIMESTAMPOID},
         comparison = *call;

    for (Value *value = comparison.args; value < comparison.args + 2; value++)
        if (value->type != cast.type)
            *value = keeping_infinities(&cast, value, cast_finite);
    return compare_integers(&comparison);
}

Value datetime_is_finite(const Call *call) {
    return plain_value(BOOLOID, is_finite(&call->args[0]));
}

static Term *shift_finite_date(const Call *call, const Value *date) {
    return require_range(call->translator, binary(call->variant, date->term, call->args[1].term),
                         DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
                         DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1);
}

Value date_shift(const Call *call) {
    return keeping_infinities(call, &call->args[0], shift_finite_date);
}

Value date_difference(const Call *call) {
    fail_if(call->translator, negation(both(is_finite(&call->args[0]), is_finite(&call->args[1]))));
    return plain_value(INT4OID, binary(OP_SUBTRACT, call->args[0].term, call->args[1].term));
}

static Term *day_of(Term *local) {
    return floor_divide(local, USECS_PER_DAY);
}

static Term *round_down(Term *term, int64 unit) {
    return with_constant(OP_MULTIPLY, floor_divide(term, unit), unit);
}

/* The day of the month stays, or becomes the last if the month is too short. */
static Term *add_months(Translator *translator, Term *local, int64 months) {
    Term *day = day_of(local), *month = unary(OP_MONTH_OF_DAY, day);
    Term *target =
        require_range(translator, with_constant(OP_ADD, month, months),
                      month_of_day(FIRST_ORDINARY_DAY), month_of_day(LAST_ORDINARY_DAY) - 1);
    Term *same_day =
        binary(OP_ADD, unary(OP_FIRST_DAY_OF_MONTH, target),
               term_assume(binary(OP_SUBTRACT, day, unary(OP_FIRST_DAY_OF_MONTH, month)), 0, 30));
    Term *last_day = with_constant(
        OP_SUBTRACT, unary(OP_FIRST_DAY_OF_MONTH, with_constant(OP_ADD, target, 1)), 1);

    return binary(OP_ADD,
                  with_constant(OP_MULTIPLY, binary(OP_MIN, same_day, last_day), USECS_PER_DAY),
                  floor_remainder(local, USECS_PER_DAY));
}

/* Months, then days, each in local time; then the rest. */
static Term *shift_finite_timestamp(const Call *call, const Value *value) {
    Translator *translator = call->translator;
    const Interval *interval = DatumGetIntervalP(call->fixed[1]);
    int64 sign = call->variant == OP_ADD ? 1 : -1;
    Value time =
        value->type == DATEOID ? plain_value(TIMESTAMPOID, local_time(call, value)) : *value;

    if (interval->month != 0)
        time.term = from_local_time(
            call, add_months(translator, local_time(call, &time), sign * interval->month),
            time.type);
    if (interval->day != 0) {
        Term *days = checked(translator, OP_MULTIPLY, constant(sign * interval->day),
                             constant(USECS_PER_DAY));
        time.term = from_local_time(
            call,
            ordinary_time(translator, checked(translator, OP_ADD, local_time(call, &time), days)),
            time.type);
    }
    return ordinary_time(translator,
                         checked(translator, call->variant, time.term, constant(interval->time)));
}

Value timestamp_shift(const Call *call) {
    const Interval *interval = DatumGetIntervalP(call->fixed[1]);

    /* An infinite interval, or one that cannot be negated, matters to infinite timestamps too. */
    if (interval->month == PG_INT32_MAX || interval->month == PG_INT32_MIN ||
        interval->day == PG_INT32_MIN || interval->time == PG_INT64_MIN)
        decline(call->translator, "the interval is too long");
    return keeping_infinities(call, &call->args[0], shift_finite_timestamp);
}

int unit_of(const Call *call) {
    const text *name = DatumGetTextPP(call->fixed[0]);
    char *lower =
        downcase_truncate_identifier(VARDATA_ANY(name), (int)VARSIZE_ANY_EXHDR(name), false);
    int unit, kind = DecodeUnits(0, lower, &unit);

    if (kind == UNKNOWN_FIELD)
        kind = DecodeSpecial(0, lower, &unit);
    return kind == UNITS || (kind == RESERV && unit == DTK_EPOCH) ? unit : -1;
}

void decline_unit(const Call *call) {
    decline(call->translator, "the unit of time is not supported");
}

static Term *days_since_monday(Term *day) {
    return floor_remainder(with_constant(OP_ADD, day, DAYS_SINCE_MONDAY_AT_EPOCH), 7);
}

static Term *start_of_period(Term *day, int64 months) {
    return unary(OP_FIRST_DAY_OF_MONTH, round_down(unary(OP_MONTH_OF_DAY, day), months));
}

int64 microseconds_in(int unit) {
    return unit == DTK_HOUR       ? USECS_PER_HOUR
           : unit == DTK_MINUTE   ? USECS_PER_MINUTE
           : unit == DTK_SECOND   ? USECS_PER_SEC
           : unit == DTK_MILLISEC ? 1000
                                  : unit == DTK_MICROSEC;
}

static Term *truncate_finite(const Call *call, const Value *value) {
    Term *local = local_time(call, value), *day = day_of(local);
    int unit = unit_of(call);
    int64 step = microseconds_in(unit);

    /* Within a day, the zone's offset stays as it was. */
    if (step != 0) {
        Term *time = ordinary_time(call->translator, value->term);
        Term *past = floor_remainder(local, step);
        bool is_offset_whole =
            value->type == TIMESTAMPOID || zone_offsets_are_multiples(call, time, step);
        return is_offset_whole ? round_down(time, step) : binary(OP_SUBTRACT, time, past);
    }
    if (unit == DTK_WEEK)
        day = binary(OP_SUBTRACT, day, days_since_monday(day));
    else if (unit == DTK_MONTH || unit == DTK_QUARTER || unit == DTK_YEAR)
        day = start_of_period(day, unit == DTK_MONTH     ? 1
                                   : unit == DTK_QUARTER ? 3
                                                         : MONTHS_PER_YEAR);
    else if (unit != DTK_DAY)
        decline_unit(call);
    return from_local_time(call, with_constant(OP_MULTIPLY, day, USECS_PER_DAY), call->type);
}

Value datetime_truncate(const Call *call) {
    Call in_zone = *call;

    if (call->arg_count == 3)
        in_zone.zone = find_zone(call->translator, call->fixed[2]);
    return keeping_infinities(&in_zone, &call->args[1], truncate_finite);
}

static Term *days_into_period(Term *day, int64 months) {
    return term_assume(binary(OP_SUBTRACT, day, start_of_period(day, months)), 0, 31 * months - 1);
}

static Term *date_field(const Call *call, Term *day, int unit) {
    Term *month = unary(OP_MONTH_OF_DAY, day);
    /* An ISO week belongs to the year of its Thursday. */
    Term *thursday =
        term_assume(with_constant(OP_ADD, binary(OP_SUBTRACT, day, days_since_monday(day)), 3),
                    FIRST_ORDINARY_DAY, LAST_ORDINARY_DAY);
    Term *from_zero;

    switch (unit) {
    case DTK_YEAR:
        return floor_divide(month, MONTHS_PER_YEAR);
    case DTK_DECADE:
        return floor_divide(month, INT64_C(10) * MONTHS_PER_YEAR);
    case DTK_CENTURY:
    case DTK_MILLENNIUM:
        from_zero = floor_divide(with_constant(OP_SUBTRACT, month, MONTHS_PER_YEAR),
                                 (int64)MONTHS_PER_YEAR * (unit == DTK_CENTURY ? 100 : 1000));
        break;
    case DTK_ISOYEAR:
        return date_field(call, thursday, DTK_YEAR);
    case DTK_DOW:
        return days_since_monday(with_constant(OP_ADD, day, 1));
    case DTK_QUARTER:
        from_zero = floor_remainder(floor_divide(month, 3), 4);
        break;
    case DTK_MONTH:
        from_zero = floor_remainder(month, MONTHS_PER_YEAR);
        break;
    case DTK_WEEK:
        from_zero = floor_divide(days_into_period(thursday, MONTHS_PER_YEAR), 7);
        break;
    case DTK_DAY:
    case DTK_DOY:
        from_zero = days_into_period(day, unit == DTK_DAY ? 1 : MONTHS_PER_YEAR);
        break;
    case DTK_ISODOW:
        from_zero = days_since_monday(day);
        break;
    default:
        decline_unit(call);
    }
    return with_constant(OP_ADD, from_zero, 1);
}

Value datetime_extract(const Call *call) {
    const Value *value = &call->args[1];
    Term *local = local_time(call, value);
    int unit = unit_of(call), decimals = 0;
    bool has_time = value->type != DATEOID;
    Term *field;

    if (unit == DTK_EPOCH) {
        field =
            with_constant(OP_ADD, has_time ? ordinary_time(call->translator, value->term) : local,
                          UNIX_DAYS_AT_EPOCH * USECS_PER_DAY);
        field = has_time ? field : with_constant(OP_MULTIPLY, day_of(field), SECS_PER_DAY);
        decimals = has_time ? 6 : 0;
    } else if (has_time && (unit == DTK_HOUR || unit == DTK_MINUTE)) {
        field = floor_remainder(floor_divide(local, microseconds_in(unit)),
                                unit == DTK_HOUR ? HOURS_PER_DAY : MINS_PER_HOUR);
    } else if (has_time && unit == DTK_SECOND && call->type == NUMERICOID) {
        field = floor_remainder(local, USECS_PER_MINUTE);
        decimals = 6;
    } else {
        field = date_field(call, day_of(local), unit);
    }

    Call cast = {call->translator, .type = call->type, .args = {plain_value(NUMERICOID, field)}};
    cast.args[0].scale = decimals;
    cast.args[0].display_scale = constant(decimals);
    return call->type == NUMERICOID ? cast.args[0] : float_from_decimal(&cast);
}

static Term *bin_finite(const Call *call, const Value *value) {
    const Interval *stride = DatumGetIntervalP(call->fixed[0]);
    __int128 step = (__int128)stride->day * USECS_PER_DAY + stride->time;
    Term *origin = ordinary_time(call->translator, call->args[2].term);

    if (stride->month != 0 || step <= 0 || step > USECS_PER_DAY * 36500 || stride->day < 0)
        decline(call->translator, "date_bin's stride is not supported");
    Term *since = binary(OP_SUBTRACT, ordinary_time(call->translator, value->term), origin);
    return binary(OP_ADD, round_down(since, (int64)step), origin);
}

Value datetime_bin(const Call *call) {
    return keeping_infinities(call, &call->args[1], bin_finite);
}
