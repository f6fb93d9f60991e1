/* Waking a sleeping core can take as long as the GPU takes for a query, so short waits poll. */
#pragma once

#include <poll.h>
#include <sched.h>

#include "src/clock.h"

#define BRIEF_POLLING_NS 200000
#define DEVICE_POLLING_NS 3000000

/* Returns once the socket is readable, or at the deadline. It yields to any other work. */
static inline void poll_socket(int socket, int64_t deadline_ns) {
    while (clock_ns() < deadline_ns && poll(&(struct pollfd){socket, POLLIN}, 1, 0) == 0)
        sched_yield();
}
