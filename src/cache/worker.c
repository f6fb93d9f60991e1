#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/cache/maintenance.h"
#include "src/cache/worker.h"
#include "src/clock.h"
#include "src/settings.h"

#define START_AGAIN_AFTER_MS 1000

StaticAssertDecl(sizeof(WorkOrder) <= BGW_EXTRALEN, "a work order must fit bgw_extra");

bool worker_launch(const WorkOrder *order, BackgroundWorkerHandle **handle) {
    BackgroundWorker worker = {.bgw_name = "gpuagg cache worker",
                               .bgw_type = "gpuagg cache worker",
                               .bgw_flags =
                                   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                               .bgw_start_time = BgWorkerStart_ConsistentState,
                               .bgw_restart_time = BGW_NEVER_RESTART,
                               .bgw_library_name = "gpuagg",
                               .bgw_function_name = "gpuagg_worker_main",
                               .bgw_notify_pid = order->task == TASK_VACUUM ? MyProcPid : 0};

    memcpy(worker.bgw_extra, order, sizeof *order);
    return RegisterDynamicBackgroundWorker(&worker, handle);
}

void worker_start_soon(void) {
    static int64 next_start_at;

    if (settings.background_interval_ms == 0 || clock_ms() < next_start_at)
        return;
    next_start_at = clock_ms() + START_AGAIN_AFTER_MS;
    worker_launch(&(WorkOrder){TASK_MAINTAIN, MyDatabaseId}, NULL);
}

/* Then whoever waits for one of its locks cancels it, and DROP DATABASE ends it. */
static void yield_like_autovacuum(void) {
    LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
    MyProc->statusFlags |= PROC_IS_AUTOVACUUM;
    ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
    LWLockRelease(ProcArrayLock);
}

/*
 * Nobody watches it, so no setting of the server, the database or a role may make it harmful. These
 * outrank them all, and its parallel workers inherit them.
 */
static void pin_settings(Task task) {
    const char *const pinned[][2] = {
        {"search_path", ""},
        {"zero_damaged_pages", "off"},
        {"ignore_checksum_failure", "off"},
        /* An error in one table must not keep it from the others. */
        {"exit_on_error", "off"},
        {"default_transaction_isolation", "read committed"},
        {"default_transaction_read_only", "off"},
        {"synchronous_commit", "local"},
        {"stats_fetch_consistency", "none"},
        {"statement_timeout", "0"},
        {"transaction_timeout", "0"},
        {"idle_in_transaction_session_timeout", "0"},
        /* Long enough to have autovacuum cancelled, but not to wait for the user who chose it. */
        {"lock_timeout", "3s"},
        {"vacuum_cost_delay", task == TASK_MAINTAIN ? "2ms" : "0"},
        {"vacuum_cost_limit", "1000"},
        /* Freezing old pages is autovacuum's job. See also vacuum_refusal. */
        {"vacuum_freeze_table_age", "2000000000"},
        {"vacuum_multixact_freeze_table_age", "2000000000"},
        {"vacuum_max_eager_freeze_failure_rate", "0"},
    };

    for (size_t index = 0; index < lengthof(pinned); index++)
        if (GetConfigOption(pinned[index][0], true, false))
            SetConfigOption(pinned[index][0], pinned[index][1], PGC_SUSET, PGC_S_OVERRIDE);
}

/* Undoes an ALTER DATABASE or ALTER ROLE that sets either of these. They need the catalogs. */
static void pin_user(void) {
    StartTransactionCommand();
    SetConfigOption("session_authorization", GetUserNameFromId(GetAuthenticatedUserId(), false),
                    PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("role", "none", PGC_SUSET, PGC_S_OVERRIDE);
    CommitTransactionCommand();
}

void gpuagg_worker_main(Datum unused) {
    WorkOrder order;

    memcpy(&order, MyBgworkerEntry->bgw_extra, sizeof order);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    pin_settings(order.task);
    BackgroundWorkerInitializeConnectionByOid(order.database, InvalidOid,
                                              BGWORKER_BYPASS_ALLOWCONN);
    pin_user();
    yield_like_autovacuum();
    maintenance_run(&order);
}
