#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/multixact.h"
#include "access/relation.h"
#include "access/transam.h"
#include "access/visibilitymap.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xloginsert.h"
#include "catalog/pg_am.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "postmaster/autovacuum.h"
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
/* Of the age that forces a vacuum. From 0.95 each is aggressive, and a table ages as we look. */
#define MAX_SHARE_OF_FREEZE_AGE 0.9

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

/* Such code need never return, and then the worker would be lost to all other tables. */
static bool runs_user_code(Relation relation) {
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

/* An aggressive vacuum reads the whole table, and waits for each pin with no timeout. */
static bool would_be_aggressive(Relation relation) {
    int32 age = (int32)(ReadNextTransactionId() - relation->rd_rel->relfrozenxid);
    int32 multixact_age = (int32)(ReadNextMultiXactId() - relation->rd_rel->relminmxid);

    return age >= autovacuum_freeze_max_age * MAX_SHARE_OF_FREEZE_AGE ||
           multixact_age >= MultiXactMemberFreezeThreshold() * MAX_SHARE_OF_FREEZE_AGE;
}

const char *vacuum_refusal(Relation relation) {
    if (runs_user_code(relation))
        return "gpuagg does not vacuum a table whose BRIN index has an expression or a predicate.";
    if (would_be_aggressive(relation))
        return "gpuagg does not vacuum a table that is due to be frozen.";
    return NULL;
}

static bool allows_index_cleanup(Relation relation) {
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
    return !options || options->vacuum_index_cleanup != STDRD_OPTION_VACUUM_INDEX_CLEANUP_OFF;
}

/* It truncates as autovacuum would, which finds no dead rows afterwards and so does not come. */
static void run_vacuum(Oid relation, bool cleans_indexes) {
    /* What VACUUM is given must outlast its commits. */
    if (!PortalContext)
        PortalContext =
            AllocSetContextCreate(TopMemoryContext, "gpuagg vacuum", ALLOCSET_SMALL_SIZES);
    MemoryContextSwitchTo(PortalContext);

    VacuumStmt *statement = makeNode(VacuumStmt);
    statement->is_vacuumcmd = true;
    statement->rels = list_make1(makeVacuumRelation(NULL, relation, NIL));
    /* Under "auto", a few dead rows would keep their pages unset. */
    statement->options = list_make3(option("index_cleanup", cleans_indexes),
                                    option("process_toast", false), option("parallel", 0));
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
    bool is_safe = !table_cache_obstacle(table) && !vacuum_refusal(table);
    bool cleans_indexes = is_safe && allows_index_cleanup(table);
    if (is_safe)
        prepare_pages(table);
    relation_close(table, NoLock);
    if (!is_safe)
        return;
    /* Past VACUUM's first commit, so that no index can be added meanwhile. */
    LockRelationIdForSession(&id, ShareUpdateExclusiveLock);
    run_vacuum(relation, cleans_indexes);
    UnlockRelationIdForSession(&id, ShareUpdateExclusiveLock);
}
