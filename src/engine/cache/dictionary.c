#include "src/engine/cache/dictionary.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_LOAD 0.8
#define MIN_GROWTH 1.25
#define MAX_GROWTH 16
#define MAX_CODES (INT32_MAX / 2)
#define PREFETCH_DISTANCE 16
#define MAX_FIRST_PAGE_BYTES ((size_t)8 << 20)

typedef struct GrowingPage {
    Buffer *buffer;
    uint32_t *offsets;
    uint8_t *bytes;
    uint32_t count, code_capacity;
    size_t byte_capacity;
} GrowingPage;

Dictionary *dictionary_create(void) {
    Dictionary *dictionary = resize_zeroed(NULL, 0, sizeof *dictionary);

    if (getentropy(&dictionary->seed, sizeof dictionary->seed) != 0)
        err(EXIT_FAILURE, "could not get a random number");
    pthread_mutex_init(&dictionary->lock, NULL);
    return dictionary;
}

static void replace_buffer(Dictionary *dictionary, Buffer **place, Buffer *buffer) {
    if (*place) {
        dictionary->host_bytes -= (*place)->size;
        store_release(*place, NULL);
    }
    if (buffer)
        dictionary->host_bytes += buffer->size;
    *place = buffer;
}

void dictionary_destroy(Dictionary *dictionary) {
    for (uint32_t page = 0; page < dictionary->page_count; page++)
        replace_buffer(dictionary, &dictionary->pages[page].buffer, NULL);
    replace_buffer(dictionary, &dictionary->index, NULL);
    pthread_mutex_destroy(&dictionary->lock);
    free(dictionary->pages);
    free(dictionary);
}

static inline Part page_entry(const uint32_t *offsets, const uint8_t *bytes, uint32_t index) {
    return (Part){(void *)(bytes + offsets[index]), offsets[index + 1] - offsets[index]};
}

static inline Part entry_of(const Dictionary *dictionary, uint32_t code) {
    const GrowingPage *page = &dictionary->pages[code / DICTIONARY_PAGE_CODES];
    return page_entry(page->offsets, page->bytes, code % DICTIONARY_PAGE_CODES);
}

static inline uint64_t hash_of(const Dictionary *dictionary, Part entry) {
    return entry_hash(dictionary->seed, entry.data, entry.size);
}

static inline uint32_t *home_slot(const Dictionary *dictionary, uint64_t hash) {
    return (uint32_t *)dictionary->index->data + ((hash >> 32) * dictionary->slot_count >> 32);
}

static inline uint32_t tag_of(const Dictionary *dictionary, uint64_t hash) {
    return (uint32_t)hash & ~dictionary->code_mask;
}

/* The entry's slot, or the empty one where it belongs. Without an entry, always the latter. */
static inline uint32_t *probe(const Dictionary *dictionary, uint64_t hash, const Part *entry) {
    uint32_t *first = dictionary->index->data, *end = first + dictionary->slot_count;
    uint32_t *slot = home_slot(dictionary, hash), tag = tag_of(dictionary, hash);

    for (; *slot != 0; slot = slot + 1 == end ? first : slot + 1) {
        if (!entry || (*slot & ~dictionary->code_mask) != tag)
            continue;
        Part other = entry_of(dictionary, (*slot & dictionary->code_mask) - 1);
        if (other.size == entry->size && memcmp(other.data, entry->data, other.size) == 0)
            break;
    }
    return slot;
}

static bool rebuild_index(Dictionary *dictionary, double code_count) {
    uint32_t slot_count = (uint32_t)(LESSER(code_count, MAX_CODES) / MAX_LOAD) + 64;
    uint32_t size = dictionary->size;
    Buffer *index = store_create(PLACE_HOST, slot_count * sizeof(uint32_t), NULL);
    uint64_t hashes[PREFETCH_DISTANCE];

    if (!index)
        return false;
    memset(index->data, 0, index->size);
    replace_buffer(dictionary, &dictionary->index, index);
    dictionary->slot_count = slot_count;
    dictionary->code_mask = (uint32_t)low_bits(bit_length(slot_count));

    for (uint32_t ahead = 0; ahead < size + PREFETCH_DISTANCE; ahead++) {
        uint64_t *hash = &hashes[ahead % PREFETCH_DISTANCE];
        if (ahead >= PREFETCH_DISTANCE)
            *probe(dictionary, *hash, NULL) =
                tag_of(dictionary, *hash) | (ahead - PREFETCH_DISTANCE + 1);
        if (ahead < size) {
            *hash = hash_of(dictionary, entry_of(dictionary, ahead));
            __builtin_prefetch(home_slot(dictionary, *hash), 1);
        }
    }
    return true;
}

static bool reserve_slots(Dictionary *dictionary, uint32_t added, Forecast forecast) {
    double needed = (double)dictionary->size + added;

    if (dictionary->index && needed <= dictionary->slot_count * MAX_LOAD)
        return true;
    double expected = forecast.initial_size + (needed - forecast.initial_size) / forecast.progress;
    return needed <= MAX_CODES &&
           (rebuild_index(dictionary,
                          GREATER(LESSER(expected, needed * MAX_GROWTH), needed * MIN_GROWTH)) ||
            rebuild_index(dictionary, needed));
}

static bool resize_page(Dictionary *dictionary, GrowingPage *page, uint32_t codes, size_t bytes) {
    size_t start = page_offsets_size(codes);
    Buffer *buffer = bytes < INT32_MAX ? store_create_pinnable(start + bytes + PAGE_PADDING) : NULL;

    if (!buffer)
        return false;
    GrowingPage moved = {buffer,      buffer->data, (uint8_t *)buffer->data + start,
                         page->count, codes,        buffer->size - start - PAGE_PADDING};
    moved.offsets[0] = 0;
    if (page->count > 0) {
        memcpy(moved.offsets, page->offsets, (page->count + 1) * sizeof(uint32_t));
        memcpy(moved.bytes, page->bytes, page->offsets[page->count]);
    }
    replace_buffer(dictionary, &page->buffer, buffer);
    *page = moved;
    return true;
}

/* Sizes a page by the entries so far, so that little is wasted once it is full. */
static bool grow_page(Dictionary *dictionary, GrowingPage *page, size_t entry_size) {
    if (page->count == 0 && page == dictionary->pages)
        return resize_page(dictionary, page, 256, entry_size);
    if (page->count == 0) {
        size_t previous = LESSER(page[-1].offsets[DICTIONARY_PAGE_CODES], MAX_FIRST_PAGE_BYTES);
        return resize_page(dictionary, page, DICTIONARY_PAGE_CODES,
                           GREATER(previous + previous / 64, entry_size));
    }
    size_t needed = page->offsets[page->count] + entry_size;
    uint32_t codes = page->code_capacity * (page->count == page->code_capacity ? 2 : 1);
    size_t expected = LESSER(needed * codes / (page->count + 1), 2 * needed);
    return resize_page(dictionary, page, codes, expected + expected / 16);
}

static bool append(Dictionary *dictionary, uint32_t code, Part entry) {
    uint32_t number = code / DICTIONARY_PAGE_CODES;

    if (number == dictionary->page_count) {
        dictionary->pages = resize_zeroed(dictionary->pages, number * sizeof(GrowingPage),
                                          (number + 1) * sizeof(GrowingPage));
        dictionary->page_count++;
    }
    GrowingPage *page = &dictionary->pages[number];
    bool fits = page->count < page->code_capacity &&
                page->offsets[page->count] + entry.size <= page->byte_capacity;
    if (!fits && !grow_page(dictionary, page, entry.size))
        return false;
    memcpy(page->bytes + page->offsets[page->count], entry.data, entry.size);
    page->offsets[page->count + 1] = page->offsets[page->count] + (uint32_t)entry.size;
    page->count++;
    return true;
}

bool dictionary_intern(Dictionary *dictionary, DictionaryPage entries, Forecast forecast,
                       uint64_t *hashes, uint32_t *codes) {
    for (uint32_t index = 0; index < entries.count; index++)
        hashes[index] = hash_of(dictionary, page_entry(entries.offsets, entries.bytes, index));

    pthread_mutex_lock(&dictionary->lock);
    bool has_room = reserve_slots(dictionary, entries.count, forecast);
    uint32_t size = dictionary->size;
    for (uint32_t index = 0; has_room && index < entries.count; index++) {
        Part entry = page_entry(entries.offsets, entries.bytes, index);

        if (index + PREFETCH_DISTANCE < entries.count)
            __builtin_prefetch(home_slot(dictionary, hashes[index + PREFETCH_DISTANCE]), 1);
        uint32_t *slot = probe(dictionary, hashes[index], &entry);
        if (*slot == 0 && (has_room = append(dictionary, size, entry)))
            *slot = tag_of(dictionary, hashes[index]) | ++size;
        codes[index] = (*slot & dictionary->code_mask) - 1;
    }
    dictionary->size = size;
    pthread_mutex_unlock(&dictionary->lock);
    return has_room;
}

void dictionary_find(Dictionary *dictionary, DictionaryPage entries, uint32_t *codes) {
    pthread_mutex_lock(&dictionary->lock);
    for (uint32_t index = 0; index < entries.count; index++) {
        Part entry = page_entry(entries.offsets, entries.bytes, index);
        uint32_t slot =
            dictionary->index ? *probe(dictionary, hash_of(dictionary, entry), &entry) : 0;
        codes[index] = slot == 0 ? NO_CODE : (slot & dictionary->code_mask) - 1;
    }
    pthread_mutex_unlock(&dictionary->lock);
}

size_t dictionary_measure(Dictionary *dictionary, const uint32_t *codes, uint32_t *count,
                          size_t limit) {
    size_t size = 0;

    pthread_mutex_lock(&dictionary->lock);
    for (uint32_t index = 0; index < *count; index++) {
        size_t more = entry_of(dictionary, codes[index]).size;
        if (index > 0 && size + more > limit)
            *count = index;
        else
            size += more;
    }
    pthread_mutex_unlock(&dictionary->lock);
    return size;
}

void dictionary_fetch(Dictionary *dictionary, const uint32_t *codes, uint32_t count,
                      uint32_t *offsets, uint8_t *bytes) {
    offsets[0] = 0;
    pthread_mutex_lock(&dictionary->lock);
    for (uint32_t index = 0; index < count; index++) {
        Part entry = entry_of(dictionary, codes[index]);
        memcpy(bytes + offsets[index], entry.data, entry.size);
        offsets[index + 1] = offsets[index] + (uint32_t)entry.size;
    }
    pthread_mutex_unlock(&dictionary->lock);
}

void dictionary_read_pages(Dictionary *dictionary, uint32_t count, DictionaryPage *pages,
                           Buffer **buffers) {
    pthread_mutex_lock(&dictionary->lock);
    for (uint32_t number = 0; number < count; number++) {
        const GrowingPage *page = &dictionary->pages[number];
        pages[number] = (DictionaryPage){page->offsets, page->bytes, page->count};
        buffers[number] = page->buffer;
    }
    store_hold(buffers[count - 1]);
    pthread_mutex_unlock(&dictionary->lock);
}
