#include "src/engine/store.h"

#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/clock.h"
#include "src/engine/resources.h"
#include "src/engine/spill.h"

/* Freed memory is kept this many calls of store_tidy, because fresh pages are slow. */
#define QUIET_TIDIES_BEFORE_TRIM 100
/* Of a budget. */
#define EIGHTHS_TO_KEEP 6
#define EIGHTHS_BEFORE_SPILL 7

typedef struct Pool {
    size_t used, idle; /* idle: published and not held */
    size_t peak;       /* since the last trim */
    size_t most_ever;
    _Atomic size_t automatic_budget;
    int quiet_tidies;
    BufferList idle_buffers; /* least recently used first */
    void *index;
} Pool;

Board *board;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const Reclaimer *reclaimer;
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
    return heap_allocate(size, budget(place));
}

static void destroy(Buffer *buffer, CudaStream *stream) {
    if (buffer->pinned)
        cuda_unpin(buffer->data);
    if (buffer->is_spilled)
        spill_unmap(buffer->data, buffer->size);
    else if (buffer->place == PLACE_HOST)
        free(buffer->data);
    else if (buffer->data)
        cuda_release(stream, buffer->data);
    free(buffer);
}

/* Evicts what was used least recently, here or in the reclaimer. Returns whether anything went. */
static bool evict_some(Place place, size_t bytes, CudaStream *stream) {
    Pool *pool = &pools[place];

    pthread_mutex_lock(&lock);
    Buffer *victim = TAILQ_FIRST(&pool->idle_buffers);
    int64_t idle_since = victim ? victim->idle_since : INT64_MAX;
    pthread_mutex_unlock(&lock);
    if (reclaimer && reclaimer->evict(place, idle_since, bytes))
        return true;

    pthread_mutex_lock(&lock);
    if ((victim = TAILQ_FIRST(&pool->idle_buffers))) {
        TAILQ_REMOVE(&pool->idle_buffers, victim, link);
        tdelete(victim, &pool->index, compare_keys);
        published_count--;
        pool->idle -= victim->size;
        pool->used -= victim->size;
        destroy(victim, stream);
    }
    pthread_mutex_unlock(&lock);
    return idle_since != INT64_MAX;
}

static size_t evictable_bytes(Place place) {
    size_t bytes = reclaimer ? reclaimer->evictable_bytes(place) : 0;

    pthread_mutex_lock(&lock);
    bytes += pools[place].idle;
    pthread_mutex_unlock(&lock);
    return bytes;
}

/* Takes `size` bytes of the budget and returns 0; or returns how many are missing. */
static size_t try_to_reserve(Place place, size_t size) {
    Pool *pool = &pools[place];

    pthread_mutex_lock(&lock);
    size_t wanted = pool->used + size, limit = budget(place);
    size_t missing = wanted - LESSER(wanted, limit);
    if (missing == 0 && size > 0) {
        pool->used = wanted;
        pool->peak = GREATER(pool->peak, pool->used);
        pool->most_ever = GREATER(pool->most_ever, pool->used);
        pool->quiet_tidies = 0;
    }
    pthread_mutex_unlock(&lock);
    return missing;
}

/* Evicts nothing for what could not fit anyway. */
static bool reserve(Place place, size_t size, CudaStream *stream) {
    if (size > SIZE_MAX / 2)
        return false;
    for (size_t missing; (missing = try_to_reserve(place, size)) > 0;)
        if (missing > evictable_bytes(place) || !evict_some(place, missing, stream))
            return try_to_reserve(place, size) == 0;
    return true;
}

static void follow_budget(Place place) {
    if (place == PLACE_HOST)
        board->host_budget = (int64_t)budget(place);
    for (size_t excess; (excess = try_to_reserve(place, 0)) > 0 && evict_some(place, excess, NULL);)
        continue;
}

Buffer *store_create(Place place, size_t size, CudaStream *stream) {
    Buffer *buffer = malloc(sizeof *buffer);

    if (!buffer || !reserve(place, size, stream)) {
        free(buffer);
        return NULL;
    }
    *buffer = (Buffer){.place = place, .size = size, .holders = 1};
    /* The system may have less memory than the budget. */
    while (!(buffer->data = allocate(place, size, stream)))
        if (!evict_some(place, size + 1, stream)) {
            store_release(buffer, stream);
            return NULL;
        }
    return buffer;
}

Buffer *store_charge(size_t size) {
    if (!reserve(PLACE_HOST, size, NULL))
        return NULL;

    Buffer *buffer = resize_zeroed(NULL, 0, sizeof *buffer);
    *buffer = (Buffer){.place = PLACE_HOST, .size = size, .holders = 1};
    return buffer;
}

static size_t whole_pages(size_t size) {
    return round_up(GREATER(size, 1), (size_t)getpagesize());
}

Buffer *store_create_pinnable(size_t size) {
    return store_create(PLACE_HOST, whole_pages(size), NULL);
}

/* What is left of so many eighths of the budget. */
static size_t room_within(Place place, int eighths, bool may_evict) {
    size_t room = may_evict ? evictable_bytes(place) : 0;

    pthread_mutex_lock(&lock);
    room += budget(place) / 8 * eighths;
    room -= LESSER(room, pools[place].used);
    pthread_mutex_unlock(&lock);
    return room;
}

Buffer *store_create_spillable(size_t size, _Atomic int64_t *file_room) {
    size = whole_pages(size);
    bool spills = size > room_within(PLACE_HOST, EIGHTHS_BEFORE_SPILL, true) &&
                  atomic_fetch_sub(file_room, (int64_t)size) >= (int64_t)size;
    void *data = spills ? spill_map(size) : NULL;

    if (!data)
        return store_create_pinnable(size);
    Buffer *buffer = resize_zeroed(NULL, 0, sizeof *buffer);
    *buffer =
        (Buffer){.place = PLACE_HOST, .data = data, .size = size, .holders = 1, .is_spilled = true};
    return buffer;
}

void store_page_out(const Buffer *buffer) {
    if (buffer->is_spilled)
        madvise(buffer->data, buffer->size, MADV_DONTNEED);
}

void *store_pin(Buffer *buffer) {
    static pthread_mutex_t pin_lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&pin_lock);
    if (!buffer->pinned && !buffer->is_spilled)
        buffer->pinned = cuda_pin(buffer->data, buffer->size);
    void *address = buffer->pinned;
    pthread_mutex_unlock(&pin_lock);
    return address;
}

void store_hold(Buffer *buffer) {
    pthread_mutex_lock(&lock);
    buffer->holders++;
    pthread_mutex_unlock(&lock);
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
        buffer->idle_since = clock_ms();
    } else if (is_last && !buffer->is_spilled) {
        pool->used -= buffer->size;
    }
    pthread_mutex_unlock(&lock);
    if (is_last && !stays)
        destroy(buffer, stream);
}

void store_set_reclaimer(const Reclaimer *new_reclaimer) {
    reclaimer = new_reclaimer;
}

size_t store_limit_to_keep(Place place) {
    pthread_mutex_lock(&lock);
    size_t limit = budget(place) / 8 * EIGHTHS_TO_KEEP;
    pthread_mutex_unlock(&lock);
    return limit;
}

size_t store_room_to_keep(Place place, bool may_evict) {
    return room_within(place, EIGHTHS_TO_KEEP, may_evict);
}

size_t store_share_of_memory(void) {
    return process_resources().memory / 4;
}

void store_set_automatic_budget(Place place, size_t bytes) {
    pools[place].automatic_budget = bytes;
    board->host_budget = (int64_t)budget(PLACE_HOST);
}

void store_report(EngineReport *report) {
    for (Place place = 0; place < PLACE_COUNT; place++)
        follow_budget(place);
    pthread_mutex_lock(&lock);
    for (Place place = 0; place < PLACE_COUNT; place++) {
        report->used[place] = (int64_t)pools[place].used;
        report->peaks[place] = (int64_t)pools[place].most_ever;
        report->budgets[place] = (int64_t)budget(place);
    }
    report->resident_values = published_count;
    pthread_mutex_unlock(&lock);
}

void store_tidy(void) {
    for (Place place = 0; place < PLACE_COUNT; place++) {
        Pool *pool = &pools[place];

        follow_budget(place);
        pthread_mutex_lock(&lock);
        bool trims = pool->peak > pool->used && (pool->peak > budget(place) ||
                                                 ++pool->quiet_tidies > QUIET_TIDIES_BEFORE_TRIM);
        if (trims)
            pool->peak = pool->used;
        pthread_mutex_unlock(&lock);

        if (trims && place == PLACE_HOST)
            malloc_trim(0);
        else if (place == PLACE_DEVICE && board->has_device)
            cuda_trim(trims ? 0 : budget(place)); /* the pool has holes too */
    }
}
