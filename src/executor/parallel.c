/*
 * A GpuScan over a parallel scan, as below a join. The leader asks the engine before the workers
 * start. Then all processes take batches of the rows' locations, or else all run PostgreSQL's scan.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"

#include "src/executor/state.h"

#define BATCH_ROWS 256
/* The leader fetches so many in the time that a worker takes to start. */
#define MAX_ROWS_WITHOUT_WORKERS 5000

struct SharedRows {
    Way way;
    uint64 count;
    pg_atomic_uint64 next;
    uint64 locations[];
};

static uint64 found_rows(const OffloadState *state) {
    return state->way == WAY_ENGINE ? state->results->rows.count : 0;
}

Size estimate_shared_rows(CustomScanState *node, ParallelContext *team) {
    OffloadState *state = (OffloadState *)node;

    choose_way(state);
    if (found_rows(state) * sizeof(uint64) > get_hash_memory_limit())
        choose_postgres(state, "the rows' locations do not fit in work_mem");
    return sizeof(SharedRows) + found_rows(state) * sizeof(uint64);
}

void share_rows(CustomScanState *node, ParallelContext *team, void *memory) {
    OffloadState *state = (OffloadState *)node;
    SharedRows *shared = state->shared = memory;

    shared->way = state->way;
    shared->count = found_rows(state);
    pg_atomic_init_u64(&shared->next, 0);
    for (uint64 row = 0; row < shared->count; row++)
        shared->locations[row] = *spooled_row(&state->results->rows, row);
    spools_reset(&state->spools);
    if (state->way == WAY_ENGINE && state->plan->spares_workers &&
        shared->count <= MAX_ROWS_WITHOUT_WORKERS)
        ReinitializeParallelWorkers(team, 0);
}

/* Other parameters could give more rows than the shared memory has room for. */
void unshare_rows(CustomScanState *node, ParallelContext *team, void *memory) {
    SharedRows *shared = memory;

    choose_postgres((OffloadState *)node, "a parallel plan runs it more than once");
    shared->way = WAY_POSTGRES;
    ReinitializeParallelWorkers(team, team->nworkers);
}

void attach_shared_rows(CustomScanState *node, shm_toc *contents, void *memory) {
    ((OffloadState *)node)->shared = memory;
}

Way shared_way(const SharedRows *shared) {
    return shared->way;
}

bool next_shared_location(OffloadState *state, uint64 *location) {
    SharedRows *shared = state->shared;

    if (state->next_row == state->claimed_end) {
        state->next_row = pg_atomic_fetch_add_u64(&shared->next, BATCH_ROWS);
        state->claimed_end = state->next_row + BATCH_ROWS;
    }
    if (state->next_row >= shared->count)
        return false;
    *location = shared->locations[state->next_row++];
    return true;
}
