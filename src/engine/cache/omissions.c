/*
 * Leaves out of a table's cache the columns whose dictionaries have no room. A query needs the
 * whole dictionary in memory, so a part of such a column is of no use, and it would keep the
 * table's other columns from being cached. All this runs under `cache_lock`.
 */
#include "src/engine/cache/cache.h"

/* With more of a column cached, the rest of its dictionary fits in the queries' own memory. */
#define USEFUL_SHARE 0.75
/* A dictionary's last page is copied to grow, so it can fail with this much room for each byte. */
#define ROOM_TO_GROW 2
/* Each try detoasts until memory is full, so the next one waits for clearly more room. */
#define ROOM_FOR_ANOTHER_TRY 1.5

static const TableColumn *largest_dictionary(const Table *table) {
    const TableColumn *column, *largest = NULL;

    LIST_FOREACH (column, &table->columns, link)
        if (column->dictionary && column->key.column > 0 &&
            !block_set_has(table->omitted.attributes, (size_t)column->key.column) &&
            (!largest || column->dictionary->host_bytes > largest->dictionary->host_bytes))
            largest = column;
    return largest;
}

static double blocks_with(const Table *table, const TableColumn *column) {
    uint32_t hint = 0;
    double blocks = 0;

    for (uint32_t index = 0; index < table->slot_count; index++) {
        Segment *segment = table->slots[index].segment;
        if (segment && segment_chunk(segment, column, &hint))
            blocks += segment->block_count;
    }
    return blocks;
}

/* Only while dictionaries take most of the table's memory. Returns whether any went. */
static bool omit_largest(Table *table, uint32_t block_count) {
    const TableColumn *column = largest_dictionary(table);
    double share = column ? blocks_with(table, column) / GREATER(block_count, 1) : 1;
    double allowed = share * (double)table_room(table); /* for the part that is loaded */
    size_t all_bytes = table_host_bytes(table), bytes = all_bytes;

    if (share >= USEFUL_SHARE || ROOM_TO_GROW * (double)bytes <= allowed)
        return false;
    for (; column && bytes > 2 * table->segment_bytes &&
           (bytes == all_bytes || (double)bytes > allowed);
         column = largest_dictionary(table)) {
        block_set_add(table->omitted.attributes, (size_t)column->key.column);
        bytes -= LESSER(bytes, column->dictionary->host_bytes);
    }
    return bytes < all_bytes;
}

Omissions table_omissions(Table *table, uint32_t block_count) {
    size_t room = table_room(table);

    if (table->shortages > 0 && table->missing_room > 0 && omit_largest(table, block_count)) {
        table->room_at_omission = GREATER(table->room_at_omission, room);
        table->missing_room = table->shortages = 0;
        table_remove_segments(table);
    }
    return (double)room > ROOM_FOR_ANOTHER_TRY * (double)table->room_at_omission ? (Omissions){0}
                                                                                 : table->omitted;
}
