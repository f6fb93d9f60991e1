/* The list of tables that were chosen for the cache: the table gpuagg_cached_tables. */
#pragma once

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

#include "src/cache/choice_type.h"

void choices_init(void);

/* Whether this database has the extension. It is cheap, and waits for no lock. */
bool extension_is_created(void);

/* The table itself, or if it is partitioned, those below it that are not. By OID, and unlocked. */
List *leaf_tables(Oid relation);

/* Itself, or as a partition of one that is. It keeps the list for a second, or until it changes. */
bool table_is_chosen(Oid relation);

/* Makes the next call read the list again. */
void choices_forget(void);

/* Reads the list now. Returns false if it is locked: then the last copy, if any, stays in use. */
bool choices_refresh(void);

/* Their OIDs, with the leaves of those that are partitioned. Some may have been dropped. */
List *chosen_tables(void);

/* Those that are chosen, still there, and of a type that the cache can hold. */
Bitmapset *chosen_attributes(Relation relation);

/* Replaces a table's choice; NULL removes it. The caller holds the table's cache lock. */
void choose_attributes(Oid relation, const Bitmapset *attributes);

/* The same for a dropped table, but it never waits. What it leaves, the background removes. */
void remove_choice_unless_locked(Oid relation);
