/* Describes a database's cached tables, for the view and for the background workers. */
#include "src/engine/cache/cache.h"

/* Less is not worth a reload. */
#define MIN_GARBAGE_ENTRIES 4096
#define MAX_SEGMENT_BYTES_PER_GARBAGE_BYTE 8

/* The values of rows that do not fit in memory are no garbage: each scan would add them again. */
static bool is_mostly_garbage(const Table *table, const TableColumn *column) {
    const Dictionary *dictionary = column->dictionary;

    return dictionary && table->missing_room == 0 &&
           dictionary->size > 2 * column->entry_count + MIN_GARBAGE_ENTRIES &&
           dictionary->host_bytes * MAX_SEGMENT_BYTES_PER_GARBAGE_BYTE > table->segment_bytes;
}

static TableReport describe_table(const Table *table) {
    const Scan *load = table->load;

    return (TableReport){.key = table->key,
                         .is_short_of_memory = table->missing_room > 0,
                         .load_progress = load && load->total_blocks > 0
                                              ? (double)load->added_blocks / load->total_blocks
                                              : -1,
                         .queried_at = table->queried_at,
                         .vacuumed_at = table->vacuumed_at,
                         .vacuum_ms = table->vacuum_ms,
                         .demand = table->demand};
}

static ColumnReport describe_column(const TableColumn *column) {
    const Dictionary *dictionary = column->dictionary;

    return (ColumnReport){column->key,
                          column->chunk_bytes + (dictionary ? dictionary->host_bytes : 0),
                          column->device_bytes, dictionary ? dictionary->size : 0};
}

/* Writes as much as fits, and returns the size of it all. */
static size_t write_reports(uint32_t database, MessageCursor answer) {
    const TableColumn *column;
    const Table *table;
    size_t size = 0;

    LIST_FOREACH (table, &cached_tables, link) {
        if (table->key.database != database)
            continue;
        TableReport report = describe_table(table), *place = message_take(&answer, sizeof report);
        size_t chunk_bytes = 0;

        LIST_FOREACH (column, &table->columns, link)
            chunk_bytes += column->chunk_bytes;
        LIST_FOREACH (column, &table->columns, link) {
            ColumnReport line = describe_column(column), *next = message_take(&answer, sizeof line);

            if (column->key.column == LOCATION_COLUMN && column->chunk_bytes > 0)
                line.host_bytes += table->segment_bytes - chunk_bytes;
            report.is_mostly_garbage |= is_mostly_garbage(table, column);
            report.column_count++;
            if (next)
                *next = line;
        }
        if (place)
            *place = report;
        size += sizeof report + report.column_count * sizeof(ColumnReport);
    }
    return size;
}

Part report_tables(Session *session, uint32_t database) {
    MessageCursor answer = {0};
    size_t size = 0;

    for (;;) {
        WITH_CACHE_LOCK ()
            size = write_reports(database, answer);
        if (size <= answer.left)
            return (Part){answer.next, size};
        answer = (MessageCursor){job_answer(session, size), size};
    }
}
