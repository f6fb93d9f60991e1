#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/message.h"
#include "src/cache/split.h"
#include "src/cache/suspects.h"
#include "src/client/transfer.h"

/* So many looks at a block's LSN take as long as reading a block's rows. */
#define CHECKS_PER_BLOCK 8

static int open_count;

static ColumnKey key_of_column(Relation relation, ScanColumn column) {
    if (column == LOCATION_COLUMN)
        return (ColumnKey){0};

    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), abs(column) - 1);
    return (ColumnKey){column, column_encoding(RelationGetDescr(relation), column),
                       attribute->atttypid, attribute->attcollation, attribute->atttypmod};
}

static Status ask(const void *message, size_t size, Split *split) {
    MessageCursor answer;
    Status status = message_send(message, size, &answer);

    if (status != STATUS_DONE)
        return status;
    split->answer = *ANSWER_TAKE(&answer, ScanAnswer, 1);
    split->facts = ANSWER_TAKE(&answer, ColumnFacts, split->column_count);
    split->stale = ANSWER_TAKE(&answer, StaleSegment, split->answer.stale_count);
    split->served = split->answer.lists_served
                        ? answer_take(&answer, block_set_size(split->map.block_count))
                        : NULL;
    return STATUS_DONE;
}

static BlockLsn read_lsn(Relation relation, BlockNumber block, BufferAccessStrategy strategy) {
    Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    BlockLsn check = {BufferGetLSNAtomic(buffer), block};
    UnlockReleaseBuffer(buffer);
    return check;
}

/* The served blocks of stale segments, or only those among `suspects`. */
static uint64 *blocks_to_check(const Split *split, const uint64 *suspects) {
    uint64 *blocks = palloc0(block_set_size(split->map.block_count));

    for (uint32 index = 0; index < split->answer.stale_count; index++)
        block_set_copy(blocks, split->served, split->stale[index].first_block,
                       split->stale[index].end_block);
    for (size_t word = 0; suspects && word < divide_up(split->map.block_count, 64); word++)
        blocks[word] &= suspects[word];
    return blocks;
}

Status split_renew(Relation relation, double block_limit, Split *split) {
    uint32 stale_count = split->answer.stale_count;
    double check_limit = block_limit * CHECKS_PER_BLOCK;

    if (stale_count == 0)
        return STATUS_DONE;
    if (!split->served)
        elog(ERROR, "the gpuagg engine did not list the blocks to check");

    const uint64 *suspects =
        find_suspects(relation, &split->map, split->stale, stale_count, check_limit);
    const uint64 *blocks = blocks_to_check(split, suspects);
    ScanMessage header = {CACHE_RENEW, .scan = split->answer.scan,
                          .count = block_set_count(blocks, 0, split->map.block_count)};
    if (header.count > check_limit)
        return STATUS_DONE;

    BufferAccessStrategy strategy = suspects ? NULL : GetAccessStrategy(BAS_BULKREAD);
    StringInfoData message;
    initStringInfo(&message);
    message_put(&message, &header, sizeof header);
    FOR_EACH_BLOCK (block, blocks, 0, split->map.block_count) {
        CHECK_FOR_INTERRUPTS();
        *(BlockLsn *)message_extend(&message, sizeof(BlockLsn)) =
            read_lsn(relation, block, strategy);
    }
    ereport(DEBUG1, errmsg_internal("gpuagg renews %u segments of \"%s\" by %s, checking %u blocks",
                                    stale_count, RelationGetRelationName(relation),
                                    suspects ? "the WAL" : "a sweep", header.count));
    return ask(message.data, message.len, split);
}

Status split_open_for_load(Relation relation, Purpose purpose, const ScanColumn *columns,
                           int column_count, SegmentSize size, Split *split) {
    const MapReading *map = &split->map;
    StringInfoData message;

    split->column_count = column_count;
    split->map = purpose == PURPOSE_HEAP_QUERY
                     ? (MapReading){.block_count = RelationGetNumberOfBlocks(relation)}
                     : map_read(relation);
    initStringInfo(&message);
    *(OpenMessage *)message_extend(&message, sizeof(OpenMessage)) = (OpenMessage){
        .kind = CACHE_OPEN,
        .purpose = purpose,
        .table = {MyDatabaseId, RelationGetRelid(relation), relation_tablespace(relation),
                  relation_file_number(relation)},
        .position = map->position,
        .block_count = map->block_count,
        .column_count = column_count,
        .segment_blocks = size.blocks,
        .starts_over = size.starts_over,
        .is_all_visible = !map->visible,
        .file_limit = temp_file_limit < 0 ? PG_INT64_MAX : temp_file_limit * INT64_C(1024)};
    ColumnKey *keys = message_extend(&message, column_count * sizeof *keys);
    for (int index = 0; index < column_count; index++)
        keys[index] = key_of_column(relation, columns[index]);
    if (map->stamps)
        message_put(&message, map->stamps, map_page_count(map->block_count) * sizeof *map->stamps);
    if (map->visible)
        message_put(&message, map->visible, block_set_size(map->block_count));

    /* Also if this fails: the engine may have opened it, and had no room for the answer. */
    open_count += purpose != PURPOSE_ESTIMATE && purpose != PURPOSE_DEMAND;
    return ask(message.data, message.len, split);
}

Status split_open(Relation relation, Purpose purpose, const ScanColumn *columns, int column_count,
                  Split *split) {
    return split_open_for_load(relation, purpose, columns, column_count,
                               (SegmentSize){MAX_SEGMENT_BLOCKS}, split);
}

Status split_finish(Split *split) {
    ScanMessage message = {CACHE_FINISH, .scan = split->answer.scan};
    return ask(&message, sizeof message, split);
}

void split_close(uint64 scan) {
    ScanMessage message = {CACHE_CLOSE, .scan = scan};

    open_count = scan == ALL_SCANS ? 0 : Max(open_count - 1, 0);
    transfer_message(REQUEST_CACHE, PLACE_HOST, (Part){&message, sizeof message}, NULL);
}

void split_close_all(void) {
    if (open_count > 0)
        split_close(ALL_SCANS);
}

void split_remove_served(const Split *split, uint64 *blocks) {
    if (split->answer.served_count == 0)
        return;
    for (size_t word = 0; word < divide_up(split->map.block_count, 64); word++)
        blocks[word] &= split->served ? ~split->served[word] : 0;
}
