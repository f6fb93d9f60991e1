#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "src/compat.h"
#include "src/cache/choices.h"
#include "src/cache/coverage.h"
#include "src/cache/eligibility.h"
#include "src/cache/loader.h"
#include "src/cache/maintenance.h"
#include "src/cache/message.h"
#include "src/cache/schedule.h"
#include "src/cache/vacuum.h"
#include "src/clock.h"
#include "src/settings.h"

#define VACUUM_THRESHOLD 0.01
/* The rest between two vacuums of a table, in intervals and in durations of the last one. */
#define MIN_REST_INTERVALS 4
#define REST_PER_VACUUM 20
#define MAX_REST_INTERVALS_AFTER_APPEND 6
/* VACUUM skips a page that a query has pinned, and so few would never call for another. */
#define MAX_PINNED_BLOCKS 4
#define MAX_VACUUMS_PER_VISIT 3

#define LOOK_FOR_WAITERS_MS 50
#define FORGET_DEMAND_AFTER_MS (24 * INT64_C(3600000))

typedef struct Visit {
    Task task;
    Oid relation;
    bool is_ordered;    /* gpu_cache_table named it */
    TableReport report; /* zero if the engine lacks the table */
    bool wants_vacuum;
    int vacuum_count;
} Visit;

static void begin(const char *activity) {
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
    pgstat_report_activity(STATE_RUNNING, activity);
}

static void commit(void) {
    if (ActiveSnapshotSet())
        PopActiveSnapshot();
    CommitTransactionCommand();
}

static void forget(Oid relation) {
    message_about_table(PATIENCE_NORMAL, (TableMessage){CACHE_FORGET, .relation = relation}, NULL);
}

/* The deadlock detector would cancel the load too, but only after deadlock_timeout. */
static void give_way_to_waiters(Relation relation) {
    static int64 next_look_at;
    LOCKTAG tag;

    SET_LOCKTAG_RELATION(tag, MyDatabaseId, RelationGetRelid(relation));
    if (clock_ms() < next_look_at || LockWaiterCount(&tag) == 0)
        return;
    next_look_at = clock_ms() + LOOK_FOR_WAITERS_MS;

    const LockData *locks = GetLockStatusData();
    for (const LockInstanceData *lock = locks->locks; lock < locks->locks + locks->nelements;
         lock++)
        if (lock->waitLockMode == AccessExclusiveLock && !memcmp(&lock->locktag, &tag, sizeof tag))
            ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
                    errmsg("another process waits for the table"));
}

/* With the sizes of attributes, as `Load` takes them. It passes over those that have gone. */
static Bitmapset *demanded_attributes(Relation relation, const TableReport *report) {
    Bitmapset *columns = NULL;

    FOR_EACH_BLOCK (member, report->demand.columns, 1, MAX_CACHE_COLUMNS)
        columns = bms_add_member(columns, (int)member);
    return columns;
}

static bool has_grown(Relation relation, const Load *load) {
    PgStat_StatTabEntry *stats = pgstat_fetch_stat_tabentry(RelationGetRelid(relation));

    return load->tail_count >= load->block_count * VACUUM_THRESHOLD ||
           (stats && (double)inserts_since_vacuum(stats) >=
                         Max(relation->rd_rel->reltuples * VACUUM_THRESHOLD, 1));
}

/* Updates alone call for it only if queries read the table: writers should not pay for nothing. */
static bool deserves_vacuum(const Visit *visit, Relation relation, const Load *load) {
    const TableReport *report = &visit->report;
    BlockNumber unset = load->block_count - load->visible_count;
    int64 interval = settings.background_interval_ms;
    int64 rest = Max(MIN_REST_INTERVALS * interval, REST_PER_VACUUM * report->vacuum_ms);

    if (unset == 0 || RecoveryInProgress())
        return false;
    if (visit->vacuum_count > 0)
        return visit->vacuum_count < MAX_VACUUMS_PER_VISIT && unset <= MAX_PINNED_BLOCKS;
    if (visit->task == TASK_LOAD)
        return true;
    if (!settings.background_vacuum || unset < load->block_count * VACUUM_THRESHOLD)
        return false;
    if (has_grown(relation, load))
        rest = Min(rest, MAX_REST_INTERVALS_AFTER_APPEND * interval);
    else if (report->queried_at <= report->vacuumed_at)
        return false;
    return report->vacuumed_at == 0 || clock_ms() - report->vacuumed_at >= rest;
}

static bool allows_autovacuum(Relation relation) {
    return !relation->rd_options || ((StdRdOptions *)relation->rd_options)->autovacuum.enabled;
}

static void load_open_table(Visit *visit, Relation relation, bool is_chosen) {
    Load load = {relation,
                 is_chosen ? chosen_attributes(relation)
                           : demanded_attributes(relation, &visit->report),
                 visit->task == TASK_MAINTAIN, give_way_to_waiters};

    if (visit->report.is_mostly_garbage)
        forget(visit->relation);
    visit->report.is_mostly_garbage = false;
    /* The worker writes to no table that nobody chose. */
    visit->wants_vacuum = load_table(&load) == STATUS_DONE && is_chosen &&
                          (visit->is_ordered || allows_autovacuum(relation)) &&
                          deserves_vacuum(visit, relation, &load);
}

static void update_table(Visit *visit) {
    const TableReport *report = &visit->report;

    visit->wants_vacuum = false;
    if (visit->task == TASK_LOAD)
        LockRelationOid(visit->relation, AccessShareLock);
    else if (!ConditionalLockRelationOid(visit->relation, AccessShareLock))
        return;
    if (!choices_refresh())
        return;

    Relation relation = try_relation_open(visit->relation, NoLock);
    bool is_chosen = table_is_chosen(visit->relation);
    bool is_demanded = extension_is_created() && report->demand.scans > 0 &&
                       clock_ms() - report->queried_at < FORGET_DEMAND_AFTER_MS;
    if (!is_chosen)
        visit->task = TASK_MAINTAIN;
    if (!relation && is_chosen && !RecoveryInProgress())
        remove_choice_unless_locked(visit->relation);
    if (!relation || table_cache_obstacle(relation) || !(is_chosen || is_demanded))
        forget(visit->relation);
    else if ((is_chosen || report->demand.scans >= SCANS_BEFORE_AUTO_CACHE) &&
             (visit->is_ordered || !table_is_postponed(visit->relation)))
        load_open_table(visit, relation, is_chosen);
    if (relation)
        relation_close(relation, NoLock);
}

static void vacuum_table(const Visit *visit) {
    int64 started_at = clock_ms();

    begin("gpuagg: vacuum");
    vacuum_for_cache(visit->relation, visit->task != TASK_MAINTAIN);
    commit();
    if (visit->task != TASK_VACUUM)
        message_about_table(PATIENCE_NORMAL,
                            (TableMessage){CACHE_NOTE_VACUUM, .relation = visit->relation,
                                           .vacuum_ms = clock_ms() - started_at},
                            NULL);
}

static void visit_table(Visit *visit) {
    if (visit->task == TASK_VACUUM) {
        vacuum_table(visit);
        return;
    }
    begin("gpuagg: load");
    bool is_locked = lock_table_cache(visit->relation, UNTIL_UNLOCKED, visit->task == TASK_LOAD);
    if (is_locked)
        update_table(visit);
    commit();
    while (visit->wants_vacuum) {
        vacuum_table(visit);
        visit->vacuum_count++;
        begin("gpuagg: load");
        update_table(visit);
        commit();
    }
    if (is_locked)
        unlock_table_cache(visit->relation);
}

static bool is_damage(const ErrorData *error) {
    return error->sqlerrcode == ERRCODE_DATA_CORRUPTED ||
           error->sqlerrcode == ERRCODE_INDEX_CORRUPTED || error->sqlerrcode == ERRCODE_IO_ERROR;
}

static void try_to_visit(Visit visit) {
    MemoryContext context = CurrentMemoryContext;

    PG_TRY();
    { visit_table(&visit); }
    PG_CATCH();
    {
        HOLD_INTERRUPTS();
        MemoryContextSwitchTo(context);
        const ErrorData *error = CopyErrorData();
        FlushErrorState();
        AbortOutOfAnyTransaction();
        LockReleaseAll(USER_LOCKMETHOD, true);
        ereport(LOG, errmsg("gpuagg left the cache of table %u for later: %s", visit.relation,
                            error->message));
        if (is_damage(error))
            postpone_table(visit.relation);
        RESUME_INTERRUPTS();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
}

/* Those that are chosen, cached or in demand. The engine drops those of an unscheduled database. */
static List *list_all_tables(List **cached) {
    List *tables = NIL;

    if (extension_is_created()) {
        *cached = list_cached_tables(PATIENCE_FULL);
        tables = add_cached_oids(chosen_tables(), *cached);
    }
    if (tables)
        schedule_this_database();
    else
        unschedule_this_database();
    return tables;
}

void maintenance_run(const WorkOrder *order) {
    List *tables = NIL, *cached = NIL;
    ListCell *cell;

    if (order->task != TASK_VACUUM && !connection_open(PATIENCE_FULL))
        return;
    begin("gpuagg: list tables");
    MemoryContextSwitchTo(TopMemoryContext);
    for (int index = 0; index < order->table_count; index++)
        tables = lappend_oid(tables, order->tables[index]);
    if (order->table_count == 0 && choices_refresh())
        tables = list_all_tables(&cached);
    commit();

    MemoryContextSwitchTo(TopMemoryContext);
    foreach (cell, tables) {
        const CachedTable *table = find_cached_table(cached, lfirst_oid(cell));
        try_to_visit((Visit){order->task, lfirst_oid(cell), order->table_count > 0,
                             table ? *table->report : (TableReport){.column_count = 0}});
    }
}
