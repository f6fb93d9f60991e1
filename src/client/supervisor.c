/*
 * A lock on the runtime directory elects one supervisor. It owns the listening socket and the
 * board, so both outlast an engine. It reaps the engine on every way out: where the postmaster is
 * process 1, the death of an orphan would restart the server.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "src/cache/schedule.h"
#include "src/client/supervisor.h"
#include "src/clock.h"
#include "src/compat.h"
#include "src/protocol/requests.h"
#include "src/settings.h"

#define CHECK_INTERVAL_MS 1000
#define HUNG_AFTER_MS 10000
#define FAILURES_WITHOUT_DELAY 3

typedef struct BackOff {
    int healthy_after_ms; /* a failure after so long is the first again */
    int first_delay_ms, max_delay_ms;
    int failures;
} BackOff;

/* An engine that was killed, or lost its GPU, is not at fault: the next one may well work. */
static BackOff after_mishap = {5000, 125, 500};
static BackOff after_own_failure = {5000, 200, 30000};
/* Each failure of the GPU costs the cache, which takes a while to load. */
static BackOff device_rest = {60000, 2000, 600000};

static int listener, board_fd;
static Board *board;
static volatile pid_t engine_pid;
static int64 started_at, next_start_at, heartbeat_at;
static uint64 last_heartbeat;
static bool was_silent;
static Greeting refusal = {.status = STATUS_UNAVAILABLE};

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
    board->abandoned = true;
    if (engine_pid > 0 && kill(engine_pid, SIGKILL) == 0)
        while (waitpid(engine_pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    engine_pid = 0;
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
    board_fd = move_up(memfd_create("gpuagg board", 0));
    require_success(ftruncate(board_fd, sizeof *board) == 0, "create shared memory");
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, board_fd, 0);
    require_success(board != MAP_FAILED, "map shared memory");
    board->build_id = build_id;
}

static void start_listening(void) {
    struct sockaddr_un address = {AF_UNIX, SOCKET_PATH};

    listener = move_up(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    unlink(SOCKET_PATH);
    require_success(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                        chmod(SOCKET_PATH, S_IRUSR | S_IWUSR) == 0 &&
                        listen(listener, SOMAXCONN) == 0,
                    "listen on \"" SOCKET_PATH "\"");
}

static int64 budget_bytes(int kilobytes) {
    return kilobytes == AUTOMATIC_BUDGET ? AUTOMATIC_BUDGET : kilobytes * INT64_C(1024);
}

static void post_budgets(void) {
    board->budgets[PLACE_HOST] = budget_bytes(settings.host_memory_kb);
    board->budgets[PLACE_DEVICE] = budget_bytes(settings.device_memory_kb);
}

/* Counts a failure of what has worked since then, and returns when to try again. */
static int64 back_off(BackOff *state, int64 since) {
    state->failures = clock_ms() - since >= state->healthy_after_ms ? 1 : state->failures + 1;

    int doublings = Min(state->failures - FAILURES_WITHOUT_DELAY - 1, 10);
    return clock_ms() +
           (doublings < 0 ? 0 : Min(state->first_delay_ms << doublings, state->max_delay_ms));
}

static void note_failure(BackOff *kind, const char *what, const char *cause) {
    engine_pid = 0;
    next_start_at = back_off(kind, started_at);
    snprintf(refusal.detail, sizeof refusal.detail, "the engine %s: %s", what, cause);
    ereport(LOG, errmsg("gpuagg: %s", refusal.detail));
}

static void note_exit(int status) {
    bool was_killed = !was_silent && WIFSIGNALED(status) &&
                      (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
    bool device_failed = (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_DEVICE_FAILED) ||
                         (board->waits_for_driver && !was_killed);
    char *cause = wait_result_to_str(status);

    if (device_failed)
        board->device_rests_until =
            back_off(&device_rest, Max(started_at, board->device_rests_until));
    note_failure(was_killed || device_failed ? &after_mishap : &after_own_failure, "ended", cause);
    pfree(cause);
}

/* It lies beside this library, which dynamic_library_path may have found anywhere. */
static void find_engine(char path[MAXPGPATH]) {
    Dl_info library;

    dladdr(&build_id, &library);
    join_path_components(path, library.dli_fname, "../gpuagg_engine");
    canonicalize_path(path);
}

static void start_engine(void) {
    char path[MAXPGPATH], own_pid[16];
    char *arguments[] = {path, own_pid, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t no_signals;
    pid_t pid;

    find_engine(path);
    snprintf(own_pid, sizeof own_pid, "%d", MyProcPid);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, listener, ENGINE_LISTENER_FD);
    posix_spawn_file_actions_adddup2(&files, board_fd, ENGINE_BOARD_FD);
    sigemptyset(&no_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    /* In a process group of its own, it does not get the postmaster's signals. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    board->restarts += started_at != 0;
    board->has_device = board->waits_for_driver = was_silent = false;
    started_at = heartbeat_at = clock_ms();
    schedule_all_now();
    int error = posix_spawn(&pid, path, &files, &attributes, arguments, environ);
    if (error == 0)
        engine_pid = pid;
    else
        note_failure(&after_own_failure, "could not be started", strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
}

static void check_engine(void) {
    int status;

    if (board->heartbeat != last_heartbeat) {
        last_heartbeat = board->heartbeat;
        heartbeat_at = clock_ms();
    }
    bool changed = waitpid(engine_pid, &status, WNOHANG | WUNTRACED) == engine_pid;
    if (changed && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_OTHER_BUILD) {
        note_failure(&after_own_failure, OTHER_BUILD, OTHER_BUILD_ADVICE);
    } else if (changed && !WIFSTOPPED(status)) {
        note_exit(status);
    } else if (changed || clock_ms() - heartbeat_at > HUNG_AFTER_MS) {
        ereport(LOG, errmsg("gpuagg: the engine does not respond, and is being replaced"));
        was_silent |= !changed;
        kill(engine_pid, SIGKILL);
    }
}

/* While there is no engine, backends should hear so at once. */
static void refuse_connections(void) {
    while (poll(&(struct pollfd){listener, POLLIN}, 1, 0) > 0) {
        int connection = accept(listener, NULL, NULL);
        if (connection < 0)
            return;
        send(connection, &refusal, sizeof refusal, MSG_NOSIGNAL | MSG_DONTWAIT);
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
    schedule_restore(board);
    start_listening();

    /* No query should wait for a kernel to load. */
    setenv("CUDA_MODULE_LOADING", "EAGER", false);

    while (!ShutdownRequestPending) {
        if (ConfigReloadPending) {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
        }
        post_budgets();
        if (engine_pid)
            check_engine();
        while (!engine_pid && clock_ms() >= next_start_at)
            start_engine();
        if (!engine_pid)
            refuse_connections();

        long timeout = engine_pid ? schedule_run(board) : next_start_at - clock_ms();
        WaitLatchOrSocket(MyLatch,
                          WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH |
                              (engine_pid ? 0 : WL_SOCKET_READABLE),
                          listener, Max(Min(timeout, CHECK_INTERVAL_MS), 0), PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        schedule_save(board);
    }
}
