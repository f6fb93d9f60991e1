/* SQL's functions and operators, as terms. The arguments are not NULL on the guarded rows. */
#pragma once

#include "pgtime.h"

#include "src/translator/translator.h"

typedef enum Comparator { CMP_EQ, CMP_NE, CMP_LT, CMP_LE, CMP_GT, CMP_GE } Comparator;

#define MAX_FUNCTION_ARGUMENTS 3

typedef struct Call {
    Translator *translator;
    int variant; /* from the list of functions: an opcode, a comparator or the like */
    Oid type;    /* of the result */
    Value args[MAX_FUNCTION_ARGUMENTS];
    int arg_count;
    /* By argument: the value of a text or an interval, which must be the same for all rows. */
    Datum fixed[MAX_FUNCTION_ARGUMENTS];
    const pg_tz *zone; /* NULL for the session's */
} Call;

typedef Value Handler(const Call *call);

/* functions.c: the allow-list. Returns false if the function is not on it. */
bool find_handler(Oid function, Handler **handler, int *variant);

/* numbers.c */
Term *compare_terms(Comparator comparator, Term *a, Term *b);
Value rescale(Translator *translator, Value decimal, int scale);
/* The first argument, with the scales of both. `other` gets the second's term. */
Value align_decimals(const Call *call, Term **other);
void require_short_decimal(Translator *translator, const Value *decimal);
Term *truncated_division(Term *a, Term *b);
Term *remainder_of(Translator *translator, Term *a, Term *b);
Handler compare_integers, integer_arithmetic, integer_division, integer_sign, integer_cast;
Handler compare_decimals, decimal_arithmetic, decimal_remainder, decimal_rounding, decimal_typmod,
    decimal_from_integer, decimal_to_integer;
enum { SIGN_KEPT, SIGN_NEGATED, SIGN_DROPPED };
enum { QUOTIENT, REMAINDER };

/* quotients.c */
/* How many decimals of a numeric argument decide the result; -1 if all do. */
int decimals_that_matter(Handler *handler, List *args, int argument);
/* Its variant is that number. For -1, the divisor must be a constant. */
Handler decimal_division;

/* floats.c */
Value float_value(Oid type, Term *term, int lowest_bit, int highest_bit, bool is_finite);
bool float_is_finite(const Value *value);
void float_bits_of(double value, int *lowest_bit, int *highest_bit);
/* The same, but with 0 for -0, so that integers compare as the floats do. */
Term *without_negative_zero(Term *ordered);
Handler compare_floats, float_arithmetic, float_sign, float_rounding, float_cast,
    float_from_integer, float_to_integer, float_from_decimal;

/* datetimes.c */
Handler compare_datetimes, datetime_cast, datetime_is_finite, date_shift, date_difference,
    timestamp_shift, datetime_truncate, datetime_extract, datetime_bin, datetime_at_zone;

/* It fails the stage outside the years 1 to 9999. */
Term *ordinary_time(Translator *translator, Term *time);
/* The DTK_ constant that the first argument names, or -1. */
int unit_of(const Call *call);
_Noreturn void decline_unit(const Call *call);
/* 0 for a day or more. */
int64 microseconds_in(int unit);

/* durations.c. Only the last two take what the first gives. */
Handler timestamp_difference, compare_durations, duration_extract;

/* time_zones.c, for ordinary timestamps */
Term *to_local_time(const Call *call, Term *universal);
Term *to_universal_time(const Call *call, Term *local);
bool zone_offsets_are_multiples(const Call *call, Term *universal, int64 step);
/* Declines an abbreviation whose offset varies, which has rules of its own. */
const pg_tz *find_zone(Translator *translator, Datum name);
