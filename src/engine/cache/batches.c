/*
 * Runs a program over a few segments at a time. On the GPU, other queries' kernels get their turn
 * between two batches. On the CPU, only one batch of spilled segments is in memory.
 */
#include "kernels/table/program.h"
#include "src/engine/cache/cache.h"

/* Each keeps a kernel to some milliseconds. The work is rows times instructions. */
#define MAX_KERNEL_SEGMENTS 4096
#define MAX_KERNEL_ROWS ((size_t)1 << 26)
#define MAX_KERNEL_WORK ((size_t)1 << 33)
/* So many queries can read spilled segments at once, before that takes as much as the cache. */
#define SPILLED_BATCHES 48

static Source batch_of(const Source *source, uint32_t first, size_t step) {
    Source batch = *source;

    batch.segment_count = (uint32_t)LESSER(step, source->segment_count - first);
    batch.rows += first;
    if (batch.uses)
        batch.uses += first;
    for (int column = 0; column < MAX_SCAN_COLUMNS; column++)
        if (batch.columns[column])
            batch.columns[column] += first;
    return batch;
}

/* `spilled` is the source's segments on the CPU, and NULL on the GPU. */
static void run_batches(Workspace *workspace, const Program *program, const Source *source,
                        size_t step, Segment *const *spilled) {
    SinkStatus status = {0};

    for (uint32_t first = 0; first < source->segment_count && !status.failed && !status.is_full;) {
        Source batch = batch_of(source, first, step);

        workspace->primitives->run_program(workspace, program, &batch);
        workspace->primitives->copy(workspace, &status, program->status, sizeof status);
        if (!spilled)
            device_note_progress();
        for (uint32_t index = 0; spilled && index < batch.segment_count; index++)
            store_page_out(spilled[first + index]->buffer);
        first += batch.segment_count;
        if (*workspace->interrupted)
            workspace->handle_interrupt(workspace);
    }
}

static size_t segments_per_kernel(const Program *program, const Source *source) {
    size_t rows = LESSER(MAX_KERNEL_ROWS, MAX_KERNEL_WORK / GREATER(program->length, 1));
    return GREATER(LESSER(rows / GREATER(source->max_rows, 1), MAX_KERNEL_SEGMENTS), 1);
}

static size_t largest_spilled_size(const Version *version) {
    size_t largest = 0;

    for (uint32_t index = 0; index < version->segment_count; index++)
        if (version->segments[index]->buffer->is_spilled)
            largest = GREATER(largest, version->segments[index]->buffer->size);
    return largest;
}

void scan_run_program(Session *session, const Scan *scan, const Program *program,
                      const Source *source) {
    Workspace *workspace = &session->scratch.workspace;
    const Version *heap = scan->versions[HEAP_SOURCE];
    /* On the GPU, a source's rows are a copy. */
    size_t spilled_size = heap && source->rows == heap->rows ? largest_spilled_size(heap) : 0;

    if (spilled_size > 0) {
        size_t step = GREATER(store_limit_to_keep(PLACE_HOST) / SPILLED_BATCHES / spilled_size, 1);
        /* Never touched: it holds the place of the files' pages in the budget. */
        void *placeholder = workspace->allocate(workspace, step * spilled_size);

        run_batches(workspace, program, source, step, heap->segments);
        workspace->release(workspace, placeholder);
    } else if (session->scratch.place == PLACE_DEVICE &&
               source->segment_count > segments_per_kernel(program, source)) {
        run_batches(workspace, program, source, segments_per_kernel(program, source), NULL);
    } else {
        workspace->primitives->run_program(workspace, program, source);
    }
}
