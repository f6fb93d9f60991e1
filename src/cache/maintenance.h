/* What a background worker does: it vacuums, loads and drops the cached tables of its database. */
#pragma once

#include "src/cache/worker.h"

/* Call it outside any transaction. An error with one table is logged, and the next has its turn. */
void maintenance_run(const WorkOrder *order);
