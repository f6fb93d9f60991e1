/* An unsigned 256-bit counter. */
#pragma once

#include "kernels/portable.h"

#define COUNTER_WORDS 4

typedef struct Counter {
    uint64_t words[COUNTER_WORDS]; /* least significant first */
} Counter;

/* Writes the lowest `words` words of `start + amount`, and returns the carry out of them. */
SHARED_INLINE bool counter_add(const Counter *start, uint64_t amount, int words, uint64_t *out) {
    for (int word = 0; word < words; word++) {
        out[word] = start->words[word] + amount;
        amount = out[word] < amount;
    }
    return amount != 0;
}
