/*
 * Finds the entries of a dictionary that have the same slice, such as the same host in a URL. One
 * pass files each entry under its slice in a hash table, and a second reads each slice's least
 * code.
 */
#pragma once

#include "kernels/table/shared_sink.h"
#include "kernels/table/text.h"

typedef struct Slicing {
    const TextFunction *function;
    const DictionaryPage *pages;
    uint64_t *slots; /* a hash above the complement of a code; 0 if free */
    uint32_t slot_count;
    uint32_t *results;
} Slicing;

typedef struct Slice {
    const uint8_t *begin, *end;
} Slice;

SHARED_INLINE uint8_t sliced_byte(const TextFunction *function, uint8_t byte) {
    return function->ignores_case && (uint8_t)(byte - 'A') <= 'Z' - 'A' ? byte + 'a' - 'A' : byte;
}

SHARED_INLINE bool same_bytes(const TextFunction *function, const uint8_t *a, const uint8_t *b,
                              size_t size) {
    size_t at = 0;
    while (at < size && sliced_byte(function, a[at]) == sliced_byte(function, b[at]))
        at++;
    return at == size;
}

/* Where the text's next unit ends: a character, or a field without its delimiter. */
SHARED_INLINE const uint8_t *end_of_unit(const TextFunction *function, const uint8_t *at,
                                         const uint8_t *end) {
    if (function->literal_length == 0) {
        for (at++; function->is_utf8 && at < end && is_trailing_byte(*at);)
            at++;
        return at;
    }
    for (; at + function->literal_length <= end; at++)
        if (same_bytes(function, at, function->literal, function->literal_length))
            return at;
    return end;
}

SHARED_INLINE Slice slice_of(const Slicing *slicing, uint32_t code) {
    const TextFunction *function = slicing->function;
    const DictionaryPage *page = &slicing->pages[code / DICTIONARY_PAGE_CODES];
    const uint32_t *offsets = page->offsets + code % DICTIONARY_PAGE_CODES;
    const uint8_t *at = page->bytes + offsets[0], *end = page->bytes + offsets[1];

    for (uint32_t unit = 0; unit < function->skipped_units && at < end; unit++) {
        at = end_of_unit(function, at, end);
        at += at < end ? function->literal_length : 0;
    }
    Slice slice = {at, function->taken_units == ALL_UNITS ? end : at};
    for (uint32_t unit = 0; unit < function->taken_units && slice.end < end; unit++)
        slice.end = end_of_unit(function, slice.end, end);
    return slice;
}

SINK_INLINE void file_under_slice(const Slicing *slicing, uint32_t code) {
    const Slice slice = slice_of(slicing, code);
    uint64_t hash = 0;

    for (const uint8_t *at = slice.begin; at < slice.end; at++)
        hash = (hash + sliced_byte(slicing->function, *at) + 1) * UINT64_C(0x100000001b3);
    hash = mix_bits(hash) >> 32;

    const uint64_t mine = hash << 32 | (uint32_t)~code;
    uint32_t slot = (uint32_t)(hash * slicing->slot_count >> 32);
    for (;; slot = slot + 1 < slicing->slot_count ? slot + 1 : 0) {
        uint64_t held = peek(&slicing->slots[slot]);
        if (held == 0 && (held = swap_if_equal(&slicing->slots[slot], 0, mine)) == 0)
            break;
        if (held >> 32 != hash)
            continue;
        const Slice other = slice_of(slicing, ~(uint32_t)held);
        if (other.end - other.begin == slice.end - slice.begin &&
            same_bytes(slicing->function, other.begin, slice.begin, slice.end - slice.begin)) {
            write_shared_word(&slicing->slots[slot], true, mine);
            break;
        }
    }
    slicing->results[code] = slot;
}

SINK_INLINE void read_least_code(const Slicing *slicing, uint32_t code) {
    slicing->results[code] = ~(uint32_t)slicing->slots[slicing->results[code]];
}

/* With a cleared table, which is never full. */
static inline Slicing begin_slicing(Workspace *workspace, const TextFunction *function,
                                    const DictionaryPage *pages, uint32_t count, void *results) {
    uint32_t slot_count = count + count / 2 + 1;
    Slicing slicing = {function, pages, ALLOCATE(workspace, uint64_t, slot_count), slot_count,
                       (uint32_t *)results};

    workspace->primitives->clear(workspace, slicing.slots, sizeof(uint64_t) * slot_count);
    return slicing;
}
