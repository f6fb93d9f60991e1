/*
 * How many threads write to one sink, without locks.
 *
 * A hash table's key is claimed a word at a time: each word goes from 0 to its final value once.
 * A thread that finds another value in some word moves on. Whoever set the last claimed word of a
 * slot goes on to the next, so every slot ends up with the whole key of some row, and all rows
 * with that key stop there. Nothing is read back until the stage is over.
 */
#pragma once

#include "kernels/table/program.h"

/* A table that takes this many probes is too full, and the backend tries a larger one. */
#define MAX_PROBES 160
#define NO_SLOT UINT32_MAX

#ifdef __CUDACC__
#define SINK_INLINE static __device__ __forceinline__
#else
#define SINK_INLINE SHARED_INLINE
#endif

/* Returns what the word held. */
SINK_INLINE uint64_t swap_if_equal(uint64_t *word, uint64_t expected, uint64_t value) {
#ifdef __CUDACC__
    return atomicCAS((unsigned long long *)word, expected, value);
#else
    return __sync_val_compare_and_swap(word, expected, value);
#endif
}

/* Perhaps an old value, which is harmless: keys are set once, and greatest values only grow. */
SINK_INLINE uint64_t peek(const uint64_t *word) {
#ifdef __CUDACC__
    return __ldca((const unsigned long long *)word);
#else
    return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

SINK_INLINE void write_shared_word(uint64_t *word, bool keeps_greater, uint64_t value) {
    if (value == 0)
        return;
#ifdef __CUDACC__
    if (!keeps_greater)
        atomicAdd((unsigned long long *)word, value);
    else if (peek(word) < value)
        atomicMax((unsigned long long *)word, value);
#else
    if (!keeps_greater)
        __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
    for (uint64_t held; keeps_greater && (held = peek(word)) < value;)
        swap_if_equal(word, held, value);
#endif
}

/* The key's words lie `stride` apart. */
SINK_INLINE uint32_t first_slot(const SinkShape *sink, const int64_t *key, size_t stride) {
    uint64_t hash = 0;
    for (uint32_t word = 0; word < sink->key_words; word++)
        hash = mix_bits(hash + (uint64_t)key[word * stride]);
    return (uint32_t)((hash >> 32) * sink->slots >> 32);
}

SINK_INLINE uint32_t next_slot(const SinkShape *sink, uint32_t slot) {
    return slot + 1 < sink->slots ? slot + 1 : 0;
}

SINK_INLINE void note_full(SinkStatus *status) {
    *(volatile uint32_t *)&status->is_full = true;
}

SINK_INLINE bool stage_is_lost(const SinkStatus *status) {
    const volatile SinkStatus *latest = status;
    return latest->failed | latest->is_full;
}

/* Which of `entries` private accumulators, a power of two, a slot competes for. */
SINK_INLINE uint32_t private_entry(uint32_t slot, uint32_t entries) {
    return slot * 0x9e3779b1u >> 16 & (entries - 1);
}
