/* Sets of a table's blocks, as a bit for each. Ranges run from `first` to just before `end`. */
#pragma once

#include "kernels/portable.h"

static inline size_t block_set_size(size_t block_count) {
    return divide_up(block_count, 64) * sizeof(uint64_t);
}

static inline bool block_set_has(const uint64_t *set, size_t block) {
    return set[block / 64] >> block % 64 & 1;
}

static inline void block_set_add(uint64_t *set, size_t block) {
    set[block / 64] |= (uint64_t)1 << block % 64;
}

static inline void block_set_remove(uint64_t *set, size_t block) {
    set[block / 64] &= ~((uint64_t)1 << block % 64);
}

#define FOR_EACH_WORD(word, first, end) \
    for (size_t word = (first) / 64; (first) < (end) && (word)*64 < (end); (word)++)

static inline uint64_t range_mask(size_t word, size_t first, size_t end) {
    return low_bits(end - word * 64) & ~low_bits(first - LESSER(first, word * 64));
}

static inline uint32_t block_set_count(const uint64_t *set, size_t first, size_t end) {
    uint32_t count = 0;

    FOR_EACH_WORD (word, first, end) {
        uint64_t bits = set[word] & range_mask(word, first, end);
        count += bits == UINT64_MAX ? 64 : __builtin_popcountll(bits);
    }
    return count;
}

/* Without a `source`, it removes the range. */
static inline void block_set_copy(uint64_t *set, const uint64_t *source, size_t first, size_t end) {
    FOR_EACH_WORD (word, first, end) {
        uint64_t mask = range_mask(word, first, end);
        set[word] = (set[word] & ~mask) | (source ? source[word] & mask : 0);
    }
}

static inline void block_set_fill(uint64_t *set, size_t first, size_t end) {
    FOR_EACH_WORD (word, first, end) {
        set[word] |= range_mask(word, first, end);
    }
}

/* The first block of the range that is in the set, or `end`. */
static inline uint32_t block_set_next(const uint64_t *set, size_t first, size_t end) {
    FOR_EACH_WORD (word, first, end) {
        uint64_t bits = set[word] & range_mask(word, first, end);
        if (bits)
            return (uint32_t)(word * 64 + __builtin_ctzll(bits));
    }
    return (uint32_t)end;
}

/* The first block of the range that is not in the set, or `end`. */
static inline uint32_t block_set_next_absent(const uint64_t *set, size_t first, size_t end) {
    FOR_EACH_WORD (word, first, end) {
        uint64_t bits = ~set[word] & range_mask(word, first, end);
        if (bits)
            return (uint32_t)(word * 64 + __builtin_ctzll(bits));
    }
    return (uint32_t)end;
}

#define FOR_EACH_BLOCK(block, set, first, end)                              \
    for (uint32_t block = block_set_next(set, first, end); (block) < (end); \
         (block) = block_set_next(set, (size_t)(block) + 1, end))
