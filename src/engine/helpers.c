/*
 * A loop's own thread always works on it, so no query waits for another. Helpers take the cores
 * that those threads leave, and choose again after their current task whenever a loop comes or
 * goes: each joins the loop that has fewest.
 */
#include "src/engine/helpers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "src/engine/resources.h"

/* Long enough to bridge the gap between two loops of a query. */
#define SPINS_BEFORE_SLEEP 2000

typedef struct Offer {
    Loop *loop;
    int *free_threads, free_count; /* the thread numbers that no helper has */
    atomic_uint helpers;           /* the offer may be gone as soon as this falls to 0 */
    LIST_ENTRY(Offer) link;
} Offer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Offer) offers;
static int cores, busy_threads;
static atomic_uint changes;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void take_lock(void) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++, relax())
        if (pthread_mutex_trylock(&lock) == 0)
            return;
    pthread_mutex_lock(&lock);
}

/* Unlike a condition variable, a futex wakes its sleepers all at once, and not one by one. */
static void wait_while(atomic_uint *word, unsigned value) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP && *word == value; spin++)
        relax();
    while (*word == value)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake(atomic_uint *word, int sleepers) {
    if (sleepers > 0)
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}

static Offer *join_neediest(int *thread) {
    Offer *offer, *neediest = NULL;

    take_lock();
    LIST_FOREACH (offer, &offers, link)
        if (busy_threads < cores && offer->free_count > 0 && loop_goes_on(offer->loop) &&
            (!neediest || offer->helpers < neediest->helpers))
            neediest = offer;
    if (neediest) {
        *thread = neediest->free_threads[--neediest->free_count];
        neediest->helpers++;
        busy_threads++;
    }
    pthread_mutex_unlock(&lock);
    return neediest;
}

static void leave(Offer *offer, int thread) {
    take_lock();
    offer->free_threads[offer->free_count++] = thread;
    busy_threads--;
    pthread_mutex_unlock(&lock);
    if (--offer->helpers == 0)
        wake(&offer->helpers, 1);
}

static void *help(void *unused) {
    for (;;) {
        unsigned seen = changes;
        int thread;
        Offer *offer = join_neediest(&thread);

        if (!offer) {
            wait_while(&changes, seen);
            continue;
        }
        while (loop_run_task(offer->loop, thread) && changes == seen)
            continue;
        leave(offer, thread);
    }
    return NULL;
}

/* A helper that cannot start only makes loops slower. */
static void start_helpers(void) {
    pthread_t thread;

    cores = process_resources().cores;
    for (int helper = 1; helper < cores; helper++)
        pthread_create(&thread, NULL, help, NULL);
}

int helpers_core_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_helpers);
    return cores;
}

void helpers_run_loop(Loop *loop) {
    int free_threads[loop->threads];
    Offer offer = {loop, free_threads};

    for (int thread = loop->threads - 1; thread > 0; thread--)
        free_threads[offer.free_count++] = thread;
    take_lock();
    LIST_INSERT_HEAD(&offers, &offer, link);
    int idle_cores = cores - ++busy_threads;
    pthread_mutex_unlock(&lock);
    changes++;
    wake(&changes, LESSER(idle_cores, loop->threads - 1));

    while (loop_run_task(loop, 0))
        continue;

    take_lock();
    LIST_REMOVE(&offer, link);
    bool frees_a_core = --busy_threads < cores && !LIST_EMPTY(&offers);
    pthread_mutex_unlock(&lock);
    if (frees_a_core) {
        changes++;
        wake(&changes, 1);
    }
    for (unsigned helpers; (helpers = offer.helpers) > 0;)
        wait_while(&offer.helpers, helpers);
}
