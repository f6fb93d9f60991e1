/* Runs kernels outside a server, for the comparison of engines and for the kernel benchmarks. */
#pragma once

#include <err.h>
#include <stdlib.h>

#include "src/engine/scratch.h"

/* A workspace on the GPU, or with so many threads on the CPU. NULL if there is no GPU. */
static inline Scratch *harness_scratch(Place place, int threads) {
    static Board own_board = {.budgets = {INT64_MAX, AUTOMATIC_BUDGET}};
    static const sig_atomic_t never_cancelled;
    const char *reason;

    board = &own_board;
    if (place == PLACE_DEVICE && !engine_device(&reason))
        return NULL;

    Scratch *scratch = calloc(1, sizeof *scratch);
    scratch_init(scratch, &never_cancelled);
    scratch->staging = aligned_alloc(4096, scratch->staging_size = 4096);
    if (place == PLACE_DEVICE)
        scratch_use_device(scratch, engine_device(&reason));
    else
        scratch_use_host(scratch, threads);
    return scratch;
}

/* For `main`, whose frame outlives the work. */
#define EXIT_ON_FAILURE(scratch)            \
    if (setjmp((scratch)->on_failure) != 0) \
    errx(EXIT_FAILURE, "%s", (scratch)->detail)

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}
