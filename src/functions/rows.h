/* Returning rows and elements from the SQL functions. */
#pragma once

#include "fmgr.h"
#include "nodes/execnodes.h"

#include "src/client/dispatch.h"
#include "src/compat.h"

/* The result of a set-returning function. Between rows, the current memory context is reset. */
typedef struct Rows {
    ReturnSetInfo *info;
    MemoryContext outer_context;
} Rows;

/* Make all that must outlast one row before the first call of `rows_add`. */
Rows rows_begin(FunctionCallInfo fcinfo);
/* `nulls` may be NULL if there are none. */
void rows_add(Rows *rows, Datum *values, bool *nulls);
Datum rows_end(Rows *rows);

/* The Datum of an element's bits. */
static inline Datum element_datum(ElementType type, int64 bits) {
    return type == ELEMENT_BYTE ? BoolGetDatum(bits != 0) : (Datum)bits;
}

static inline Datum subscript_datum(const Input *array, uint32 position) {
    return Int32GetDatum(array->lower_bound + (int32)position);
}

/* Returns (idx, value) rows for a result with PART_POSITIONS and PART_VALUES. */
Datum return_elements(FunctionCallInfo fcinfo, const Input *array, const JobResult *result);
