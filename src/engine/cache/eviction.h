/* Keeps the column cache within the budgets. */
#pragma once

#include "src/engine/store.h"

extern const Reclaimer cache_reclaimer;

/* Follows a lowered budget, and drops the tables of databases that have gone. */
void cache_tidy(void);
