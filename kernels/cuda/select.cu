/* Counts and selects elements. */
#include <cub/device/device_scan.cuh>

#include "kernels/cuda/compaction.cuh"
#include "kernels/cuda/primitives.cuh"

static __global__ void move_tiles(Unordered from, const uint32_t *offsets, uint32_t tiles,
                                  uint32_t *positions) {
    size_t tile = grid_thread() / WARP_SIZE;

    if (tile < tiles)
        for (uint32_t hit = lane_id(), hits = from.tile_counts[tile]; hit < hits; hit += WARP_SIZE)
            positions[offsets[tile] + hit] = from.positions[from.tile_starts[tile] + hit];
}

Positions order_tiles(Workspace *workspace, Unordered unordered, uint32_t tiles, uint32_t hits) {
    Positions ordered = {unordered.positions, hits, 0};

    if (tiles > 1 && hits > 1) {
        uint32_t *offsets = ALLOCATE(workspace, uint32_t, tiles);
        ordered.items = ALLOCATE(workspace, uint32_t, hits);
        run_cub(workspace, [&](void *scratch, size_t &size) {
            return cub::DeviceScan::ExclusiveSum(scratch, size, unordered.tile_counts, offsets,
                                                 tiles, workspace->stream->handle);
        });
        launch<move_tiles>(workspace, size_t{tiles} * WARP_SIZE, unordered, offsets, tiles,
                           ordered.items);
        workspace->release(workspace, unordered.positions);
    }
    return ordered;
}

struct BitmapMatcher : PlainMatcher {
    const uint32_t *words;
    uint32_t invert;

    __device__ uint32_t test(const Shared &, uint32_t count, uint32_t warp_first) const {
        return words[lane_first(count, warp_first) / 32] ^ invert;
    }
};

Positions compact_bitmap(Workspace *workspace, const void *bitmap, bool clear, uint32_t count,
                         bool list) {
    return compact(workspace,
                   BitmapMatcher{{}, static_cast<const uint32_t *>(bitmap), clear ? ~0u : 0u},
                   count, list);
}

template <ElementType TYPE> struct RangeMatcher : PlainMatcher {
    using Key = typename Vector<TYPE>::Key;
    using Offset = cuda::std::make_unsigned_t<Key>;

    Column column;
    Offset low, span;
    uint32_t invert;

    explicit RangeMatcher(const Predicate *predicate)
        : column(*predicate->column), low(predicate->range.low),
          span(Offset(predicate->range.high) - low),
          invert(predicate->kind == PREDICATE_OUT_OF_RANGE ? ~0u : 0u) {}

    __device__ uint32_t test(const Shared &, uint32_t count, uint32_t warp_first) const {
        uint32_t bits =
            invert ^ test_vectors<TYPE>(column.values, count, warp_first, [&](Key bits) {
                return Offset(Vector<TYPE>::key(bits)) - low <= span;
            });
        auto validity = reinterpret_cast<const uint32_t *>(column.validity);
        return validity ? bits & validity[lane_first(count, warp_first) / 32] : bits;
    }
};

struct RunMatcher : PlainMatcher {
    Column column;

    __device__ uint32_t test(const Shared &, uint32_t count, uint32_t warp_first) const {
        return test_each(count, warp_first, [&](uint32_t at) {
            return at == 0 || element_bits(column.type, column.values, at) !=
                                  element_bits(column.type, column.values, at - 1);
        });
    }
};

static Positions find_hits(Workspace *workspace, const Predicate *predicate, bool list) {
    const Column *column = predicate->column;

    switch (predicate->kind) {
    case PREDICATE_IS_NULL:
        return compact_bitmap(workspace, column->validity, true, column->count, list);
    case PREDICATE_STARTS_RUN:
        return compact(workspace, RunMatcher{{}, *column}, column->count, list);
    case PREDICATE_CRC:
        return compact_crc(workspace, predicate->crc, column, list);
    default:
        SPECIALIZE(column->type,
                   return compact(workspace, RangeMatcher<TYPE>(predicate), column->count, list));
    }
}

uint32_t cuda_count(Workspace *workspace, const Predicate *predicate) {
    return find_hits(workspace, predicate, false).count;
}

Positions cuda_select(Workspace *workspace, const Predicate *predicate) {
    return find_hits(workspace, predicate, true);
}
