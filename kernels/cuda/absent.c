/* Stands in for the CUDA kernels in a build without nvcc. */
#include <stdlib.h>

#include "kernels/cuda/device.h"

const char *cuda_open(CudaDevice *device) {
    return "gpuagg was built without CUDA";
}

const char *cuda_probe(void) {
    abort();
}

size_t cuda_available_memory(void) {
    abort();
}

CudaStream *cuda_stream_create(void *staging, size_t staging_size) {
    abort();
}

void *cuda_allocate(CudaStream *stream, size_t size) {
    abort();
}

void cuda_release(CudaStream *stream, void *memory) {
    abort();
}

const char *cuda_upload(CudaStream *stream, void *target, const void *source, size_t size) {
    abort();
}

void *cuda_pin(void *memory, size_t size) {
    abort();
}

void cuda_unpin(void *memory) {
    abort();
}

void cuda_trim(size_t keep) {
    abort();
}

const char *cuda_finish(CudaStream *stream) {
    abort();
}
