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

/* Of rows that end with their score: the least that the first `limit` and their ties have. */
uint64 least_winning_score(const SpooledRows *rows, int64 limit);
