/* Reductions across a warp, a block and the grid, and loads of whole vectors. */
#pragma once

#include <cub/util_ptx.cuh>

#include "kernels/cuda/launch.cuh"

/*
 * Lane 0 gets the result. Unlike CUB's, these merge each value exactly once, so `merge` may have
 * effects: that of float sums spills.
 */
template <class T, class Merge> __device__ T warp_reduce(T value, Merge merge) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        T other = cub::ShuffleDown<WARP_SIZE>(value, distance, WARP_SIZE - 1, ALL_LANES);
        if (lane_id() < distance)
            merge(value, other);
    }
    return value;
}

inline __device__ uint32_t warp_inclusive_sum(uint32_t value) {
#pragma unroll
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
        uint32_t below = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_id() >= distance ? below : 0;
    }
    return value;
}

/* Thread 0 gets the result. */
template <class T, class Merge> __device__ T block_reduce(T value, Merge merge) {
    __shared__ T by_warp[BLOCK_SIZE / WARP_SIZE];

    value = warp_reduce(value, merge);
    if (lane_id() == 0)
        by_warp[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < BLOCK_SIZE / WARP_SIZE; warp++)
            merge(value, by_warp[warp]);
    __syncthreads();
    return value;
}

/* For one thread of each block. The last to call hands the total over and resets the counter. */
inline __device__ void finish_block(GridCounter *counter, void *mailbox) {
    __threadfence();
    if (atomicInc(&counter->finished_blocks, gridDim.x - 1) == gridDim.x - 1)
        *static_cast<uint32_t *>(mailbox) = atomicExch(&counter->total, 0);
}

template <ElementType TYPE> struct Vector {
    static constexpr int SIZE = TYPE == ELEMENT_BYTE                               ? 1
                                : TYPE == ELEMENT_INT16                            ? 2
                                : TYPE == ELEMENT_INT32 || TYPE == ELEMENT_FLOAT32 ? 4
                                                                                   : 8;
    static constexpr int LENGTH = sizeof(uint4) / SIZE;
    using Key = cuda::std::conditional_t<SIZE == 8, int64_t, int32_t>;

    uint32_t words[4];

    __device__ static Vector load(const void *values, size_t index) {
        uint4 loaded = __ldg(static_cast<const uint4 *>(values) + index);
        return {{loaded.x, loaded.y, loaded.z, loaded.w}};
    }

    __device__ Key bits(int element) const {
        if constexpr (SIZE == 8)
            return static_cast<int64_t>(uint64_t{words[2 * element + 1]} << 32 |
                                        words[2 * element]);
        uint32_t word = words[element * SIZE / 4] >> 8 * (element * SIZE % 4);
        return SIZE == 1 ? uint8_t(word) : SIZE == 2 ? int16_t(word) : int32_t(word);
    }

    __device__ static Key key(Key bits) {
        if constexpr (SIZE == 8)
            return element_key(TYPE, bits);
        else
            return narrow_key(TYPE, bits);
    }
};
