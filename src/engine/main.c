/* gpuagg_engine: owns the GPU, the CPU threads and the resident data. The supervisor starts it. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/engine/cache/eviction.h"
#include "src/engine/resources.h"
#include "src/engine/session.h"

#define TIDY_INTERVAL_US 200000

/* A supervisor that was killed has left its socket. One that is alive holds the lock. */
static void end_with_supervisor(int number) {
    int directory = open(RUNTIME_DIRECTORY, O_RDONLY);

    // NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call
    if (flock(directory, LOCK_EX | LOCK_NB) == 0)
        unlink(SOCKET_PATH);
    close(directory);
    _exit(EXIT_FAILURE);
}

static void configure_process(void) {
    struct rlimit files;

    /* Each connection takes two descriptors. */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    heap_configure();
}

int main(int argc, char **argv) {
    signal(SIGHUP, end_with_supervisor);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    if (argc != 2 || strtol(argv[1], NULL, 10) != getppid())
        errx(EXIT_FAILURE, "PostgreSQL starts this program when gpuagg needs it");
    closefrom(ENGINE_BOARD_FD + 1);
    configure_process();

    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, ENGINE_BOARD_FD, 0);
    if (board == MAP_FAILED)
        err(EXIT_FAILURE, "could not map the board");
    if (board->build_id != build_id)
        return EXIT_OTHER_BUILD;
    store_set_automatic_budget(PLACE_HOST, store_share_of_memory());
    board->cores = process_resources().cores;
    store_set_reclaimer(&cache_reclaimer);

    sessions_start();
    for (;;) {
        board->heartbeat++;
        device_watch();
        cache_tidy();
        store_tidy();
        usleep(TIDY_INTERVAL_US);
    }
}
