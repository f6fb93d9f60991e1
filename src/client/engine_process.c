#include "postgres.h"

#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"

#include "src/cache/schedule.h"
#include "src/client/engine_process.h"
#include "src/clock.h"

#define HUNG_AFTER_MS 10000
/* A process that sleeps in a driver outlasts SIGKILL. */
#define STUCK_AFTER_KILL_MS 2000
#define MAX_WAIT_AT_END_MS 30000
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

static volatile pid_t engine_pid;
static int64 started_at, checked_at, silent_ms, killed_at;
static uint64 last_heartbeat;
static Outage outage = {{.status = STATUS_UNAVAILABLE}};

/* Counts a failure of what has worked since then, and returns when to try again. */
static int64 back_off(BackOff *state, int64 since) {
    state->failures = clock_ms() - since >= state->healthy_after_ms ? 1 : state->failures + 1;

    int doublings = Min(state->failures - FAILURES_WITHOUT_DELAY - 1, 10);
    return clock_ms() +
           (doublings < 0 ? 0 : Min(state->first_delay_ms << doublings, state->max_delay_ms));
}

static void note_failure(BackOff *kind, const char *what, const char *cause) {
    engine_pid = 0;
    outage.next_start_at = back_off(kind, started_at);
    snprintf(outage.refusal.detail, sizeof outage.refusal.detail, "the engine %s: %s", what, cause);
    ereport(LOG, errmsg("gpuagg: %s", outage.refusal.detail));
}

static void note_device_failure(Board *board, const char *what, const char *cause) {
    board->device_rests_until = back_off(&device_rest, Max(started_at, board->device_rests_until));
    note_failure(&after_mishap, what, cause);
}

static void note_exit(Board *board, int status) {
    int exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    bool was_killed = silent_ms <= HUNG_AFTER_MS && WIFSIGNALED(status) &&
                      (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
    char *cause = wait_result_to_str(status);

    if (exit_code == EXIT_OTHER_BUILD)
        note_failure(&after_own_failure, OTHER_BUILD, OTHER_BUILD_ADVICE);
    else if (was_killed)
        note_failure(&after_mishap, "ended", cause);
    else if (exit_code == EXIT_DEVICE_FAILED || board->waits_for_driver)
        note_device_failure(board, "ended", cause);
    else
        note_failure(&after_own_failure, "ended", cause);
    pfree(cause);
}

/* It lies beside this library, which dynamic_library_path may have found anywhere. */
static void find_engine(char path[MAXPGPATH]) {
    Dl_info library;

    dladdr(&build_id, &library);
    join_path_components(path, library.dli_fname, "../gpuagg_engine");
    canonicalize_path(path);
}

static void start_engine(const Inheritance *inheritance) {
    Board *board = inheritance->board;
    char path[MAXPGPATH], own_pid[16];
    char *arguments[] = {path, own_pid, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t no_signals;
    pid_t pid;

    find_engine(path);
    snprintf(own_pid, sizeof own_pid, "%d", MyProcPid);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, inheritance->listener, ENGINE_LISTENER_FD);
    posix_spawn_file_actions_adddup2(&files, inheritance->board_fd, ENGINE_BOARD_FD);
    sigemptyset(&no_signals);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    /* In a process group of its own, it does not get the postmaster's signals. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    board->restarts += started_at != 0;
    board->has_device = board->waits_for_driver = false;
    started_at = checked_at = clock_ms();
    silent_ms = killed_at = 0;
    schedule_all_now();
    int error = posix_spawn(&pid, path, &files, &attributes, arguments, environ);
    if (error == 0)
        engine_pid = pid;
    else
        note_failure(&after_own_failure, "could not be started", strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
}

/* While the machine is paused the clock runs on, but neither this process nor the engine does. */
static void measure_silence(const Board *board) {
    uint64 heartbeat = board->heartbeat;
    int64 now = clock_ms();

    if (heartbeat != last_heartbeat && !killed_at)
        silent_ms = 0;
    else
        silent_ms += Min(now - checked_at, 2 * ENGINE_CHECK_INTERVAL_MS);
    last_heartbeat = heartbeat;
    checked_at = now;
}

static void kill_engine(void) {
    ereport(LOG, errmsg("gpuagg: the engine does not respond, and is being replaced"));
    killed_at = clock_ms();
    kill(engine_pid, SIGKILL);
}

/* Also reaps the engines that were given up as stuck. */
static void check_children(Board *board) {
    int status;

    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;)
        if (child == engine_pid && WIFSTOPPED(status))
            kill_engine();
        else if (child == engine_pid)
            note_exit(board, status);
}

static void check_silence(Board *board) {
    measure_silence(board);
    if (!killed_at && silent_ms > HUNG_AFTER_MS)
        kill_engine();
    else if (killed_at && clock_ms() - killed_at > STUCK_AFTER_KILL_MS)
        note_device_failure(board, "is stuck", "it has not ended after SIGKILL");
}

const Outage *engine_process_tend(const Inheritance *inheritance) {
    check_children(inheritance->board);
    if (engine_pid)
        check_silence(inheritance->board);
    while (!engine_pid && clock_ms() >= outage.next_start_at)
        start_engine(inheritance);
    return engine_pid ? NULL : &outage;
}

/* Where the postmaster is process 1, the death of an orphan would restart the server. */
void engine_process_end(void) {
    int64 deadline = clock_ms() + MAX_WAIT_AT_END_MS;

    if (engine_pid > 0)
        kill(engine_pid, SIGKILL);
    engine_pid = 0;
    while (waitpid(-1, NULL, WNOHANG) >= 0 && clock_ms() < deadline)
        pg_usleep(1000);
}
