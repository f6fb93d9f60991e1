/* The host's memory under the store. Freed memory is kept for reuse, since fresh pages are slow. */
#pragma once

#include <stddef.h>

/* Before any other thread starts. */
void heap_configure(void);

/* Aligned to 64 bytes, or to a page for whole pages; or NULL. Give it back with `free`. */
void *heap_allocate(size_t size, size_t budget);

/* For bookkeeping, outside the budgets. The engine ends if even that cannot be had. */
void *resize_zeroed(void *memory, size_t old_size, size_t size);
