/* A GPU made of the CPU's kernels and the heap, so that any host can test the engine's use of one.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/faults/faulty_engine/faults.h"

#define MEMORY_SIZE ((size_t)2 << 30)
#define PADDING 128

static atomic_bool is_broken, is_hung;

void break_context(void) {
    is_broken = true;
}

void hang_device(void) {
    is_hung = true;
}

const char *cuda_open(CudaDevice *device) {
    *device = (CudaDevice){"simulated", fault_is_on("device_full"), &cpu_primitives};
    return device->is_taken ? CUDA_TAKEN : NULL;
}

const char *cuda_probe(void) {
    while (is_hung)
        pause();
    return is_broken ? "unspecified launch failure" : NULL;
}

size_t cuda_available_memory(void) {
    return fault_is_on("device_full") ? 0 : MEMORY_SIZE;
}

CudaStream *cuda_stream_create(void *staging, size_t staging_size) {
    return is_broken ? NULL : staging;
}

void *cuda_allocate(CudaStream *stream, size_t size) {
    return cuda_probe() || fault_is_on("device_full")
               ? NULL
               : aligned_alloc(PADDING, round_up(size + PADDING, PADDING));
}

void cuda_release(CudaStream *stream, void *memory) {
    free(memory);
}

const char *cuda_upload(CudaStream *stream, void *target, const void *source, size_t size) {
    memcpy(target, source, size);
    return cuda_probe();
}

void *cuda_pin(void *memory, size_t size) {
    return is_broken ? NULL : memory;
}

void cuda_unpin(void *memory) {}

void cuda_trim(size_t keep) {}

const char *cuda_finish(CudaStream *stream) {
    return cuda_probe();
}
