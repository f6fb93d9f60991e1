/*
 * Groups as they came from the engine, kept until the plan reads them. Their words stay compact,
 * and become SQL values one group at a time.
 */
#pragma once

#include "src/translator/groups/aggregates.h"

typedef struct SpooledGroups {
    SpooledRows rows;
    bool has_slots; /* each row starts with its slot */
} SpooledGroups;

/* A key or an aggregate. */
typedef struct ResultColumn {
    SpooledGroups groups;
    Output output;
    Spool *decoded; /* for a value that is a code: each group's datum, in order */
    size_t next_decoded;
} ResultColumn;

/* Declines if one of the terms holds for some group. */
void settle_doubts(Translator *translator, List *doubts, const SpooledGroups *groups);

/* The column needs nothing of the current memory context, nor the engine. */
ResultColumn keep_column(Translator *translator, const Output *output, SpooledGroups groups);

/* Groups must be read in order, from 0. */
Datum read_result_column(ResultColumn *column, uint64 group, bool *is_null);
