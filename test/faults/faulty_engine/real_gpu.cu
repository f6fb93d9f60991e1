/* Kernels that do real harm, though only to their own process's context. */
#include "kernels/cuda/launch.cuh"
#include "test/faults/faulty_engine/faults.h"

static __global__ void trap() {
    __trap();
}

static __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static cudaStream_t own_stream() {
    cudaStream_t stream = nullptr;

    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

void break_context(void) {
    cudaStream_t stream = own_stream();

    trap<<<1, 1, 0, stream>>>();
    cudaStreamSynchronize(stream);
    cudaGetLastError();
}

void hang_device(void) {
    spin<<<MAX_RESIDENT_BLOCKS, BLOCK_SIZE, 0, own_stream()>>>(30'000'000'000);
}
