#include "kernels/cpu/parallel.h"

bool loop_run_task(Loop *loop, int thread) {
    size_t begin = atomic_fetch_add(&loop->next, loop->grain);

    if (begin < loop->count)
        loop->function(loop->context, begin, LESSER(begin + loop->grain, loop->count), thread);
    return loop_goes_on(loop);
}

void parallel_for(Workspace *workspace, size_t count, size_t grain, TaskFunction *function,
                  void *context) {
    if (count <= grain) {
        if (count > 0)
            function(context, 0, count, 0);
        return;
    }

    Loop loop = {function,
                 context,
                 count,
                 grain,
                 parallel_threads(workspace, count, grain),
                 workspace->interrupted};
    while (loop.next < count) {
        if (workspace->threads > 1)
            workspace->run_loop(&loop);
        else
            loop_run_task(&loop, 0);
        if (*workspace->interrupted)
            workspace->handle_interrupt(workspace);
    }
}
