/* Turns the tuples of heap pages into the chunks of a segment. */
#pragma once

#include "lib/stringinfo.h"
#include "port/atomics.h"
#include "storage/bufpage.h"

#include "src/cache/scan.h"

/* These bound a reading process's memory, which lies outside the engine and its budget. */
typedef struct EncoderLimits {
    size_t segment_values;
    size_t segment_text; /* in bytes, without those of its largest block */
    size_t block_text;   /* that is detoasted; a column that would pass it is unfit */
} EncoderLimits;

/* A share of the host's budget. Needs an open connection. */
EncoderLimits encoder_limits(void);

/* What all readers together may detoast. A column that would pass it is unfit. */
typedef struct Allowance {
    pg_atomic_uint64 *detoasted_bytes;
    double limit;
    bool is_overdrawn;
} Allowance;

typedef struct Encoder Encoder;

Encoder *encoder_create(Relation relation, const ScanColumn *columns, int column_count,
                        EncoderLimits limits, Allowance *allowance);

/* The page must be pinned, and need not be locked. Blocks come in ascending order. */
void encoder_add_page(Encoder *encoder, BlockNumber block, Page page, const OffsetNumber *offsets,
                      int count);

uint32 encoder_rows(const Encoder *encoder);

/* The index of a column that was unfit in any segment so far, or 0. */
int encoder_unfit_column(const Encoder *encoder);

/* How near the segment is to its limits. Past 1, it should take no other block. */
double encoder_fullness(const Encoder *encoder);

/* Appends the chunks, and starts on the next segment. */
void encoder_write(Encoder *encoder, StringInfo message);
