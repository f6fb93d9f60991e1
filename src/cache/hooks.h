/* Makes the cache follow a transaction's choices and drops, once it commits. */
#pragma once

/* At the commit, the table is then loaded if it is chosen, and otherwise leaves the cache. */
void settle_at_commit(Oid relation);
