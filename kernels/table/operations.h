/*
 * The pure operations of a program, defined once for the CPU, the GPU and the translator.
 *
 * Each maps up to three 64-bit integers to one, for any input and without trapping. Floats are in
 * their ordered form. NULLs, errors and scales are all the translator's business: it spells them
 * out in these operations.
 */
#pragma once

#include <math.h>

#include "kernels/table/calendar.h"
#include "kernels/table/source.h"

#define WRAPPING(a, operator, b) ((int64_t)((uint64_t)(a) operator(uint64_t)(b)))
#define AS_FLOAT(ordered) ordered_to_float64(ordered)
#define FLOAT_RESULT(value) float64_to_ordered(value)

/* Below this magnitude, a quotient of doubles floors to that of the integers. */
#define SMALL_DIVIDEND (INT64_C(1) << 52)

SHARED_INLINE int64_t truncated_quotient(int64_t a, int64_t b) {
    return b == 0 ? 0 : b == -1 ? WRAPPING(0, -, a) : a / b;
}

/* For a positive divisor. */
SHARED_INLINE int64_t floored_quotient(int64_t a, int64_t b) {
    return b <= 0 ? 0 : a < 0 ? ~(~a / b) : a / b;
}

/* 0 where the integer part does not fit. */
SHARED_INLINE int64_t integer_part(double value) {
    return (int64_t)(value >= -0x1p63 && value < 0x1p63 ? value : 0);
}

SHARED_INLINE bool product_overflows(int64_t a, int64_t b) {
#ifdef __CUDA_ARCH__
    return __mul64hi(a, b) != WRAPPING(a, *, b) >> 63;
#else
    return (__int128)a * b != WRAPPING(a, *, b);
#endif
}

/* The bits of a finite float from 2^lowest up, `count` of them, with its sign. */
SHARED_INLINE int64_t float_limb(int64_t ordered, int64_t lowest, int64_t count) {
    int64_t sign = ordered >> 63, magnitude = ordered ^ sign, exponent = magnitude >> 52;
    uint64_t mantissa = (magnitude & low_bits(52)) | (uint64_t)(exponent != 0) << 52;
    int64_t shift = WRAPPING(GREATER(exponent, 1) - 1075, -, lowest);
    uint64_t moved = shift >= 0 ? mantissa << (shift & 63) : mantissa >> (-(uint64_t)shift & 63);
    int64_t limb = shift > -64 && shift < 64 ? (int64_t)(moved & low_bits(count & 63)) : 0;

    return (limb ^ sign) - sign;
}

SHARED_INLINE uint64_t mix_bits(uint64_t value) {
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

#define FOR_EACH_PURE_OPERATION(X)                                               \
    X(ADD, 2, WRAPPING(a, +, b))                                                 \
    X(SUBTRACT, 2, WRAPPING(a, -, b))                                            \
    X(SUBTRACT_FROM, 2, WRAPPING(b, -, a))                                       \
    X(MULTIPLY, 2, WRAPPING(a, *, b))                                            \
    X(MULTIPLY_ADD, 3, WRAPPING(WRAPPING(a, *, b), +, c))                        \
    X(DIVIDE, 2, truncated_quotient(a, b))                                       \
    X(FLOOR_DIVIDE, 2, floored_quotient(a, b))                                   \
    X(FLOOR_DIVIDE_SMALL, 2, integer_part(floor((double)a / (double)b)))         \
    X(ADD_OVERFLOWS, 2, ((a ^ WRAPPING(a, +, b)) & (b ^ WRAPPING(a, +, b))) < 0) \
    X(SUBTRACT_OVERFLOWS, 2, ((a ^ b) & (a ^ WRAPPING(a, -, b))) < 0)            \
    X(MULTIPLY_OVERFLOWS, 2, product_overflows(a, b))                            \
    X(AND, 2, (a & b))                                                           \
    X(OR, 2, a | b)                                                              \
    X(XOR, 2, a ^ b)                                                             \
    X(SHIFT_RIGHT, 2, a >> (b & 63))                                             \
    X(BIT_OF, 2, b >> (a & 63) & 1)                                              \
    X(MIN, 2, LESSER(a, b))                                                      \
    X(MAX, 2, GREATER(a, b))                                                     \
    X(LESS, 2, a < b)                                                            \
    X(EQUAL, 2, a == b)                                                          \
    X(IN_RANGE, 3, (a >= b) & (a <= c))                                          \
    X(SELECT, 3, a ? b : c)                                                      \
    X(UNLESS, 3, b ? c : a)                                                      \
    X(HASH, 1, (int64_t)(mix_bits(a) >> 32))                                     \
    X(MONTH_OF_DAY, 1, month_of_day(a))                                          \
    X(FIRST_DAY_OF_MONTH, 1, first_day_of_month(a))                              \
    X(FLOAT_ADD, 2, FLOAT_RESULT(AS_FLOAT(a) + AS_FLOAT(b)))                     \
    X(FLOAT_SUBTRACT, 2, FLOAT_RESULT(AS_FLOAT(a) - AS_FLOAT(b)))                \
    X(FLOAT_MULTIPLY, 2, FLOAT_RESULT(AS_FLOAT(a) * AS_FLOAT(b)))                \
    X(FLOAT_DIVIDE, 2, FLOAT_RESULT(AS_FLOAT(a) / AS_FLOAT(b)))                  \
    X(FLOAT_SQUARE_ERROR, 1,                                                     \
      FLOAT_RESULT(fma(AS_FLOAT(a), AS_FLOAT(a), -(AS_FLOAT(a) * AS_FLOAT(a))))) \
    X(FLOAT_NEAREST, 1, FLOAT_RESULT(rint(AS_FLOAT(a))))                         \
    X(FLOAT_FLOOR, 1, FLOAT_RESULT(floor(AS_FLOAT(a))))                          \
    X(FLOAT_CEILING, 1, FLOAT_RESULT(ceil(AS_FLOAT(a))))                         \
    X(FLOAT_TRUNCATE, 1, FLOAT_RESULT(trunc(AS_FLOAT(a))))                       \
    X(FLOAT_LIMB, 3, float_limb(a, b, c))                                        \
    X(FLOAT_TO_REAL, 1, FLOAT_RESULT((float)AS_FLOAT(a)))                        \
    X(FLOAT_TO_INTEGER, 1, integer_part(AS_FLOAT(a)))                            \
    X(INTEGER_TO_FLOAT, 1, FLOAT_RESULT((double)a))                              \
    X(INTEGER_TO_REAL, 1, FLOAT_RESULT((float)a))                                \
    X(WIDEN_REAL, 1, FLOAT_RESULT(ordered_to_float32(a)))

#define OPCODE_CONSTANT(name, operands, result) OP_##name,

typedef enum Opcode {
    FOR_EACH_PURE_OPERATION(OPCODE_CONSTANT)
    /* From the table `index`. A place outside it reads its last entry. */
    OP_LOOKUP,
    OP_SEARCH, /* how many of its ascending entries are at most a */
    OP_TEXT,   /* what its function gives for the code a, worked out on the spot */
    /* From the column `index` of a table. */
    OP_LOAD, /* a numeric comes at scale a */
    OP_LOAD_NULL,
    OP_LOAD_LOCATION,
    /* From the groups of an earlier stage. */
    OP_LOAD_WORD,
    OP_ROW_NUMBER, /* a group's slot; for a table's row, something that tells it from most */

    /* The rest have effects, on live rows only, and no result. */
    OP_FILTER,       /* rows live on where a is not 0 */
    OP_FILTER_RANGE, /* or where column `index` is not NULL, and from a to b unless c is set */
    OP_FAIL_IF,      /* a row where a is not 0 fails the stage */
    OP_FIND_TARGET,  /* the dense slot a; the group of the key in the first registers; a new row */
    OP_WRITE,        /* adds a to the target's word `index`, keeps the greater, or sets it */
    /* Unless the b of an OP_WRITE is 0, its a is from 0 to b. */
    OPCODE_COUNT
} Opcode;

#define COUNT_CASE(name, operands, result) opcode == OP_##name ? (operands):

/* Of a pure operation. */
SHARED_INLINE int opcode_operand_count(int opcode) {
    return FOR_EACH_PURE_OPERATION(COUNT_CASE) 0;
}

/* Its operands, if any, are constants. */
SHARED_INLINE bool opcode_reads_input(int opcode) {
    return (opcode >= OP_LOAD && opcode <= OP_ROW_NUMBER) || opcode == OP_FILTER_RANGE;
}

SHARED_INLINE bool opcode_has_result(int opcode) {
    return opcode < OP_FILTER;
}

#define PURE_CASE(name, operands, result) \
    case OP_##name:                       \
        return result;

SHARED_INLINE int64_t apply_operation(int opcode, int64_t a, int64_t b, int64_t c) {
    switch (opcode) {
        FOR_EACH_PURE_OPERATION(PURE_CASE)
    default:
        return 0;
    }
}
