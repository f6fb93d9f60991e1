/* The built-in functions that the kernels compute. Text has its own, in text.c. */
#include "postgres.h"

#include "utils/fmgroids.h"

#include "src/translator/scalars/scalars.h"

typedef struct Function {
    Oid oid;
    Handler *handler;
    int variant;
} Function;

/* clang-format off */
#define COMPARISONS(prefix, suffix, handler) \
    {F_##prefix##EQ##suffix, handler, CMP_EQ}, {F_##prefix##NE##suffix, handler, CMP_NE}, \
    {F_##prefix##LT##suffix, handler, CMP_LT}, {F_##prefix##LE##suffix, handler, CMP_LE}, \
    {F_##prefix##GT##suffix, handler, CMP_GT}, {F_##prefix##GE##suffix, handler, CMP_GE}

#define INTEGER_OPERATORS(types) \
    COMPARISONS(types, , compare_integers), \
    {F_##types##PL, integer_arithmetic, OP_ADD}, {F_##types##MI, integer_arithmetic, OP_SUBTRACT}, \
    {F_##types##MUL, integer_arithmetic, OP_MULTIPLY}, {F_##types##DIV, integer_division, QUOTIENT}

#define FLOAT_OPERATORS(types) \
    COMPARISONS(types, , compare_floats), \
    {F_##types##PL, float_arithmetic, OP_FLOAT_ADD}, \
    {F_##types##MI, float_arithmetic, OP_FLOAT_SUBTRACT}, \
    {F_##types##MUL, float_arithmetic, OP_FLOAT_MULTIPLY}, \
    {F_##types##DIV, float_arithmetic, OP_FLOAT_DIVIDE}

#define SIGNS(type, handler) \
    {F_##type##UP, handler, SIGN_KEPT}, {F_##type##UM, handler, SIGN_NEGATED}, \
    {F_##type##ABS, handler, SIGN_DROPPED}, {F_ABS_##type, handler, SIGN_DROPPED}

#define INTEGER_FUNCTIONS(type) \
    INTEGER_OPERATORS(type), SIGNS(type, integer_sign), \
    {F_##type##MOD, integer_division, REMAINDER}, \
    {F_MOD_##type##_##type, integer_division, REMAINDER}, \
    {F_FLOAT4_##type, float_from_integer}, {F_FLOAT8_##type, float_from_integer}, \
    {F_##type##_FLOAT4, float_to_integer}, {F_##type##_FLOAT8, float_to_integer}, \
    {F_NUMERIC_##type, decimal_from_integer}, {F_##type##_NUMERIC, decimal_to_integer}

#define DATETIME_FUNCTIONS(type) \
    {F_ISFINITE_##type, datetime_is_finite}, {F_EXTRACT_TEXT_##type, datetime_extract}, \
    {F_DATE_PART_TEXT_##type, datetime_extract}

#define TIMESTAMP_FUNCTIONS(type) \
    DATETIME_FUNCTIONS(type), COMPARISONS(DATE_, _##type, compare_datetimes), \
    COMPARISONS(type##_, _DATE, compare_datetimes), \
    {F_##type##_DATE, datetime_cast}, {F_DATE_##type, datetime_cast}, \
    {F_##type##_PL_INTERVAL, timestamp_shift, OP_ADD}, \
    {F_##type##_MI_INTERVAL, timestamp_shift, OP_SUBTRACT}, \
    {F_DATE_TRUNC_TEXT_##type, datetime_truncate}, {F_TIMEZONE_TEXT_##type, datetime_at_zone}, \
    {F_DATE_BIN_INTERVAL_##type##_##type, datetime_bin}

static const Function functions[] = {
    INTEGER_FUNCTIONS(INT4), INTEGER_FUNCTIONS(INT8), INTEGER_FUNCTIONS(INT2),
    INTEGER_OPERATORS(INT24), INTEGER_OPERATORS(INT42), INTEGER_OPERATORS(INT28),
    INTEGER_OPERATORS(INT82), INTEGER_OPERATORS(INT48), INTEGER_OPERATORS(INT84),
    {F_INT2_INT4, integer_cast}, {F_INT2_INT8, integer_cast}, {F_INT4_INT2, integer_cast},
    {F_INT4_INT8, integer_cast}, {F_INT8_INT2, integer_cast}, {F_INT8_INT4, integer_cast},
    {F_INT4_BOOL, integer_cast}, {F_BOOL_INT4, integer_cast},
    COMPARISONS(BOOL, , compare_integers),

    COMPARISONS(NUMERIC_, , compare_decimals),
    {F_NUMERIC_ADD, decimal_arithmetic, OP_ADD}, {F_NUMERIC_SUB, decimal_arithmetic, OP_SUBTRACT},
    {F_NUMERIC_MUL, decimal_arithmetic, OP_MULTIPLY}, {F_NUMERIC_DIV, decimal_division},
    {F_NUMERIC_MOD, decimal_remainder}, {F_MOD_NUMERIC_NUMERIC, decimal_remainder},
    {F_NUMERIC_UPLUS, integer_sign, SIGN_KEPT}, {F_NUMERIC_UMINUS, integer_sign, SIGN_NEGATED},
    {F_NUMERIC_ABS, integer_sign, SIGN_DROPPED}, {F_ABS_NUMERIC, integer_sign, SIGN_DROPPED},
    {F_ROUND_NUMERIC, decimal_rounding, OP_FLOAT_NEAREST},
    {F_ROUND_NUMERIC_INT4, decimal_rounding, OP_FLOAT_NEAREST},
    {F_TRUNC_NUMERIC, decimal_rounding, OP_FLOAT_TRUNCATE},
    {F_TRUNC_NUMERIC_INT4, decimal_rounding, OP_FLOAT_TRUNCATE},
    {F_FLOOR_NUMERIC, decimal_rounding, OP_FLOAT_FLOOR},
    {F_CEIL_NUMERIC, decimal_rounding, OP_FLOAT_CEILING},
    {F_CEILING_NUMERIC, decimal_rounding, OP_FLOAT_CEILING},
    {F_NUMERIC_NUMERIC_INT4, decimal_typmod},

    FLOAT_OPERATORS(FLOAT8), FLOAT_OPERATORS(FLOAT4), FLOAT_OPERATORS(FLOAT48),
    FLOAT_OPERATORS(FLOAT84), SIGNS(FLOAT4, float_sign), SIGNS(FLOAT8, float_sign),
    {F_FLOAT8_FLOAT4, float_cast}, {F_FLOAT4_FLOAT8, float_cast},
    {F_FLOAT8_NUMERIC, float_from_decimal}, {F_FLOAT4_NUMERIC, float_from_decimal},
    {F_ROUND_FLOAT8, float_rounding, OP_FLOAT_NEAREST},
    {F_TRUNC_FLOAT8, float_rounding, OP_FLOAT_TRUNCATE},
    {F_FLOOR_FLOAT8, float_rounding, OP_FLOAT_FLOOR},
    {F_CEIL_FLOAT8, float_rounding, OP_FLOAT_CEILING},
    {F_CEILING_FLOAT8, float_rounding, OP_FLOAT_CEILING},

    COMPARISONS(DATE_, , compare_integers), COMPARISONS(TIME_, , compare_integers),
    COMPARISONS(TIMESTAMP_, , compare_integers), COMPARISONS(TIMESTAMPTZ_, , compare_integers),
    COMPARISONS(TIMESTAMP_, _TIMESTAMPTZ, compare_datetimes),
    COMPARISONS(TIMESTAMPTZ_, _TIMESTAMP, compare_datetimes),
    DATETIME_FUNCTIONS(DATE), TIMESTAMP_FUNCTIONS(TIMESTAMP), TIMESTAMP_FUNCTIONS(TIMESTAMPTZ),
    {F_TIMESTAMP_TIMESTAMPTZ, datetime_cast}, {F_TIMESTAMPTZ_TIMESTAMP, datetime_cast},
    {F_DATE_PLI, date_shift, OP_ADD}, {F_DATE_MII, date_shift, OP_SUBTRACT},
    {F_DATE_MI, date_difference}, {F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, datetime_truncate},
    COMPARISONS(INTERVAL_, , compare_durations),
    {F_EXTRACT_TEXT_INTERVAL, duration_extract}, {F_EXTRACT_TEXT_TIME, duration_extract},
    {F_DATE_PL_INTERVAL, timestamp_shift, OP_ADD},
    {F_DATE_MI_INTERVAL, timestamp_shift, OP_SUBTRACT},
};
/* clang-format on */

bool find_handler(Oid function, Handler **handler, int *variant) {
    for (const Function *entry = functions; entry < functions + lengthof(functions); entry++)
        if (entry->oid == function) {
            *handler = entry->handler;
            *variant = entry->variant;
            return true;
        }
    return false;
}
