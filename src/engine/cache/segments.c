/* Turns a backend's message into a segment, for the cache or for one scan. */
#include <stdlib.h>

#include "kernels/table/program.h"
#include "src/engine/cache/cache.h"

/* At most what a chunk, its column and their view take outside the buffers. */
#define UPKEEP_PER_CHUNK 512
/* Empty slots have no segment to pay for them. These reach 8 TB into a narrow table. */
#define MAX_SLOTS (1 << 20)

/* A chunk as the message has it. */
typedef struct SentChunk {
    const void *codes, *nulls;
    uint8_t width;
    uint32_t *new_codes; /* by entry, less the chunk's `min` */
} SentChunk;

static size_t nulls_size(const ChunkHeader *header, uint32_t rows) {
    return header->facts.has_nulls ? block_set_size(rows) : 0;
}

static void intern_entries(Session *session, Dictionary *dictionary, DictionaryPage entries,
                           Forecast forecast, ChunkHeader *header, SentChunk *sent) {
    uint64_t *hashes =
        job_host_memory(session, entries.count * (sizeof(uint64_t) + sizeof(uint32_t)));
    uint32_t *codes = (uint32_t *)(hashes + entries.count), min = UINT32_MAX, max = 0;

    if (!dictionary_intern(dictionary, entries, forecast, hashes, codes))
        job_fail_for_memory(session);
    for (uint32_t index = 0; index < entries.count; index++) {
        min = LESSER(min, codes[index]);
        max = GREATER(max, codes[index]);
    }
    for (uint32_t index = 0; index < entries.count; index++)
        codes[index] -= min;
    header->facts.min = min;
    header->facts.max = max;
    header->width = code_width(max - min);
    sent->new_codes = codes;
}

static void take_chunk(Session *session, MessageCursor *message, const ScannedColumn *scanned,
                       double progress, uint32_t rows, ChunkHeader *header, SentChunk *sent) {
    Dictionary *dictionary = scanned->column->dictionary;

    *header = *TAKE(ChunkHeader, 1);
    require(session, flag_is_sound(&header->has_values) &&
                         flag_is_sound(&header->facts.has_nulls) &&
                         flag_is_sound(&header->facts.is_unfit));
    require(session, header->width <= 8 && (header->width & (header->width - 1)) == 0 &&
                         header->facts.scale <= MAX_DECIMAL_SCALE &&
                         header->entry_count <= (dictionary ? rows : 0) &&
                         (!dictionary || header->has_values == (header->entry_count > 0)));
    *sent = (SentChunk){.width = header->width};
    sent->codes = TAKE(char, codes_size(rows, header->width));
    sent->nulls = TAKE(char, nulls_size(header, rows));
    if (header->entry_count > 0)
        intern_entries(session, dictionary, take_entries(session, message, header->entry_count),
                       (Forecast){scanned->initial_dictionary_size, progress}, header, sent);
}

static void translate_codes(const SentChunk *sent, const ChunkHeader *header, uint32_t rows,
                            void *target) {
    for (uint32_t first = 0; first < rows; first += 64) {
        uint64_t nulls = header->facts.has_nulls ? ((const uint64_t *)sent->nulls)[first / 64] : 0;
        uint32_t codes[64] = {0};

        WITH_CODE_TYPE(sent->width, for (int row = 0; row < 64; row++) codes[row] =
                                        (uint32_t)((const Code *)sent->codes)[first + row]);
        for (int row = 0; row < 64; row++)
            codes[row] =
                nulls >> row & 1 ? 0 : sent->new_codes[LESSER(codes[row], header->entry_count - 1)];
        WITH_CODE_TYPE(header->width, for (int row = 0; row < 64;
                                           row++)((Code *)target)[first + row] = (Code)codes[row]);
    }
}

static void store_chunk(const Segment *segment, const StoredChunk *chunk, const SentChunk *sent) {
    char *target = (char *)segment->buffer->data + chunk->offset;
    size_t size = codes_size(segment->rows, chunk->header.width);

    if (sent->new_codes)
        translate_codes(sent, &chunk->header, segment->rows, target);
    else
        memcpy(target, sent->codes, size);
    memset(target + size, 0, chunk->size - size);
    memcpy(target + size, sent->nulls, nulls_size(&chunk->header, segment->rows));
}

/* Returns the end of the blocks, which must ascend within one slot of the scan's table. */
static uint32_t check_blocks(Session *session, const Scan *scan, const SegmentMessage *header,
                             const BlockLsn *blocks) {
    uint32_t segment_blocks = scan->table->segment_blocks, end = header->first_block;
    uint32_t limit = LESSER(segment_end(end, segment_blocks), scan->open.block_count);

    require(session, end % MAP_PAGE_BLOCKS % segment_blocks == 0);
    if (end / segment_blocks >= MAX_SLOTS)
        job_fail_for_memory(session);
    for (uint32_t index = 0; index < header->block_count; index++) {
        require(session, blocks[index].block >= end && blocks[index].block < limit &&
                             blocks[index].lsn != NOT_LOADED);
        end = blocks[index].block + 1;
    }
    return end;
}

/* The kernels divide by the stride, and look each row's block up among the served ones. */
static bool locations_are_sound(const Segment *segment, bool is_cached) {
    Chunk chunk = host_chunk(segment, &segment->chunks[LOCATION_COLUMN]);
    uint32_t greatest = 0;

    if (chunk.stride == 0 || chunk.min < 0 || chunk.min > UINT32_MAX)
        return false;
    if (!is_cached || segment->rows == 0)
        return true;
    WITH_CODE_TYPE(chunk.width, for (uint32_t row = 0; row < segment->rows; row++) greatest =
                                    GREATER(greatest, (uint32_t)((const Code *)chunk.codes)[row]));
    return location_block(&chunk, greatest) < segment->end_block;
}

static void store_lsns(Segment *segment, size_t offset, const BlockLsn *blocks) {
    uint64_t *lsns = (uint64_t *)((char *)segment->buffer->data + offset);
    uint32_t span = segment->end_block - segment->first_block;

    memset(lsns, 0xff, span * sizeof *lsns);
    for (uint32_t index = 0; index < segment->block_count; index++)
        lsns[LESSER(blocks[index].block - segment->first_block, span - 1)] = blocks[index].lsn;
    segment->lsns = lsns;
}

/* By a binary search of the locations, which ascend. */
static void store_first_rows(Segment *segment, size_t offset) {
    uint32_t *first_rows = (uint32_t *)((char *)segment->buffer->data + offset), row = 0;
    Chunk locations = host_chunk(segment, &segment->chunks[LOCATION_COLUMN]);

    for (uint32_t block = segment->first_block; block <= segment->end_block; block++) {
        for (uint32_t end = segment->rows; row < end;) {
            uint32_t middle = row + (end - row) / 2;
            if (location_block(&locations, chunk_code(&locations, middle)) < block)
                row = middle + 1;
            else
                end = middle;
        }
        first_rows[block - segment->first_block] = row;
    }
    segment->first_rows = first_rows;
}

static void build(Session *session, MessageCursor *message, Scan *scan, double progress,
                  const BlockLsn *blocks, Segment *segment) {
    SentChunk *sent = job_host_memory(session, segment->chunk_count * sizeof *sent);
    size_t size = 0;

    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        StoredChunk *chunk = &segment->chunks[index];

        take_chunk(session, message, &scan->columns[index], progress, segment->rows, &chunk->header,
                   &sent[index]);
        chunk->offset = size;
        chunk->size = codes_size(segment->rows, chunk->header.width) +
                      round_up(nulls_size(&chunk->header, segment->rows), 64);
        size += chunk->size;
    }
    size_t span = segment->end_block - segment->first_block, lsns_size = span * sizeof(uint64_t);
    segment->buffer = blocks
                          ? store_create_pinnable(size + lsns_size + (span + 1) * sizeof(uint32_t))
                          : store_create_spillable(size, &scan->file_room);
    if (!segment->buffer)
        job_fail_for_memory(session);
    if (segment->buffer->is_spilled)
        job_host_memory(session, size); /* its pages' place in the budget */
    for (uint32_t index = 0; index < segment->chunk_count; index++)
        store_chunk(segment, &segment->chunks[index], &sent[index]);
    require(session, locations_are_sound(segment, blocks != NULL));
    store_page_out(segment->buffer);
    if (blocks) {
        store_lsns(segment, size, blocks);
        store_first_rows(segment, size + lsns_size);
    }
}

/* With `cache_lock` held. Returns false if the scan or its table has gone. */
static bool hand_over(Scan *scan, Segment *segment) {
    if (!scan->owner || scan->versions[HEAP_SOURCE] ||
        (scan_is_load(scan) && scan->table->is_dropped))
        return false;
    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        StoredChunk *chunk = &segment->chunks[index];

        chunk->column = scan->columns[index].column;
        chunk->column->references++;
        chunk->column->device_bytes += chunk->device ? chunk->device->size : 0;
        LIST_INSERT_HEAD(&chunk->column->chunks, chunk, link);
    }
    scan->added_blocks += segment->block_count;
    if (scan_is_load(scan)) {
        table_install_segment(scan->table, segment,
                              scan->stamps[segment->first_block / MAP_PAGE_BLOCKS],
                              scan->open.position);
    } else {
        size_t size = scan->heap_segment_count * sizeof(Segment *);
        scan->heap_segments = resize_zeroed(scan->heap_segments, size, size + sizeof(Segment *));
        scan->heap_segments[scan->heap_segment_count++] = segment;
    }
    return true;
}

void segment_add(Session *session, MessageCursor *message) {
    size_t weight = message->left;
    SegmentMessage header = *TAKE(SegmentMessage, 1);
    Scan *scan = scan_borrow(session, header.scan);
    const BlockLsn *blocks = scan_is_load(scan) ? TAKE(BlockLsn, header.block_count) : NULL;
    uint32_t count = scan->open.column_count;
    size_t upkeep = blocks ? (size_t)count * UPKEEP_PER_CHUNK : 0;
    bool is_accepted = true;
    double progress = 1;

    weight += upkeep;
    require(session, header.rows <= MAX_SEGMENT_ROWS && header.block_count > 0 &&
                         header.block_count <= header.total_blocks);
    uint32_t end = blocks ? check_blocks(session, scan, &header, blocks) : header.first_block;
    WITH_CACHE_LOCK () {
        scan->total_blocks = header.total_blocks;
        progress =
            LESSER(((double)scan->added_blocks + header.block_count) / header.total_blocks, 1);
        if (blocks)
            is_accepted =
                admit_segment(scan, weight, table_slot(scan->table, header.first_block)->segment);
    }
    if (!is_accepted)
        job_fail_for_memory(session);

    Segment *segment = resize_zeroed(NULL, 0, sizeof(Segment) + count * sizeof(StoredChunk));
    *segment = (Segment){1,      header.first_block,  end, header.block_count, header.rows,
                         weight, .chunk_count = count};
    job_holdings(session)->segment = segment;
    if (blocks && !(segment->upkeep = store_charge(upkeep)))
        job_fail_for_memory(session);
    build(session, message, scan, progress, blocks, segment);
    if (blocks)
        upload_loaded_segment(session, segment);

    WITH_CACHE_LOCK ()
        is_accepted = hand_over(scan, segment);
    if (!is_accepted)
        scratch_fail(&session->scratch, STATUS_UNAVAILABLE, "the scan has ended");
    job_holdings(session)->segment = NULL;
}

static int compare_first_blocks(const void *a, const void *b) {
    uint32_t first = (*(Segment *const *)a)->first_block;
    uint32_t second = (*(Segment *const *)b)->first_block;
    return (first > second) - (first < second);
}

void scan_finish(Scan *scan) {
    if (scan->heap_segment_count > 1)
        qsort(scan->heap_segments, scan->heap_segment_count, sizeof(Segment *),
              compare_first_blocks);
    Version *version = version_create(scan->heap_segments, scan->heap_segment_count);
    scan->versions[HEAP_SOURCE] = version;
    scan->heap_segments = NULL;
    scan->heap_segment_count = 0;
    for (uint32_t index = 0; index < scan->open.column_count; index++)
        scan->columns[index].views[HEAP_SOURCE] =
            version_view(version, scan->columns[index].column);
}
