/* What the engine can work out for each entry of a dictionary that is too large for PostgreSQL. */
#pragma once

#include "kernels/table/program.h"

/* Bytes and underscores; a percent sign does not count. */
#define MAX_PATTERN_STEPS 63
#define MAX_PREFIX_LENGTH 2048
#define ALL_UNITS UINT32_MAX

typedef enum TextFunctionKind {
    TEXT_LIKE,       /* gives a bit */
    TEXT_CHARACTERS, /* of UTF-8 */
    TEXT_BYTES,
    TEXT_SLICE, /* gives the least code with the same slice */
    TEXT_ORDER, /* gives an order key */
} TextFunctionKind;

/*
 * A pattern runs as an automaton without branches. Bit n of its state says that the text so far
 * can match the pattern's first n steps.
 */
typedef struct TextFunction {
    TextFunctionKind kind;
    uint32_t steps;
    union {
        uint64_t reached_by[256]; /* the steps that a byte can take */
        uint8_t prefix[MAX_PREFIX_LENGTH];
    };
    uint64_t stay_on_any;      /* those that a percent sign follows */
    uint64_t stay_on_trailing; /* those, and the underscores, which take a whole UTF-8 character */
    uint32_t literal_length;   /* of bytes that each match contains; may be 0 */
    uint8_t literal[MAX_PATTERN_STEPS];
    /* A slice is of fields that the literal divides, or without one, of characters. */
    uint32_t skipped_units, taken_units;
    uint32_t prefix_length; /* its first `skipped_units` bytes are taken to match */
    bool is_utf8;
    bool ignores_case; /* of ASCII letters, in the literal of a pattern or in a slice */
} TextFunction;

SHARED_INLINE bool is_trailing_byte(uint32_t byte) {
    return (byte & 0xc0) == 0x80;
}

/* A macro, so that the state can be narrow where the pattern is short. */
#define PATTERN_STEP(state, byte, reached, on_any, on_trailing) \
    (((state) << 1 & (reached)) | ((state) & (is_trailing_byte(byte) ? (on_trailing) : (on_any))))

/*
 * An order key never falls as a text rises in the order of bytes. It tells apart the texts that
 * start with the prefix by their next few bytes, and by how many of those they have.
 */
#define ORDER_KEY_BYTES 7
#define ORDER_LENGTH_BITS 3
#define ORDER_BEFORE_PREFIX 0
#define ORDER_AT_PREFIX 1
#define ORDER_AFTER_PREFIX ((INT64_C(1) << (8 * ORDER_KEY_BYTES + ORDER_LENGTH_BITS)) + 1)

/* It reads a word past the text's end, as a dictionary's page allows. */
SHARED_INLINE int64_t order_key(const TextFunction *function, const uint8_t *text, uint32_t size) {
    const uint32_t start = function->prefix_length;
    uint64_t bytes = 0;

    for (uint32_t at = function->skipped_units; at < LESSER(size, start); at++)
        if (text[at] != function->prefix[at])
            return text[at] < function->prefix[at] ? ORDER_BEFORE_PREFIX : ORDER_AFTER_PREFIX;
    if (size < start)
        return ORDER_BEFORE_PREFIX;

    uint32_t length = LESSER(size - start, ORDER_KEY_BYTES);
    for (int at = 0; at < ORDER_KEY_BYTES; at++)
        bytes = bytes << 8 | text[start + at];
    bytes &= ~low_bits(8 * (size_t)(ORDER_KEY_BYTES - length));
    return ORDER_AT_PREFIX + (int64_t)(bytes << ORDER_LENGTH_BITS | length);
}

SHARED_INLINE bool is_like(const TextFunction *function, const uint8_t *text, uint32_t size) {
    const uint64_t accepted = (uint64_t)1 << function->steps;
    const uint64_t on_any = function->stay_on_any, on_trailing = function->stay_on_trailing;
    uint64_t state = 1;

    for (uint32_t at = 0; at < size && state != 0 && !(state & accepted & on_any); at++)
        state = PATTERN_STEP(state, text[at], function->reached_by[text[at]], on_any, on_trailing);
    return state & accepted;
}

/* Of any kind but TEXT_SLICE. */
SHARED_INLINE int64_t text_result(const TextFunction *function, const DictionaryPage *page,
                                  uint32_t entry) {
    const uint8_t *text = page->bytes + page->offsets[entry];
    uint32_t size = page->offsets[entry + 1] - page->offsets[entry], length = size;

    if (function->kind == TEXT_LIKE)
        return is_like(function, text, size);
    if (function->kind == TEXT_ORDER)
        return order_key(function, text, size);
    if (function->kind == TEXT_CHARACTERS)
        for (uint32_t at = 0; at < size; at++)
            length -= is_trailing_byte(text[at]);
    return length;
}

SHARED_INLINE const DictionaryPage *table_page(const LookupTable *table, uint32_t code) {
    return (const DictionaryPage *)table->entries + code / DICTIONARY_PAGE_CODES;
}

SHARED_INLINE int64_t table_evaluate(const LookupTable *table, int64_t place) {
    uint32_t code = table_place(table, place);
    return text_result(table->function, table_page(table, code), code % DICTIONARY_PAGE_CODES);
}

SHARED_INLINE uint32_t text_result_bits(const TextFunction *function) {
    return function->kind == TEXT_LIKE ? 1 : function->kind == TEXT_ORDER ? 64 : 32;
}

SHARED_INLINE size_t text_results_size(const TextFunction *function, uint32_t count) {
    return lookup_table_size(count, text_result_bits(function));
}
