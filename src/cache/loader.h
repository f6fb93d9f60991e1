/* Brings a table's cache up to date. */
#pragma once

#include "nodes/bitmapset.h"

#include "src/cache/scan.h"

typedef struct Load {
    Relation relation;
    const Bitmapset *attributes; /* or the sizes alone of some, by `column_member` */
    bool is_background;          /* it takes fewer workers, and displaces only idle tables */
    void (*between_segments)(Relation relation); /* optional */

    int workers; /* that helped */
    BlockNumber block_count, visible_count;
    BlockNumber tail_count; /* of blocks after the last that is all-visible */
} Load;

/*
 * Needs an active snapshot and the table's cache lock. It may run out of memory half-way. It leaves
 * out columns whose dictionaries have no room, which only in the background counts as done.
 */
Status load_table(Load *load);

/*
 * One process at a time changes whether a table is chosen, or loads it. Whoever holds this lock has
 * perhaps not committed its choice, so others must not drop what it loads.
 */
typedef enum LockSpan { UNTIL_TRANSACTION_ENDS, UNTIL_UNLOCKED } LockSpan;
bool lock_table_cache(Oid relation, LockSpan span, bool waits);
void unlock_table_cache(Oid relation);
