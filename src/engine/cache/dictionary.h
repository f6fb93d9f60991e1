/*
 * Gives each distinct string of bytes a code, from 0 up. A code never changes, nor does a full
 * page. The last page moves as it grows, so its readers hold its buffer.
 *
 * Each function takes the dictionary's own lock, and none fails through a scratch.
 */
#pragma once

#include <pthread.h>

#include "src/engine/store.h"
#include "src/protocol/cache.h"

typedef struct Dictionary {
    uint64_t seed;
    _Atomic uint32_t size;
    _Atomic size_t host_bytes;

    pthread_mutex_t lock;
    struct GrowingPage *pages;
    uint32_t page_count;
    /* Open addressing. A slot is 0, or a code plus 1 with bits of its hash above `code_mask`. */
    Buffer *index;
    uint32_t slot_count, code_mask;
} Dictionary;

/* How a dictionary is likely to grow: it had `initial_size` codes when the work began. */
typedef struct Forecast {
    uint32_t initial_size;
    double progress; /* above 0, and at most 1 */
} Forecast;

Dictionary *dictionary_create(void);
void dictionary_destroy(Dictionary *dictionary);

/* `hashes` is room for one per entry. Returns false if memory ran out. */
bool dictionary_intern(Dictionary *dictionary, DictionaryPage entries, Forecast forecast,
                       uint64_t *hashes, uint32_t *codes);

/* Gives NO_CODE for entries that it lacks. */
void dictionary_find(Dictionary *dictionary, DictionaryPage entries, uint32_t *codes);

/* Lowers `count` to the codes whose entries fit the limit, or to one. Returns their size. */
size_t dictionary_measure(Dictionary *dictionary, const uint32_t *codes, uint32_t *count,
                          size_t limit);
void dictionary_fetch(Dictionary *dictionary, const uint32_t *codes, uint32_t count,
                      uint32_t *offsets, uint8_t *bytes);

/* Describes the first pages. The caller must release the buffer of the last one. */
void dictionary_read_pages(Dictionary *dictionary, uint32_t count, DictionaryPage *pages,
                           Buffer **buffers);

/* A page is laid out as its offsets, and then its bytes with room to read past them. */
static inline size_t page_offsets_size(uint32_t count) {
    return round_up(((size_t)count + 1) * sizeof(uint32_t), 64);
}

#define PAGE_PADDING 64
