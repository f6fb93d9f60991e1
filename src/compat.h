/* The differences between PostgreSQL 15 and 18. Include it after postgres.h. */
#pragma once

#include "fmgr.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "gpuagg supports PostgreSQL 15 to 18"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define relation_locator(relation) ((relation)->rd_locator)
#define relation_tablespace(relation) ((relation)->rd_locator.spcOid)
#define relation_file_number(relation) ((relation)->rd_locator.relNumber)
#else
#define relation_locator(relation) ((relation)->rd_node)
#define relation_tablespace(relation) ((relation)->rd_node.spcNode)
#define relation_file_number(relation) ((relation)->rd_node.relNode)
#endif

#if PG_VERSION_NUM >= 170000
#define named_wait_event(name) WaitEventExtensionNew(name)
#else
#define named_wait_event(name) PG_WAIT_EXTENSION
#endif

#if PG_VERSION_NUM >= 180000
#define toast_snapshot(storage) get_toast_snapshot()
#else
#define toast_snapshot(storage) (init_toast_snapshot(storage), (storage))
#endif

/* Starts the definition of a function that SQL calls. */
#define SQL_FUNCTION(name)                           \
    extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                       \
    Datum name(PG_FUNCTION_ARGS)
