/* Applies a text function to a dictionary, with a thread for each entry. */
#include "kernels/cuda/primitives.cuh"
#include "kernels/table/text.h"

static __global__ void map_entries(const TextFunction *function, const DictionaryPage *pages,
                                   uint32_t count, int32_t *results) {
    /* The lanes are at different tokens, which constant memory would serve one at a time. */
    __shared__ TextFunction shared;
    constexpr int HEAD_WORDS = offsetof(TextFunction, pattern) / 2;

    for (int word = threadIdx.x; word < HEAD_WORDS + function->length; word += BLOCK_SIZE)
        reinterpret_cast<uint16_t *>(&shared)[word] =
            reinterpret_cast<const uint16_t *>(function)[word];
    __syncthreads();

    for (size_t code = grid_thread(); code < round_up(count, WARP_SIZE); code += grid_threads()) {
        int32_t result = code < count
                             ? apply_text_function(&shared, &pages[code / DICTIONARY_PAGE_CODES],
                                                   code % DICTIONARY_PAGE_CODES)
                             : 0;
        int32_t bits = __ballot_sync(ALL_LANES, result);
        if (shared.kind == TEXT_LENGTH && code < count)
            results[code] = result;
        else if (shared.kind == TEXT_LIKE && lane_id() == 0)
            results[code / WARP_SIZE] = bits;
    }
}

void *cuda_map_text(Workspace *workspace, const TextFunction *function, const DictionaryPage *pages,
                    uint32_t count) {
    void *results = workspace->allocate(workspace, text_results_size(function, count));

    launch_resident<map_entries>(workspace, count, upload(workspace, function),
                                 upload(workspace, pages, divide_up(count, DICTIONARY_PAGE_CODES)),
                                 count, static_cast<int32_t *>(results));
    return results;
}
