/*
 * A column of fixed-width elements, and the integer keys that put them in PostgreSQL's order.
 *
 * Each element has a slot. That of a NULL holds zero, so sums need not look at the validity bits.
 */
#pragma once

#include "kernels/portable.h"

typedef enum ElementType {
    ELEMENT_BYTE,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
    ELEMENT_TYPE_COUNT
} ElementType;

typedef struct Column {
    const void *values;       /* aligned and padded on the GPU; at any address on the CPU */
    const uint64_t *validity; /* a set bit for each element that is not NULL; NULL if all are */
    uint32_t count;
    ElementType type;
} Column;

/* A sequence of positions in a column: those in `items`, or else 0, step, 2 * step, ... */
typedef struct Positions {
    uint32_t *items;
    uint32_t count;
    uint32_t step;
} Positions;

/* The keys from `low` to `high`, inclusive. */
typedef struct KeyRange {
    int64_t low, high;
} KeyRange;

#define NO_POSITION UINT32_MAX
#define FLOAT32_NAN_KEY 0x7f800001
#define FLOAT64_NAN_KEY INT64_C(0x7ff0000000000001)

/* Runs `statement` with TYPE as a constant, so that the compiler makes one loop for each type. */
#define SPECIALIZE_CASE(constant, ...)     \
    case constant: {                       \
        const ElementType TYPE = constant; \
        __VA_ARGS__;                       \
    } break;
#define SPECIALIZE(type, ...)                         \
    switch (type) {                                   \
        SPECIALIZE_CASE(ELEMENT_BYTE, __VA_ARGS__)    \
        SPECIALIZE_CASE(ELEMENT_INT16, __VA_ARGS__)   \
        SPECIALIZE_CASE(ELEMENT_INT32, __VA_ARGS__)   \
        SPECIALIZE_CASE(ELEMENT_INT64, __VA_ARGS__)   \
        SPECIALIZE_CASE(ELEMENT_FLOAT32, __VA_ARGS__) \
        SPECIALIZE_CASE(ELEMENT_FLOAT64, __VA_ARGS__) \
    default:                                          \
        __builtin_unreachable();                      \
    }

#ifdef __CUDACC__
#define ANY_ADDRESS
#else
#define ANY_ADDRESS __attribute__((aligned(1), may_alias))
#endif
typedef int16_t ANY_ADDRESS StoredInt16;
typedef int32_t ANY_ADDRESS StoredInt32;
typedef int64_t ANY_ADDRESS StoredInt64;

SHARED_INLINE size_t element_size(ElementType type) {
    if (type == ELEMENT_INT64 || type == ELEMENT_FLOAT64)
        return 8;
    return type == ELEMENT_BYTE ? 1 : type == ELEMENT_INT16 ? 2 : 4;
}

SHARED_INLINE bool element_is_float(ElementType type) {
    return type == ELEMENT_FLOAT32 || type == ELEMENT_FLOAT64;
}

/* An integer's value, or a float's representation, sign-extended. */
SHARED_INLINE int64_t element_bits(ElementType type, const void *values, size_t position) {
    switch (element_size(type)) {
    case 1:
        return ((const uint8_t *)values)[position];
    case 2:
        return ((const StoredInt16 *)values)[position];
    case 4:
        return ((const StoredInt32 *)values)[position];
    default:
        return ((const StoredInt64 *)values)[position];
    }
}

SHARED_INLINE double element_as_double(ElementType type, int64_t bits) {
    return type == ELEMENT_FLOAT32 ? (double)float_from_bits((uint32_t)bits)
                                   : double_from_bits((uint64_t)bits);
}

/* Float keys: all NaNs are one key, above infinity, and -0 is the key of 0. */
#define RETURN_FLOAT_KEY(Int, bits, magnitude_mask, nan_key)    \
    Int magnitude = (bits) & (magnitude_mask);                  \
    Int signed_magnitude = (bits) < 0 ? -magnitude : magnitude; \
    return magnitude >= (nan_key) ? (nan_key) : signed_magnitude

/* The key of a type of up to 4 bytes, in 32-bit arithmetic. */
SHARED_INLINE int32_t narrow_key(ElementType type, int32_t bits) {
    if (type != ELEMENT_FLOAT32)
        return bits;
    RETURN_FLOAT_KEY(int32_t, bits, INT32_MAX, FLOAT32_NAN_KEY);
}

SHARED_INLINE int64_t element_key(ElementType type, int64_t bits) {
    if (type != ELEMENT_FLOAT64)
        return type == ELEMENT_FLOAT32 ? narrow_key(type, (int32_t)bits) : bits;
    RETURN_FLOAT_KEY(int64_t, bits, INT64_MAX, FLOAT64_NAN_KEY);
}

/* The bits of an element that has this key. */
SHARED_INLINE int64_t key_to_bits(ElementType type, int64_t key) {
    if (!element_is_float(type) || key >= 0)
        return key;
    return -key | (type == ELEMENT_FLOAT32 ? INT32_MIN : INT64_MIN);
}

/* All keys that elements of a type can have. */
SHARED_INLINE KeyRange key_domain(ElementType type) {
    int64_t high = type == ELEMENT_BYTE      ? UINT8_MAX
                   : type == ELEMENT_FLOAT32 ? FLOAT32_NAN_KEY
                   : type == ELEMENT_FLOAT64 ? FLOAT64_NAN_KEY
                                             : (int64_t)low_bits(8 * element_size(type) - 1);
    KeyRange domain = {type == ELEMENT_BYTE ? 0 : element_is_float(type) ? 1 - high : ~high, high};
    return domain;
}

/* How far a key is from the start of a range, or from its end. */
SHARED_INLINE uint64_t key_offset(KeyRange range, int64_t key, bool from_end) {
    return from_end ? (uint64_t)range.high - (uint64_t)key : (uint64_t)key - (uint64_t)range.low;
}

SHARED_INLINE int key_range_bits(KeyRange range) {
    return bit_length(key_offset(range, range.high, false));
}

SHARED_INLINE int64_t column_key(const Column *column, size_t position) {
    return element_key(column->type, element_bits(column->type, column->values, position));
}

SHARED_INLINE bool column_has_value(const Column *column, size_t position) {
    return column->validity == NULL || (column->validity[position / 64] >> (position % 64) & 1);
}

SHARED_INLINE size_t validity_size(size_t count) {
    return divide_up(count, 64) * sizeof(uint64_t);
}

SHARED_INLINE uint32_t position_at(Positions positions, size_t index) {
    return positions.items ? positions.items[index] : (uint32_t)index * positions.step;
}

/* The least element found so far. To seek the greatest, keys are complemented. */
typedef struct Extreme {
    int64_t key;
    uint32_t position; /* NO_POSITION while there is none */
} Extreme;

SHARED_INLINE Extreme no_extreme(void) {
    Extreme none = {INT64_MAX, NO_POSITION};
    return none;
}

SHARED_INLINE Extreme better_extreme(Extreme a, Extreme b) {
    return b.key < a.key || (b.key == a.key && b.position < a.position) ? b : a;
}
