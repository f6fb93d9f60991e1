/* What the engine can work out for each entry of a dictionary that is too large for PostgreSQL. */
#pragma once

#include "kernels/table/source.h"

/* Bytes and underscores; a percent sign does not count. */
#define MAX_PATTERN_STEPS 63

typedef enum TextFunctionKind {
    TEXT_LIKE,       /* gives a bit */
    TEXT_CHARACTERS, /* of UTF-8 */
    TEXT_BYTES,
    TEXT_SLICE, /* gives the least code with the same slice */
} TextFunctionKind;

/*
 * A pattern runs as an automaton without branches. Bit n of its state says that the text so far
 * can match the pattern's first n steps.
 */
typedef struct TextFunction {
    TextFunctionKind kind;
    uint32_t steps;
    uint64_t reached_by[256];  /* the steps that a byte can take */
    uint64_t stay_on_any;      /* those that a percent sign follows */
    uint64_t stay_on_trailing; /* those, and the underscores, which take a whole UTF-8 character */
    uint32_t literal_length;   /* of bytes that each match contains; may be 0 */
    uint8_t literal[MAX_PATTERN_STEPS];
    /* A slice is of fields that the literal divides, or without one, of characters. */
    uint32_t skipped_units, taken_units;
    bool is_utf8;
} TextFunction;

SHARED_INLINE bool is_trailing_byte(uint32_t byte) {
    return (byte & 0xc0) == 0x80;
}

/* A macro, so that the state can be narrow where the pattern is short. */
#define PATTERN_STEP(state, byte, reached, on_any, on_trailing) \
    (((state) << 1 & (reached)) | ((state) & (is_trailing_byte(byte) ? (on_trailing) : (on_any))))

SHARED_INLINE size_t text_results_size(const TextFunction *function, uint32_t count) {
    return function->kind == TEXT_LIKE ? validity_size(count) : count * sizeof(int32_t);
}
