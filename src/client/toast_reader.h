/* Reads an out-of-line value's chunks in order, with one index scan and no copy of the whole. */
#pragma once

#include "access/detoast.h"
#include "access/genam.h"
#include "access/htup.h"
#include "storage/buf.h"
#include "utils/snapshot.h"

#include "src/compat.h"
#include "src/protocol/requests.h"

#define MAX_PAGE_CHUNKS 8

typedef struct ToastReader {
    varatt_external pointer;
    Relation relation, *indexes;
    int index_count;
    SnapshotData snapshot;
    SysScanDesc scan;
    ItemPointer next_entry;   /* the index's first after those of `tuples`, or NULL */
    Buffer buffer, following; /* pinned: the pages of `tuples` and of `next_entry` */
    HeapTupleData tuples[MAX_PAGE_CHUNKS];
    int tuple_count, next_tuple;
    int32 next_chunk;
    const char *chunk; /* what is left of the current one */
    size_t chunk_size;
    StoreKey key; /* names the value's contents, also once its id is used again */
} ToastReader;

/* Returns false, with nothing to close, if the value is not in a heap. */
bool toast_reader_open(ToastReader *reader, const struct varlena *value);

/* The next bytes as stored, so perhaps compressed. Without a target, skips them. */
void toast_reader_read(ToastReader *reader, void *target, size_t size);

void toast_reader_close(ToastReader *reader);
