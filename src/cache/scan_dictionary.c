/* Asks the engine about the dictionaries of an open scan. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "utils/lsyscache.h"

#include "src/cache/message.h"
#include "src/cache/scan.h"

static void start_message(StringInfo message, CacheMessageKind kind, const TableScan *scan,
                          int column, size_t count) {
    initStringInfo(message);
    message_put(message, &(ScanMessage){kind, column, (uint32)count, scan->id},
                sizeof(ScanMessage));
}

Status table_scan_find_codes(const TableScan *scan, int column, const Part *entries, int count,
                             uint32 *codes) {
    StringInfoData message;
    MessageCursor answer;
    size_t size = 0;

    if (count == 0)
        return STATUS_DONE;
    start_message(&message, CACHE_FIND_CODES, scan, column, count);
    uint32 *offsets = message_extend(&message, (count + 1) * sizeof *offsets);
    for (int index = 0; index < count; size += entries[index++].size)
        offsets[index] = (uint32)size;
    offsets[count] = (uint32)size;
    char *bytes = message_extend(&message, size);
    for (int index = 0; index < count; index++)
        bytes = mempcpy(bytes, entries[index].data, entries[index].size);

    Status status = message_send(message.data, message.len, &answer);
    pfree(message.data);
    if (status != STATUS_DONE)
        return status;
    uint32 *found = ANSWER_TAKE(&answer, uint32, count);
    memcpy(codes, found, count * sizeof *codes);
    pfree(found);
    return STATUS_DONE;
}

static Datum entry_value(Arena *arena, const char *data, size_t size, int16 length,
                         bool is_by_value) {
    if (is_by_value) {
        Datum word = 0;
        memcpy(&word, data, Min(size, sizeof word));
        return fetch_att(&word, true, length);
    }
    return length > 0 ? arena_datum(arena, PointerGetDatum(data), false, length)
                      : PointerGetDatum(arena_varlena(arena, data, size));
}

Status table_scan_fetch_values(const TableScan *scan, int column, Oid type, const uint32 *codes,
                               uint32 *count, Arena *arena, Datum *values) {
    StringInfoData message;
    MessageCursor answer;
    bool is_by_value;
    int16 length;

    start_message(&message, CACHE_FETCH_VALUES, scan, column, *count);
    message_put(&message, codes, *count * sizeof *codes);
    Status status = message_send(message.data, message.len, &answer);
    pfree(message.data);
    if (status != STATUS_DONE)
        return status;

    uint32 *fetched = ANSWER_TAKE(&answer, uint32, 1);
    *count = Min(*count, *fetched);
    const uint32 *offsets = ANSWER_TAKE(&answer, uint32, *count + 1);
    const char *bytes = ANSWER_TAKE(&answer, char, offsets[*count]);
    get_typlenbyval(type, &length, &is_by_value);
    for (uint32 index = 0; index < *count; index++)
        values[index] = entry_value(arena, bytes + offsets[index],
                                    offsets[index + 1] - offsets[index], length, is_by_value);
    pfree(fetched);
    return STATUS_DONE;
}
