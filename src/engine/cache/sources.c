/* Hands a scan's rows and dictionaries to the kernels. */
#include "src/engine/cache/cache.h"

static bool is_on_device(const Session *session) {
    return session->scratch.place == PLACE_DEVICE;
}

static const void *readable(Session *session, const void *data, size_t size) {
    return is_on_device(session) ? job_upload(session, data, size) : data;
}

static bool is_read(const Scan *scan, const bool *needed, uint32_t column, int kind) {
    return needed[column] ||
           (column == LOCATION_COLUMN && kind == CACHED_SOURCE && scan->has_partial);
}

static void fill_source(Session *session, const Scan *scan, const bool *needed, int kind,
                        Source *source) {
    const Version *version = scan->versions[kind];
    uint32_t count = version->segment_count;

    *source = (Source){count, version->max_rows,
                       readable(session, version->rows, count * sizeof *version->rows)};
    if (kind == CACHED_SOURCE && (scan->has_partial || scan->served_rows < version->total_rows))
        source->uses = readable(session, scan->uses, count);
    if (kind == CACHED_SOURCE && scan->has_partial)
        source->served_blocks = readable(session, scan->served, block_set_size(version->end_block));
    for (uint32_t column = 0; column < scan->open.column_count; column++) {
        View *view = scan->columns[column].views[kind];
        if (is_read(scan, needed, column, kind))
            source->columns[column] =
                is_on_device(session) ? view_on_device(session, version, view) : view->host;
    }
}

int scan_sources(Session *session, Scan *scan, const bool *needed, Source *sources) {
    int count = 0;

    require(session, !scan_is_load(scan) && scan->stale_count == 0);
    /* All at once, so that making room for one evicts none of the others. */
    for (uint32_t column = 0; is_on_device(session) && column < scan->open.column_count; column++)
        if (is_read(scan, needed, column, CACHED_SOURCE))
            job_use_on_device(session, scan->columns[column].column);
    if (scan->served_rows > 0)
        fill_source(session, scan, needed, CACHED_SOURCE, &sources[count++]);
    if (scan->versions[HEAP_SOURCE] && scan->versions[HEAP_SOURCE]->total_rows > 0)
        fill_source(session, scan, needed, HEAP_SOURCE, &sources[count++]);
    return count;
}

const DictionaryPage *scan_dictionary(Session *session, Scan *scan, int column,
                                      uint32_t code_count) {
    Dictionary *dictionary = scan_column_dictionary(session, scan, (uint32_t)column);
    uint32_t count = (uint32_t)divide_up(code_count, DICTIONARY_PAGE_CODES);
    Buffer **buffers;

    require(session, code_count <= dictionary->size);
    DictionaryPage *pages = job_read_pages(session, dictionary, count, &buffers);
    if (count > 0 && is_on_device(session)) {
        job_use_on_device(session, scan->columns[column].column);
        pages_on_device(session, scan->columns[column].column, code_count, pages, buffers);
    }
    return pages;
}
