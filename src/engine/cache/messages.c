/* Reads the cache's messages, trusting none of their sizes, and writes the answers. */
#include <stdlib.h>

#include "src/clock.h"
#include "src/engine/cache/cache.h"

void *take_bytes(Session *session, MessageCursor *message, size_t size) {
    void *data = message_take(message, size);

    require(session, data);
    return data;
}

DictionaryPage take_entries(Session *session, MessageCursor *message, uint32_t count) {
    const uint32_t *offsets = TAKE(uint32_t, (size_t)count + 1);
    bool ascends = true;

    for (uint32_t index = 0; index < count; index++)
        ascends &= offsets[index] <= offsets[index + 1];
    require(session, ascends);
    return (DictionaryPage){offsets, TAKE(uint8_t, offsets[count]), count};
}

static bool is_estimate(const Scan *scan) {
    return scan->open.purpose == PURPOSE_ESTIMATE || scan->open.purpose == PURPOSE_DEMAND;
}

static ColumnFacts column_facts(const ScannedColumn *scanned) {
    const Dictionary *dictionary = scanned->column->dictionary;
    ColumnFacts facts = scanned->merged.facts;

    facts.dictionary_size = dictionary ? dictionary->size : 0;
    return facts;
}

static Part answer_scan(Session *session, const Scan *scan) {
    const Version *heap = scan->versions[HEAP_SOURCE];
    ScanAnswer header = {.scan = scan->id,
                         .rows = scan->served_rows + (heap ? heap->total_rows : 0),
                         .served_count = scan->served_count,
                         .stale_count = is_estimate(scan) ? 0 : scan->stale_count,
                         .lists_served = scan->served && !heap && !is_estimate(scan),
                         .is_complete = heap || (scan->stale_count == 0 && !scan->has_partial &&
                                                 scan->served_count == scan->open.block_count),
                         .has_columns = scan->table != NULL};

    WITH_CACHE_LOCK () {
        const Table *table = table_find(scan->open.table.database, scan->open.table.relation);
        header.is_loading = table && table->load && table->load->total_blocks > 0;
        header.is_short_of_memory = table && table->missing_room > 0;
        if (scan->table && scan_is_load(scan)) {
            header.segment_blocks = scan->table->segment_blocks;
            header.loadable_blocks = loadable_blocks(scan);
        }
    }

    size_t facts_size = scan->open.column_count * sizeof(ColumnFacts);
    size_t stale_size = header.stale_count * sizeof(StaleSegment);
    size_t served_size = header.lists_served ? block_set_size(scan->open.block_count) : 0;
    size_t size = sizeof header + facts_size + stale_size + served_size;
    char *answer = job_answer(session, size);
    ColumnFacts *facts = mempcpy(answer, &header, sizeof header);
    for (uint32_t column = 0; column < scan->open.column_count; column++)
        facts[column] = column_facts(&scan->columns[column]);
    if (stale_size > 0)
        memcpy((char *)facts + facts_size, scan->stale, stale_size);
    if (served_size > 0)
        memcpy(answer + size - served_size, scan->served, served_size);
    return (Part){answer, size};
}

static Part open_scan(Session *session, MessageCursor *message) {
    OpenMessage open = *TAKE(OpenMessage, 1);
    bool has_map = open.purpose != PURPOSE_HEAP_QUERY;

    require(session, (unsigned)open.purpose < PURPOSE_COUNT && open.column_count >= 1 &&
                         open.column_count <= MAX_CACHE_COLUMNS && open.segment_blocks >= 1 &&
                         open.segment_blocks <= MAX_SEGMENT_BLOCKS);
    const ColumnKey *keys = TAKE(ColumnKey, open.column_count);
    for (uint32_t column = 0; column < open.column_count; column++)
        require(session,
                abs(keys[column].column) <= MAX_ATTRIBUTES &&
                    (keys[column].column == LOCATION_COLUMN) == (column == LOCATION_COLUMN));
    size_t stamps_size = has_map ? map_page_count(open.block_count) * sizeof(uint64_t) : 0;
    const char *stamps = TAKE(char, stamps_size);
    const void *visible =
        has_map && !open.is_all_visible ? TAKE(char, block_set_size(open.block_count)) : NULL;

    Scan *scan = scan_create(session, &open);
    memcpy(scan->stamps, stamps, stamps_size);
    WITH_CACHE_LOCK ()
        split_blocks(scan, keys, visible);
    if (scan->stale_count == 0 || is_estimate(scan))
        facts_add_whole_segments(scan);
    if (!is_estimate(scan))
        scan_keep_open(session, scan);
    return answer_scan(session, scan);
}

static Part find_codes(Session *session, Dictionary *dictionary, DictionaryPage entries) {
    Part codes = {NULL, entries.count * sizeof(uint32_t)};

    codes.data = job_answer(session, codes.size);
    dictionary_find(dictionary, entries, codes.data);
    return codes;
}

static Part fetch_values(Session *session, Dictionary *dictionary, const uint32_t *codes,
                         uint32_t count) {
    uint32_t code_count = dictionary->size;

    for (uint32_t index = 0; index < count; index++)
        require(session, codes[index] < code_count);
    size_t size = dictionary_measure(dictionary, codes, &count, MAX_FETCHED_BYTES);
    size_t offsets_at = padded_size(sizeof count);
    size_t bytes_at = offsets_at + padded_size(((size_t)count + 1) * sizeof(uint32_t));
    uint8_t *answer = job_answer(session, bytes_at + size);

    memcpy(answer, &count, sizeof count);
    dictionary_fetch(dictionary, codes, count, (uint32_t *)(answer + offsets_at),
                     answer + bytes_at);
    return (Part){answer, bytes_at + size};
}

static void finish(Session *session, Scan *scan) {
    require(session, !scan_is_load(scan) && scan->stale_count == 0 && !scan->versions[HEAP_SOURCE]);
    WITH_CACHE_LOCK ()
        facts_add_heap_segments(scan);
    if (facts_add_partial_segments(session, scan))
        WITH_CACHE_LOCK ()
            scan_finish(scan);
}

static Part handle_scan_message(Session *session, MessageCursor *message) {
    ScanMessage header = *TAKE(ScanMessage, 1);
    Scan *scan = scan_find(session, header.scan);

    if (header.kind == CACHE_FIND_CODES)
        return find_codes(session, scan_column_dictionary(session, scan, header.column),
                          take_entries(session, message, header.count));
    if (header.kind == CACHE_FETCH_VALUES)
        return fetch_values(session, scan_column_dictionary(session, scan, header.column),
                            TAKE(uint32_t, header.count), header.count);
    if (header.kind == CACHE_RENEW) {
        const BlockLsn *checks = TAKE(BlockLsn, header.count);
        require(session, scan->stale_count > 0);
        WITH_CACHE_LOCK ()
            split_renew(scan, checks, header.count);
        facts_add_whole_segments(scan);
    } else {
        finish(session, scan);
    }
    return answer_scan(session, scan);
}

static void change_table(TableMessage header) {
    WITH_CACHE_LOCK () {
        Table *table = table_find(header.database, header.relation);
        if (table && header.kind == CACHE_FORGET) {
            table_drop(table);
        } else if (table && header.kind == CACHE_NOTE_SHORTAGE) {
            table_note_shortage(table, header.segment_size);
        } else if (table) {
            table->vacuumed_at = clock_ms();
            table->vacuum_ms = header.vacuum_ms;
        }
    }
}

static Part answer_omissions(Session *session, TableMessage header) {
    Omissions *omissions = job_answer(session, sizeof *omissions);

    WITH_CACHE_LOCK () {
        Table *table = table_find(header.database, header.relation);
        *omissions = table ? table_omissions(table, header.block_count) : (Omissions){0};
    }
    return (Part){omissions, sizeof *omissions};
}

Part cache_handle(Session *session, Part bytes) {
    MessageCursor *message = &(MessageCursor){bytes.data, bytes.size};

    require(session,
            bytes.size >= sizeof(CacheMessageKind) && session->scratch.place == PLACE_HOST);
    switch (*(const CacheMessageKind *)bytes.data) {
    case CACHE_OPEN:
        return open_scan(session, message);
    case CACHE_RENEW:
    case CACHE_FINISH:
    case CACHE_FIND_CODES:
    case CACHE_FETCH_VALUES:
        return handle_scan_message(session, message);
    case CACHE_LIST:
        return report_tables(session, TAKE(TableMessage, 1)->database);
    case CACHE_ASK_OMISSIONS:
        return answer_omissions(session, *TAKE(TableMessage, 1));
    case CACHE_ADD_SEGMENT:
        segment_add(session, message);
        break;
    case CACHE_CLOSE:
        scan_close(session, TAKE(ScanMessage, 1)->scan);
        break;
    case CACHE_FORGET:
    case CACHE_NOTE_VACUUM:
    case CACHE_NOTE_SHORTAGE:
        change_table(*TAKE(TableMessage, 1));
        break;
    default:
        require(session, false);
    }
    return (Part){0};
}
