#include "postgres.h"

#include "fmgr.h"
#include "utils/lsyscache.h"

#include "standin.h"

PG_MODULE_MAGIC;

void _PG_init(void);

void _PG_init(void) {
    replace_init();
    expand_init();
    rework_init();
}

Oid companion_of(Oid table, const char *suffix) {
    char *name = psprintf("%s%s", get_rel_name(table), suffix);
    return get_relname_relid(name, get_rel_namespace(table));
}

CustomPath *make_custom_path(const Path *like, const CustomPathMethods *methods) {
    CustomPath *custom = makeNode(CustomPath);
    custom->path = *like;
    custom->path.type = T_CustomPath;
    custom->path.pathtype = T_CustomScan;
    custom->path.parallel_aware = custom->path.parallel_safe = false;
    custom->path.parallel_workers = 0;
    custom->methods = methods;
    return custom;
}
