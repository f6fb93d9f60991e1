#include "src/engine/prefault.h"

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/portable.h"
#include "src/huge_pages.h"

#define PAGE_SIZE 4096
/* Enough to stay ahead of TOAST in a virtual machine, where faults are slowest. */
#define MAX_THREADS 8

typedef struct Task {
    volatile atomic_char *memory;
    size_t size;
    atomic_size_t next;
    pthread_t threads[MAX_THREADS];
    int thread_count;
} Task;

static _Thread_local Task own_task;

static void *touch_pages(void *context) {
    Task *task = context;
    size_t begin;

    while ((begin = atomic_fetch_add(&task->next, HUGE_PAGE_SIZE)) < task->size)
        for (size_t at = begin; at < LESSER(begin + HUGE_PAGE_SIZE, task->size); at += PAGE_SIZE)
            atomic_fetch_or_explicit(&task->memory[at], 0, memory_order_relaxed);
    return NULL;
}

void prefault_start(void *memory, size_t size, int threads) {
    Task *task = &own_task;

    /* The caller gets to the first huge page before any other thread could. */
    *task = (Task){memory, size, HUGE_PAGE_SIZE};
    threads = (int)LESSER((size_t)LESSER(threads, MAX_THREADS), size / HUGE_PAGE_SIZE);
    while (task->thread_count < threads &&
           pthread_create(&task->threads[task->thread_count], NULL, touch_pages, task) == 0)
        task->thread_count++;
}

void prefault_stop(void) {
    own_task.next = own_task.size;
    while (own_task.thread_count > 0)
        pthread_join(own_task.threads[--own_task.thread_count], NULL);
}
