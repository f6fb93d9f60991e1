#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "src/functions/rows.h"

#define MAX_RESULT_COLUMNS 16

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "gpuagg needs a 64-bit machine");

Rows rows_begin(FunctionCallInfo fcinfo) {
    ReturnSetInfo *info = (ReturnSetInfo *)fcinfo->resultinfo;

    if (!info || !IsA(info, ReturnSetInfo) || !(info->allowedModes & SFRM_Materialize) ||
        !info->expectedDesc)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("set-valued function called in context that cannot accept a set"));
    info->returnMode = SFRM_Materialize;
    return (Rows){info, NULL};
}

void rows_add(Rows *rows, Datum *values, bool *nulls) {
    static bool no_nulls[MAX_RESULT_COLUMNS];
    ReturnSetInfo *info = rows->info;

    /* A call without rows, which is common in a scan, makes no tuplestore. */
    if (!rows->outer_context) {
        rows->outer_context = MemoryContextSwitchTo(info->econtext->ecxt_per_query_memory);
        info->setResult =
            tuplestore_begin_heap(info->allowedModes & SFRM_Materialize_Random, false, work_mem);
        MemoryContextSwitchTo(
            AllocSetContextCreate(rows->outer_context, "gpuagg row", ALLOCSET_DEFAULT_SIZES));
    }
    tuplestore_putvalues(info->setResult, info->expectedDesc, values, nulls ? nulls : no_nulls);
    MemoryContextReset(CurrentMemoryContext);
    CHECK_FOR_INTERRUPTS();
}

Datum rows_end(Rows *rows) {
    if (rows->outer_context)
        MemoryContextDelete(MemoryContextSwitchTo(rows->outer_context));
    return (Datum)0;
}

Datum return_elements(FunctionCallInfo fcinfo, const Input *array, const JobResult *result) {
    const uint32 *positions = result->parts[PART_POSITIONS].data;
    ElementType type = array->shape.type;
    Rows rows = rows_begin(fcinfo);

    for (uint32 index = 0; index < result->count; index++)
        rows_add(&rows,
                 (Datum[]){subscript_datum(array, positions[index]),
                           element_datum(
                               type, element_bits(type, result->parts[PART_VALUES].data, index))},
                 NULL);
    return rows_end(&rows);
}
