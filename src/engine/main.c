/* gpuagg_engine: owns the GPU, the CPU threads and the resident data. The supervisor starts it. */
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/engine/cache/eviction.h"

#define TIDY_INTERVAL_US 200000

static void *open_device_early(void *unused) {
    const char *reason;
    board->has_device = engine_device(&reason) != NULL;
    return NULL;
}

static void configure_process(void) {
    struct rlimit files;

    /* Each connection takes two descriptors. */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    /* If memory runs out, losing the engine costs nothing, unlike losing a backend. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    if (write(score, "1000", 4) < 0)
        warn("could not raise the out-of-memory score");
    close(score);

    /* Keep freed memory for reuse, in one heap, until store_tidy returns it. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

int main(int argc, char **argv) {
    pthread_t opener;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc != 2 || strtol(argv[1], NULL, 10) != getppid())
        errx(EXIT_FAILURE, "PostgreSQL starts this program when gpuagg needs it");
    closefrom(ENGINE_BOARD_FD + 1);
    configure_process();

    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, ENGINE_BOARD_FD, 0);
    if (board == MAP_FAILED)
        err(EXIT_FAILURE, "could not map the board");
    if (board->build_id != build_id)
        return EXIT_OTHER_BUILD;
    store_set_automatic_budget(PLACE_HOST, sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE));
    store_set_reclaimer(&cache_reclaimer);

    pthread_create(&opener, NULL, open_device_early, NULL);
    sessions_start();
    for (;;) {
        board->heartbeat++;
        cache_tidy();
        store_tidy();
        usleep(TIDY_INTERVAL_US);
    }
}
