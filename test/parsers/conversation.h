/*
 * An input of the engine's fuzzer is a conversation: steps with a divider between them. A step is a
 * byte for its kind and its connection, and then its contents. In a message, a small scan id counts
 * back from the scan that was opened last.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DIVIDER "|#|"
#define DIVIDER_SIZE (sizeof DIVIDER - 1)

typedef enum StepKind {
    STEP_REQUEST, /* the start of a Request, whose rest is zero */
    STEP_STAGING, /* bytes for a slice or a message to find */
    STEP_CACHE,
    STEP_STAGES,
    STEP_HANG_UP,
    STEP_KIND_COUNT
} StepKind;

typedef struct Conversation {
    char bytes[8192];
    size_t size;
} Conversation;

/* Mistakes that lie too deep for a short run to find. */
typedef enum Flaw {
    FLAW_NONE,
    FLAW_ZERO_STRIDE,
    FLAW_BLOCK_OUTSIDE_SEGMENT,
    FLAW_TOO_MANY_COLUMNS,
    FLAW_FLAG_ABOVE_ONE,
    FLAW_COUNT
} Flaw;

/* Fills in a conversation in which each request succeeds. Returns false after the last. */
bool make_conversation(int number, Conversation *conversation);

/* One with a request that the engine must refuse. */
void make_flawed_conversation(Flaw flaw, Conversation *conversation);
