#include "postgres.h"

#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/client/toast_reader.h"

enum { CHUNK_ID = 1, CHUNK_SEQ, CHUNK_DATA };

#define CACHE_LINE_SIZE 64

/* Consecutive blocks often lie in consecutive buffers, and trying that saves a hash lookup. */
static Buffer pin_block(Relation relation, BlockNumber block, Buffer previous) {
    if (previous <= InvalidBuffer || previous == NBuffers ||
        !ReadRecentBuffer(relation_locator(relation), MAIN_FORKNUM, block, previous + 1))
        return ReadBuffer(relation, block);
    pgstat_count_buffer_read(relation);
    pgstat_count_buffer_hit(relation);
    return previous + 1;
}

static void pin_following(ToastReader *reader) {
    reader->following = InvalidBuffer;
    if (!reader->next_entry)
        return;
    reader->following =
        pin_block(reader->relation, ItemPointerGetBlockNumber(reader->next_entry), reader->buffer);
    /* A prefetch does nothing on a page that this process has not yet touched. */
    (void)*(volatile char *)BufferGetPage(reader->following);
}

/* Finds the chunks on the following page, under one lock. The pin keeps them in place. */
static void turn_page(ToastReader *reader) {
    IndexScanDesc scan = reader->scan->iscan;
    BlockNumber block = ItemPointerGetBlockNumber(reader->next_entry);
    ItemPointerData entries[MAX_PAGE_CHUNKS];
    int count = 0;

    do {
        entries[count++] = *reader->next_entry;
        reader->next_entry = index_getnext_tid(scan, ForwardScanDirection);
    } while (reader->next_entry && ItemPointerGetBlockNumber(reader->next_entry) == block &&
             count < MAX_PAGE_CHUNKS);
    if (BufferIsValid(reader->buffer))
        ReleaseBuffer(reader->buffer);
    reader->buffer = reader->following;
    pin_following(reader);

    reader->tuple_count = reader->next_tuple = 0;
    LockBuffer(reader->buffer, BUFFER_LOCK_SHARE);
    for (int entry = 0; entry < count; entry++)
        reader->tuple_count += heap_hot_search_buffer(
            &entries[entry], reader->relation, reader->buffer, scan->xs_snapshot,
            &reader->tuples[reader->tuple_count], NULL, true);
    LockBuffer(reader->buffer, BUFFER_LOCK_UNLOCK);
}

/*
 * Chunks run backwards through a page, which defeats the processor's own prefetching. Inlined,
 * because GCC drops the call of a function that only prefetches.
 */
static pg_attribute_always_inline void prefetch_following(const ToastReader *reader) {
    const size_t share = BLCKSZ / EXTERN_TUPLES_PER_PAGE;

    if (!BufferIsValid(reader->following) || reader->next_tuple >= EXTERN_TUPLES_PER_PAGE)
        return;
    const char *start = (const char *)BufferGetPage(reader->following) + reader->next_tuple * share;
    for (size_t offset = 0; offset < share; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(start + offset, 0, 2);
}

static HeapTuple next_tuple(ToastReader *reader) {
    while (reader->next_tuple == reader->tuple_count) {
        if (!reader->next_entry)
            return NULL;
        turn_page(reader);
    }
    prefetch_following(reader);
    return &reader->tuples[reader->next_tuple++];
}

static HeapTuple read_chunk(ToastReader *reader) {
    HeapTuple tuple = next_tuple(reader);
    TupleDesc columns = RelationGetDescr(reader->relation);
    int64 left = VARATT_EXTERNAL_GET_EXTSIZE(reader->pointer) -
                 (int64)reader->next_chunk * (int64)TOAST_MAX_CHUNK_SIZE;
    bool is_null;

    /* Reading the index ahead lets VACUUM reuse a dead entry's place, so check the id too. */
    if (tuple &&
        DatumGetObjectId(fastgetattr(tuple, CHUNK_ID, columns, &is_null)) ==
            reader->pointer.va_valueid &&
        DatumGetInt32(fastgetattr(tuple, CHUNK_SEQ, columns, &is_null)) == reader->next_chunk) {
        const char *data = DatumGetPointer(fastgetattr(tuple, CHUNK_DATA, columns, &is_null));
        if (!is_null && (int64)VARSIZE_ANY_EXHDR(data) == Min(left, (int64)TOAST_MAX_CHUNK_SIZE)) {
            reader->chunk = VARDATA_ANY(data);
            reader->chunk_size = VARSIZE_ANY_EXHDR(data);
            reader->next_chunk++;
            return tuple;
        }
    }
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg_internal("missing or damaged chunk number %d for toast value %u in %s",
                            reader->next_chunk, reader->pointer.va_valueid,
                            RelationGetRelationName(reader->relation)));
}

bool toast_reader_open(ToastReader *reader, const struct varlena *value) {
    ScanKeyData value_id;

    VARATT_EXTERNAL_GET_POINTER(reader->pointer, value);
    reader->relation = table_open(reader->pointer.va_toastrelid, AccessShareLock);
    if (reader->relation->rd_tableam != GetHeapamTableAmRoutine()) {
        table_close(reader->relation, AccessShareLock);
        return false;
    }

    int valid_index = toast_open_indexes(reader->relation, AccessShareLock, &reader->indexes,
                                         &reader->index_count);
    ScanKeyInit(&value_id, CHUNK_ID, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(reader->pointer.va_valueid));
    reader->scan = systable_beginscan_ordered(reader->relation, reader->indexes[valid_index],
                                              toast_snapshot(&reader->snapshot), 1, &value_id);
    reader->next_entry = index_getnext_tid(reader->scan->iscan, ForwardScanDirection);
    reader->buffer = InvalidBuffer;
    reader->next_chunk = reader->tuple_count = reader->next_tuple = 0;
    pin_following(reader);

    /* The raw xmin, because all frozen chunks report the same one. */
    HeapTuple first = read_chunk(reader);
    reader->key = (StoreKey){{MyDatabaseId, relation_tablespace(reader->relation),
                              relation_file_number(reader->relation), reader->pointer.va_toastrelid,
                              reader->pointer.va_valueid, HeapTupleHeaderGetRawXmin(first->t_data),
                              ItemPointerGetBlockNumber(&first->t_self),
                              ItemPointerGetOffsetNumber(&first->t_self),
                              reader->pointer.va_rawsize, reader->pointer.va_extinfo}};
    return true;
}

void toast_reader_read(ToastReader *reader, void *target, size_t size) {
    for (size_t done = 0; done < size;) {
        if (reader->chunk_size == 0)
            read_chunk(reader);
        size_t piece = Min(size - done, reader->chunk_size);
        if (target)
            memcpy((char *)target + done, reader->chunk, piece);
        reader->chunk += piece;
        reader->chunk_size -= piece;
        done += piece;
    }
}

void toast_reader_close(ToastReader *reader) {
    ReleaseBuffer(reader->buffer);
    if (BufferIsValid(reader->following))
        ReleaseBuffer(reader->following);
    systable_endscan_ordered(reader->scan);
    toast_close_indexes(reader->indexes, reader->index_count, AccessShareLock);
    table_close(reader->relation, AccessShareLock);
}
