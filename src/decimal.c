#include "postgres.h"

#include "src/compat.h"
#include "src/decimal.h"

/* The header of a stored numeric, which pg_upgrade keeps fixed. */
#define KIND_MASK 0xC000
#define KIND_NEGATIVE 0x4000
#define KIND_SHORT 0x8000
#define KIND_SPECIAL 0xC000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_MAX_SCALE 63
#define SHORT_WEIGHT_MASK 0x7F

/* Enough for 256 bits and the padding of a scale. */
#define MAX_DIGITS 24

DecimalParts decimal_parts(const struct varlena *value) {
    const char *data = VARDATA_ANY(value), *end = data + VARSIZE_ANY_EXHDR(value);
    DecimalParts parts = {0};
    uint16 header;
    int16 weight;

    memcpy(&header, data, sizeof header);
    parts.is_finite = (header & KIND_MASK) != KIND_SPECIAL;
    parts.digits = data + sizeof header;
    if ((header & KIND_MASK) == KIND_SHORT) {
        parts.is_negative = header & SHORT_NEGATIVE;
        parts.display_scale = header >> SHORT_SCALE_SHIFT & SHORT_MAX_SCALE;
        parts.weight = (int8)(header << 1) / 2;
    } else if (parts.is_finite) {
        memcpy(&weight, parts.digits, sizeof weight);
        parts.is_negative = header & KIND_NEGATIVE;
        parts.display_scale = header & LONG_SCALE_MASK;
        parts.weight = weight;
        parts.digits += sizeof weight;
    }
    parts.digit_count = (int)(end - parts.digits) / 2;
    return parts;
}

__attribute__((flatten)) ScaledInteger decimal_to_scaled(const struct varlena *value) {
    static const int32 powers[] = {1, 10, 100, 1000, 10000};
    /* Times these and shifted by 24 bits, a digit that ends in 0 to 3 zeros loses them. */
    static const int64 reciprocals[] = {16777216, 1677722, 167773, 16778};
    DecimalParts parts = decimal_parts(value);
    /* The power of ten at which the last digit stands. */
    int exponent = 4 * (parts.weight + 1 - parts.digit_count) + parts.display_scale;
    bool fits = parts.is_finite && exponent > -4;
    int64 number = 0;

    for (int index = 0; fits && index < parts.digit_count; index++) {
        int cut = index == parts.digit_count - 1 && exponent < 0 ? -exponent : 0;
        uint16 digit;

        memcpy(&digit, parts.digits + index * sizeof digit, sizeof digit);
        fits = !__builtin_mul_overflow(number, powers[4 - cut], &number) &&
               !__builtin_add_overflow(number, digit * reciprocals[cut] >> 24, &number);
    }
    for (; fits && number != 0 && exponent > 0; exponent -= 4)
        fits = !__builtin_mul_overflow(number, powers[Min(exponent, 4)], &number);
    return (ScaledInteger){parts.is_negative ? -number : number, fits ? parts.display_scale : -1};
}

/* Returns the carry out of the top word. */
static uint64 multiply_add(Counter *number, uint64 factor, uint64 carry) {
    for (int word = 0; word < COUNTER_WORDS; word++) {
        unsigned __int128 product = (unsigned __int128)number->words[word] * factor + carry;
        number->words[word] = (uint64)product;
        carry = (uint64)(product >> 64);
    }
    return carry;
}

bool decimal_to_counter(Datum value, Counter *counter) {
    DecimalParts parts = decimal_parts(PG_DETOAST_DATUM_PACKED(value));

    *counter = (Counter){0};
    if (!parts.is_finite || parts.is_negative || parts.digit_count > Max(parts.weight + 1, 0))
        return false;
    for (int index = 0; index <= parts.weight; index++) {
        uint16 digit = 0;
        if (index < parts.digit_count)
            memcpy(&digit, parts.digits + index * sizeof digit, sizeof digit);
        if (multiply_add(counter, DECIMAL_DIGIT_BASE, digit) != 0)
            return false;
    }
    return true;
}

bool decimal_typmod_of(int32 typmod, DecimalTypmod *limits) {
    /* The scale has 11 bits and a sign. */
    *limits = (DecimalTypmod){(typmod - VARHDRSZ) >> 16 & 0xffff,
                              (((typmod - VARHDRSZ) & 0x7ff) ^ 0x400) - 0x400};
    return typmod >= VARHDRSZ;
}

/* Writes digits backwards from `end`, and returns the first. Destroys `number`. */
static int16 *write_digits(Counter *number, int16 *end) {
    const uint64 four_digits = UINT64CONST(10000000000000000);
    int top = COUNTER_WORDS - 1;

    for (;;) {
        while (top > 0 && number->words[top] == 0)
            top--;
        if (top == 0)
            break;
        uint64 rest = 0;
        for (int word = top; word >= 0; word--) {
            unsigned __int128 dividend = (unsigned __int128)rest << 64 | number->words[word];
            number->words[word] = (uint64)(dividend / four_digits);
            rest = (uint64)dividend - number->words[word] * four_digits;
        }
        for (int digit = 0; digit < 4; digit++, rest /= DECIMAL_DIGIT_BASE)
            *--end = (int16)(rest % DECIMAL_DIGIT_BASE);
    }
    for (uint64 rest = number->words[0]; rest != 0; rest /= DECIMAL_DIGIT_BASE)
        *--end = (int16)(rest % DECIMAL_DIGIT_BASE);
    return end;
}

static Datum make_numeric(Counter magnitude, bool is_negative, int fraction_digits,
                          int display_scale) {
    int16 buffer[MAX_DIGITS], *end = buffer + MAX_DIGITS;
    int16 *first = write_digits(&magnitude, end);
    int weight = first == end ? 0 : (int)(end - first) - 1 - fraction_digits;
    bool is_short = display_scale <= SHORT_MAX_SCALE && weight >= -64;

    while (end > first && end[-1] == 0)
        end--;
    if (is_short) {
        *--first = (int16)(KIND_SHORT | (is_negative ? SHORT_NEGATIVE : 0) |
                           display_scale << SHORT_SCALE_SHIFT | (weight & SHORT_WEIGHT_MASK));
    } else {
        *--first = (int16)weight;
        *--first = (int16)((is_negative ? KIND_NEGATIVE : 0) | display_scale);
    }

    size_t size = (end - first) * sizeof *first;
    struct varlena *result = palloc(VARHDRSZ + size);
    SET_VARSIZE(result, VARHDRSZ + size);
    memcpy(VARDATA(result), first, size);
    return PointerGetDatum(result);
}

Datum decimal_from_words(const uint64_t *words, int word_count) {
    Counter magnitude = {0};
    memcpy(magnitude.words, words, word_count * sizeof *words);
    return make_numeric(magnitude, false, 0, 0);
}

Datum decimal_from_int128(__int128 value, int scale, int display_scale) {
    static const uint64 padding[] = {1, 1000, 100, 10};
    unsigned __int128 absolute = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    Counter magnitude = {{(uint64)absolute, (uint64)(absolute >> 64)}};

    multiply_add(&magnitude, padding[scale % 4], 0);
    return make_numeric(magnitude, value < 0, (scale + 3) / 4, display_scale);
}
