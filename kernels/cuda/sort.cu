/* A stable sort by CUB's radix sort (count, offsets, scatter), over only the bits that vary. */
#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/primitives.cuh"

template <class Offset>
static __global__ void make_pairs(Column column, Positions positions, KeyRange range,
                                  bool descending, Offset *offsets, uint32_t *items) {
    size_t index = grid_thread();

    if (index < positions.count) {
        items[index] = position_at(positions, index);
        offsets[index] = key_offset(range, column_key(&column, items[index]), descending);
    }
}

template <class Offset>
static Sorted sort_as(Workspace *workspace, const Column *column, Positions positions,
                      KeyRange range, bool descending) {
    const uint32_t count = positions.count;
    cub::DoubleBuffer<Offset> offsets(ALLOCATE(workspace, Offset, count),
                                      ALLOCATE(workspace, Offset, count));
    cub::DoubleBuffer<uint32_t> items(ALLOCATE(workspace, uint32_t, count),
                                      ALLOCATE(workspace, uint32_t, count));

    launch<make_pairs<Offset>>(workspace, count, *column, positions, range, descending,
                               offsets.Current(), items.Current());
    if (count > 1 && key_range_bits(range) > 0)
        run_cub(workspace, [&](void *scratch, size_t &size) {
            return cub::DeviceRadixSort::SortPairs(scratch, size, offsets, items, count, 0,
                                                   key_range_bits(range),
                                                   workspace->stream->handle);
        });
    workspace->release(workspace, offsets.Alternate());
    workspace->release(workspace, items.Alternate());
    return {
        {items.Current(), count, 0},
        {offsets.Current(), nullptr, count, sizeof(Offset) == 4 ? ELEMENT_INT32 : ELEMENT_INT64}};
}

Sorted cuda_sort(Workspace *workspace, const Column *column, Positions positions, KeyRange range,
                 bool descending) {
    auto sort = key_range_bits(range) <= 32 ? sort_as<uint32_t> : sort_as<uint64_t>;
    return sort(workspace, column, positions, range, descending);
}
