/* The open scans, and what each job holds of the cache. */
#include <stdlib.h>

#include "src/clock.h"
#include "src/engine/cache/cache.h"

static LIST_HEAD(, Scan) open_scans;

JobHoldings *job_holdings(Session *session) {
    if (!session->holdings)
        session->holdings = ALLOCATE_ZEROED(JobHoldings, 1);
    return session->holdings;
}

void job_hold_buffer(Session *session, Buffer *buffer) {
    JobHoldings *held = job_holdings(session);
    size_t size = held->buffer_count * sizeof(Buffer *);

    held->buffers = resize_zeroed(held->buffers, size, size + sizeof(Buffer *));
    held->buffers[held->buffer_count++] = buffer;
}

void job_fail_for_memory(Session *session) {
    scratch_fail(&session->scratch, STATUS_OUT_OF_MEMORY, "there is no room in gpuagg.host_memory");
}

void *job_host_memory(Session *session, size_t size) {
    Buffer *buffer = store_create(PLACE_HOST, size, NULL);

    if (!buffer)
        job_fail_for_memory(session);
    job_hold_buffer(session, buffer);
    return buffer->data;
}

void *job_answer(Session *session, size_t size) {
    JobHoldings *held = job_holdings(session);
    return size <= sizeof held->small_answer ? held->small_answer : job_host_memory(session, size);
}

DictionaryPage *job_read_pages(Session *session, Dictionary *dictionary, uint32_t count,
                               Buffer ***buffers) {
    DictionaryPage *pages = job_host_memory(session, count * (sizeof *pages + sizeof(Buffer *)));

    *buffers = (Buffer **)(pages + count);
    if (count > 0) {
        dictionary_read_pages(dictionary, count, pages, *buffers);
        job_hold_buffer(session, (*buffers)[count - 1]);
    }
    return pages;
}

Scan *scan_create(Session *session, const OpenMessage *open) {
    Scan *scan = resize_zeroed(NULL, 0, sizeof(Scan) + open->column_count * sizeof(ScannedColumn));

    scan->references = 1;
    scan->open = *open;
    scan->file_room = GREATER(open->file_limit, 0);
    scan->stamps = ALLOCATE_ZEROED(uint64_t, map_page_count(open->block_count));
    return job_holdings(session)->scan = scan;
}

/* An engine makes far fewer than one id a nanosecond, so the next one starts above them all. */
static uint64_t new_scan_id(void) {
    static uint64_t last;

    if (last == 0)
        last = (uint64_t)clock_ns();
    return ++last;
}

void scan_keep_open(Session *session, Scan *scan) {
    WITH_CACHE_LOCK () {
        scan->id = new_scan_id();
        scan->owner = session;
        scan->references++;
        LIST_INSERT_HEAD(&open_scans, scan, link);
    }
}

static void scan_release(Scan *scan) {
    if (--scan->references > 0)
        return;
    for (int source = 0; source < SCAN_MAX_SOURCES; source++)
        if (scan->versions[source])
            version_release(scan->versions[source]);
    for (uint32_t index = 0; index < scan->heap_segment_count; index++)
        segment_release(scan->heap_segments[index]);
    for (uint32_t index = 0; index < scan->open.column_count; index++) {
        /* Its view would keep a column that no segment pays for, and that eviction cannot reach. */
        if (scan->table && scan_is_load(scan) && LIST_EMPTY(&scan->columns[index].column->chunks))
            table_forget_version(scan->table);
        column_release(scan->columns[index].column);
    }
    if (scan->table) {
        if (scan->table->load == scan)
            scan->table->load = NULL;
        scan->table->scan_count--;
        table_release(scan->table);
    }
    for (int index = 0; index < KEPT_BUFFERS; index++)
        if (scan->kept[index])
            store_release(scan->kept[index], NULL);
    free(scan->heap_segments);
    free(scan->stamps);
    free(scan->served);
    free(scan->uses);
    free(scan->stale);
    free(scan);
}

static Scan *find_open_scan(uint64_t id) {
    Scan *scan;

    LIST_FOREACH (scan, &open_scans, link)
        if (scan->id == id)
            break;
    return scan;
}

/* A backend loses its scans with its connection, which any error in an exchange closes. */
static Scan *require_open(Session *session, Scan *scan) {
    if (!scan)
        scratch_fail(&session->scratch, STATUS_UNAVAILABLE, "the scan has ended");
    return scan;
}

Scan *scan_find(Session *session, uint64_t id) {
    Scan *scan = NULL;

    WITH_CACHE_LOCK ()
        if ((scan = find_open_scan(id)) && scan->owner != session)
            scan = NULL;
    return require_open(session, scan);
}

Scan *scan_borrow(Session *session, uint64_t id) {
    Scan *scan = NULL;

    WITH_CACHE_LOCK ()
        if ((scan = find_open_scan(id)))
            scan->references++;
    return job_holdings(session)->scan = require_open(session, scan);
}

void scan_close(Session *session, uint64_t id) {
    WITH_CACHE_LOCK ()
        for (Scan *scan = LIST_FIRST(&open_scans), *next; scan; scan = next) {
            next = LIST_NEXT(scan, link);
            if (scan->owner == session && (id == ALL_SCANS || scan->id == id)) {
                LIST_REMOVE(scan, link);
                scan->owner = NULL;
                scan_release(scan);
            }
        }
}

int scan_column_count(const Scan *scan) {
    return (int)scan->open.column_count;
}

Buffer **scan_kept_buffers(Scan *scan) {
    return scan->kept;
}

Dictionary *scan_column_dictionary(Session *session, const Scan *scan, uint32_t column) {
    require(session, column < scan->open.column_count && scan->columns[column].column->dictionary);
    return scan->columns[column].column->dictionary;
}

void cache_end_job(Session *session) {
    JobHoldings *held = session->holdings;

    if (!held)
        return;
    while (held->buffer_count > 0)
        store_release(held->buffers[--held->buffer_count], NULL);
    if (!held->scan && !held->segment && held->device_column_count == 0)
        return;
    WITH_CACHE_LOCK () {
        while (held->device_column_count > 0) {
            TableColumn *column = held->device_columns[--held->device_column_count];
            column->device_users--;
            column_release(column);
        }
        if (held->segment)
            segment_release(held->segment);
        if (held->scan)
            scan_release(held->scan);
    }
    held->segment = NULL;
    held->scan = NULL;
}

void cache_end_connection(Session *session) {
    scan_close(session, ALL_SCANS);
}
