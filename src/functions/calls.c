#include "postgres.h"

#include "access/transam.h"
#include "utils/lsyscache.h"

#include "src/functions/calls.h"

PGFunction own_function(Oid function) {
    const char *name = function >= FirstNormalObjectId ? get_func_name(function) : NULL;
    FmgrInfo info;

    /* By name first, because looking a function up can load its library. */
    if (!name || strncmp(name, "gpu", 3) != 0)
        return NULL;
    fmgr_info(function, &info);
    return info.fn_addr;
}
