/*
 * The leader and its workers claim ranges from one counter, and each sends its segments over its
 * own connection. The first failure stops them all. No lock on a page is held while it is deformed:
 * the pin keeps its tuples in place.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "src/compat.h"
#include "src/cache/encoder.h"
#include "src/cache/message.h"
#include "src/cache/reader.h"

#define SPARSE_FULLNESS 0.1

enum { KEY_SHARED = 1, KEY_COLUMNS, KEY_WANTED, KEY_RANGES, KEY_END };

typedef struct Shared {
    Reading reading; /* each worker replaces its pointers */
    Oid relation;
    EncoderLimits limits;
    pg_atomic_uint32 next_range, has_ended;
    pg_atomic_uint64 detoasted_bytes;
    /* Written by whoever set `has_ended`. */
    Status status;
    Stop stop;
    char detail[DETAIL_SIZE];
} Shared;

typedef struct Reader {
    const Reading *reading;
    Shared *shared;
    Allowance allowance;
    Encoder *encoder;
    BufferAccessStrategy strategy;
    BlockLsn blocks[MAX_SEGMENT_BLOCKS];
    uint32 block_count;
    StringInfoData message;
} Reader;

static bool is_visible(const Reading *reading, Buffer buffer, BlockNumber block,
                       OffsetNumber offset) {
    Page page = BufferGetPage(buffer);
    ItemId item = PageGetItemId(page, offset);
    HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
                           .t_tableOid = RelationGetRelid(reading->relation),
                           .t_data = (HeapTupleHeader)PageGetItem(page, item)};

    ItemPointerSet(&tuple.t_self, block, offset);
    return HeapTupleSatisfiesVisibility(&tuple, reading->snapshot, buffer);
}

static void read_block(Reader *reader, BlockNumber block) {
    const Reading *reading = reader->reading;
    Buffer buffer =
        ReadBufferExtended(reading->relation, MAIN_FORKNUM, block, RBM_NORMAL, reader->strategy);
    Page page = BufferGetPage(buffer);
    OffsetNumber offsets[MaxHeapTuplesPerPage];
    int count = 0;

    CHECK_FOR_INTERRUPTS();
    if (!reading->is_load)
        heap_page_prune_opt(reading->relation, buffer);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    /* On a standby the flag alone proves nothing. A load also has the map's word for it. */
    bool is_all_visible =
        PageIsAllVisible(page) && (reading->is_load || !reading->snapshot->takenDuringRecovery);
    if (is_all_visible || !reading->is_load) {
        OffsetNumber last = Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);

        reader->blocks[reader->block_count++] =
            (BlockLsn){reading->is_load ? BufferGetLSNAtomic(buffer) : 0, block};
        for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
            if (ItemIdIsNormal(PageGetItemId(page, offset)) &&
                (is_all_visible || is_visible(reading, buffer, block, offset)))
                offsets[count++] = offset;
    }
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    encoder_add_page(reader->encoder, block, page, offsets, count);
    ReleaseBuffer(buffer);
}

static Status send_segment(Reader *reader, BlockRange range) {
    const Reading *reading = reader->reading;
    SegmentMessage header = {.kind = CACHE_ADD_SEGMENT,
                             .rows = encoder_rows(reader->encoder),
                             .scan = reading->scan,
                             .first_block =
                                 reading->is_load ? range.first : reader->blocks[0].block,
                             .block_count = reader->block_count,
                             .total_blocks = reading->wanted_count};

    reader->block_count = 0;
    if (reading->is_load ? header.block_count == 0 : header.rows == 0)
        return STATUS_DONE;
    resetStringInfo(&reader->message);
    message_put(&reader->message, &header, sizeof header);
    if (reading->is_load)
        message_put(&reader->message, reader->blocks, header.block_count * sizeof(BlockLsn));
    encoder_write(reader->encoder, &reader->message);
    return message_send(reader->message.data, reader->message.len, NULL);
}

static bool has_ended(const Reader *reader) {
    return pg_atomic_read_u32(&reader->shared->has_ended);
}

/* Ends the work of all readers. Returns whether this was the first cause, which counts. */
static bool end_early(const Reader *reader, Status status, Stop stop) {
    Shared *shared = reader->shared;

    if (pg_atomic_exchange_u32(&shared->has_ended, true))
        return false;
    shared->status = status;
    shared->stop = stop;
    strlcpy(shared->detail, connection.detail, sizeof shared->detail);
    return true;
}

/* A query has no use for the other rows once it lacks one value. */
static bool goes_on(const Reader *reader) {
    int unfit = reader->reading->is_load ? 0 : encoder_unfit_column(reader->encoder);

    if (unfit > 0)
        end_early(reader, STATUS_DONE,
                  (Stop){reader->allowance.is_overdrawn ? STOP_DETOASTING : STOP_UNFIT, unfit});
    return !has_ended(reader);
}

static Status read_for_query(Reader *reader, BlockRange range) {
    Status status;

    FOR_EACH_BLOCK (block, reader->reading->wanted, range.first, range.end) {
        read_block(reader, block);
        if (!goes_on(reader))
            return STATUS_DONE;
        if (encoder_fullness(reader->encoder) > 1 &&
            (status = send_segment(reader, range)) != STATUS_DONE)
            return status;
    }
    return send_segment(reader, range);
}

/* A cached segment has a fixed range, so one that is too large cannot be sent in parts. */
static Status read_for_load(Reader *reader, BlockRange range) {
    uint32 dense_blocks = 0; /* those that filled it, without sparse ones before them */

    FOR_EACH_BLOCK (block, reader->reading->wanted, range.first, range.end) {
        if (encoder_fullness(reader->encoder) > 1) {
            end_early(reader, STATUS_DONE,
                      (Stop){STOP_LARGE_SEGMENT, .segment_blocks = Max(dense_blocks / 2, 1)});
            return STATUS_DONE;
        }
        read_block(reader, block);
        dense_blocks += encoder_fullness(reader->encoder) > SPARSE_FULLNESS;
    }
    return send_segment(reader, range);
}

/* So that the background does not build the same segment in vain at each visit. */
static void note_shortage(const Reader *reader) {
    TableMessage message = {CACHE_NOTE_SHORTAGE, MyDatabaseId,
                            RelationGetRelid(reader->reading->relation),
                            .segment_size = reader->message.len};

    message_send(&message, sizeof message, NULL);
}

static void take_part(const Reading *reading, Shared *shared) {
    MemoryContext outer = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg reader", ALLOCSET_DEFAULT_SIZES));
    Reader *reader = palloc0(sizeof *reader);
    uint32 index;

    reader->reading = reading;
    reader->shared = shared;
    reader->allowance = (Allowance){&shared->detoasted_bytes, reading->detoast_limit};
    reader->encoder = encoder_create(reading->relation, reading->columns, reading->column_count,
                                     shared->limits, &reader->allowance);
    if (reading->wanted_count > (BlockNumber)NBuffers / 4)
        reader->strategy = GetAccessStrategy(BAS_BULKREAD);
    initStringInfo(&reader->message);

    while (goes_on(reader) &&
           (index = pg_atomic_fetch_add_u32(&shared->next_range, 1)) < reading->range_count) {
        Status status =
            (reading->is_load ? read_for_load : read_for_query)(reader, reading->ranges[index]);

        if (status != STATUS_DONE && end_early(reader, status, (Stop){0}) &&
            status == STATUS_OUT_OF_MEMORY && reading->is_load)
            note_shortage(reader);
        if (reading->between_segments)
            reading->between_segments(reading->relation);
    }
    MemoryContextDelete(MemoryContextSwitchTo(outer));
}

void gpuagg_reader_main(dsm_segment *memory, shm_toc *contents) {
    Shared *shared = shm_toc_lookup(contents, KEY_SHARED, false);
    Reading reading = shared->reading;

    /* If it comes too late, or cannot connect, the others do its share. */
    if (pg_atomic_read_u32(&shared->next_range) >= reading.range_count ||
        !connection_open(PATIENCE_NORMAL))
        return;
    reading.relation = table_open(shared->relation, AccessShareLock);
    reading.snapshot = GetActiveSnapshot();
    reading.columns = shm_toc_lookup(contents, KEY_COLUMNS, false);
    reading.wanted = shm_toc_lookup(contents, KEY_WANTED, false);
    reading.ranges = shm_toc_lookup(contents, KEY_RANGES, false);
    reading.between_segments = NULL;
    take_part(&reading, shared);
    table_close(reading.relation, AccessShareLock);
}

static Status outcome(Reading *reading, const Shared *shared) {
    reading->stop = shared->stop;
    if (shared->status != STATUS_DONE)
        strlcpy(connection.detail, shared->detail, sizeof connection.detail);
    return shared->status;
}

static Status lead_workers(Reading *reading, Shared *initial) {
    Part parts[KEY_END] = {
        [KEY_SHARED] = {initial, sizeof *initial},
        [KEY_COLUMNS] = {(void *)reading->columns, reading->column_count * sizeof(ScanColumn)},
        [KEY_WANTED] = {(void *)reading->wanted,
                        block_set_size(reading->ranges[reading->range_count - 1].end)},
        [KEY_RANGES] = {(void *)reading->ranges, reading->range_count * sizeof(BlockRange)}};

    PushActiveSnapshot(reading->snapshot);
    EnterParallelMode();
    ParallelContext *team = CreateParallelContext("gpuagg", "gpuagg_reader_main", reading->workers);
    for (int key = KEY_SHARED; key < KEY_END; key++)
        shm_toc_estimate_chunk(&team->estimator, parts[key].size);
    shm_toc_estimate_keys(&team->estimator, KEY_END - KEY_SHARED);
    InitializeParallelDSM(team);
    for (int key = KEY_SHARED; key < KEY_END; key++)
        shm_toc_insert(
            team->toc, key,
            memcpy(shm_toc_allocate(team->toc, parts[key].size), parts[key].data, parts[key].size));

    Shared *shared = shm_toc_lookup(team->toc, KEY_SHARED, false);
    LaunchParallelWorkers(team);
    reading->workers = team->nworkers_launched;
    take_part(reading, shared);
    WaitForParallelWorkersToFinish(team);
    Status status = outcome(reading, shared);
    DestroyParallelContext(team);
    ExitParallelMode();
    PopActiveSnapshot();
    return status;
}

int reader_workers(Relation relation, BlockNumber blocks, int limit) {
    if (!IsUnderPostmaster || IsParallelWorker() || RelationUsesLocalBuffers(relation))
        return 0;
    limit = Min(limit, RelationGetParallelWorkers(relation, limit));
    return (int)Min(blocks / Max(2 * (BlockNumber)min_parallel_table_scan_size, 1), (uint32)limit);
}

Status reader_run(Reading *reading) {
    Shared shared = {*reading, RelationGetRelid(reading->relation), encoder_limits(),
                     .status = STATUS_DONE};

    pg_atomic_init_u32(&shared.next_range, 0);
    pg_atomic_init_u32(&shared.has_ended, false);
    pg_atomic_init_u64(&shared.detoasted_bytes, 0);
    reading->workers = Max(Min(reading->workers, (int)reading->range_count - 1), 0);
    if (reading->workers > 0)
        return lead_workers(reading, &shared);
    take_part(reading, &shared);
    return outcome(reading, &shared);
}
