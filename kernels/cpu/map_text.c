/* Applies a text function to a dictionary, or to the entries of some rows. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/tile.h"
#include "kernels/table/slices.h"

#define TASK_CODES ((size_t)8192)

typedef struct TextMapping {
    const TextFunction *function;
    const DictionaryPage *pages;
    void *results;
} TextMapping;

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
    uint32_t entry = begin % DICTIONARY_PAGE_CODES, stop = entry + (uint32_t)(end - begin);
    size_t first_code = begin - entry;

    if (function->kind == TEXT_ORDER) {
        for (int64_t *keys = (int64_t *)mapping->results + first_code; entry < stop; entry++)
            keys[entry] = text_result(function, page, entry);
        return;
    }
    if (function->kind != TEXT_LIKE) {
        for (int32_t *lengths = (int32_t *)mapping->results + first_code; entry < stop; entry++)
            lengths[entry] = (int32_t)text_result(function, page, entry);
        return;
    }
    uint64_t *bits = (uint64_t *)mapping->results + first_code / 64;
    memset(bits + entry / 64, 0, validity_size(end - begin));
    for (; (entry = next_candidate(function, page, entry, stop)) < stop; entry++)
        bits[entry / 64] |= (uint64_t)text_result(function, page, entry) << entry % 64;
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

/* In three steps, so that the cache misses of each overlap. */
void tile_evaluate_text(const Tile *tile, const LookupTable *table, int64_t *results,
                        const int64_t *codes) {
    for (size_t word = 0; word < TILE_WORDS; word++)
        for (int step = 0; step < 3; step++)
            for (uint64_t live = tile->live[word]; live; live &= live - 1) {
                size_t row = 64 * word + __builtin_ctzll(live);
                uint32_t code = table_place(table, codes[row]),
                         entry = code % DICTIONARY_PAGE_CODES;
                const DictionaryPage *page = table_page(table, code);

                if (step == 0)
                    __builtin_prefetch(&page->offsets[entry]);
                else if (step == 1)
                    __builtin_prefetch(page->bytes + page->offsets[entry]);
                else
                    results[row] = text_result(table->function, page, entry);
            }
}
