/*
 * The databases that have cached tables are posted on the board. The supervisor starts a
 * short-lived worker for each from time to time, and the engine drops the tables of any that is not
 * posted.
 */
#pragma once

#include "src/protocol/board.h"

/* These need the board of a connection. The first returns false if that is full. */
bool schedule_this_database(void);
void unschedule_this_database(void);

/* Keeps the workers from loading or vacuuming a damaged table of this database for a while. */
void postpone_table(Oid relation);
bool table_is_postponed(Oid relation);

/* The list is also kept in a file, so that the cache refills after a restart of the server. */
bool schedule_is_saved(void);
void schedule_restore(Board *board);
void schedule_save(const Board *board);

/* Makes every database due, for a new engine. */
void schedule_all_now(void);

/* For the supervisor: starts the workers that are due. Returns the ms until it should run again. */
long schedule_run(Board *board);
