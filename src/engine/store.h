/*
 * All the engine's memory: buffers, under a hard budget for each place.
 *
 * A buffer is private to whoever made it until it is published under a key. From then on it is
 * immutable, and stays resident while there is room; the least recently used goes first. Nothing
 * goes while someone holds it. One lock guards the index and the counts, never the contents.
 * The column cache keeps its buffers private, and gives them up through a reclaimer.
 */
#pragma once

#include <sys/queue.h>

#include "src/engine/device.h"
#include "src/engine/heap.h"
#include "src/protocol/requests.h"

/* The supervisor's, which has the budgets. */
extern Board *board;

typedef struct Buffer {
    StoreKey key;
    Place place;
    void *data;
    size_t size;
    ValueHead head;
    int holders;
    bool published;
    bool is_spilled; /* in a temporary file: whoever touches it must make room in the budget */
    int64_t idle_since;
    void *pinned;             /* where the device reads a host buffer, or NULL */
    TAILQ_ENTRY(Buffer) link; /* in the list of idle buffers, or in its maker's list */
} Buffer;

typedef TAILQ_HEAD(BufferList, Buffer) BufferList;

/* A private buffer, held by the caller; NULL if it does not fit. `stream` is for the device. */
Buffer *store_create(Place place, size_t size, CudaStream *stream);

/* A buffer without data, which takes the host's budget for memory that lies elsewhere. */
Buffer *store_charge(size_t size);

/* A host buffer of whole pages, which `store_pin` accepts. */
Buffer *store_create_pinnable(size_t size);

/* The same, but spilled if it would leave queries too little room and `file_room` allows it. */
Buffer *store_create_spillable(size_t size, _Atomic int64_t *file_room);

/* Takes a spilled buffer's pages out of this process's memory, until they are touched again. */
void store_page_out(const Buffer *buffer);

/* The address at which kernels can read it from now on; or NULL. */
void *store_pin(Buffer *buffer);

/* One more hold on a buffer that someone holds. */
void store_hold(Buffer *buffer);

/* The contents must be complete. If the key is taken, the buffer stays private. */
void store_publish(Buffer *buffer, const StoreKey *key);

/* The buffer with this key, now held by the caller; or NULL. */
Buffer *store_find(Place place, const StoreKey *key);

/* Work on a published buffer must be complete. That on a private one may still be in `stream`. */
void store_release(Buffer *buffer, CudaStream *stream);

/* Called without the store's lock. Times are those of clock_ms. */
typedef struct Reclaimer {
    size_t (*evictable_bytes)(Place place);
    /* Frees up to about `bytes` of what was last used before then. Returns whether any went. */
    bool (*evict)(Place place, int64_t used_before, size_t bytes);
} Reclaimer;

/* Before any other thread starts. */
void store_set_reclaimer(const Reclaimer *reclaimer);

/* The limit on data that stays, which leaves queries room to work; and what is left of it. */
size_t store_limit_to_keep(Place place);
size_t store_room_to_keep(Place place, bool may_evict);

/* The main memory that the automatic budgets may take between them. */
size_t store_share_of_memory(void);
void store_set_automatic_budget(Place place, size_t bytes);
void store_report(EngineReport *report);

/* Follows changed budgets, and returns freed memory to the system. Call it a few times a second. */
void store_tidy(void);
