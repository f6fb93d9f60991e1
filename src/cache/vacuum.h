/* The VACUUM that marks a table's blocks all-visible, so that they can be cached. */
#pragma once

#include "utils/relcache.h"

/* Such code need never return, and then the worker would be lost to all other tables. */
bool vacuum_runs_user_code(Relation relation);

/*
 * For a background worker, in a transaction of its own: like VACUUM, it commits that and starts
 * another. It runs no code of a user. Unless it `waits`, it leaves a locked table alone.
 */
void vacuum_for_cache(Oid relation, bool waits);
