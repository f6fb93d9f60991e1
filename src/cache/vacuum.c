#include "postgres.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/cache/vacuum.h"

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

static DefElem *option(char *name, int value) {
    return makeDefElem(name, (Node *)makeInteger(value), -1);
}

void vacuum_for_cache(Oid relation, bool waits) {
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
    statement->options = list_make5(makeDefElem("index_cleanup", (Node *)makeString("on"), -1),
                                    option("truncate", false), option("process_toast", false),
                                    option("parallel", 0), option("skip_locked", !waits));
    flush_wal();
    ExecVacuum(make_parsestate(NULL), statement, true);
}
