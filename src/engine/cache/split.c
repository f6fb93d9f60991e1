/* Decides, once for each scan, which blocks the cache serves. */
#include <stdlib.h>

#include "src/clock.h"
#include "src/engine/cache/cache.h"

typedef enum Standing { STANDING_UNUSABLE, STANDING_STALE, STANDING_CURRENT } Standing;

static Table *find_table(const Scan *scan) {
    const OpenMessage *open = &scan->open;

    if (open->purpose == PURPOSE_HEAP_QUERY)
        return NULL;
    Table *table = table_find(open->table.database, open->table.relation);
    /* The backend has locked the table and did not rewrite it itself: the old storage is gone. */
    if (table && memcmp(&table->key, &open->table, sizeof table->key) != 0) {
        Demand demand = table->demand;
        table_drop(table);
        table = table_create(open->table);
        table->demand = demand;
    }
    if (!table && (scan_is_load(scan) || open->purpose == PURPOSE_DEMAND))
        table = table_create(open->table);
    return table;
}

static void note_use(Table *table, const OpenMessage *open, const ColumnKey *keys) {
    if (open->purpose == PURPOSE_INSPECT || open->purpose == PURPOSE_BACKGROUND_LOAD)
        return;
    table->used_at = clock_ms();
    if (open->purpose != PURPOSE_LOAD)
        table->queried_at = table->used_at;
    if (open->purpose != PURPOSE_DEMAND)
        return;
    table->demand.scans += table->demand.scans < UINT32_MAX;
    for (uint32_t index = 0; index < open->column_count; index++)
        block_set_add(table->demand.columns, (size_t)column_member(keys[index].column));
}

static void start_load(Scan *scan, Table *table, const ColumnKey *keys, const uint64_t *visible) {
    uint32_t block_count = scan->open.block_count;

    for (uint32_t index = 0; index < scan->open.column_count; index++)
        block_set_remove(table->omitted.attributes, GREATER(keys[index].column, 0));
    for (uint32_t index = 0; index < table->slot_count; index++) {
        const Segment *segment = table->slots[index].segment;
        if (!segment)
            continue;
        uint32_t end = LESSER(segment->end_block, block_count);
        if (scan->open.starts_over || segment->first_block >= end ||
            (visible && block_set_next(visible, segment->first_block, end) == end))
            table_remove_segment(table, &table->slots[index]);
    }
    if (table->segment_count == 0 && !table->load)
        table->segment_blocks = scan->open.segment_blocks;
    table->load = scan;
}

static void hold_columns(Scan *scan, Table *table, const ColumnKey *keys) {
    uint32_t count = scan->open.column_count;

    for (uint32_t index = 0; table && !scan_is_load(scan) && index < count; index++)
        if (!column_find(table, &keys[index]))
            table = NULL;
    if (table) {
        scan->table = table;
        scan->versions[CACHED_SOURCE] = table_version(table);
        table->references++;
        table->scan_count++;
    }
    for (uint32_t index = 0; index < count; index++) {
        ScannedColumn *scanned = &scan->columns[index];

        scanned->column = column_hold(table, &keys[index]);
        if (scanned->column->dictionary)
            scanned->initial_dictionary_size = scanned->column->dictionary->size;
        if (table)
            scanned->views[CACHED_SOURCE] = version_view(table->version, scanned->column);
    }
}

/* A load also replaces the segments that have more columns than it wants. */
static bool has_columns(const Scan *scan, const Segment *segment, uint32_t index) {
    for (uint32_t column = 0; column < scan->open.column_count; column++) {
        const View *view = scan->columns[column].views[CACHED_SOURCE];
        if (!view->is_complete && !view->stored[index])
            return false;
    }
    return !scan_is_load(scan) || segment->chunk_count == scan->open.column_count;
}

static Standing stamp_standing(const Scan *scan, Slot *slot) {
    WalPosition now = scan->open.position;

    /* A block that changed after the map was read may hold rows that the snapshot cannot see. */
    if (slot->map_page >= map_page_count(scan->open.block_count) || slot->newest_lsn > now.lsn)
        return STANDING_UNUSABLE;
    if (slot->stamp == scan->stamps[slot->map_page]) {
        if (now.lsn >= slot->position.lsn)
            slot->position = now;
        return STANDING_CURRENT;
    }
#ifdef GPUAGG_TRUST_MAP_BITS /* wrong on purpose, to show that the stress test notices */
    return STANDING_CURRENT;
#else
    /* A later stamp means that its blocks were all-visible while the snapshot lived. */
    return slot->stamp > now.lsn ? STANDING_CURRENT : STANDING_STALE;
#endif
}

/* The steady state, which needs no set of blocks. */
static bool serves_everything(const Scan *scan) {
    const Version *version = scan->versions[CACHED_SOURCE];
    uint32_t blocks = 0, index = 0;
    bool is_uniform = !scan_is_load(scan);

    for (uint32_t column = 0; column < scan->open.column_count; column++)
        is_uniform &= scan->columns[column].views[CACHED_SOURCE]->is_complete;
    for (Slot *slot = scan->table->slots; index < version->segment_count; slot++) {
        if (!slot->segment)
            continue;
        if (!slot->is_all_valid || stamp_standing(scan, slot) != STANDING_CURRENT ||
            !(is_uniform || has_columns(scan, slot->segment, index)))
            return false;
        blocks += slot->valid_count;
        index++;
    }
    return blocks == scan->open.block_count && version->end_block == blocks;
}

static void choose_blocks(Scan *scan, const uint64_t *visible) {
    const Table *table = scan->table;
    const Version *version = scan->versions[CACHED_SOURCE];
    uint32_t known = LESSER(scan->open.block_count, version->end_block), index = 0;

    scan->served =
        resize_zeroed(NULL, 0, block_set_size(GREATER(scan->open.block_count, version->end_block)));
    scan->uses = ALLOCATE_ZEROED(uint8_t, version->segment_count);
    scan->stale = ALLOCATE_ZEROED(StaleSegment, version->segment_count);
    FOR_EACH_WORD (word, 0, known) {
        scan->served[word] = table->valid[word] & (visible ? visible[word] : UINT64_MAX) &
                             range_mask(word, 0, known);
    }
    for (Slot *slot = table->slots; index < version->segment_count; slot++) {
        const Segment *segment = slot->segment;
        if (!segment)
            continue;
        Standing standing = stamp_standing(scan, slot);
        if (!has_columns(scan, segment, index++) || standing == STANDING_UNUSABLE)
            block_set_copy(scan->served, NULL, segment->first_block, segment->end_block);
        else if (standing == STANDING_STALE)
            scan->stale[scan->stale_count++] = (StaleSegment){
                segment->first_block, LESSER(segment->end_block, known), slot->position};
    }
}

void split_count_served(Scan *scan) {
    const Version *version = scan->versions[CACHED_SOURCE];

    scan->served_count = 0;
    scan->served_rows = 0;
    scan->has_partial = false;
    for (uint32_t index = 0; index < version->segment_count; index++) {
        const Segment *segment = version->segments[index];
        uint32_t count = block_set_count(scan->served, segment->first_block, segment->end_block);

        scan->uses[index] = count == 0                      ? SEGMENT_UNUSED
                            : count == segment->block_count ? SEGMENT_WHOLE
                                                            : SEGMENT_PARTIAL;
        scan->has_partial |= scan->uses[index] == SEGMENT_PARTIAL;
        scan->served_count += count;
        scan->served_rows += count > 0 ? segment->rows : 0;
    }
}

/* A load reads no segment, and must not keep alive those that it replaces. */
static void release_loaded_version(Scan *scan) {
    if (!scan_is_load(scan) || scan->stale_count > 0)
        return;
    version_release(scan->versions[CACHED_SOURCE]);
    scan->versions[CACHED_SOURCE] = NULL;
}

void split_blocks(Scan *scan, const ColumnKey *keys, const uint64_t *visible) {
    Table *table = find_table(scan);

    if (table)
        note_use(table, &scan->open, keys);
    if (table && scan_is_load(scan))
        start_load(scan, table, keys, visible);
    hold_columns(scan, table, keys);
    if (!scan->table)
        return;
    if (!visible && serves_everything(scan)) {
        scan->served_count = scan->open.block_count;
        scan->served_rows = scan->versions[CACHED_SOURCE]->total_rows;
    } else {
        choose_blocks(scan, visible);
        split_count_served(scan);
    }
    release_loaded_version(scan);
}

static void publish_stamp(const Scan *scan, const Segment *segment) {
    Slot *slot = table_slot(scan->table, segment->first_block);

    if (slot->segment != segment || slot->position.lsn > scan->open.position.lsn)
        return;
    block_set_copy(scan->table->valid, scan->served, segment->first_block, segment->end_block);
    slot->valid_count = block_set_count(scan->served, segment->first_block, segment->end_block);
    slot->is_all_valid = slot->valid_count == segment->block_count;
    slot->stamp = scan->stamps[slot->map_page];
    slot->position = scan->open.position;
}

void split_renew(Scan *scan, const BlockLsn *checks, uint32_t count) {
    Segment *const *next = scan->versions[CACHED_SOURCE]->segments;
    const BlockLsn *check = checks, *end = checks + count;

    for (uint32_t index = 0; index < scan->stale_count; index++) {
        while ((*next)->first_block != scan->stale[index].first_block)
            next++;
        const Segment *segment = *next;
        for (; check < end && check->block < segment->end_block; check++)
            if (check->block >= segment->first_block &&
                check->lsn != segment->lsns[check->block - segment->first_block])
                block_set_remove(scan->served, check->block);
        publish_stamp(scan, segment);
    }
    scan->stale_count = 0;
    split_count_served(scan);
    release_loaded_version(scan);
}
