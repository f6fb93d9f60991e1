/* Opens the GPU, checks that it computes, and keeps checking that it answers. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/clock.h"
#include "src/engine/scratch.h"
#include "src/engine/store.h"

#define RETRY_INTERVAL_US 500000
/* A driver may hang, or compile the kernels for a newer card. */
#define MAX_WAIT_FOR_OPENING_MS 10000

static CudaDevice device;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t announced = PTHREAD_COND_INITIALIZER;
/* NULL at first; then why there is no GPU, or empty. The texts never change. */
static const char *_Atomic verdict;

static void announce(const char *reason, bool replaces) {
    pthread_mutex_lock(&lock);
    if (replaces || !verdict)
        verdict = reason;
    board->has_device = !verdict[0];
    pthread_cond_broadcast(&announced);
    pthread_mutex_unlock(&lock);
}

static void find_planted_minimum(Scratch *scratch) {
    static _Alignas(4096) int32_t values[4096];
    Workspace *workspace = &scratch->workspace;
    Column column = {.count = 4096, .type = ELEMENT_INT32};

    scratch->staging = values;
    scratch->staging_size = sizeof values;
    scratch_use_device(scratch, &device);
    values[1234] = -1;
    /* Not from the budget, which may be zero for now. */
    void *copy = cuda_allocate(workspace->stream, sizeof values);
    if (!copy)
        scratch_fail(scratch, STATUS_OUT_OF_MEMORY, "out of memory");
    column.values = copy;
    device.primitives->copy(workspace, copy, values, sizeof values);
    if (device.primitives->extreme(workspace, &column, false, false).position != 1234)
        scratch_fail(scratch, STATUS_UNAVAILABLE, "wrong result");
    cuda_release(workspace->stream, copy);
}

/* Returns NULL, or why the test failed. */
static const char *test_device(void) {
    static char failure[DETAIL_SIZE];
    static Scratch scratch;
    static const sig_atomic_t never_cancelled;

    if (!scratch.workspace.allocate)
        scratch_init(&scratch, &never_cancelled);
    if (setjmp(scratch.on_failure) == 0) {
        find_planted_minimum(&scratch);
        return NULL;
    }
    if ((device.is_taken = scratch.status == STATUS_OUT_OF_MEMORY))
        return CUDA_TAKEN;
    snprintf(failure, sizeof failure, "the GPU failed its self-test: %.120s", scratch.detail);
    return failure;
}

/*
 * It grows when other processes give memory back. An integrated GPU's memory is main memory, so it
 * gets up to half of the host's share, and the host keeps the rest.
 */
static void update_budget(void) {
    static size_t budget;
    size_t share = cuda_available_memory() / 5 * 4, host_share = store_share_of_memory();

    if (device.is_integrated)
        share = LESSER(share, host_share / 2);
    if (share <= budget + budget / 8)
        return;
    if (device.is_integrated)
        store_set_automatic_budget(PLACE_HOST, host_share - share);
    store_set_automatic_budget(PLACE_DEVICE, budget = share);
}

static void *open_device(void *unused) {
    const char *reason;

    while (clock_ms() < board->device_rests_until) {
        announce("the GPU keeps failing, and will be tried again later", true);
        usleep(RETRY_INTERVAL_US);
    }
    for (;; usleep(RETRY_INTERVAL_US)) {
        board->waits_for_driver = true;
        if (!(reason = cuda_open(&device)) && !(reason = test_device()))
            update_budget();
        board->waits_for_driver = false;
        announce(reason ? reason : "", true);
        if (!reason || !device.is_taken)
            return NULL;
    }
}

static void start_opening(void) {
    pthread_t opener;

    if (pthread_create(&opener, NULL, open_device, NULL) != 0)
        errx(EXIT_FAILURE, "could not start a thread");
}

static void start_opening_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_opening);
}

const CudaDevice *engine_device(const char **reason) {
    if (!verdict) {
        start_opening_once();
        pthread_mutex_lock(&lock);
        while (!verdict)
            pthread_cond_wait(&announced, &lock);
        pthread_mutex_unlock(&lock);
    }
    *reason = verdict;
    return **reason ? NULL : &device;
}

void device_note_progress(void) {
    board->heartbeat++;
}

void device_abandon(const char *error) {
    warnx("the GPU failed: %s", error);
    _exit(EXIT_DEVICE_FAILED);
}

/* No query need notice a broken context: its allocations just fail, as if memory were short. */
void device_watch(void) {
    static int64_t started_at;

    if (started_at == 0)
        started_at = clock_ms();
    start_opening_once();
    if (!verdict && clock_ms() - started_at > MAX_WAIT_FOR_OPENING_MS)
        announce("the GPU is still starting", false);
    if (!verdict || verdict[0])
        return;

    board->waits_for_driver = true;
    const char *error = cuda_probe();
    if (error)
        device_abandon(error);
    update_budget();
    board->waits_for_driver = false;
}
