/* Turns the tuples of heap pages into the chunks of a segment. */
#pragma once

#include "lib/stringinfo.h"
#include "storage/bufpage.h"

#include "src/cache/values.h"

typedef struct Encoder Encoder;

Encoder *encoder_create(Relation relation, const ScanColumn *columns, int column_count,
                        Allowance *allowance);

/* The page must be pinned, and need not be locked. Blocks come in ascending order. */
void encoder_add_page(Encoder *encoder, BlockNumber block, Page page, const OffsetNumber *offsets,
                      int count);

uint32 encoder_rows(const Encoder *encoder);

/* The index of a column that was unfit in any segment so far, or 0. */
int encoder_unfit_column(const Encoder *encoder);

/* Whether it holds so much text that a segment which may end here should. */
bool encoder_is_large(const Encoder *encoder);

/* Appends the chunks, and starts on the next segment. */
void encoder_write(Encoder *encoder, StringInfo message);
