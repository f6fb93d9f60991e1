#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/visibilitymap.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "catalog/pg_am.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/eligibility.h"
#include "src/cache/vacuum.h"
#include "src/protocol/cache.h"

/* A loader allocates up to 64 at a time, or 512 before version 16. */
#define MAX_BLOCKS_AHEAD 4096

/* Rows of an asynchronous commit cannot become all-visible until that is on disk. */
static void flush_wal(void) {
    XLogRecPtr end = GetXLogInsertRecPtr();

    /* Just after a page's header, the WAL so far ends before that header. */
    if (XLogSegmentOffset(end, wal_segment_size) == SizeOfXLogLongPHD)
        end -= SizeOfXLogLongPHD;
    else if (end % XLOG_BLCKSZ == SizeOfXLogShortPHD)
        end -= SizeOfXLogShortPHD;
    XLogFlush(end);
}

/*
 * Loaders that run side by side each leave some blocks that they allocated ahead. VACUUM marks an
 * empty page all-visible, but not one of zeros, which every query would then have to read.
 */
static void initialize_unused_blocks(Relation relation, BlockNumber end, Buffer *map) {
    for (BlockNumber block = end - Min(end, MAX_BLOCKS_AHEAD); block < end; block++) {
        if (VM_ALL_VISIBLE(relation, block, map))
            continue;
        Buffer buffer = ReadBuffer(relation, block);

        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        if (PageIsNew(BufferGetPage(buffer))) {
            START_CRIT_SECTION();
            PageInit(BufferGetPage(buffer), BLCKSZ, 0);
            MarkBufferDirty(buffer);
            log_newpage_buffer(buffer, true);
            END_CRIT_SECTION();
        }
        UnlockReleaseBuffer(buffer);
        CHECK_FOR_INTERRUPTS();
    }
}

/* Under wal_level = minimal, COPY FREEZE sets a map's bits without giving its pages an LSN. */
static void stamp_map(Relation relation, BlockNumber end, Buffer *map) {
    for (uint32 page = 0; page < map_page_count(end); page++) {
        visibilitymap_get_status(relation, page * MAP_PAGE_BLOCKS, map);
        if (!BufferIsValid(*map))
            return;
        LockBuffer(*map, BUFFER_LOCK_EXCLUSIVE);
        if (XLogRecPtrIsInvalid(PageGetLSN(BufferGetPage(*map)))) {
            START_CRIT_SECTION();
            MarkBufferDirty(*map);
            log_newpage_buffer(*map, false);
            END_CRIT_SECTION();
        }
        LockBuffer(*map, BUFFER_LOCK_UNLOCK);
    }
}

/* What keeps blocks out of the cache, and VACUUM leaves alone. */
static void prepare_pages(Relation relation) {
    if (table_cache_obstacle(relation))
        return;
    BlockNumber end = RelationGetNumberOfBlocks(relation);
    Buffer map = InvalidBuffer;

    initialize_unused_blocks(relation, end, &map);
    stamp_map(relation, end, &map);
    if (BufferIsValid(map))
        ReleaseBuffer(map);
}

static DefElem *option(char *name, int value) {
    return makeDefElem(name, (Node *)makeInteger(value), -1);
}

bool vacuum_runs_user_code(Relation relation) {
    List *indexes = RelationGetIndexList(relation);
    bool runs = false;
    ListCell *cell;

    /* It summarizes the new ranges of a BRIN index. Other indexes only lose entries. */
    foreach (cell, indexes) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);
        runs |= index->rd_rel->relam == BRIN_AM_OID &&
                !(heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, NULL) &&
                  heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL));
        index_close(index, AccessShareLock);
    }
    return runs;
}

static void run_vacuum(Oid relation) {
    /* What VACUUM is given must outlast its commits. */
    if (!PortalContext)
        PortalContext =
            AllocSetContextCreate(TopMemoryContext, "gpuagg vacuum", ALLOCSET_SMALL_SIZES);
    MemoryContextSwitchTo(PortalContext);

    VacuumStmt *statement = makeNode(VacuumStmt);
    statement->is_vacuumcmd = true;
    statement->rels = list_make1(makeVacuumRelation(NULL, relation, NIL));
    /* Without index cleanup, a few dead rows keep their pages unset. Truncation would block
     * queries. */
    statement->options = list_make4(makeDefElem("index_cleanup", (Node *)makeString("on"), -1),
                                    option("truncate", false), option("process_toast", false),
                                    option("parallel", 0));
    flush_wal();
    ExecVacuum(make_parsestate(NULL), statement, true);
}

void vacuum_for_cache(Oid relation, bool waits) {
    if (waits)
        LockRelationOid(relation, ShareUpdateExclusiveLock);
    else if (!ConditionalLockRelationOid(relation, ShareUpdateExclusiveLock))
        return;

    Relation table = try_relation_open(relation, NoLock);
    if (!table)
        return;
    LockRelId id = table->rd_lockInfo.lockRelId;
    bool is_safe = !vacuum_runs_user_code(table);
    if (is_safe)
        prepare_pages(table);
    relation_close(table, NoLock);
    if (!is_safe)
        return;
    /* Past VACUUM's first commit, so that no index can be added meanwhile. */
    LockRelationIdForSession(&id, ShareUpdateExclusiveLock);
    run_vacuum(relation);
    UnlockRelationIdForSession(&id, ShareUpdateExclusiveLock);
}
