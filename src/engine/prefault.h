/* Takes the page faults of fresh memory on other threads, while the caller fills it in order. */
#pragma once

#include <stddef.h>

/* Leaves the contents alone. Each thread can have one such task at a time. */
void prefault_start(void *memory, size_t size, int threads);

/* Call it before the memory is freed. Does nothing without a task. */
void prefault_stop(void);
