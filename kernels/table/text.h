/* What the engine can work out for each entry of a dictionary that is too large for PostgreSQL. */
#pragma once

#include "kernels/table/source.h"

#define MAX_PATTERN_LENGTH 500

/* A pattern's other tokens are bytes. */
#define ANY_CHARACTER 256
#define ANY_STRING 257

typedef enum TextFunctionKind {
    TEXT_LIKE, /* gives a bit */
    TEXT_LENGTH,
} TextFunctionKind;

struct TextFunction {
    TextFunctionKind kind;
    bool is_utf8;     /* else a byte is a character */
    bool folds_ascii; /* the pattern is then in lower case */
    uint16_t length;
    uint16_t pattern[MAX_PATTERN_LENGTH];
};
typedef struct TextFunction TextFunction;

SHARED_INLINE bool continues_character(const TextFunction *function, uint8_t byte) {
    return function->is_utf8 && (byte & 0xc0) == 0x80;
}

SHARED_INLINE int32_t text_length(const TextFunction *function, const uint8_t *text,
                                  uint32_t size) {
    uint32_t length = size;
    for (uint32_t at = 0; at < size && function->is_utf8; at++)
        length -= continues_character(function, text[at]);
    return (int32_t)length;
}

/* On a mismatch, only the latest ANY_STRING needs to take more. */
SHARED_INLINE bool text_is_like(const TextFunction *function, const uint8_t *text, uint32_t size) {
    uint32_t at = 0, token = 0, resume_at = 0, resume_token = 0;

    while (at < size) {
        uint32_t wanted = token < function->length ? function->pattern[token] : UINT32_MAX;
        uint32_t byte = text[at];

        if (function->folds_ascii && byte - 'A' < 26)
            byte += 'a' - 'A';
        if (wanted == byte) {
            at++;
            token++;
        } else if (wanted == ANY_STRING) {
            if (++token == function->length)
                return true;
            resume_token = token;
            resume_at = at;
        } else if (wanted == ANY_CHARACTER && !continues_character(function, (uint8_t)byte)) {
            for (at++, token++; at < size && continues_character(function, text[at]);)
                at++;
        } else if (resume_token > 0) {
            token = resume_token;
            at = ++resume_at;
        } else {
            return false;
        }
    }
    while (token < function->length && function->pattern[token] == ANY_STRING)
        token++;
    return token == function->length;
}

SHARED_INLINE int32_t apply_text_function(const TextFunction *function, const DictionaryPage *page,
                                          uint32_t entry) {
    const uint8_t *text = page->bytes + page->offsets[entry];
    uint32_t size = page->offsets[entry + 1] - page->offsets[entry];

    return function->kind == TEXT_LIKE ? text_is_like(function, text, size)
                                       : text_length(function, text, size);
}

SHARED_INLINE size_t text_results_size(const TextFunction *function, uint32_t count) {
    return function->kind == TEXT_LIKE ? validity_size(count) : count * sizeof(int32_t);
}
