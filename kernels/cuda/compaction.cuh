/*
 * Counts and order-keeping compaction of what a matcher selects.
 *
 * A matcher has a type `Shared`, which `prepare` fills once for each block, and `test`, which a
 * whole warp calls and which gives each lane the bits of 32 consecutive candidates.
 *
 * Compaction reads the input once. Each tile appends its hits to one buffer, in no order of tiles,
 * and a second kernel, which touches only the hits, puts the tiles in order.
 */
#pragma once

#include <cub/block/block_scan.cuh>

#include "kernels/cuda/collective.cuh"

constexpr uint32_t WARP_TILE = 32 * WARP_SIZE;
constexpr uint32_t BLOCK_TILE = 32 * BLOCK_SIZE;

struct Unordered {
    uint32_t *positions;
    uint32_t capacity;
    uint32_t *tile_starts, *tile_counts;
};

/* The base of matchers that need no shared memory. */
struct PlainMatcher {
    struct Shared {};
    __device__ void prepare(Shared &) const {}
};

/*
 * For matchers that load vectors: `test(bits)` for each candidate of the warp. The
 * loads are coalesced, so the lanes then exchange their bits.
 */
template <ElementType TYPE, class Test>
__device__ uint32_t test_vectors(const void *values, uint32_t count, uint32_t warp_first,
                                 Test test) {
    using V = Vector<TYPE>;
    constexpr int ROUNDS = 32 / V::LENGTH;
    const uint32_t first = warp_first / V::LENGTH + lane_id(), last = (count - 1) / V::LENGTH;
    V vectors[ROUNDS];
    uint32_t loaded = 0, ordered = 0;

#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        vectors[round] = V::load(values, min(first + round * WARP_SIZE, last));
#pragma unroll
    for (int bit = 0; bit < 32; bit++)
        loaded |= uint32_t{test(vectors[bit / V::LENGTH].bits(bit % V::LENGTH))} << bit;
#pragma unroll
    for (int part = 0; part < ROUNDS; part++) {
        int vector = lane_id() * ROUNDS + part;
        uint32_t theirs = __shfl_sync(ALL_LANES, loaded, vector % WARP_SIZE);
        ordered |= (theirs >> vector / WARP_SIZE * V::LENGTH & ((1u << V::LENGTH) - 1))
                   << part * V::LENGTH;
    }
    return ordered;
}

/* For matchers that test one candidate at a time: `test(candidate)`. */
template <class Test>
__device__ uint32_t test_each(uint32_t count, uint32_t warp_first, Test test) {
    uint32_t mine = 0;

    for (int round = 0; round < WARP_SIZE; round++) {
        uint32_t candidate = warp_first + round * WARP_SIZE + lane_id();
        uint32_t word = __ballot_sync(ALL_LANES, candidate < count && test(candidate));
        if (lane_id() == round)
            mine = word;
    }
    return mine;
}

/* The first of this lane's candidates, but no further than the last lane that has any. */
inline __device__ uint32_t lane_first(uint32_t count, uint32_t warp_first) {
    return min(warp_first + 32 * lane_id(), (count - 1) / 32 * 32);
}

/* Calls `consume(tile, first, bits)` in all threads of the block, for each of its tiles. */
template <class Matcher, class Consume>
__device__ void for_each_tile(const Matcher &matcher, uint32_t count, Consume consume) {
    __shared__ typename Matcher::Shared shared;

    matcher.prepare(shared);
    __syncthreads();
    for (uint32_t tile = blockIdx.x; tile < divide_up(count, BLOCK_TILE); tile += gridDim.x) {
        uint32_t first = tile * BLOCK_TILE + 32 * threadIdx.x;
        uint32_t warp_first = first / WARP_TILE * WARP_TILE;
        uint32_t bits = warp_first < count ? matcher.test(shared, count, warp_first) : 0;
        consume(tile, first, first < count ? bits & uint32_t(low_bits(count - first)) : 0);
    }
}

template <class Matcher>
__global__ void __launch_bounds__(BLOCK_SIZE)
    count_hits(Matcher matcher, uint32_t count, GridCounter *counter, void *mailbox) {
    uint32_t hits = 0;

    for_each_tile(matcher, count, [&](uint32_t, uint32_t, uint32_t bits) { hits += __popc(bits); });
    hits = block_reduce(hits, [](uint32_t &a, uint32_t b) { a += b; });
    if (threadIdx.x == 0) {
        atomicAdd(&counter->total, hits);
        finish_block(counter, mailbox);
    }
}

template <class Matcher>
__global__ void __launch_bounds__(BLOCK_SIZE)
    append_hits(Matcher matcher, uint32_t count, Unordered out, GridCounter *counter,
                void *mailbox) {
    using Scan = cub::BlockScan<uint32_t, BLOCK_SIZE, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scan_storage;

    for_each_tile(matcher, count, [&](uint32_t tile, uint32_t first, uint32_t bits) {
        if (!__syncthreads_or(bits)) {
            if (threadIdx.x == 0)
                out.tile_counts[tile] = 0;
            return;
        }
        auto reserve = [&](uint32_t hits) {
            if (threadIdx.x != 0)
                return 0u;
            out.tile_counts[tile] = hits;
            return out.tile_starts[tile] = atomicAdd(&counter->total, hits);
        };
        uint32_t slot;
        Scan(scan_storage).ExclusiveSum(uint32_t(__popc(bits)), slot, reserve);
        for (; bits && slot < out.capacity; bits &= bits - 1)
            out.positions[slot++] = first + __ffs(bits) - 1;
    });
    if (threadIdx.x == 0)
        finish_block(counter, mailbox);
}

Positions order_tiles(Workspace *workspace, Unordered unordered, uint32_t tiles, uint32_t hits);

/* Enough for most selections; one with more hits is run again, with room for exactly those. */
constexpr uint32_t FIRST_CAPACITY = 1 << 22;

/* Without `list`, only the count of the result is set. */
template <class Matcher>
Positions compact(Workspace *workspace, Matcher matcher, uint32_t count, bool list) {
    CudaStream *stream = workspace->stream;
    uint32_t threads = divide_up(count, 32), tiles = divide_up(count, BLOCK_TILE);

    if (count == 0)
        return {};
    if (!list) {
        launch_resident<count_hits<Matcher>>(workspace, threads, matcher, count, stream->counter,
                                             stream->mailbox);
        return {nullptr, *collect<uint32_t>(workspace), 0};
    }

    Unordered out = {nullptr, LESSER(count, FIRST_CAPACITY),
                     ALLOCATE(workspace, uint32_t, 2 * tiles)};
    out.tile_counts = out.tile_starts + tiles;
    for (;;) {
        out.positions = ALLOCATE(workspace, uint32_t, out.capacity);
        launch_resident<append_hits<Matcher>>(workspace, threads, matcher, count, out,
                                              stream->counter, stream->mailbox);
        uint32_t hits = *collect<uint32_t>(workspace);
        if (hits <= out.capacity)
            return order_tiles(workspace, out, tiles, hits);
        workspace->release(workspace, out.positions);
        out.capacity = hits;
    }
}

/* The set bits of a bitmap, or the clear ones. */
Positions compact_bitmap(Workspace *workspace, const void *bitmap, bool clear, uint32_t count,
                         bool list);

Positions compact_crc(Workspace *workspace, const CrcPlan *plan, const Column *data, bool list);
