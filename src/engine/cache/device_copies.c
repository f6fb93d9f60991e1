/*
 * Copies of chunks and dictionary pages on the device. What does not fit is read where it is, from
 * pinned host memory. A copy is complete before the column's upload lock lets anyone else see it.
 */
#include "src/clock.h"
#include "src/engine/cache/cache.h"

/* A run of copies. It keeps its first failure for when no lock is held. */
typedef struct Upload {
    Session *session;
    CudaStream *stream;
    size_t allowance;
    const char *device_error;
    bool has_copied, lacks_memory;
} Upload;

static Upload begin_upload(Session *session, bool may_evict) {
    return (Upload){session, session->scratch.workspace.stream,
                    store_room_to_keep(PLACE_DEVICE, may_evict)};
}

static Buffer *create_copy(Upload *upload, size_t size) {
    Buffer *copy = size <= upload->allowance && !upload->device_error
                       ? store_create(PLACE_DEVICE, size, upload->stream)
                       : NULL;

    upload->allowance = copy ? upload->allowance - size : 0;
    upload->has_copied |= copy != NULL;
    return copy;
}

static void copy_bytes(Upload *upload, void *target, const void *source, size_t size) {
    if (!upload->device_error && size > 0)
        upload->device_error = cuda_upload(upload->stream, target, source, size);
}

static Buffer *upload_bytes(Upload *upload, const void *source, size_t size) {
    Buffer *copy = create_copy(upload, size);

    if (copy)
        copy_bytes(upload, copy->data, source, size);
    return copy;
}

/* Where the device can read some bytes of a host buffer. */
static const void *pinned_address(Upload *upload, Buffer *buffer, const void *data) {
    const char *start = upload->lacks_memory ? NULL : store_pin(buffer);

    upload->lacks_memory = !start;
    return start ? start + ((const char *)data - (const char *)buffer->data) : NULL;
}

static void end_upload(Upload *upload, pthread_mutex_t *lock) {
    const char *error = upload->has_copied ? cuda_finish(upload->stream) : NULL;
    Scratch *scratch = &upload->session->scratch;

    if (lock)
        pthread_mutex_unlock(lock);
    if (error || upload->device_error)
        scratch_fail(scratch, STATUS_DEVICE_FAILED, error ? error : upload->device_error);
    if (upload->lacks_memory)
        scratch_fail(scratch, STATUS_OUT_OF_MEMORY, "host memory could not be pinned for the GPU");
}

static void keep_copy(TableColumn *column, Buffer **place, Buffer *copy) {
    column->device_bytes += copy ? copy->size : 0;
    *place = copy;
}

void column_drop_copy(TableColumn *column, Buffer **copy) {
    if (!*copy)
        return;
    column->device_bytes -= (*copy)->size;
    store_release(*copy, NULL);
    *copy = NULL;
}

void column_leave_device(TableColumn *column) {
    StoredChunk *chunk;
    View *view;

    LIST_FOREACH (view, &column->views, column_link)
        column_drop_copy(column, &view->device);
    LIST_FOREACH (chunk, &column->chunks, link)
        column_drop_copy(column, &chunk->device);
    for (uint32_t number = 0; number < column->device_page_count; number++)
        column_drop_copy(column, &column->device_pages[number].buffer);
}

void job_use_on_device(Session *session, TableColumn *column) {
    JobHoldings *held = job_holdings(session);
    size_t size = held->device_column_count * sizeof(TableColumn *);

    held->device_columns = resize_zeroed(held->device_columns, size, size + sizeof(TableColumn *));
    held->device_columns[held->device_column_count++] = column;
    WITH_CACHE_LOCK () {
        column->references++;
        column->device_users++;
        column->device_used_at = clock_ms();
    }
}

const void *job_upload(Session *session, const void *data, size_t size) {
    Workspace *workspace = &session->scratch.workspace;
    Upload upload = {session, workspace->stream};
    void *copy = workspace->allocate(workspace, size);

    copy_bytes(&upload, copy, data, size);
    end_upload(&upload, NULL);
    return copy;
}

/* Returns whether every chunk has a copy. */
static bool upload_chunks(Upload *upload, const Version *version, const View *view, Chunk *chunks) {
    bool is_resident = true;

    for (uint32_t index = 0; index < version->segment_count; index++) {
        const Segment *segment = version->segments[index];
        StoredChunk *chunk = view->stored[index];

        chunks[index] = view->host[index];
        if (!chunk || chunk->size == 0)
            continue;
        const char *data = (char *)segment->buffer->data + chunk->offset;
        if (!chunk->device)
            keep_copy(view->column, &chunk->device, upload_bytes(upload, data, chunk->size));
        store_page_out(segment->buffer);
        data = chunk->device ? chunk->device->data : pinned_address(upload, segment->buffer, data);
        if (data)
            chunks[index] = chunk_at(chunk, segment->rows, data);
        is_resident &= chunk->device != NULL;
    }
    return is_resident;
}

static const Chunk *resident_view(View *view) {
    pthread_mutex_lock(&view->column->upload_lock);
    const Chunk *chunks = view->device ? view->device->data : NULL;
    pthread_mutex_unlock(&view->column->upload_lock);
    return chunks;
}

const Chunk *view_on_device(Session *session, const Version *version, View *view) {
    const Chunk *resident = resident_view(view);
    size_t size = version->segment_count * sizeof(Chunk);

    if (resident)
        return resident;
    Chunk *chunks = job_host_memory(session, size);
    pthread_mutex_lock(&view->column->upload_lock);
    Upload upload = begin_upload(session, true);
    if (upload_chunks(&upload, version, view, chunks) && !view->device)
        keep_copy(view->column, &view->device, upload_bytes(&upload, chunks, size));
    end_upload(&upload, &view->column->upload_lock);

    resident = resident_view(view);
    return resident ? resident : job_upload(session, chunks, size);
}

/* The page's copy, if it has or can get one with at least `code_count` codes. */
static const DevicePage *upload_page(Upload *upload, TableColumn *column, uint32_t number,
                                     DictionaryPage page, uint32_t code_count) {
    if (number >= column->device_page_count) {
        column->device_pages =
            resize_zeroed(column->device_pages, column->device_page_count * sizeof(DevicePage),
                          (number + 1) * sizeof(DevicePage));
        column->device_page_count = number + 1;
    }
    DevicePage *kept = &column->device_pages[number];
    if (kept->buffer && kept->count >= code_count)
        return kept;

    size_t start = page_offsets_size(page.count), size = page.offsets[page.count];
    Buffer *copy = create_copy(upload, start + size + PAGE_PADDING);
    if (!copy)
        return NULL;
    copy_bytes(upload, copy->data, page.offsets, (page.count + 1) * sizeof(uint32_t));
    copy_bytes(upload, (char *)copy->data + start, page.bytes, size);
    column_drop_copy(column, &kept->buffer);
    keep_copy(column, &kept->buffer, copy);
    kept->count = page.count;
    return kept;
}

void pages_on_device(Session *session, TableColumn *column, uint32_t code_count,
                     DictionaryPage *pages, Buffer *const *buffers) {
    pthread_mutex_lock(&column->upload_lock);
    Upload upload = begin_upload(session, true);
    for (uint32_t number = 0; number < divide_up(code_count, DICTIONARY_PAGE_CODES); number++) {
        DictionaryPage *page = &pages[number];
        uint32_t needed = LESSER(page->count, code_count - number * DICTIONARY_PAGE_CODES);
        const DevicePage *copy = upload_page(&upload, column, number, *page, needed);

        if (!copy) {
            page->offsets = pinned_address(&upload, buffers[number], page->offsets);
            page->bytes = pinned_address(&upload, buffers[number], page->bytes);
            continue;
        }
        const uint8_t *data = copy->buffer->data;
        *page = (DictionaryPage){(const uint32_t *)data, data + page_offsets_size(copy->count),
                                 copy->count};
        /* Another job may replace it with a longer one. */
        if (copy->count < DICTIONARY_PAGE_CODES) {
            store_hold(copy->buffer);
            job_hold_buffer(session, copy->buffer);
        }
    }
    end_upload(&upload, &column->upload_lock);
}

/* The last page waits for its first use, since it is still growing. */
static void upload_full_pages(Session *session, TableColumn *column) {
    uint32_t count = column->dictionary->size / DICTIONARY_PAGE_CODES;
    Buffer **buffers;

    if (count == 0)
        return;
    const DictionaryPage *pages = job_read_pages(session, column->dictionary, count, &buffers);

    pthread_mutex_lock(&column->upload_lock);
    Upload upload = begin_upload(session, false);
    for (uint32_t number = 0; number < count; number++)
        upload_page(&upload, column, number, pages[number], DICTIONARY_PAGE_CODES);
    end_upload(&upload, &column->upload_lock);
}

void upload_loaded_segment(Session *session, Segment *segment) {
    const Scan *scan = job_holdings(session)->scan;
    const char *reason;

    if (!engine_device(&reason) || !scratch_open_stream(&session->scratch))
        return;
    Upload upload = begin_upload(session, false);
    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        StoredChunk *chunk = &segment->chunks[index];
        if (chunk->size > 0)
            chunk->device =
                upload_bytes(&upload, (char *)segment->buffer->data + chunk->offset, chunk->size);
    }
    end_upload(&upload, NULL);

    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        TableColumn *column = scan->columns[index].column;

        job_use_on_device(session, column);
        if (column->dictionary)
            upload_full_pages(session, column);
    }
}
