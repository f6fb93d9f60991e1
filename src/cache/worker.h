/* Short-lived background workers, which vacuum and load the tables of one database. */
#pragma once

#include "postmaster/bgworker.h"

typedef enum Task {
    TASK_MAINTAIN, /* all tables, gently */
    TASK_VACUUM,   /* the tables named, for a backend that holds their cache locks and waits */
    TASK_LOAD,     /* the tables named, which were just chosen; with none named, all chosen ones */
} Task;

#define MAX_ORDERED_TABLES 28

typedef struct WorkOrder {
    Task task;
    Oid database;
    int table_count;
    Oid tables[MAX_ORDERED_TABLES];
} WorkOrder;

/* Returns false if no worker slot is free. `handle` may be NULL. */
bool worker_launch(const WorkOrder *order, BackgroundWorkerHandle **handle);

/* Starts the engine and the background work for this database, without waiting for either. */
void worker_start_soon(void);

extern PGDLLEXPORT void gpuagg_worker_main(Datum unused);
