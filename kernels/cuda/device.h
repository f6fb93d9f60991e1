/* The GPU as the engine sees it. A build without nvcc links absent.c in place of the kernels. */
#pragma once

#include "kernels/primitives.h"

typedef struct CudaDevice {
    char name[128];
    bool is_taken; /* by other processes, so a later try may open it */
    const Primitives *primitives;
    bool is_integrated; /* its memory is the host's */
} CudaDevice;

#define CUDA_TAKEN "other processes have taken the GPU or its memory"

/* Returns NULL, or why there is no GPU to use. The rest needs this to have succeeded. */
C_LINKAGE const char *cuda_open(CudaDevice *device);

/* Runs an empty kernel. Returns NULL, or the error that has broken the context. */
C_LINKAGE const char *cuda_probe(void);

/* The bytes that the pool has or could get. */
C_LINKAGE size_t cuda_available_memory(void);

/* A stream for one thread, which copies through `staging`. NULL if memory is short. */
C_LINKAGE CudaStream *cuda_stream_create(void *staging, size_t staging_size);

/*
 * Memory from the device's pool, in stream order, or NULL. Kernels may read the last vector of a
 * buffer whole, so sizes are padded. Without a stream, nothing may be using the memory any more.
 */
C_LINKAGE void *cuda_allocate(CudaStream *stream, size_t size);
C_LINKAGE void cuda_release(CudaStream *stream, void *memory);

/* Starts a copy to the device, in stream order. Returns NULL, or the error. */
C_LINKAGE const char *cuda_upload(CudaStream *stream, void *target, const void *source,
                                  size_t size);

/* Lets kernels read whole pages of host memory. Returns their address for the device, or NULL. */
C_LINKAGE void *cuda_pin(void *memory, size_t size);
C_LINKAGE void cuda_unpin(void *memory);

/* Returns the pool's unused memory beyond `keep` bytes to the driver. */
C_LINKAGE void cuda_trim(size_t keep);

/* Waits for all work of the stream. Returns NULL, or the error. */
C_LINKAGE const char *cuda_finish(CudaStream *stream);
