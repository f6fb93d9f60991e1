/*
 * All the engine's memory: buffers, under a hard budget for each place.
 *
 * A buffer is private to whoever made it until it is published under a key. From then on it is
 * immutable, and stays resident while there is room; the least recently used goes first. Nothing
 * goes while someone holds it. One lock guards the index and the counts, never the contents.
 */
#pragma once

#include <sys/queue.h>

#include "src/engine/engine.h"

typedef struct Buffer {
    StoreKey key;
    Place place;
    void *data;
    size_t size;
    ValueHead head;
    int holders;
    bool published;
    TAILQ_ENTRY(Buffer) link; /* in the list of idle buffers, or in its maker's list */
} Buffer;

typedef TAILQ_HEAD(BufferList, Buffer) BufferList;

/* A private buffer, held by the caller; NULL if it does not fit. `stream` is for the device. */
Buffer *store_create(Place place, size_t size, CudaStream *stream);

/* The contents must be complete. If the key is taken, the buffer stays private. */
void store_publish(Buffer *buffer, const StoreKey *key);

/* The buffer with this key, now held by the caller; or NULL. */
Buffer *store_find(Place place, const StoreKey *key);

/* Work on a published buffer must be complete. That on a private one may still be in `stream`. */
void store_release(Buffer *buffer, CudaStream *stream);

void store_set_automatic_budget(Place place, size_t bytes);
void store_report(EngineReport *report);

/* Follows changed budgets, and returns freed memory to the system. Call it a few times a second. */
void store_tidy(void);
