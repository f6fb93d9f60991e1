/*
 * A lock on the runtime directory elects one supervisor. It owns the listening socket and the
 * board, so both outlast an engine.
 */
#include "postgres.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "src/cache/schedule.h"
#include "src/client/engine_process.h"
#include "src/client/supervisor.h"
#include "src/clock.h"
#include "src/compat.h"
#include "src/settings.h"

static Inheritance shared;

BackgroundWorkerHandle *supervisor_launch(void) {
    BackgroundWorkerHandle *handle;
    BackgroundWorker worker = {.bgw_name = "gpuagg supervisor",
                               .bgw_type = "gpuagg supervisor",
                               .bgw_flags = BGWORKER_SHMEM_ACCESS,
                               .bgw_start_time = BgWorkerStart_ConsistentState,
                               .bgw_restart_time = BGW_NEVER_RESTART,
                               .bgw_library_name = "gpuagg",
                               .bgw_function_name = "gpuagg_supervisor_main"};

    return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

void supervisor_resume(void) {
    struct stat socket;

    /* A machine that lost power has left an old socket. */
    if (stat(SOCKET_PATH, &socket) == 0 && socket.st_mtime >= timestamptz_to_time_t(PgStartTime))
        return;
    if (IsUnderPostmaster && !IsBinaryUpgrade && settings.background_interval_ms > 0 &&
        schedule_is_saved())
        supervisor_launch();
}

/* Safe in a signal handler. */
static void shut_down(int code, Datum unused) {
    unlink(SOCKET_PATH);
    shared.board->abandoned = true;
    engine_process_end();
}

static void handle_quit(SIGNAL_ARGS) {
    shut_down(0, 0);
    _exit(2);
}

static void handle_child(SIGNAL_ARGS) {
    int saved_errno = errno;
    SetLatch(MyLatch);
    errno = saved_errno;
}

static void require_success(bool succeeded, const char *action) {
    if (!succeeded)
        ereport(ERROR, errcode_for_file_access(), errmsg("gpuagg could not %s: %m", action));
}

/* Moves a descriptor clear of the numbers at which the engine expects them. */
static int move_up(int descriptor) {
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, ENGINE_BOARD_FD + 1);
    close(descriptor);
    return moved;
}

static void create_board(void) {
    shared.board_fd = move_up(memfd_create("gpuagg board", 0));
    require_success(ftruncate(shared.board_fd, sizeof *shared.board) == 0, "create shared memory");
    shared.board =
        mmap(NULL, sizeof *shared.board, PROT_READ | PROT_WRITE, MAP_SHARED, shared.board_fd, 0);
    require_success(shared.board != MAP_FAILED, "map shared memory");
    shared.board->build_id = build_id;
}

static void start_listening(void) {
    struct sockaddr_un address = {AF_UNIX, SOCKET_PATH};

    shared.listener = move_up(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    unlink(SOCKET_PATH);
    require_success(bind(shared.listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                        chmod(SOCKET_PATH, S_IRUSR | S_IWUSR) == 0 &&
                        listen(shared.listener, SOMAXCONN) == 0,
                    "listen on \"" SOCKET_PATH "\"");
}

static int64 budget_bytes(int kilobytes) {
    return kilobytes == AUTOMATIC_BUDGET ? AUTOMATIC_BUDGET : kilobytes * INT64_C(1024);
}

static void post_budgets(void) {
    shared.board->budgets[PLACE_HOST] = budget_bytes(settings.host_memory_kb);
    shared.board->budgets[PLACE_DEVICE] = budget_bytes(settings.device_memory_kb);
}

/* While there is no engine, backends should hear so at once. */
static void refuse_connections(const Greeting *refusal) {
    while (poll(&(struct pollfd){shared.listener, POLLIN}, 1, 0) > 0) {
        int connection = accept(shared.listener, NULL, NULL);
        if (connection < 0)
            return;
        send(connection, refusal, sizeof *refusal, MSG_NOSIGNAL | MSG_DONTWAIT);
        close(connection);
    }
}

void gpuagg_supervisor_main(Datum unused) {
    int directory = open(RUNTIME_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    require_success(directory >= 0, "open \"" RUNTIME_DIRECTORY "\"");
    if (flock(directory, LOCK_EX | LOCK_NB) != 0) {
        require_success(errno == EWOULDBLOCK, "lock \"" RUNTIME_DIRECTORY "\"");
        return;
    }
    create_board();
    before_shmem_exit(shut_down, 0);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGQUIT, handle_quit);
    /* With pqsignal, a child that stops would send no signal. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handle_child, .sa_flags = SA_RESTART},
              NULL);
    BackgroundWorkerUnblockSignals();
    schedule_restore(shared.board);
    start_listening();

    /* No query should wait for a kernel to load. */
    setenv("CUDA_MODULE_LOADING", "EAGER", false);

    while (!ShutdownRequestPending) {
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
        post_budgets();

        const Outage *outage = engine_process_tend(&shared);
        if (outage)
            refuse_connections(&outage->refusal);
        long timeout = outage ? outage->next_start_at - clock_ms() : schedule_run(shared.board);
        WaitLatchOrSocket(
            MyLatch,
            WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | (outage ? WL_SOCKET_READABLE : 0),
            shared.listener, Max(Min(timeout, ENGINE_CHECK_INTERVAL_MS), 0), PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        schedule_save(shared.board);
    }
}
