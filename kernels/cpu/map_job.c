/* Runs a job on each entry of a dictionary, by the same kernels as a single call. */
#include "kernels/cpu/cpu.h"
#include "kernels/table/entry_job.h"

#define TASK_CODES ((size_t)256)

typedef struct JobMapping {
    const EntryJob *job;
    const DictionaryPage *pages;
    int64_t *results;
} JobMapping;

/* In pieces that need no memory, which only the first thread could allocate. */
static int64_t count_in_pieces(Workspace *serial, const Job *job, Column values) {
    bool has_windows = job->kind == JOB_CRC_COUNT;
    size_t step = has_windows ? job->crc.search.stride : 1,
           overlap = has_windows ? job->crc.search.record_size - 1 : 0;
    int64_t count = 0;

    for (size_t first = 0; first + overlap < values.count; first += MAX_COUNTED_ON_STACK * step) {
        Column piece = {(const char *)values.values + first * element_size(values.type), NULL,
                        LESSER(values.count - first, MAX_COUNTED_ON_STACK * step + overlap),
                        values.type};
        JobResult result;
        job_run(serial, job, &piece, 1, &result);
        count += result.count;
    }
    return count;
}

static int64_t run_on_entry(Workspace *serial, const Job *job, const Entry *entry) {
    if (entry->fails)
        return ENTRY_FAILS;
    if (job->kind == JOB_EXTREME)
        return entry_subscript(
            entry,
            cpu_extreme(serial, &entry->values, job->order.greatest, job->order.skip_nan).position);
    if (job->kind != JOB_SUM)
        return count_in_pieces(serial, job, entry->values);

    Sum sum = cpu_sum(serial, &entry->values);
    return entry_sum(entry, &sum);
}

static void map_range(void *context, size_t begin, size_t end, int thread) {
    static const sig_atomic_t never;
    const JobMapping *mapping = context;
    Workspace serial = {&cpu_primitives, .interrupted = &never, .threads = 1};

    for (size_t code = begin; code < end; code++) {
        Entry entry = open_entry(mapping->job, &mapping->pages[code / DICTIONARY_PAGE_CODES],
                                 code % DICTIONARY_PAGE_CODES);
        mapping->results[code] = run_on_entry(&serial, &mapping->job->job, &entry);
    }
}

int64_t *cpu_map_job(Workspace *workspace, const EntryJob *job, const DictionaryPage *pages,
                     uint32_t count) {
    JobMapping mapping = {job, pages, ALLOCATE(workspace, int64_t, count)};
    size_t tasks = 16 * (size_t)workspace->threads;

    parallel_for(workspace, count, LESSER(divide_up(count, tasks), TASK_CODES), map_range,
                 &mapping);
    return mapping.results;
}
