/* Applies a text function to a dictionary, with a thread for each entry. */
#include "kernels/cuda/primitives.cuh"
#include "kernels/table/slices.h"

/* Calls `visit` on each byte of an entry, from aligned loads. */
template <class Visit>
static __device__ __forceinline__ void for_each_byte(const uint8_t *bytes, uint32_t begin,
                                                     uint32_t end, Visit visit) {
    const uint64_t *words = reinterpret_cast<const uint64_t *>(bytes) + begin / 8;
    const uint32_t shift = begin % 8 * 8;
    uint64_t current = __ldg(words);

    for (int left = end - begin; left > 0; left -= 8) {
        uint64_t next = __ldg(++words), word = current >> shift | next << 1 << (63 - shift);
#pragma unroll
        for (int byte = 0; byte < 8; byte++)
            visit(__byte_perm(word >> byte / 4 * 32, 0, 0x4440 + byte % 4), byte < left);
        current = next;
    }
}

template <class State>
static __global__ void map_entries(const TextFunction *function, const DictionaryPage *pages,
                                   uint32_t count, int32_t *results) {
    __shared__ State reached_by[256];
    const TextFunctionKind kind = function->kind;
    const State on_any = function->stay_on_any, on_trailing = function->stay_on_trailing;

    reached_by[threadIdx.x] = function->reached_by[threadIdx.x];
    __syncthreads();
    for (size_t code = grid_thread(); code < round_up(count, WARP_SIZE); code += grid_threads()) {
        const DictionaryPage page = pages[code / DICTIONARY_PAGE_CODES];
        const uint32_t *offsets =
            page.offsets + min(code, size_t{count - 1}) % DICTIONARY_PAGE_CODES;
        int32_t length = offsets[1] - offsets[0];
        State state = 1;

        if (kind == TEXT_LIKE)
            for_each_byte(page.bytes, offsets[0], offsets[1], [&](uint32_t byte, bool counts) {
                State next = PATTERN_STEP(state, byte, reached_by[byte], on_any, on_trailing);
                state = counts ? next : state;
            });
        else if (kind == TEXT_CHARACTERS)
            for_each_byte(page.bytes, offsets[0], offsets[1], [&](uint32_t byte, bool counts) {
                length -= counts && is_trailing_byte(byte);
            });

        int32_t bits = __ballot_sync(ALL_LANES, state >> function->steps & 1);
        if (kind != TEXT_LIKE && code < count)
            results[code] = length;
        else if (kind == TEXT_LIKE && lane_id() == 0)
            results[code / WARP_SIZE] = bits;
    }
}

static __global__ void make_order_keys(LookupTable dictionary, int64_t *keys) {
    if (grid_thread() < dictionary.count)
        keys[grid_thread()] = table_evaluate(&dictionary, grid_thread());
}

static __global__ void file_entries(Slicing slicing, uint32_t count) {
    if (grid_thread() < count)
        file_under_slice(&slicing, grid_thread());
}

static __global__ void read_least_codes(Slicing slicing, uint32_t count) {
    if (grid_thread() < count)
        read_least_code(&slicing, grid_thread());
}

void *cuda_map_text(Workspace *workspace, const TextFunction *function, const DictionaryPage *pages,
                    uint32_t count) {
    auto *results =
        static_cast<int32_t *>(workspace->allocate(workspace, text_results_size(function, count)));
    const TextFunction *sent = upload(workspace, function);

    pages = upload(workspace, pages, divide_up(count, DICTIONARY_PAGE_CODES));
    if (function->kind == TEXT_SLICE) {
        Slicing slicing = begin_slicing(workspace, sent, pages, count, results);
        launch<file_entries>(workspace, count, slicing, count);
        launch<read_least_codes>(workspace, count, slicing, count);
    } else if (function->kind == TEXT_ORDER) {
        launch<make_order_keys>(workspace, count, LookupTable{pages, count, 0, sent},
                                reinterpret_cast<int64_t *>(results));
    } else if (function->steps < 32) {
        launch_resident<map_entries<uint32_t>>(workspace, count, sent, pages, count, results);
    } else {
        launch_resident<map_entries<uint64_t>>(workspace, count, sent, pages, count, results);
    }
    return results;
}
