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

/* Fills in a conversation in which each request succeeds. Returns false after the last. */
bool make_conversation(int number, Conversation *conversation);
