/*
 * A table's rows as the kernels read them: segments of narrow columns, and dictionaries.
 *
 * Every value is a 64-bit integer whose order is the value's, or a dictionary code:
 *
 *   boolean, integers, date, time, timestamps   the value
 *   real, double precision                      float32_to_ordered, float64_to_ordered
 *   numeric                                     the value times 10^scale
 *   text, uuid, enums, bytea, arrays            its code in the column's dictionary
 */
#pragma once

#include "kernels/column.h"

#define MAX_SCAN_COLUMNS 128
#define MAX_DECIMAL_SCALE 18

/* One column of one segment. Its arrays are aligned to 64 bytes and padded to 64 rows. */
typedef struct Chunk {
    const void *codes;    /* unsigned: a value is `min + code`; a NULL has code 0 */
    const uint8_t *nulls; /* a set bit for each NULL; NULL if there is none */
    int64_t min, max;     /* of the values; both 0 if there is none */
    uint8_t width;        /* of a code: 0, 1, 2, 4 or 8 bytes */
    uint8_t scale;        /* of a numeric */
    /* In a chunk of locations, a row is at block `min + code / stride`, offset `code % stride`. */
    uint16_t stride;
} Chunk;

typedef enum SegmentUse {
    SEGMENT_UNUSED, /* its chunks may be anything */
    SEGMENT_WHOLE,
    SEGMENT_PARTIAL, /* only the rows of served blocks count */
} SegmentUse;

/* Column 0 of every scan is the rows' locations. */
#define LOCATION_COLUMN 0

/* The struct is in host memory. What it points to is readable by the engine that runs. */
typedef struct Source {
    uint32_t segment_count;
    uint32_t max_rows;                      /* that are read of one segment */
    const uint32_t *rows;                   /* by segment */
    const uint8_t *uses;                    /* a SegmentUse by segment; NULL if all are whole */
    const uint64_t *served_blocks;          /* a bit by block number, if a segment is partial */
    const Chunk *columns[MAX_SCAN_COLUMNS]; /* by the scan's column, then by segment */
} Source;

#define DICTIONARY_PAGE_CODES 65536

/* The entries of consecutive codes. At least 64 bytes can be read past the last one. */
typedef struct DictionaryPage {
    const uint32_t *offsets; /* `count + 1` of them, from 0 */
    const uint8_t *bytes;    /* aligned to 64 */
    uint32_t count;
} DictionaryPage;

/* These keep -0 apart, as -1, and make all NaNs one value above infinity. */
#define ORDERED_NAN32 0x7fc00000
#define ORDERED_NAN64 INT64_C(0x7ff8000000000000)
#define ORDERED_NEGATIVE_ZERO (-1)

SHARED_INLINE int64_t float32_to_ordered(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value != value ? ORDERED_NAN32 : bits ^ (bits >> 31 & INT32_MAX);
}

SHARED_INLINE float ordered_to_float32(int64_t ordered) {
    return float_from_bits((uint32_t)(ordered ^ (ordered >> 63 & INT32_MAX)));
}

SHARED_INLINE int64_t float64_to_ordered(double value) {
    int64_t bits = (int64_t)double_to_bits(value);
    return value != value ? ORDERED_NAN64 : bits ^ (bits >> 63 & INT64_MAX);
}

SHARED_INLINE double ordered_to_float64(int64_t ordered) {
    return double_from_bits((uint64_t)(ordered ^ (ordered >> 63 & INT64_MAX)));
}
