#include "postgres.h"

#include <sys/mman.h>

#include "utils/datum.h"

#include "src/huge_pages.h"
#include "src/arena.h"
#include "src/compat.h"

#define FIRST_SLAB_SIZE ((size_t)1024)
#define MAX_SLAB_SIZE ((size_t)32 << 20)
/* A larger value would waste much of a slab. */
#define MAX_PACKED_SIZE FIRST_SLAB_SIZE

static void add_slab(Arena *arena) {
    size_t size = Min(Max(2 * arena->slab_size, FIRST_SLAB_SIZE), MAX_SLAB_SIZE);
    char *slab = palloc(size);

    *arena = (Arena){slab, size, size};
    /* Smaller ones may be part of malloc's heap, which would keep the advice. */
    if (size == MAX_SLAB_SIZE)
        madvise(slab + -(uintptr_t)slab % HUGE_PAGE_SIZE, size - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

static void *allocate(Arena *arena, size_t size) {
    if (size > MAX_PACKED_SIZE)
        return palloc(size);
    size = MAXALIGN(size);
    if (size > arena->left)
        add_slab(arena);
    arena->left -= size;
    return (arena->next += size) - size;
}

struct varlena *arena_varlena(Arena *arena, const void *data, size_t size) {
    struct varlena *value = allocate(arena, VARHDRSZ + size);

    SET_VARSIZE(value, VARHDRSZ + size);
    memcpy(VARDATA(value), data, size);
    return value;
}

Datum arena_datum(Arena *arena, Datum value, bool is_by_value, int length) {
    if (is_by_value || (length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value))))
        return datumCopy(value, is_by_value, length);

    size_t size = datumGetSize(value, false, length);
    return PointerGetDatum(memcpy(allocate(arena, size), DatumGetPointer(value), size));
}
