/* Opens the GPU, once, and checks that it computes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/engine/scratch.h"
#include "src/engine/store.h"

static CudaDevice device;
static char failure[DETAIL_SIZE];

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

static void open_device(void) {
    static Scratch scratch;
    const char *reason = cuda_open(&device);

    if (reason) {
        snprintf(failure, sizeof failure, "%s", reason);
        return;
    }
    scratch_init(&scratch, &(sig_atomic_t){0});
    if (setjmp(scratch.on_failure) != 0) {
        snprintf(failure, sizeof failure, "the GPU failed its self-test: %.120s", scratch.detail);
        return;
    }
    find_planted_minimum(&scratch);
    store_set_automatic_budget(PLACE_DEVICE, device.free_memory / 5 * 4);
}

const CudaDevice *engine_device(const char **reason) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_device);
    *reason = failure;
    return failure[0] ? NULL : &device;
}
