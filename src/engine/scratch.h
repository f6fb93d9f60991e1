/* One thread's workspace for the kernels, with memory from the store. */
#pragma once

#include <setjmp.h>

#include "src/engine/store.h"

typedef struct Scratch {
    Workspace workspace;
    Place place;
    BufferList buffers;
    void *staging; /* pinned when the device is first used */
    size_t staging_size;

    jmp_buf on_failure; /* the owner sets it */
    Status status;
    char detail[DETAIL_SIZE];
} Scratch;

void scratch_init(Scratch *scratch, const volatile sig_atomic_t *cancelled);

/* `threads` is at most the number of cores, which 0 stands for. */
void scratch_use_host(Scratch *scratch, int threads);
void scratch_use_device(Scratch *scratch, const CudaDevice *device);

/* Makes the workspace's stream, whatever the place. Returns false if there is no room for it. */
bool scratch_open_stream(Scratch *scratch);

/* A buffer in the current place, which the caller releases. */
Buffer *scratch_create_buffer(Scratch *scratch, size_t size);

/* Hands memory that the kernels allocated over to the caller, who releases it. */
Buffer *scratch_detach(Scratch *scratch, const void *memory);

/* The reverse: the scratch takes a buffer over, and frees it with the rest. */
void scratch_attach(Scratch *scratch, Buffer *buffer);

/* Frees all that the kernels allocated. */
void scratch_clear(Scratch *scratch);

_Noreturn void scratch_fail(Scratch *scratch, Status status, const char *detail);
