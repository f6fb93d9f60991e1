#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "src/client/spool.h"

/* A file's own buffer is this large, so less always stays in memory. */
#define MIN_SPILLED_SIZE BLCKSZ
#define WINDOW_SIZE ((size_t)65536)
/* Sorting a result takes several times its size, and must not reach temp_file_limit either. */
#define FILE_LIMIT_SHARE 16

static size_t memory_in_use, files_in_use;

static void set_charge(Spool *spool, size_t size) {
    size_t *in_use = spool->file ? &files_in_use : &memory_in_use;

    *in_use += size - spool->charged;
    spool->charged = size;
}

static void release(void *spool) {
    set_charge(spool, 0);
}

Spool *spool_create(Spools *owner) {
    MemoryContext outer = MemoryContextSwitchTo(owner->context);
    Spool *spool = palloc(sizeof *spool);

    *spool = (Spool){owner->context, .window = palloc(0), .release = {release, spool}};
    MemoryContextRegisterResetCallback(owner->context, &spool->release);
    owner->members = lappend(owner->members, spool);
    MemoryContextSwitchTo(outer);
    return spool;
}

void spools_reset(Spools *owner) {
    ListCell *cell;

    foreach (cell, owner->members)
        if (((Spool *)lfirst(cell))->file)
            BufFileClose(((Spool *)lfirst(cell))->file);
    owner->members = NIL;
    if (owner->context)
        MemoryContextReset(owner->context);
}

static void resize_window(Spool *spool, size_t capacity) {
    spool->window = repalloc_huge(spool->window, spool->capacity = capacity);
}

void spool_empty(Spool *spool) {
    set_charge(spool, 0);
    if (spool->file)
        BufFileClose(spool->file);
    spool->file = NULL;
    spool->size = spool->window_start = spool->window_size = 0;
    resize_window(spool, 0);
}

static void spill(Spool *spool) {
    MemoryContext outer = MemoryContextSwitchTo(spool->context);

    set_charge(spool, 0);
    spool->file = BufFileCreateTemp(false);
    BufFileWrite(spool->file, spool->window, spool->size);
    spool->window_size = 0;
    resize_window(spool, 0);
    MemoryContextSwitchTo(outer);
}

bool spool_reserve(Spool *spool, size_t size) {
    size_t needed = spool->size + size, capacity = Max(needed, spool->size + spool->size / 2);

    if (!spool->file && needed <= spool->capacity)
        return true;
    if (!spool->file && (needed <= MIN_SPILLED_SIZE ||
                         memory_in_use - spool->charged + capacity <= get_hash_memory_limit())) {
        resize_window(spool, capacity);
        set_charge(spool, capacity);
        return true;
    }
    if (temp_file_limit >= 0 && (files_in_use + (spool->file ? size : needed)) * FILE_LIMIT_SHARE >
                                    (size_t)temp_file_limit * 1024)
        return false;
    if (!spool->file)
        spill(spool);
    set_charge(spool, needed);
    return true;
}

void spool_write(Spool *spool, const void *data, size_t size) {
    if (spool->file) {
        BufFileWrite(spool->file, (void *)data, size);
    } else if (size > 0) {
        memcpy(spool->window + spool->size, data, size);
        spool->window_size += size;
    }
    spool->size += size;
}

void spool_move_window(Spool *spool, size_t offset, size_t size) {
    spool->window_start = offset - offset % BLCKSZ;
    spool->window_size =
        Min(Max(offset % BLCKSZ + size, WINDOW_SIZE), spool->size - spool->window_start);
    if (spool->window_size > spool->capacity)
        resize_window(spool, spool->window_size);
    if (BufFileSeekBlock(spool->file, (long)(offset / BLCKSZ)) != 0 ||
        BufFileRead(spool->file, spool->window, spool->window_size) != spool->window_size)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read from a temporary file"));
}
