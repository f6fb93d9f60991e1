/* Packs a group's keys into words: the number of a dense slot, or a hash table's key. */
#pragma once

#include "src/translator/terms/term.h"

typedef struct PackedKeys {
    List *words; /* terms over the rows; those of a hash table are never 0 */
    List *keys;  /* the keys again, as terms over the groups */
} PackedKeys;

/* How many combinations the keys' bounds allow. */
double key_space(List *keys);
/* Whether dead values of a dictionary can count toward that. */
bool keys_read_codes(List *keys);

/* Dense slots rise with the keys, of which the first counts most. */
PackedKeys pack_keys(List *keys, bool is_dense);

static inline Term *group_word(int word) {
    return term_input(OP_LOAD_WORD, word, NULL, INT64_MIN, INT64_MAX);
}

static inline Term *group_slot(void) {
    return term_input(OP_ROW_NUMBER, 0, NULL, 0, PG_INT32_MAX);
}
