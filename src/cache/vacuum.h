/* The VACUUM that marks a table's blocks all-visible, so that they can be cached. */
#pragma once

/*
 * For a background worker, in a transaction of its own: like VACUUM, it commits that and starts
 * another. Unless it `waits`, it leaves a locked table alone.
 */
void vacuum_for_cache(Oid relation, bool waits);
