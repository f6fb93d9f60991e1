/* One stage that groups rows: it packs the keys into words, and gives each accumulator a word. */
#pragma once

#include "src/translator/translator.h"

/* What the planner expects. It only sizes the first attempt. */
typedef struct Estimate {
    double rows, groups;
} Estimate;

typedef struct Grouping {
    uint64 rows; /* at most */
    SinkShape sink;
    List *packed_keys; /* terms over the rows: the slot, or the key's words */
    List *addends;     /* terms over the rows, one for each accumulator */
    List *keys;        /* the key terms again, as terms over the groups */
} Grouping;

Grouping grouping_begin(Translator *translator, uint64 rows, List *keys, Estimate estimate);

/* These return terms over the groups. A total must fit 64 bits; a greatest value is unsigned. */
Term *grouping_total(Grouping *grouping, Term *addend);
Term *grouping_greatest(Grouping *grouping, Term *value);

/*
 * Runs the translator's stage into the groups, which the engine keeps. The translator's stage is
 * then one over those groups.
 */
void grouping_run(Translator *translator, Grouping *grouping);

typedef struct GroupRows {
    uint64 count;
    const uint64 *words;
    uint32 stride;
    bool has_slots; /* each row starts with its slot */
} GroupRows;

/* After grouping_run: the groups that the translator's stage lets through, in the keys' order. */
GroupRows grouping_fetch(Translator *translator, const Grouping *grouping, double expected_groups);

/* Whether all slots are few enough to come back at once, and then both steps in one. */
bool grouping_is_small(const Grouping *grouping);
GroupRows grouping_run_and_fetch(Translator *translator, Grouping *grouping);

static inline GroupRow group_row(const GroupRows *rows, uint64 index) {
    const uint64 *words = rows->words + index * rows->stride;
    return (GroupRow){(int64)words[0], words + rows->has_slots};
}

bool some_row_is_guarded(Translator *translator);

/* A pass of its own: the ascending values that a term has on the guarded rows. */
Answer distinct_terms(Translator *translator, Term *term);

/* A pass of its own: for each row, the greatest unsigned `value` of the rows with its keys. */
Term *greatest_in_group(Translator *translator, List *keys, Term *value, Estimate estimate);

/* best_rows.c */

/* An approximation is well within this many doubles, even of a sum that is rounded to a real. */
#define APPROXIMATION_SLACK (INT64_C(1) << 31)

typedef struct SortKey {
    Expr *expr;
    bool is_descending, nulls_first;
    const Value *approximation; /* a float to use in its place */
} SortKey;

/*
 * Keeps at least the stage's first `limit` wanted rows in that order, their ties, and all rows
 * before them. Returns their score,
 * which is higher for an earlier row; or a constant, if it kept all rows.
 */
Term *keep_best_rows(Translator *translator, List *sort_keys, int64 limit, Term *is_wanted);

/* Turns pairs of a word and a score into the words of the best and their ties. Returns how many. */
uint64 keep_best_scored(uint64 *rows, uint64 count, int64 limit);
