#include "src/engine/heap.h"

#include <err.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/portable.h"
#include "src/huge_pages.h"

#define LOOKS_PER_BUDGET 16

static const char *heap_start;

void heap_configure(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    heap_start = sbrk(0);
}

static size_t private_resident_bytes(void) {
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128] = "", *field = line;

    if (file) {
        field = fgets(line, sizeof line, file) ? line : "";
        fclose(file);
    }
    strtoul(field, &field, 10);
    size_t resident = strtoul(field, &field, 10), shared = strtoul(field, NULL, 10);
    return (resident - shared) * (size_t)getpagesize();
}

/* The store does not count the holes between its buffers, which could take it past its budget. */
static void give_back_holes(size_t size, size_t budget) {
    static atomic_size_t since_last_look;
    size_t step = budget / LOOKS_PER_BUDGET;

    if (!heap_start || atomic_fetch_add(&since_last_look, size) + size < step)
        return;
    since_last_look = 0;
    if ((size_t)((char *)sbrk(0) - heap_start) + step > budget &&
        private_resident_bytes() + size + step > budget)
        malloc_trim(0);
}

void *heap_allocate(size_t size, size_t budget) {
    size_t page = (size_t)getpagesize();
    size_t alignment = size >= 2 * HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : size % page == 0 ? page : 64;
    void *data;

    if (posix_memalign(&data, alignment, round_up(size + 1, 64)) != 0)
        return NULL;
    if (alignment == HUGE_PAGE_SIZE)
        madvise(data, size, MADV_HUGEPAGE);
    give_back_holes(size, budget);
    return data;
}

void *resize_zeroed(void *memory, size_t old_size, size_t size) {
    char *resized = realloc(memory, GREATER(size, 1));

    if (!resized)
        errx(EXIT_FAILURE, "out of memory");
    memset(resized + old_size, 0, size - old_size);
    return resized;
}
