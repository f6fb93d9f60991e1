/* For the benchmarks: a kernel that only reads, whose speed is the ceiling for all others. */
#include "kernels/cuda/collective.cuh"

static __global__ void read_vectors(const void *data, size_t count, uint32_t *sink) {
    uint32_t mixed = 0;

#pragma unroll 4
    for (size_t index = grid_thread(); index < count; index += grid_threads())
        for (uint32_t word : Vector<ELEMENT_INT32>::load(data, index).words)
            mixed ^= word;
    if (mixed == 0x5eed5eed)
        *sink = mixed;
}

extern "C" void cuda_read_all(Workspace *workspace, const void *data, size_t size) {
    launch_resident<read_vectors>(workspace, size / 16, data, size / 16,
                                  static_cast<uint32_t *>(workspace->stream->mailbox));
    wait_for_stream(workspace);
}
