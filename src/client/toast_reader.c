#include "postgres.h"

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/client/toast_reader.h"

enum { CHUNK_ID = 1, CHUNK_SEQ, CHUNK_DATA };

static HeapTuple read_chunk(ToastReader *reader) {
    HeapTuple tuple = systable_getnext_ordered(reader->scan, ForwardScanDirection);
    TupleDesc columns = RelationGetDescr(reader->relation);
    int64 left = VARATT_EXTERNAL_GET_EXTSIZE(reader->pointer) -
                 (int64)reader->next_chunk * (int64)TOAST_MAX_CHUNK_SIZE;
    bool is_null;

    if (tuple &&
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
    reader->next_chunk = 0;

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
    systable_endscan_ordered(reader->scan);
    toast_close_indexes(reader->indexes, reader->index_count, AccessShareLock);
    table_close(reader->relation, AccessShareLock);
}
