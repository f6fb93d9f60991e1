/* Finds out whether another extension, such as TimescaleDB or Citus, has taken a table over. */
#pragma once

#include "utils/relcache.h"

/* Then the table's own heap may not hold its rows, and no query would use its cache. */
bool is_planned_by_another_extension(Relation relation);
