#include "postgres.h"

#include "access/xact.h"

#include "src/client/stats.h"
#include "src/clock.h"

#define TINY_CALL_ROWS 1024
#define TINY_CALLS_PER_TIMING 64

const char *const fallback_names[FALLBACK_COUNT] = {"", "engine unavailable", "out of memory",
                                                    "error or unsupported value",
                                                    "too little is cached"};
const char *const site_engines[SITE_COUNT] = {"postgres", "cpu", "cpu", "gpu"};

uint64 pending_stats[STATS_ROWS][TALLY_COUNT];
static bool has_pending;

static bool has_board(void) {
    return connection.board && !connection.board->abandoned;
}

static void stats_flush(void) {
    if (!has_pending || !has_board())
        return;
    for (int row = 0; row < STATS_ROWS; row++) {
        if (pending_stats[row][TALLY_CALLS] == 0)
            continue;
        for (int tally = 0; tally < TALLY_COUNT; tally++)
            connection.board->stats[row][tally] += pending_stats[row][tally];
        memset(pending_stats[row], 0, sizeof pending_stats[row]);
    }
    has_pending = false;
}

void stats_attach(Patience patience) {
    if (has_board())
        return;
    connection_close();
    connection_open(patience);
    connection_close(); /* the board stays, and the engine's thread is free for others */
}

static void flush_after_transaction(XactEvent event, void *unused) {
    /* Only before a commit is it safe to wait. */
    if (has_pending && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT))
        stats_attach(PATIENCE_BRIEF);
    stats_flush();
}

Stopwatch stats_start(uint64 rows) {
    static uint32 tiny_calls;

    if (rows >= TINY_CALL_ROWS || !has_pending)
        return (Stopwatch){clock_ns(), 1};
    if (++tiny_calls % TINY_CALLS_PER_TIMING == 0)
        return (Stopwatch){clock_ns(), TINY_CALLS_PER_TIMING};
    return (Stopwatch){0};
}

void stats_record(Operation operation, Outcome outcome, uint64 rows, Stopwatch stopwatch) {
    static bool registered;
    uint64 *tallies = pending_stats[stats_row(operation, outcome.site, outcome.fallback)];

    if (unlikely(!registered)) {
        RegisterXactCallback(flush_after_transaction, NULL);
        registered = true;
    }
    tallies[TALLY_CALLS]++;
    tallies[TALLY_RESIDENT_CALLS] += outcome.resident;
    tallies[TALLY_ROWS] += rows;
    if (stopwatch.weight > 0)
        tallies[TALLY_NANOSECONDS] += (clock_ns() - stopwatch.started_ns) * stopwatch.weight;
    has_pending = true;
}
