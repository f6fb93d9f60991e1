/* The cached tables, their columns and their slots. */
#include <stdlib.h>

#include "src/engine/cache/cache.h"

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
TableList cached_tables;

Table *table_find(uint32_t database, uint32_t relation) {
    Table *table;

    LIST_FOREACH (table, &cached_tables, link)
        if (table->key.database == database && table->key.relation == relation)
            break;
    return table;
}

Table *table_create(TableKey key) {
    Table *table = ALLOCATE_ZEROED(Table, 1);

    table->references = 1;
    table->key = key;
    table->segment_blocks = MAX_SEGMENT_BLOCKS;
    LIST_INSERT_HEAD(&cached_tables, table, link);
    return table;
}

void table_forget_version(Table *table) {
    if (table->version)
        version_release(table->version);
    table->version = NULL;
}

static void note_change(Table *table) {
    table_forget_version(table);
    board->cache_changes++;
}

void table_drop(Table *table) {
    table_remove_segments(table);
    note_change(table);
    table->is_dropped = true;
    LIST_REMOVE(table, link);
    table_release(table);
}

void table_release(Table *table) {
    if (--table->references > 0)
        return;
    free(table->slots);
    free(table->valid);
    free(table);
}

size_t table_host_bytes(const Table *table) {
    size_t bytes = table->segment_bytes;
    const TableColumn *column;

    LIST_FOREACH (column, &table->columns, link)
        bytes += column->dictionary ? column->dictionary->host_bytes : 0;
    return bytes;
}

Slot *table_slot(Table *table, uint32_t block) {
    size_t index = block / MAP_PAGE_BLOCKS * divide_up(MAP_PAGE_BLOCKS, table->segment_blocks) +
                   block % MAP_PAGE_BLOCKS / table->segment_blocks;

    if (index >= table->slot_count) {
        size_t count = index + index / 8 + 1;
        table->slots =
            resize_zeroed(table->slots, table->slot_count * sizeof(Slot), count * sizeof(Slot));
        table->slot_count = (uint32_t)count;
    }
    return &table->slots[index];
}

/* `sign` is 1 or -1. */
static void count_segment(Table *table, const Segment *segment, int sign) {
    table->segment_count += sign;
    table->segment_bytes += sign * (segment->buffer->size + segment->upkeep->size);
    for (uint32_t index = 0; index < segment->chunk_count; index++) {
        const StoredChunk *chunk = &segment->chunks[index];
        chunk->column->chunk_bytes += sign * chunk->size;
        chunk->column->entry_count += sign * (size_t)chunk->header.entry_count;
    }
    note_change(table);
}

void table_remove_segment(Table *table, Slot *slot) {
    Segment *segment = slot->segment;

    if (!segment)
        return;
    *slot = (Slot){0};
    block_set_copy(table->valid, NULL, segment->first_block, segment->end_block);
    count_segment(table, segment, -1);
    segment_release(segment);
}

void table_remove_segments(Table *table) {
    for (uint32_t index = 0; index < table->slot_count; index++)
        table_remove_segment(table, &table->slots[index]);
}

void table_install_segment(Table *table, Segment *segment, uint64_t stamp, WalPosition position) {
    Slot *slot = table_slot(table, segment->first_block);

    table_remove_segment(table, slot);
    if (segment->end_block > table->valid_blocks) {
        uint32_t blocks = segment_end(segment->end_block - 1, MAP_PAGE_BLOCKS);
        table->valid = resize_zeroed(table->valid, block_set_size(table->valid_blocks),
                                     block_set_size(blocks));
        table->valid_blocks = blocks;
    }
    *slot = (Slot){.segment = segment,
                   .stamp = stamp,
                   .position = position,
                   .map_page = segment->first_block / MAP_PAGE_BLOCKS,
                   .valid_count = segment->block_count,
                   .is_all_valid = true};
    for (uint32_t block = segment->first_block; block < segment->end_block; block++) {
        uint64_t lsn = segment->lsns[block - segment->first_block];
        if (lsn != NOT_LOADED) {
            block_set_add(table->valid, block);
            slot->newest_lsn = GREATER(slot->newest_lsn, lsn);
        }
    }
    count_segment(table, segment, 1);
}

TableColumn *column_find(const Table *table, const ColumnKey *key) {
    TableColumn *column;

    LIST_FOREACH (column, &table->columns, link)
        if (memcmp(&column->key, key, sizeof *key) == 0)
            break;
    return column;
}

TableColumn *column_hold(Table *table, const ColumnKey *key) {
    TableColumn *column = table ? column_find(table, key) : NULL;

    if (!column) {
        column = ALLOCATE_ZEROED(TableColumn, 1);
        column->key = *key;
        column->table = table;
        column->dictionary = key->encoding == ENCODING_DICTIONARY ? dictionary_create() : NULL;
        pthread_mutex_init(&column->upload_lock, NULL);
        if (table) {
            table->references++;
            LIST_INSERT_HEAD(&table->columns, column, link);
        }
    }
    column->references++;
    return column;
}

void column_release(TableColumn *column) {
    if (--column->references > 0)
        return;
    column_leave_device(column);
    if (column->dictionary)
        dictionary_destroy(column->dictionary);
    if (column->table) {
        LIST_REMOVE(column, link);
        table_release(column->table);
    }
    pthread_mutex_destroy(&column->upload_lock);
    free(column->device_pages);
    free(column);
}
