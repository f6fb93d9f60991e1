/*
 * Streams, launches and errors. A failure leaves by the workspace's longjmp, so no host code here
 * may own an object with a destructor.
 */
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/device.h"

constexpr int BLOCK_SIZE = 256;
constexpr int WARP_SIZE = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int MAX_RESIDENT_BLOCKS = 2048;
constexpr size_t MAILBOX_SIZE = MAX_RESIDENT_BLOCKS * 32;

/* Zero between kernels. */
struct GridCounter {
    uint32_t total, finished_blocks;
};

struct CudaStream {
    cudaStream_t handle;
    void *mailbox; /* pinned: kernels write small results straight to the host */
    GridCounter *counter;
};

extern int multiprocessor_count;

inline void check(Workspace *workspace, cudaError_t error) {
    if (error == cudaSuccess)
        return;
    cudaGetLastError();
    workspace->fail(workspace,
                    error == cudaErrorMemoryAllocation ? FAILURE_OUT_OF_MEMORY : FAILURE_DEVICE,
                    cudaGetErrorString(error));
}

inline void wait_for_stream(Workspace *workspace) {
    check(workspace, cudaStreamSynchronize(workspace->stream->handle));
    if (*workspace->interrupted)
        workspace->handle_interrupt(workspace);
}

/* Waits for the kernels, and returns what they left in the mailbox. */
template <class T> const T *collect(Workspace *workspace) {
    wait_for_stream(workspace);
    return static_cast<const T *>(workspace->stream->mailbox);
}

inline void cuda_clear(Workspace *workspace, void *target, size_t size) {
    check(workspace, cudaMemsetAsync(target, 0, size, workspace->stream->handle));
}

inline void cuda_send(Workspace *workspace, void *target, const void *source, size_t size) {
    check(workspace,
          cudaMemcpyAsync(target, source, size, cudaMemcpyHostToDevice, workspace->stream->handle));
}

template <class T> T *allocate_zeroed(Workspace *workspace, size_t count) {
    T *memory = ALLOCATE(workspace, T, count);
    cuda_clear(workspace, memory, count * sizeof(T));
    return memory;
}

template <class T> T *upload(Workspace *workspace, const T *source, size_t count = 1) {
    T *copy = ALLOCATE(workspace, T, count);
    cuda_send(workspace, copy, source, count * sizeof(T));
    return copy;
}

/* Launches at least `threads` threads. */
template <auto kernel, class... Arguments>
void launch(Workspace *workspace, size_t threads, Arguments... arguments) {
    if (threads == 0)
        return;
    kernel<<<divide_up(threads, BLOCK_SIZE), BLOCK_SIZE, 0, workspace->stream->handle>>>(
        arguments...);
    check(workspace, cudaGetLastError());
}

/* For a kernel that loops: no more blocks than run at once, and at least one. Returns how many. */
template <auto kernel, class... Arguments>
int launch_resident(Workspace *workspace, size_t threads, Arguments... arguments) {
    static const size_t limit = [] {
        int each = 1;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, BLOCK_SIZE, 0);
        return LESSER(GREATER(each, 1) * multiprocessor_count, MAX_RESIDENT_BLOCKS);
    }();
    size_t blocks = LESSER(divide_up(GREATER(threads, 1), BLOCK_SIZE), limit);

    launch<kernel>(workspace, blocks * BLOCK_SIZE, arguments...);
    return static_cast<int>(blocks);
}

/* Calls one of CUB's device algorithms: first for the size of its scratch memory, then to run. */
template <class Algorithm> void run_cub(Workspace *workspace, Algorithm algorithm) {
    size_t size = 0;
    check(workspace, algorithm(nullptr, size));
    void *scratch = workspace->allocate(workspace, size);
    check(workspace, algorithm(scratch, size));
    workspace->release(workspace, scratch);
}

inline __device__ size_t grid_thread() {
    return static_cast<size_t>(blockIdx.x) * BLOCK_SIZE + threadIdx.x;
}

inline __device__ size_t grid_threads() {
    return static_cast<size_t>(gridDim.x) * BLOCK_SIZE;
}

inline __device__ int lane_id() {
    return threadIdx.x % WARP_SIZE;
}
