#include "postgres.h"

#include <unistd.h>

#include "common/relpath.h"
#include "miscadmin.h"

#include "src/compat.h"
#include "src/cache/schedule.h"
#include "src/cache/worker.h"
#include "src/client/connection.h"
#include "src/clock.h"
#include "src/settings.h"

/* One long load does not hold up the other databases, and many do not take all the slots. */
#define MAX_RUNNING_WORKERS 2
/* Ten minutes by default. Each new try logs the damage again. */
#define POSTPONE_INTERVALS 120
/* In the data directory. It is only a hint, so it is neither synced nor checked. */
#define SAVED_PATH "gpuagg.databases"

typedef struct Turn {
    BackgroundWorkerHandle *worker;
    int64 started_at;
} Turn;

static Turn turns[MAX_CACHING_DATABASES];
static uint64_t saved[MAX_CACHING_DATABASES];

bool schedule_this_database(void) {
    uint64_t entry = (uint64_t)MyDatabaseTableSpace << 32 | MyDatabaseId;

    /* Two backends may post it twice, which only costs a second worker. */
    while (!board_find_database(connection.board, MyDatabaseId)) {
        _Atomic uint64_t *place = board_find_database(connection.board, InvalidOid);
        if (!place)
            return false;
        atomic_compare_exchange_strong(place, &(uint64_t){0}, entry);
    }
    return true;
}

void unschedule_this_database(void) {
    for (_Atomic uint64_t *place; (place = board_find_database(connection.board, MyDatabaseId));)
        *place = 0;
}

static uint64_t table_entry(Oid relation) {
    return (uint64_t)MyDatabaseId << 32 | relation;
}

/* It replaces the entry that ends first. If two workers race for it, one table is tried sooner. */
void postpone_table(Oid relation) {
    if (!connection.board)
        return;
    Postponement *all = connection.board->postponed, *first = all;

    for (Postponement *entry = all; entry < all + MAX_POSTPONED_TABLES; entry++)
        if (entry->until < first->until)
            first = entry;
    first->table = table_entry(relation);
    first->until = clock_ms() + (int64)POSTPONE_INTERVALS * settings.background_interval_ms;
}

bool table_is_postponed(Oid relation) {
    for (int index = 0; connection.board && index < MAX_POSTPONED_TABLES; index++) {
        const Postponement *entry = &connection.board->postponed[index];

        if (entry->table == table_entry(relation) && clock_ms() < entry->until)
            return true;
    }
    return false;
}

bool schedule_is_saved(void) {
    return access(SAVED_PATH, F_OK) == 0;
}

void schedule_restore(Board *board) {
    FILE *file = fopen(SAVED_PATH, PG_BINARY_R);

    if (!file)
        return;
    for (size_t index = fread(saved, sizeof *saved, lengthof(saved), file); index-- > 0;)
        board->databases[index] = saved[index];
    fclose(file);
}

void schedule_save(const Board *board) {
    bool has_changed = false, has_any = false;

    for (size_t index = 0; index < lengthof(saved); index++) {
        uint64_t entry = board->databases[index];

        has_changed |= saved[index] != entry;
        has_any |= (saved[index] = entry) != 0;
    }
    if (!has_changed)
        return;
    if (!has_any) {
        unlink(SAVED_PATH);
        return;
    }
    FILE *file = fopen(SAVED_PATH, PG_BINARY_W);
    bool is_written = file && fwrite(saved, sizeof saved, 1, file) == 1;
    if (!file || fclose(file) != 0 || !is_written)
        ereport(LOG, errcode_for_file_access(),
                errmsg("gpuagg could not write \"" SAVED_PATH "\": %m"));
}

void schedule_all_now(void) {
    for (Turn *turn = turns; turn < turns + lengthof(turns); turn++)
        turn->started_at = 0;
}

/* The supervisor cannot read the catalogs. */
static bool database_exists(uint64_t entry) {
    char *path = GetDatabasePath((Oid)entry, (Oid)(entry >> 32));
    bool exists = access(path, F_OK) == 0 || errno != ENOENT;

    pfree(path);
    return exists;
}

static bool is_running(Turn *turn) {
    pid_t pid;

    if (turn->worker && GetBackgroundWorkerPid(turn->worker, &pid) == BGWH_STOPPED) {
        pfree(turn->worker);
        turn->worker = NULL;
    }
    return turn->worker != NULL;
}

/* The clock starts with the machine, so an interval need not have passed since 0. */
static bool is_due(const Turn *turn, int interval) {
    return turn->started_at == 0 || clock_ms() >= turn->started_at + interval;
}

long schedule_run(Board *board) {
    int interval = settings.background_interval_ms, running = 0, waiting = 0;
    uint64_t next_entry = 0;
    Turn *next = NULL;

    for (int index = 0; index < MAX_CACHING_DATABASES; index++) {
        uint64_t entry = board->databases[index];
        Turn *turn = &turns[index];

        if (is_running(turn)) {
            running++;
        } else if (entry != 0 && !database_exists(entry)) {
            atomic_compare_exchange_strong(&board->databases[index], &entry, 0);
        } else if (entry != 0 && interval > 0 && is_due(turn, interval)) {
            waiting++;
            if (!next || turn->started_at < next->started_at) {
                next = turn;
                next_entry = entry;
            }
        }
    }
    if (next && running < MAX_RUNNING_WORKERS) {
        next->started_at = clock_ms();
        worker_launch(&(WorkOrder){TASK_MAINTAIN, (Oid)next_entry}, &next->worker);
    }
    return interval == 0 ? PG_INT32_MAX : waiting > 1 ? 50 : Max(interval / 4, 10);
}
