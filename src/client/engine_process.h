/* The supervisor's child: starts the engine, replaces one that has failed, and backs off. */
#pragma once

#include "src/protocol/requests.h"

/* The longest that the supervisor may sleep between two calls of engine_process_tend. */
#define ENGINE_CHECK_INTERVAL_MS 1000

/* What each engine inherits. */
typedef struct Inheritance {
    Board *board;
    int board_fd, listener;
} Inheritance;

/* While there is no engine. */
typedef struct Outage {
    Greeting refusal;
    int64 next_start_at;
} Outage;

/* Starts, checks or replaces the engine, as is due. Returns NULL if there is one now. */
const Outage *engine_process_tend(const Inheritance *inheritance);

/* Kills the engine and reaps it. Safe in a signal handler. */
void engine_process_end(void);
