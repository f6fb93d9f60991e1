/*
 * Finds the facts of a scan's columns. They decide whether a query falls back, so they must be
 * those of the visible rows alone: anything else would let a role learn about other rows.
 *
 * A chunk's stored facts are exact for a segment that is served whole or read from the heap. A
 * partial segment's are only bounds, so its served rows are measured, unless the others already
 * reach those bounds. Nothing here needs a lock: a scan's version never changes.
 */
#include "kernels/table/program.h"
#include "src/engine/cache/cache.h"

/* After so many blocks, it looks whether the rest can still change anything. */
#define PIECE_BLOCKS 16
#define REMEMBERED_CODES 1024

typedef struct RowRange {
    uint32_t first, end;
} RowRange;

/* One chunk of a partial segment, being measured. */
typedef struct Measurement {
    const Scan *scan;
    const Segment *segment;
    StoredChunk *stored;
    ChunkHeader *merged;
    Chunk chunk;
    Chunk scales; /* of a numeric */
    const DictionaryPage *pages;
    uint32_t code_count;
    uint32_t seen[REMEMBERED_CODES]; /* codes plus 1, so that a repeated text is read once */
} Measurement;

static void rescale(ColumnFacts *facts, uint8_t scale) {
    if (!shift_decimal(&facts->min, scale - facts->scale) ||
        !shift_decimal(&facts->max, scale - facts->scale))
        facts->is_unfit = true;
    facts->scale = scale;
}

void merge_facts(ChunkHeader *merged, ChunkHeader other) {
    ColumnFacts *all = &merged->facts, *more = &other.facts;
    uint8_t scale = GREATER(all->scale, more->scale);

    rescale(all, scale);
    rescale(more, scale);
    all->has_nulls |= more->has_nulls;
    all->is_unfit |= more->is_unfit;
    all->alphabet = GREATER(all->alphabet, more->alphabet);
    if (other.has_values) {
        all->min = merged->has_values ? LESSER(all->min, more->min) : more->min;
        all->max = merged->has_values ? GREATER(all->max, more->max) : more->max;
        merged->has_values = true;
    }
    add_float_bits(all, more->lowest_bit, more->highest_bit);
}

static bool may_add_bits(const ColumnFacts *stored, const ColumnFacts *merged) {
    ColumnFacts wider = *merged;

    add_float_bits(&wider, stored->lowest_bit, stored->highest_bit);
    return wider.lowest_bit != merged->lowest_bit || wider.highest_bit != merged->highest_bit;
}

/* Whether no rows of the chunk could change the merged facts. An unfit column needs no others. */
static bool is_covered(const StoredChunk *chunk, const ChunkHeader *merged) {
    ChunkHeader wider = *merged;
    const ColumnFacts *before = &merged->facts, *after = &wider.facts;

    merge_facts(&wider, chunk->header);
    return before->is_unfit ||
           (!after->is_unfit && wider.has_values == merged->has_values &&
            after->min == before->min && after->max == before->max &&
            after->has_nulls == before->has_nulls && after->scale == before->scale &&
            after->alphabet == before->alphabet && !may_add_bits(&chunk->header.facts, before));
}

/* The rows of the next few adjacent served blocks from `*block` on, which it moves past them. */
static RowRange next_served_rows(const Scan *scan, const Segment *segment, uint32_t *block) {
    uint32_t first = block_set_next(scan->served, *block, segment->end_block);

    *block = block_set_next_absent(scan->served, first,
                                   LESSER((size_t)first + PIECE_BLOCKS, segment->end_block));
    return (RowRange){segment->first_rows[first - segment->first_block],
                      segment->first_rows[*block - segment->first_block]};
}

static bool is_null(const Chunk *chunk, uint32_t row) {
    return chunk->nulls && block_set_has((const uint64_t *)chunk->nulls, row);
}

static int64_t value_at(const Chunk *chunk, uint32_t row) {
    return WRAPPING(chunk->min, +, chunk_code(chunk, row));
}

static ChunkHeader measure_range(const Chunk *chunk, RowRange rows) {
    uint64_t least = chunk->width > 0 ? UINT64_MAX : 0, greatest = 0;
    uint32_t nulls =
        chunk->nulls ? block_set_count((const uint64_t *)chunk->nulls, rows.first, rows.end) : 0;

    if (nulls == rows.end - rows.first)
        return (ChunkHeader){.facts.has_nulls = true};
    WITH_CODE_TYPE(
        chunk->width, for (uint32_t row = rows.first; row < rows.end; row++) {
            if (nulls > 0 && is_null(chunk, row))
                continue;
            least = LESSER(least, ((const Code *)chunk->codes)[row]);
            greatest = GREATER(greatest, ((const Code *)chunk->codes)[row]);
        });
    return (ChunkHeader){
        {WRAPPING(chunk->min, +, least), WRAPPING(chunk->min, +, greatest), .has_nulls = nulls > 0},
        .has_values = true};
}

/* The chunk may have more decimal places than these rows, for the sake of others. */
static void measure_scale(const Measurement *measurement, RowRange rows, ColumnFacts *facts) {
    int64_t greatest = measure_range(&measurement->scales, rows).facts.max;

    facts->scale = (uint8_t)LESSER((uint64_t)greatest, measurement->chunk.scale);
    facts->min /= power_of_ten(measurement->chunk.scale - facts->scale);
    facts->max /= power_of_ten(measurement->chunk.scale - facts->scale);
}

static void measure_entry(Measurement *measurement, uint32_t code, ColumnFacts *facts) {
    uint32_t *seen = &measurement->seen[code % REMEMBERED_CODES];

    if (code >= measurement->code_count || *seen == code + 1)
        return;
    *seen = code + 1;
    const DictionaryPage *page = &measurement->pages[code / DICTIONARY_PAGE_CODES];
    const uint32_t *bounds = page->offsets + code % DICTIONARY_PAGE_CODES;
    add_text(facts, page->bytes + bounds[0], bounds[1] - bounds[0]);
}

static ChunkHeader measure_rows(Measurement *measurement, RowRange rows) {
    const Chunk *chunk = &measurement->chunk;
    const ColumnKey *key = &measurement->stored->column->key;
    bool needs_bits = may_add_bits(&measurement->stored->header.facts, &measurement->merged->facts);

    if (key->column == LOCATION_COLUMN)
        return (ChunkHeader){{location_block(chunk, chunk_code(chunk, rows.first)),
                              location_block(chunk, chunk_code(chunk, rows.end - 1))},
                             .has_values = true};

    ChunkHeader found = measure_range(chunk, rows);
    if (chunk->scale > 0)
        measure_scale(measurement, rows, &found.facts);
    for (uint32_t row = rows.first; (needs_bits || measurement->pages) && row < rows.end; row++) {
        if (is_null(chunk, row))
            continue;
        if (needs_bits)
            add_float(&found.facts, key->encoding, value_at(chunk, row));
        else
            measure_entry(measurement, (uint32_t)value_at(chunk, row), &found.facts);
    }
    return found;
}

/* A load includes them with each numeric, even if this scan does not. */
static Chunk display_scales(const Segment *segment, const StoredChunk *numbers) {
    for (uint32_t index = 0; index < segment->chunk_count; index++)
        if (segment->chunks[index].column->key.column == -numbers->column->key.column)
            return host_chunk(segment, &segment->chunks[index]);
    return (Chunk){.min = numbers->header.facts.scale};
}

/* Adds the piece at `*block`, and moves past it. Returns whether the others no longer matter. */
static bool add_piece(Measurement *measurement, uint32_t *block) {
    StoredChunk *stored = measurement->stored;
    uint32_t first = *block;
    RowRange rows = next_served_rows(measurement->scan, measurement->segment, block);

    if (rows.first == rows.end)
        return false;
    ChunkHeader piece = measure_rows(measurement, rows);
    merge_facts(measurement->merged, piece);
    rescale(&piece.facts, stored->header.facts.scale);
    if (piece.facts.min == stored->header.facts.min)
        stored->extreme_blocks[0] = first;
    if (piece.facts.max == stored->header.facts.max)
        stored->extreme_blocks[1] = first;
    return is_covered(stored, measurement->merged);
}

static void measure_chunk(Session *session, Scan *scan, ScannedColumn *scanned, uint32_t index) {
    const Segment *segment = scan->versions[CACHED_SOURCE]->segments[index];
    StoredChunk *stored = scanned->views[CACHED_SOURCE]->stored[index];
    Dictionary *dictionary = scanned->column->dictionary;

    if (is_covered(stored, &scanned->merged))
        return;

    Measurement measurement = {scan,
                               segment,
                               stored,
                               &scanned->merged,
                               host_chunk(segment, stored),
                               display_scales(segment, stored)};
    if (dictionary && stored->header.facts.alphabet > scanned->merged.facts.alphabet) {
        measurement.code_count = dictionary->size;
        measurement.pages = job_read_pages(
            session, dictionary, (uint32_t)divide_up(measurement.code_count, DICTIONARY_PAGE_CODES),
            &(Buffer **){0});
    }
    for (int end = 0; end < 2; end++) {
        uint32_t block = stored->extreme_blocks[end];
        if (block > segment->first_block && add_piece(&measurement, &block))
            return;
    }
    for (uint32_t block = segment->first_block; block < segment->end_block;)
        if (add_piece(&measurement, &block))
            return;
}

/* The partial segment whose stored facts reach lowest, or with a `sign` of 1, highest. */
static uint32_t outermost_partial(const Scan *scan, const View *view, int sign) {
    uint32_t best = UINT32_MAX;
    double furthest = 0;

    for (uint32_t index = 0; index < scan->versions[CACHED_SOURCE]->segment_count; index++) {
        if (scan->uses[index] != SEGMENT_PARTIAL)
            continue;
        const Chunk *chunk = &view->host[index];
        double reach = sign * (double)(sign > 0 ? chunk->max : chunk->min) /
                       (double)power_of_ten(chunk->scale);
        if (best == UINT32_MAX || reach > furthest) {
            best = index;
            furthest = reach;
        }
    }
    return best;
}

/* The outermost go first, since they most often cover the others. */
static void measure_column(Session *session, Scan *scan, ScannedColumn *scanned) {
    uint32_t lowest = outermost_partial(scan, scanned->views[CACHED_SOURCE], -1);
    uint32_t highest = outermost_partial(scan, scanned->views[CACHED_SOURCE], 1);

    measure_chunk(session, scan, scanned, lowest);
    if (highest != lowest)
        measure_chunk(session, scan, scanned, highest);
    for (uint32_t index = 0; index < scan->versions[CACHED_SOURCE]->segment_count; index++)
        if (scan->uses[index] == SEGMENT_PARTIAL && index != lowest && index != highest)
            measure_chunk(session, scan, scanned, index);
}

static bool is_unfit(const ChunkHeader *chunk, const ChunkHeader *merged) {
    return chunk->facts.is_unfit;
}

/* The kernels can add decimal places, but not drop them. */
static bool is_too_fine(const ChunkHeader *chunk, const ChunkHeader *merged) {
    return chunk->facts.scale > merged->facts.scale;
}

/* Leaves to the heap each partial segment with such a chunk. */
static void withhold(Scan *scan, bool (*is_unusable)(const ChunkHeader *, const ChunkHeader *)) {
    const Version *version = scan->versions[CACHED_SOURCE];

    for (uint32_t index = 0; index < version->segment_count; index++)
        for (const ScannedColumn *scanned = scan->columns;
             scan->uses[index] == SEGMENT_PARTIAL &&
             scanned < scan->columns + scan->open.column_count;
             scanned++)
            if (is_unusable(&scanned->views[CACHED_SOURCE]->stored[index]->header,
                            &scanned->merged))
                block_set_copy(scan->served, NULL, version->segments[index]->first_block,
                               version->segments[index]->end_block);
    split_count_served(scan);
}

static void discount_masked_rows(Scan *scan) {
    const Version *version = scan->versions[CACHED_SOURCE];

    for (uint32_t index = 0; index < version->segment_count; index++) {
        const Segment *segment = version->segments[index];

        if (scan->uses[index] != SEGMENT_PARTIAL)
            continue;
        scan->served_rows -= segment->rows;
        for (uint32_t block = segment->first_block; block < segment->end_block;) {
            RowRange rows = next_served_rows(scan, segment, &block);
            scan->served_rows += rows.end - rows.first;
        }
    }
}

void facts_add_whole_segments(Scan *scan) {
    const Version *version = scan->versions[CACHED_SOURCE];

    if (!version || scan_is_load(scan))
        return;
    bool is_all_whole =
        !scan->served || (!scan->has_partial && scan->served_rows == version->total_rows);
    for (uint32_t column = 0; column < scan->open.column_count; column++) {
        ScannedColumn *scanned = &scan->columns[column];
        const View *view = scanned->views[CACHED_SOURCE];

        scanned->merged = is_all_whole ? view->merged : (ChunkHeader){0};
        for (uint32_t index = 0; !is_all_whole && index < version->segment_count; index++)
            if (scan->uses[index] == SEGMENT_WHOLE)
                merge_facts(&scanned->merged, view->stored[index]->header);
    }
}

void facts_add_heap_segments(Scan *scan) {
    for (uint32_t index = 0; index < scan->heap_segment_count; index++)
        for (uint32_t column = 0; column < scan->open.column_count; column++)
            merge_facts(&scan->columns[column].merged,
                        scan->heap_segments[index]->chunks[column].header);
}

bool facts_add_partial_segments(Session *session, Scan *scan) {
    uint32_t served_count = scan->served_count;

    if (!scan->has_partial || scan->is_measured)
        return true;
    withhold(scan, is_unfit);
    for (uint32_t column = 0; scan->has_partial && column < scan->open.column_count; column++)
        measure_column(session, scan, &scan->columns[column]);
    withhold(scan, is_too_fine);
    discount_masked_rows(scan);
    scan->is_measured = true;
    return scan->served_count == served_count;
}
