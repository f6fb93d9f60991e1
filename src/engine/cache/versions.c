/* Immutable lists of segments, and their columns as the kernels read them. */
#include <stdlib.h>

#include "src/engine/cache/cache.h"

void segment_release(Segment *segment) {
    if (--segment->references > 0)
        return;
    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        StoredChunk *chunk = &segment->chunks[index];
        if (chunk->column) {
            LIST_REMOVE(chunk, link);
            column_drop_copy(chunk->column, &chunk->device);
            column_release(chunk->column);
        } else if (chunk->device) {
            store_release(chunk->device, NULL);
        }
    }
    if (segment->buffer)
        store_release(segment->buffer, NULL);
    if (segment->upkeep)
        store_release(segment->upkeep, NULL);
    free(segment);
}

Version *version_create(Segment **segments, uint32_t count) {
    Version *version = ALLOCATE_ZEROED(Version, 1);

    version->references = 1;
    version->segments = segments;
    version->segment_count = count;
    version->rows = ALLOCATE_ZEROED(uint32_t, count);
    for (uint32_t index = 0; index < count; index++) {
        version->rows[index] = segments[index]->rows;
        version->total_rows += segments[index]->rows;
        version->max_rows = GREATER(version->max_rows, segments[index]->rows);
        version->end_block = GREATER(version->end_block, segments[index]->end_block);
    }
    return version;
}

Version *table_version(Table *table) {
    if (!table->version) {
        Segment **segments = ALLOCATE_ZEROED(Segment *, table->segment_count);
        uint32_t count = 0;

        for (const Slot *slot = table->slots; count < table->segment_count; slot++)
            if (slot->segment) {
                slot->segment->references++;
                segments[count++] = slot->segment;
            }
        table->version = version_create(segments, count);
    }
    table->version->references++;
    return table->version;
}

void version_release(Version *version) {
    if (--version->references > 0)
        return;
    for (View *view = LIST_FIRST(&version->views), *next; view; view = next) {
        next = LIST_NEXT(view, version_link);
        LIST_REMOVE(view, column_link);
        column_drop_copy(view->column, &view->device);
        column_release(view->column);
        free(view->stored);
        free(view->host);
        free(view);
    }
    for (uint32_t index = 0; index < version->segment_count; index++)
        segment_release(version->segments[index]);
    free(version->segments);
    free(version->rows);
    free(version);
}

Chunk chunk_at(const StoredChunk *stored, uint32_t rows, const char *data) {
    const ChunkHeader *header = &stored->header;

    return (Chunk){.codes = header->width > 0 ? data : NULL,
                   .nulls = header->facts.has_nulls
                                ? (const uint8_t *)data + codes_size(rows, header->width)
                                : NULL,
                   .min = header->facts.min,
                   .max = header->facts.max,
                   .width = header->width,
                   .scale = header->facts.scale,
                   .stride = header->stride};
}

Chunk host_chunk(const Segment *segment, const StoredChunk *stored) {
    return chunk_at(stored, segment->rows, (char *)segment->buffer->data + stored->offset);
}

/* Neighbouring segments mostly have the column in the same place, which `hint` remembers. */
StoredChunk *segment_chunk(Segment *segment, const TableColumn *column, uint32_t *hint) {
    for (uint32_t step = 0; step < segment->chunk_count; step++) {
        uint32_t index = (*hint + step) % segment->chunk_count;
        if (segment->chunks[index].column == column) {
            *hint = index;
            return &segment->chunks[index];
        }
    }
    return NULL;
}

View *version_view(Version *version, TableColumn *column) {
    uint32_t hint = 0;
    View *view;

    LIST_FOREACH (view, &version->views, version_link)
        if (view->column == column)
            return view;

    view = ALLOCATE_ZEROED(View, 1);
    view->column = column;
    view->stored = ALLOCATE_ZEROED(StoredChunk *, version->segment_count);
    view->host = ALLOCATE_ZEROED(Chunk, version->segment_count);
    view->is_complete = true;
    for (uint32_t index = 0; index < version->segment_count; index++) {
        Segment *segment = version->segments[index];
        StoredChunk *chunk = view->stored[index] = segment_chunk(segment, column, &hint);

        view->is_complete &= chunk != NULL;
        if (chunk) {
            view->host[index] = host_chunk(segment, chunk);
            merge_facts(&view->merged, chunk->header);
        }
    }
    column->references++;
    LIST_INSERT_HEAD(&version->views, view, version_link);
    LIST_INSERT_HEAD(&column->views, view, column_link);
    return view;
}
