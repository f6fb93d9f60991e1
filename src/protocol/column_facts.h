/* What is known of all values of one column in a scan. Bounds may be wider than the truth. */
#pragma once

#include "kernels/table/source.h"

/* Of text, read as UTF-8. Each takes in those before it. */
typedef enum Alphabet {
    ALPHABET_ASCII,
    ALPHABET_PLAIN_CASE, /* no other character has an ASCII letter as its lower case */
    ALPHABET_ANY,
} Alphabet;

typedef struct ColumnFacts {
    int64_t min, max; /* as kernels/table/source.h encodes values; both 0 if there is none */
    bool has_nulls;
    /* Some value has no encoding: a numeric that is not finite, or passes 64 bits at `scale`. */
    bool is_unfit;
    uint8_t scale; /* of a numeric, and of its `min` and `max`: the greatest of any chunk */
    uint8_t alphabet;
    /* Each finite float is a multiple of 2^lowest_bit, and less than 2^highest_bit in magnitude. */
    int16_t lowest_bit, highest_bit;
    uint32_t dictionary_size;
} ColumnFacts;
