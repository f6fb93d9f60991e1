/*
 * Sums that do not depend on the order of additions, for up to 2^31 addends.
 *
 * Integers add up in two limbs with deferred carries. Floats add up in a pair of doubles, which
 * holds about 106 bits exactly; what does not fit spills into a WideSum, which holds any sum.
 * Compile without contraction or reassociation of float operations.
 */
#pragma once

#include <math.h>

#include "kernels/column.h"

enum {
    SUM_POSITIVE_INFINITY = 1,
    SUM_NEGATIVE_INFINITY = 2,
    SUM_NAN = SUM_POSITIVE_INFINITY | SUM_NEGATIVE_INFINITY,
    SUM_INEXACT = 4,  /* a spill was dropped: add the values up again, with a WideSum */
    SUM_OVERFLOW = 8, /* finite addends, but no finite result */
};

typedef struct Sum {
    union {
        struct {
            int64_t low, high; /* low + high * 2^32 */
        } limbs;
        struct {
            double high, low; /* once rounded, `high` is the sum */
        } pair;
    };
    uint32_t flags;
} Sum;

#define WIDE_SUM_LIMBS 68

/* Base 2^32 digits of a multiple of 2^-1074, each with room for deferred carries. */
typedef struct WideSum {
    int64_t limbs[WIDE_SUM_LIMBS];
} WideSum;

SHARED_INLINE Sum empty_sum(ElementType type) {
    Sum sum;
    /* -0 is the identity of float addition. */
    sum.limbs.low = element_is_float(type) ? INT64_MIN : 0;
    sum.limbs.high = 0;
    sum.flags = 0;
    return sum;
}

/* Adds to `*sum` and returns the rounding error (Knuth's TwoSum). */
SHARED_INLINE double add_with_error(double *sum, double addend) {
    double total = *sum + addend;
    double absorbed = total - *sum;
    double error = (*sum - (total - absorbed)) + (addend - absorbed);
    *sum = total;
    return error;
}

/* Returns the spill, which is nearly always 0. */
SHARED_INLINE double sum_add_float(Sum *sum, double addend) {
    if (fabs(addend) < 0x1p990) /* 2^31 of these cannot overflow */
        return add_with_error(&sum->pair.low, add_with_error(&sum->pair.high, addend));
    if (fabs(addend) < INFINITY)
        return addend;
    sum->flags |= addend > 0 ? SUM_POSITIVE_INFINITY : addend < 0 ? SUM_NEGATIVE_INFINITY : SUM_NAN;
    return 0;
}

/* Adds an element, and returns the spill. */
SHARED_INLINE double sum_add(Sum *sum, ElementType type, int64_t bits) {
    if (element_is_float(type))
        return sum_add_float(sum, element_as_double(type, bits));
    if (type == ELEMENT_INT64) {
        sum->limbs.low += (uint32_t)bits;
        sum->limbs.high += bits >> 32;
    } else {
        sum->limbs.low += bits;
    }
    return 0;
}

/* On the GPU, a WideSum is shared between threads. */
SHARED_INLINE void wide_sum_add_limb(WideSum *wide, int limb, int64_t amount) {
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)&wide->limbs[limb], (unsigned long long)amount);
#else
    wide->limbs[limb] += amount;
#endif
}

SHARED_INLINE void wide_sum_add(WideSum *wide, double finite) {
    uint64_t bits = double_to_bits(finite);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = (bits & low_bits(52)) | (uint64_t)(exponent != 0) << 52;
    int lowest_bit = GREATER(exponent, 1) - 1;
    uint64_t upper = mantissa >> (32 - lowest_bit % 32);
    int64_t sign = bits >> 63 ? -1 : 1;

    wide_sum_add_limb(wide, lowest_bit / 32, sign * (uint32_t)(mantissa << lowest_bit % 32));
    wide_sum_add_limb(wide, lowest_bit / 32 + 1, sign * (uint32_t)upper);
    wide_sum_add_limb(wide, lowest_bit / 32 + 2, sign * (int64_t)(upper >> 32));
}

/* Keeps a spill in `wide`, or without one marks the sum as inexact. */
SHARED_INLINE void sum_spill(Sum *sum, WideSum *wide, double spill) {
    if (spill == 0)
        return;
    sum->flags |= SUM_INEXACT;
    if (wide)
        wide_sum_add(wide, spill);
}

SHARED_INLINE void sum_merge(Sum *sum, const Sum *other, ElementType type, WideSum *wide) {
    sum->flags |= other->flags;
    if (!element_is_float(type)) {
        sum->limbs.low += other->limbs.low;
        sum->limbs.high += other->limbs.high;
        return;
    }
    sum_spill(sum, wide, sum_add_float(sum, other->pair.high));
    if (other->pair.low != 0)
        sum_spill(sum, wide, sum_add_float(sum, other->pair.low));
}

/* Multiplies by `sign` and carries. Returns whether the number is negative. */
SHARED_INLINE bool wide_sum_carry(WideSum *wide, int sign) {
    int64_t carry = 0;
    for (int limb = 0; limb < WIDE_SUM_LIMBS; limb++) {
        carry += sign * wide->limbs[limb];
        wide->limbs[limb] = (uint32_t)carry;
        carry >>= 32;
    }
    return carry < 0;
}

/* The nearest double, ties to even; an infinity if there is none. Destroys `wide`. */
SHARED_INLINE double wide_sum_round(WideSum *wide) {
    bool negative = wide_sum_carry(wide, 1);
    if (negative)
        wide_sum_carry(wide, -1);

    int top = WIDE_SUM_LIMBS - 1;
    while (top > 0 && wide->limbs[top] == 0)
        top--;
    int length = 32 * top + bit_length((uint64_t)wide->limbs[top]);
    int dropped = GREATER(length - 53, 0);
    uint64_t mantissa = 0;
    for (int bit = length - 1; bit >= dropped; bit--)
        mantissa = mantissa << 1 | (uint64_t)(wide->limbs[bit / 32] >> bit % 32 & 1);

    if (dropped > 0) {
        int half = dropped - 1;
        uint64_t beyond_half = (uint64_t)wide->limbs[half / 32] & low_bits(half % 32);
        for (int limb = 0; limb < half / 32; limb++)
            beyond_half |= (uint64_t)wide->limbs[limb];
        mantissa += (wide->limbs[half / 32] >> half % 32 & 1) && (beyond_half || mantissa % 2);
    }
    /* The mantissa's leading bit, and a carry out of it, raise the exponent. */
    double magnitude = double_from_bits(
        LESSER(((uint64_t)dropped << 52) + mantissa, (uint64_t)FLOAT64_NAN_KEY - 1));
    return negative ? -magnitude : magnitude;
}

/* Whether rounding needs the spills. An infinity or a NaN makes the finite addends irrelevant. */
SHARED_INLINE bool sum_needs_spills(const Sum *sum) {
    return (sum->flags & (SUM_INEXACT | SUM_NAN)) == SUM_INEXACT;
}

/* Rounds a float sum into `pair.high`. `wide` holds its spills, if it needs them. */
SHARED_INLINE void sum_round(Sum *sum, WideSum *wide) {
    uint32_t special = sum->flags & SUM_NAN;

    if (special) {
        sum->pair.high = special == SUM_NAN                 ? (double)NAN
                         : special == SUM_POSITIVE_INFINITY ? (double)INFINITY
                                                            : -(double)INFINITY;
    } else if (wide && sum_needs_spills(sum)) {
        wide_sum_add(wide, sum->pair.high);
        wide_sum_add(wide, sum->pair.low);
        sum->pair.high = wide_sum_round(wide);
    } else if (sum->pair.low != 0) {
        sum->pair.high += sum->pair.low;
    }
    sum->pair.low = 0;
    sum->flags = !special && fabs(sum->pair.high) == INFINITY ? SUM_OVERFLOW : 0;
}
