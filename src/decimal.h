/* Converts between numeric and multi-word integers, through numeric's stored format. */
#pragma once

#include "kernels/counter.h"

#define DECIMAL_DIGIT_BASE 10000

/* A numeric is the sum of each digit times 10000^(weight - its index). */
typedef struct DecimalParts {
    bool is_finite, is_negative;
    int weight, display_scale, digit_count;
    const char *digits; /* of 16 bits, at any address */
} DecimalParts;

/* The value must be neither compressed nor out of line. */
DecimalParts decimal_parts(const struct varlena *value);

/* `value / 10^scale` */
typedef struct ScaledInteger {
    int64 value;
    int scale;
} ScaledInteger;

/* At its display scale. The scale is negative if it is not finite, or needs more than 64 bits. */
ScaledInteger decimal_to_scaled(const struct varlena *value);

/* Returns false unless the value is a whole number from 0 to 2^256 - 1. */
bool decimal_to_counter(Datum value, Counter *counter);

typedef struct DecimalTypmod {
    int precision, scale;
} DecimalTypmod;

/* Returns false for a typmod that sets no limits. */
bool decimal_typmod_of(int32 typmod, DecimalTypmod *limits);

/* The numeric for `words`, least significant first. */
Datum decimal_from_words(const uint64_t *words, int word_count);

/* The numeric `value / 10^scale`, shown with `display_scale` digits; those beyond must be zero. */
Datum decimal_from_int128(__int128 value, int scale, int display_scale);
