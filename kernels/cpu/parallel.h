/* The one place where the CPU kernels share out work and look for interrupts. */
#pragma once

#include <stdatomic.h>

#include "kernels/primitives.h"

/* Elements for one task: enough to hide the cost of handing it out. A multiple of 64. */
#define TASK_SIZE ((size_t)65536)

/* Must not allocate or fail. Each thread gets its ranges in ascending order. */
typedef void TaskFunction(void *context, size_t begin, size_t end, int thread);

typedef struct Loop {
    TaskFunction *function;
    void *context;
    size_t count, grain;
    int threads; /* each has a number below this, which no other has at the same time */
    const volatile sig_atomic_t *interrupted;
    atomic_size_t next;
} Loop;

static inline bool loop_goes_on(const Loop *loop) {
    return loop->next < loop->count && !*loop->interrupted;
}

/* Runs the next task, if there is one. Returns whether the loop goes on. */
bool loop_run_task(Loop *loop, int thread);

/* The number of threads that `parallel_for` uses at most. */
static inline int parallel_threads(const Workspace *workspace, size_t count, size_t grain) {
    return count <= grain ? 1 : (int)LESSER((size_t)workspace->threads, divide_up(count, grain));
}

/* Calls `function` on each `grain` items of `count`. */
void parallel_for(Workspace *workspace, size_t count, size_t grain, TaskFunction *function,
                  void *context);
