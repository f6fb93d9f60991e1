/*
 * The bytes of a result, written once and then read at any offset. All spools of a backend share
 * the memory of one hash table (work_mem times hash_mem_multiplier). The rest go to temporary
 * files.
 */
#pragma once

#include "nodes/pg_list.h"
#include "storage/buffile.h"

typedef struct Spool {
    MemoryContext context;
    size_t size;
    BufFile *file; /* NULL while all of it is in `window` */
    char *window;
    size_t window_start, window_size, capacity;
    size_t charged; /* to the backend's memory or, with a file, to its files */
    MemoryContextCallback release;
} Spool;

/* The owner of some spools. They last until it is reset, or until an error ends its context. */
typedef struct Spools {
    MemoryContext context;
    List *members;
} Spools;

Spool *spool_create(Spools *owner);
/* Also frees whatever else is in the owner's context. */
void spools_reset(Spools *owner);
/* Gives back its memory or its file early. */
void spool_empty(Spool *spool);

/* Makes room for so many more bytes. Returns false if a file would come near temp_file_limit. */
bool spool_reserve(Spool *spool, size_t size);
/* Into room that was reserved. */
void spool_write(Spool *spool, const void *data, size_t size);

void spool_move_window(Spool *spool, size_t offset, size_t size);

/* The bytes stay in place until the next call, and are aligned as their offset is. */
static inline const char *spool_read(Spool *spool, size_t offset, size_t size) {
    if (unlikely(offset < spool->window_start ||
                 offset + size > spool->window_start + spool->window_size))
        spool_move_window(spool, offset, size);
    return spool->window + (offset - spool->window_start);
}
