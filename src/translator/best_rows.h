/* ORDER BY with LIMIT, over a table's rows or over groups. */
#pragma once

#include "src/translator/translator.h"

/* An approximation is well within this many doubles, even of a sum that is rounded to a real. */
#define APPROXIMATION_SLACK (INT64_C(1) << 31)

typedef struct SortKey {
    Expr *expr;
    Oid collation;
    bool is_descending, nulls_first;
    const Value *value;    /* to use in its place, or NULL */
    bool is_approximate;   /* that is a float with nearly the key's order */
    bool only_breaks_ties; /* so it waits for a round of its own, which few queries need */
} SortKey;

/*
 * Keeps at least the stage's first `limit` wanted rows in that order, their ties, and all rows
 * before them. Returns their score, which is never lower for an earlier row; or a constant.
 */
Term *keep_best_rows(Translator *translator, List *sort_keys, int64 limit, Term *is_wanted);

/* Turns pairs of a word and a score into the words of the best and their ties. Returns how many. */
uint64 keep_best_scored(uint64 *rows, uint64 count, int64 limit);
