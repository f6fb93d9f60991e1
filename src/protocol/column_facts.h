/*
 * What is known of all values of one column. A query's facts are exactly those of its visible rows,
 * except that a dictionary, and so the numbering of its codes, also holds the values of others.
 */
#pragma once

#include "kernels/table/source.h"

typedef enum Encoding {
    ENCODING_NONE, /* the cache cannot hold the type */
    ENCODING_INTEGER,
    ENCODING_FLOAT32,
    ENCODING_FLOAT64,
    ENCODING_DECIMAL,
    ENCODING_DICTIONARY,
} Encoding;

/* Of text, read as UTF-8. Each takes in those before it. */
typedef enum Alphabet {
    ALPHABET_ASCII,
    ALPHABET_PLAIN_CASE, /* no other character has an ASCII letter as its lower case */
    ALPHABET_ANY,
} Alphabet;

typedef struct ColumnFacts {
    int64_t min, max; /* as kernels/table/source.h encodes values; both 0 if there is none */
    bool has_nulls;
    /*
     * Some value has no encoding, and the other facts mean nothing: a numeric is not finite or
     * passes 64 bits at `scale`, or a block's texts are too long to hold.
     */
    bool is_unfit;
    uint8_t scale; /* of a numeric, and of its `min` and `max`: the greatest of any value */
    uint8_t alphabet;
    /* Each finite float is a multiple of 2^lowest_bit, and less than 2^highest_bit in magnitude. */
    int16_t lowest_bit, highest_bit;
    uint32_t dictionary_size;
} ColumnFacts;

/* Equal bits stand for no float, or only zeros. */
static inline void add_float_bits(ColumnFacts *facts, int lowest, int highest) {
    bool is_first = facts->lowest_bit == facts->highest_bit;

    if (lowest >= highest)
        return;
    facts->lowest_bit = (int16_t)(is_first ? lowest : LESSER(facts->lowest_bit, lowest));
    facts->highest_bit = (int16_t)(is_first ? highest : GREATER(facts->highest_bit, highest));
}

static inline void add_float(ColumnFacts *facts, Encoding encoding, int64_t ordered) {
    uint64_t bits = double_to_bits(encoding == ENCODING_FLOAT32 ? ordered_to_float32(ordered)
                                                                : ordered_to_float64(ordered));
    int exponent = (int)(bits >> 52 & 0x7ff), unit = GREATER(exponent, 1) - 1075;
    uint64_t mantissa = (bits & low_bits(52)) | (uint64_t)(exponent > 0) << 52;

    if (mantissa != 0 && exponent != 0x7ff)
        add_float_bits(facts, unit + __builtin_ctzll(mantissa), unit + bit_length(mantissa));
}

static inline Alphabet text_alphabet(const void *text, size_t size) {
    static const char kelvin_sign[] = "\xe2\x84\xaa", dotted_capital_i[] = "\xc4\xb0";
    const uint8_t *bytes = text;
    uint64_t all_bits = 0, word;
    size_t at = 0;

    for (; at + sizeof word <= size; at += sizeof word)
        all_bits |= *(uint64_t *)memcpy(&word, bytes + at, sizeof word);
    for (; at < size; at++)
        all_bits |= bytes[at];
    if (!(all_bits & UINT64_C(0x8080808080808080)))
        return ALPHABET_ASCII;
    return memmem(text, size, kelvin_sign, strlen(kelvin_sign)) ||
                   memmem(text, size, dotted_capital_i, strlen(dotted_capital_i))
               ? ALPHABET_ANY
               : ALPHABET_PLAIN_CASE;
}

static inline void add_text(ColumnFacts *facts, const void *text, size_t size) {
    uint8_t alphabet = text_alphabet(text, size);

    facts->alphabet = GREATER(facts->alphabet, alphabet);
}
