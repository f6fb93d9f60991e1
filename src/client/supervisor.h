/* The background worker that keeps an engine running, and schedules the cache's workers. */
#pragma once

#include "postmaster/bgworker.h"

/* Asks the postmaster for a supervisor. NULL if no worker slot is free. Spare ones just exit. */
BackgroundWorkerHandle *supervisor_launch(void);

extern PGDLLEXPORT void gpuagg_supervisor_main(Datum unused);

/* Launches it if there is none, and tables were cached before the server's restart. */
void supervisor_resume(void);
