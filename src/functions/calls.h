/* The SQL functions that a table query can run over all its rows at once, and their jobs. */
#pragma once

#include "kernels/table/entry_job.h"
#include "src/functions/rows.h"

extern PGDLLEXPORT Datum gpu_argmin(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum gpu_argmax(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum gpu_count(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum gpu_sum(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum gpu_crc_count(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum gpu_crc_filter(PG_FUNCTION_ARGS);

/* The code behind a function, if it may be one of gpuagg's; else NULL. */
PGFunction own_function(Oid function);

/* From a call's arguments after the first. Raises their errors. */
void read_crc_job(FunctionCallInfo fcinfo, EntryJob *job);
