/*
 * A statement that keeps falling back, or a loop whose parameters keep favouring PostgreSQL's plan,
 * pays for finding that out only now and then.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "src/clock.h"
#include "src/executor/state.h"

#define REMEMBERED_PLANS 128
/* After the second failure in a row, it skips 2 executions, then 4, and so on up to this. */
#define MAX_SKIPPED 64
/* By then the data may have been put right. */
#define FORGET_FAILURES_MS 60000
/* Within one statement, after so many estimates, it makes one only in every so much time. */
#define FREE_ESTIMATES 3
#define REST_BETWEEN_ESTIMATES_NS 2000000

typedef struct History {
    uint32 fingerprint;
    Oid user;

    int failures, skips_left;
    int64 failed_at;
    Outcome failure;

    TimestampTz statement;
    int cheap_count;
    int64 estimated_at_ns;
} History;

static History *history_of(const OffloadPlan *plan) {
    static History histories[REMEMBERED_PLANS];
    History *history = &histories[plan->fingerprint % REMEMBERED_PLANS];

    if (history->fingerprint != plan->fingerprint || history->user != GetUserId())
        *history = (History){plan->fingerprint, GetUserId()};
    return history;
}

const char *history_refusal(const OffloadPlan *plan) {
    History *history = history_of(plan);

    if (history->cheap_count >= FREE_ESTIMATES &&
        history->statement == GetCurrentStatementStartTimestamp() &&
        clock_ns() < history->estimated_at_ns + REST_BETWEEN_ESTIMATES_NS)
        return CHEAPER_WITHOUT;
    if (history->skips_left == 0 || clock_ms() > history->failed_at + FORGET_FAILURES_MS)
        return NULL;
    history->skips_left--;
    stats_record(plan->is_grouped ? OPERATION_GpuAgg : OPERATION_GpuScan, history->failure, 0,
                 (Stopwatch){0});
    return "its last executions fell back";
}

void history_note_attempt(const OffloadPlan *plan, const OffloadResult *failed) {
    History *history = history_of(plan);

    history->cheap_count = 0;
    /* Finding that the engine is down costs nothing, and it is soon back. */
    if (!failed || failed->outcome.fallback == FALLBACK_UNAVAILABLE) {
        history->failures = history->skips_left = 0;
        return;
    }
    history->failure = failed->outcome;
    history->failed_at = clock_ms();
    history->failures = Min(history->failures + 1, bit_length(MAX_SKIPPED));
    history->skips_left = history->failures > 1 ? 1 << (history->failures - 1) : 0;
}

void history_note_cheap(const OffloadPlan *plan) {
    History *history = history_of(plan);

    if (history->statement != GetCurrentStatementStartTimestamp())
        history->cheap_count = 0;
    history->statement = GetCurrentStatementStartTimestamp();
    history->cheap_count = Min(history->cheap_count + 1, FREE_ESTIMATES);
    history->estimated_at_ns = clock_ns();
}
