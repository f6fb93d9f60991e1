/* Applies a text function to a dictionary. */
#include "kernels/cpu/cpu.h"
#include "kernels/table/slices.h"

#define TASK_CODES ((size_t)8192)

typedef struct TextMapping {
    const TextFunction *function;
    const DictionaryPage *pages;
    void *results;
} TextMapping;

static bool is_like(const TextFunction *function, const uint8_t *text, const uint8_t *end) {
    const uint64_t accepted = (uint64_t)1 << function->steps;
    const uint64_t on_any = function->stay_on_any, on_trailing = function->stay_on_trailing;
    uint64_t state = 1;

    for (; text < end && state != 0 && !(state & accepted & on_any); text++)
        state = PATTERN_STEP(state, *text, function->reached_by[*text], on_any, on_trailing);
    return state & accepted;
}

static int32_t length_of(const TextFunction *function, const uint8_t *text, const uint8_t *end) {
    int32_t length = (int32_t)(end - text);

    if (function->kind == TEXT_CHARACTERS)
        for (; text < end; text++)
            length -= is_trailing_byte(*text);
    return length;
}

/* The first entry from here on that might match. One search runs across all their bytes. */
static uint32_t next_candidate(const TextFunction *function, const DictionaryPage *page,
                               uint32_t entry, uint32_t end) {
    if (function->literal_length == 0 || entry == end)
        return entry;

    size_t found = vector_loops->find_literal(page->bytes, page->offsets[entry], page->offsets[end],
                                              function->literal, function->literal_length,
                                              function->ignores_case);
    if (found >= page->offsets[end])
        return end;
    while (page->offsets[entry + 1] <= found)
        entry++;
    return entry;
}

static void map_range(void *context, size_t begin, size_t end, int thread) {
    const TextMapping *mapping = context;
    const TextFunction *function = mapping->function;
    const DictionaryPage *page = &mapping->pages[begin / DICTIONARY_PAGE_CODES];
    const uint32_t *offsets = page->offsets;
    uint32_t entry = begin % DICTIONARY_PAGE_CODES, stop = entry + (uint32_t)(end - begin);
    size_t first_code = begin - entry;

    if (function->kind == TEXT_ORDER) {
        for (int64_t *keys = (int64_t *)mapping->results + first_code; entry < stop; entry++)
            keys[entry] = order_key(function, page->bytes + offsets[entry],
                                    offsets[entry + 1] - offsets[entry]);
        return;
    }
    if (function->kind != TEXT_LIKE) {
        for (int32_t *lengths = (int32_t *)mapping->results + first_code; entry < stop; entry++)
            lengths[entry] =
                length_of(function, page->bytes + offsets[entry], page->bytes + offsets[entry + 1]);
        return;
    }
    uint64_t *bits = (uint64_t *)mapping->results + first_code / 64;
    memset(bits + entry / 64, 0, validity_size(end - begin));
    for (; (entry = next_candidate(function, page, entry, stop)) < stop; entry++)
        bits[entry / 64] |= (uint64_t)is_like(function, page->bytes + offsets[entry],
                                              page->bytes + offsets[entry + 1])
                            << entry % 64;
}

static void file_range(void *slicing, size_t begin, size_t end, int thread) {
    for (size_t code = begin; code < end; code++)
        file_under_slice(slicing, (uint32_t)code);
}

static void read_range(void *slicing, size_t begin, size_t end, int thread) {
    for (size_t code = begin; code < end; code++)
        read_least_code(slicing, (uint32_t)code);
}

void *cpu_map_text(Workspace *workspace, const TextFunction *function, const DictionaryPage *pages,
                   uint32_t count) {
    TextMapping mapping = {function, pages,
                           workspace->allocate(workspace, text_results_size(function, count))};

    if (function->kind != TEXT_SLICE) {
        parallel_for(workspace, count, TASK_CODES, map_range, &mapping);
        return mapping.results;
    }
    Slicing slicing = begin_slicing(workspace, function, pages, count, mapping.results);
    parallel_for(workspace, count, TASK_CODES, file_range, &slicing);
    parallel_for(workspace, count, TASK_SIZE, read_range, &slicing);
    return mapping.results;
}
