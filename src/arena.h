/*
 * Room for millions of small values, which last as long as the current memory context. Freeing
 * them cannot be interrupted, and takes time for each page, so they lie close, on huge pages.
 */
#pragma once

/* All zero is an empty one. */
typedef struct Arena {
    char *next;
    size_t left, slab_size;
} Arena;

/* A varlena with this data. Nothing from an arena can be freed by itself. */
struct varlena *arena_varlena(Arena *arena, const void *data, size_t size);

/* Like datumCopy. */
Datum arena_datum(Arena *arena, Datum value, bool is_by_value, int length);
