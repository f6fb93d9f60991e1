/* Makes the cache follow a transaction's choices and drops, once it commits. */
#pragma once

/* Called once, when the library is loaded. */
void cache_init(void);

/* At the commit, the table is then loaded if it is chosen, and otherwise leaves the cache. */
void settle_at_commit(Oid relation);
