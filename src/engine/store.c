#include "src/engine/store.h"

#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)
/* Freed memory is kept this many calls of store_tidy, because fresh pages are slow. */
#define QUIET_TIDIES_BEFORE_TRIM 100

typedef struct Pool {
    size_t used, idle; /* idle: published and not held */
    size_t peak;       /* since the last trim */
    size_t automatic_budget;
    int quiet_tidies;
    BufferList idle_buffers; /* least recently used first */
    void *index;
} Pool;

Board *board;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t published_count;
static Pool pools[PLACE_COUNT] = {
    {.idle_buffers = TAILQ_HEAD_INITIALIZER(pools[PLACE_HOST].idle_buffers)},
    {.idle_buffers = TAILQ_HEAD_INITIALIZER(pools[PLACE_DEVICE].idle_buffers)},
};

/* A buffer starts with its key. */
static int compare_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(StoreKey));
}

static size_t budget(Place place) {
    int64_t setting = board->budgets[place];
    return setting == AUTOMATIC_BUDGET ? pools[place].automatic_budget : (size_t)setting;
}

static void *allocate(Place place, size_t size, CudaStream *stream) {
    if (place == PLACE_DEVICE)
        return cuda_allocate(stream, size);

    size_t alignment = size >= 2 * HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : 64;
    void *data = aligned_alloc(alignment, round_up(size + 1, 64));
    if (data && alignment == HUGE_PAGE_SIZE)
        madvise(data, size, MADV_HUGEPAGE);
    return data;
}

static void destroy(Buffer *buffer, CudaStream *stream) {
    if (buffer->place == PLACE_HOST)
        free(buffer->data);
    else if (buffer->data)
        cuda_release(stream, buffer->data);
    free(buffer);
}

/* With the lock held: evicts until `limit` bytes are in use, or nothing is idle. */
static void evict_down_to(Pool *pool, size_t limit, CudaStream *stream) {
    while (pool->used > limit && !TAILQ_EMPTY(&pool->idle_buffers)) {
        Buffer *victim = TAILQ_FIRST(&pool->idle_buffers);
        TAILQ_REMOVE(&pool->idle_buffers, victim, link);
        tdelete(victim, &pool->index, compare_keys);
        published_count--;
        pool->idle -= victim->size;
        pool->used -= victim->size;
        destroy(victim, stream);
    }
}

static bool reserve(Place place, size_t size, CudaStream *stream) {
    Pool *pool = &pools[place];

    pthread_mutex_lock(&lock);
    size_t limit = budget(place);
    bool fits = size <= limit && pool->used - pool->idle <= limit - size;
    if (fits) {
        evict_down_to(pool, limit - size, stream);
        pool->used += size;
        pool->peak = GREATER(pool->peak, pool->used);
        pool->quiet_tidies = 0;
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

/* For when the system has less memory than the budget. Returns whether anything went. */
static bool make_room(Pool *pool, size_t size, CudaStream *stream) {
    pthread_mutex_lock(&lock);
    bool has_idle = pool->idle > 0;
    evict_down_to(pool, pool->used - LESSER(size + 1, pool->idle), stream);
    pthread_mutex_unlock(&lock);
    return has_idle;
}

Buffer *store_create(Place place, size_t size, CudaStream *stream) {
    Buffer *buffer = malloc(sizeof *buffer);

    if (!buffer || !reserve(place, size, stream)) {
        free(buffer);
        return NULL;
    }
    *buffer = (Buffer){.place = place, .size = size, .holders = 1};
    while (!(buffer->data = allocate(place, size, stream)))
        if (!make_room(&pools[place], size, stream)) {
            store_release(buffer, stream);
            return NULL;
        }
    return buffer;
}

void store_publish(Buffer *buffer, const StoreKey *key) {
    buffer->key = *key;
    pthread_mutex_lock(&lock);
    Buffer **slot = tsearch(buffer, &pools[buffer->place].index, compare_keys);
    buffer->published = slot && *slot == buffer;
    published_count += buffer->published;
    pthread_mutex_unlock(&lock);
}

Buffer *store_find(Place place, const StoreKey *key) {
    Pool *pool = &pools[place];

    pthread_mutex_lock(&lock);
    Buffer **slot = tfind(key, &pool->index, compare_keys);
    Buffer *buffer = slot ? *slot : NULL;
    if (buffer && buffer->holders++ == 0) {
        TAILQ_REMOVE(&pool->idle_buffers, buffer, link);
        pool->idle -= buffer->size;
    }
    pthread_mutex_unlock(&lock);
    return buffer;
}

void store_release(Buffer *buffer, CudaStream *stream) {
    Pool *pool = &pools[buffer->place];

    pthread_mutex_lock(&lock);
    bool is_last = --buffer->holders == 0, stays = buffer->published;
    if (is_last && stays) {
        TAILQ_INSERT_TAIL(&pool->idle_buffers, buffer, link);
        pool->idle += buffer->size;
    } else if (is_last) {
        pool->used -= buffer->size;
    }
    pthread_mutex_unlock(&lock);
    if (is_last && !stays)
        destroy(buffer, stream);
}

void store_set_automatic_budget(Place place, size_t bytes) {
    pthread_mutex_lock(&lock);
    pools[place].automatic_budget = bytes;
    pthread_mutex_unlock(&lock);
}

void store_report(EngineReport *report) {
    pthread_mutex_lock(&lock);
    for (Place place = 0; place < PLACE_COUNT; place++) {
        size_t limit = budget(place);
        evict_down_to(&pools[place], limit, NULL);
        report->used[place] = (int64_t)pools[place].used;
        report->budgets[place] = (int64_t)limit;
    }
    report->resident_values = published_count;
    pthread_mutex_unlock(&lock);
}

void store_tidy(void) {
    for (Place place = 0; place < PLACE_COUNT; place++) {
        Pool *pool = &pools[place];

        pthread_mutex_lock(&lock);
        evict_down_to(pool, budget(place), NULL);
        bool trims = pool->peak > pool->used && (pool->peak > budget(place) ||
                                                 ++pool->quiet_tidies > QUIET_TIDIES_BEFORE_TRIM);
        if (trims)
            pool->peak = pool->used;
        pthread_mutex_unlock(&lock);

        if (trims && place == PLACE_HOST)
            malloc_trim(0);
        else if (trims)
            cuda_trim(0);
    }
}
