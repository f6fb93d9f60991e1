/* One stage that groups rows: it packs the keys into words, and gives each accumulator a word. */
#pragma once

#include "src/translator/groups/key_packing.h"
#include "src/translator/translator.h"

/* What the planner expects. It only sizes the first attempt. */
typedef struct Estimate {
    double rows, groups;
} Estimate;

typedef struct Grouping {
    uint64 rows; /* at most */
    Estimate estimate;
    double most_groups;
    SinkShape sink;    /* a hash table gets its slots when it runs */
    List *packed_keys; /* terms over the rows: the slot, or the key's words */
    List *addends;     /* terms over the rows, one for each accumulator */
    List *keys;        /* the key terms again, as terms over the groups */
    /*
     * What counts toward the limit on a sink's words. How tightly keys pack depends on dead values
     * of dictionaries, so each key term counts as a word, and so does the mark of a dense slot.
     */
    int most_words;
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

/* After grouping_run: the groups that the translator's stage lets through, in an order that only
 * their keys decide. */
GroupRows grouping_fetch(Translator *translator, const Grouping *grouping, double expected_groups);
/* The same, for a result of any size. */
SpooledRows grouping_spool(Translator *translator, const Grouping *grouping,
                           double expected_groups);

/* Whether each of those rows starts with its slot. */
static inline bool grouping_has_slots(const Grouping *grouping) {
    return grouping->sink.kind == SINK_DENSE;
}

/* Whether all slots are few enough to come back at once, and then both steps in one. */
bool grouping_is_small(const Grouping *grouping);
GroupRows grouping_run_and_fetch(Translator *translator, Grouping *grouping);

static inline GroupRow group_row(const GroupRows *rows, uint64 index) {
    const uint64 *words = rows->words + index * rows->stride;
    return (GroupRow){(int64)words[0], words + rows->has_slots};
}

/* side_passes.c */

bool some_row_is_guarded(Translator *translator);

/* Declines if the stage fails on some row. That takes a pass, unless the stage has no checks. */
void run_checks(Translator *translator);

/* A pass of its own: the ascending values that a term has on the guarded rows. Unless
 * `first_locations` is NULL, it gets the location of the first row with each. */
Answer distinct_terms(Translator *translator, Term *term, int64 **first_locations);

typedef struct GroupBests {
    Term *of_row;          /* the value for a row's group */
    int64 *values, *sizes; /* of all groups, and perhaps zeros */
    uint32 count;
    Term *place; /* among those for any row, even if its group took no part; or NULL */
    uint64 rows; /* that took part */
} GroupBests;

/* Keys that fit one word, and that group the guarded rows as these do. That may take passes. */
List *narrow_keys(Translator *translator, List *keys);
/* A pass of its own: the greatest unsigned `value` of the guarded rows, by keys that are narrow. */
GroupBests greatest_in_group(Translator *translator, List *keys, Term *value, Estimate estimate);

/* hash_sizing.c. It may run a pass. `too_few` is the size of a table that filled up, or 0. */

uint32 size_hash_table(Translator *translator, const Grouping *grouping, uint32 too_few);
