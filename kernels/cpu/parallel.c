#include "kernels/cpu/parallel.h"

#include <stdatomic.h>

/* The backend compiles this without OpenMP: it must stay single-threaded. */
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

void parallel_for(Workspace *workspace, size_t count, size_t grain, TaskFunction *function,
                  void *context) {
    if (count <= grain) {
        if (count > 0)
            function(context, 0, count, 0);
        return;
    }

    atomic_size_t next = 0;
    while (next < count) {
#ifdef _OPENMP
        /* A team of constant size lets OpenMP keep its threads between loops. */
#pragma omp parallel num_threads(workspace->threads)
#endif
        if (omp_get_thread_num() < parallel_threads(workspace, count, grain)) {
            do {
                size_t begin = atomic_fetch_add(&next, grain);
                if (begin >= count)
                    break;
                function(context, begin, LESSER(begin + grain, count), omp_get_thread_num());
            } while (!*workspace->interrupted);
        }
        if (*workspace->interrupted)
            workspace->handle_interrupt(workspace);
    }
}
