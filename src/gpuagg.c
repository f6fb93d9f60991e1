/* What happens when a backend loads the library. */
#include "postgres.h"

#include "src/cache/hooks.h"
#include "src/compat.h"
#include "src/executor/nodes.h"
#include "src/planner/planner.h"
#include "src/settings.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void _PG_init(void) {
    settings_define();
    cache_init();
    planner_init();
    executor_init();
}
