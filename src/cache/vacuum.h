/* The VACUUM that marks a table's blocks all-visible, so that they can be cached. */
#pragma once

#include "utils/relcache.h"

/* NULL, or a sentence that says why the table is left to autovacuum. */
const char *vacuum_refusal(Relation relation);

/*
 * For a background worker, in a transaction of its own: like VACUUM, it commits that and starts
 * another. The table must be a chosen one. Unless it `waits`, it leaves a locked table alone.
 */
void vacuum_for_cache(Oid relation, bool waits);
