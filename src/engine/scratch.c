#include "src/engine/scratch.h"

#include <stdio.h>

#include "src/engine/helpers.h"

void scratch_fail(Scratch *scratch, Status status, const char *detail) {
    scratch->status = status;
    snprintf(scratch->detail, sizeof scratch->detail, "%s", detail);
    longjmp(scratch->on_failure, 1);
}

static void fail(Workspace *workspace, Failure failure, const char *detail) {
    scratch_fail((Scratch *)workspace,
                 failure == FAILURE_DEVICE ? STATUS_DEVICE_FAILED : STATUS_OUT_OF_MEMORY, detail);
}

static void handle_interrupt(Workspace *workspace) {
    scratch_fail((Scratch *)workspace, STATUS_UNAVAILABLE, "cancelled");
}

Buffer *scratch_create_buffer(Scratch *scratch, size_t size) {
    Buffer *buffer = store_create(scratch->place, size, scratch->workspace.stream);

    if (!buffer) {
        char detail[DETAIL_SIZE];
        snprintf(detail, sizeof detail, "there is no room for %zu bytes in gpuagg.%s_memory", size,
                 scratch->place == PLACE_HOST ? "host" : "device");
        scratch_fail(scratch, STATUS_OUT_OF_MEMORY, detail);
    }
    return buffer;
}

void scratch_attach(Scratch *scratch, Buffer *buffer) {
    TAILQ_INSERT_HEAD(&scratch->buffers, buffer, link);
}

static void *allocate(Workspace *workspace, size_t size) {
    Scratch *scratch = (Scratch *)workspace;
    Buffer *buffer = scratch_create_buffer(scratch, size);

    scratch_attach(scratch, buffer);
    return buffer->data;
}

Buffer *scratch_detach(Scratch *scratch, const void *memory) {
    Buffer *buffer = TAILQ_FIRST(&scratch->buffers);

    while (buffer->data != memory)
        buffer = TAILQ_NEXT(buffer, link);
    TAILQ_REMOVE(&scratch->buffers, buffer, link);
    return buffer;
}

static void release(Workspace *workspace, void *memory) {
    store_release(scratch_detach((Scratch *)workspace, memory), workspace->stream);
}

void scratch_clear(Scratch *scratch) {
    while (!TAILQ_EMPTY(&scratch->buffers))
        release(&scratch->workspace, TAILQ_FIRST(&scratch->buffers)->data);
}

void scratch_init(Scratch *scratch, const volatile sig_atomic_t *cancelled) {
    scratch->workspace = (Workspace){.allocate = allocate,
                                     .release = release,
                                     .fail = fail,
                                     .interrupted = cancelled,
                                     .handle_interrupt = handle_interrupt,
                                     .threads = 1,
                                     .run_loop = helpers_run_loop};
    TAILQ_INIT(&scratch->buffers);
}

void scratch_use_host(Scratch *scratch, int threads) {
    int cores = helpers_core_count();

    scratch->place = PLACE_HOST;
    scratch->workspace.primitives = &cpu_primitives;
    scratch->workspace.threads = threads > 0 ? LESSER(threads, cores) : cores;
}

bool scratch_open_stream(Scratch *scratch) {
    Workspace *workspace = &scratch->workspace;

    if (!workspace->stream)
        workspace->stream = cuda_stream_create(scratch->staging, scratch->staging_size);
    return workspace->stream != NULL;
}

void scratch_use_device(Scratch *scratch, const CudaDevice *device) {
    if (!scratch_open_stream(scratch))
        scratch_fail(scratch, STATUS_OUT_OF_MEMORY, "the GPU has no room for another stream");
    scratch->place = PLACE_DEVICE;
    scratch->workspace.primitives = device->primitives;
}
