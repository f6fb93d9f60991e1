/* Applies a text function to a dictionary. */
#include "kernels/cpu/cpu.h"
#include "kernels/table/text.h"

#define TASK_CODES ((size_t)8192)
#define MIN_LITERAL_LENGTH 3

typedef struct TextMapping {
    const TextFunction *function;
    const DictionaryPage *pages;
    void *results;
    uint8_t literal[MAX_PATTERN_LENGTH]; /* the longest that each match must contain */
    size_t literal_length;
} TextMapping;

static void find_longest_literal(TextMapping *mapping) {
    const TextFunction *function = mapping->function;

    for (size_t start = 0, end = 0; start < function->length; start = ++end) {
        while (end < function->length && function->pattern[end] <= UINT8_MAX)
            end++;
        if (end - start <= mapping->literal_length)
            continue;
        mapping->literal_length = end - start;
        for (size_t token = start; token < end; token++)
            mapping->literal[token - start] = (uint8_t)function->pattern[token];
    }
}

/* The first entry from here on that might match. One search runs across all their bytes. */
static uint32_t next_candidate(const TextMapping *mapping, const DictionaryPage *page,
                               uint32_t entry, uint32_t end) {
    if (mapping->literal_length < MIN_LITERAL_LENGTH || entry == end)
        return entry;

    const uint8_t *found =
        memmem(page->bytes + page->offsets[entry], page->offsets[end] - page->offsets[entry],
               mapping->literal, mapping->literal_length);
    if (!found)
        return end;
    while (page->bytes + page->offsets[entry + 1] <= found)
        entry++;
    return entry;
}

static void map_range(void *context, size_t begin, size_t end, int thread) {
    const TextMapping *mapping = context;
    const DictionaryPage *page = &mapping->pages[begin / DICTIONARY_PAGE_CODES];
    uint32_t entry = begin % DICTIONARY_PAGE_CODES, stop = entry + (uint32_t)(end - begin);
    size_t first_code = begin - entry;

    if (mapping->function->kind == TEXT_LENGTH) {
        for (; entry < stop; entry++)
            ((int32_t *)mapping->results)[first_code + entry] =
                apply_text_function(mapping->function, page, entry);
        return;
    }
    uint64_t *bits = (uint64_t *)mapping->results + first_code / 64;
    memset(bits + entry / 64, 0, validity_size(end - begin));
    for (; (entry = next_candidate(mapping, page, entry, stop)) < stop; entry++)
        bits[entry / 64] |= (uint64_t)apply_text_function(mapping->function, page, entry)
                            << entry % 64;
}

void *cpu_map_text(Workspace *workspace, const TextFunction *function, const DictionaryPage *pages,
                   uint32_t count) {
    TextMapping mapping = {function, pages,
                           workspace->allocate(workspace, text_results_size(function, count))};

    if (!function->folds_ascii)
        find_longest_literal(&mapping);
    parallel_for(workspace, count, TASK_CODES, map_range, &mapping);
    return mapping.results;
}
