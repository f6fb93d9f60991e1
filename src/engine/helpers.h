/* One team of threads, which helps all sessions with the loops of the CPU's kernels. */
#pragma once

#include "kernels/cpu/parallel.h"

/* The cores that this process may use. */
int helpers_core_count(void);

/* Works on the loop, with the helpers that are its share. Returns once none of them is in it. */
void helpers_run_loop(Loop *loop);
