/* Counts calls in this backend, and adds the counts to the board when a transaction ends. */
#pragma once

#include "src/client/connection.h"

typedef struct Outcome {
    Site site;
    Fallback fallback;
    bool resident;
} Outcome;

typedef struct Stopwatch {
    int64 started_ns;
    int weight; /* how many calls this timing stands for */
} Stopwatch;

/* Reading the clock would double the time of a tiny call, so only some of those are timed. */
Stopwatch stats_start(uint64 rows);
void stats_record(Operation operation, Outcome outcome, uint64 rows, Stopwatch stopwatch);

/* Tries to get the board, if this backend has no live one. */
void stats_attach(Patience patience);

extern const char *const fallback_names[FALLBACK_COUNT];
extern const char *const site_engines[SITE_COUNT];

/* The counts that this backend has not yet added to the board. */
extern uint64 pending_stats[STATS_ROWS][TALLY_COUNT];

static inline int stats_row(Operation operation, Site site, Fallback fallback) {
    return (int)((operation * SITE_COUNT + site) * FALLBACK_COUNT + fallback);
}
