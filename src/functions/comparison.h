/* `element op operand`, meaning exactly what it means in SQL, for gpu_filter and gpu_count. */
#pragma once

#include "src/functions/rows.h"

typedef struct Comparison Comparison;

/* For a call with the arguments (arr, op, operand). It is cached with the function. */
Comparison *comparison_prepare(FunctionCallInfo fcinfo, const Input *array);

/* Sets the job's range of keys. Returns false if the elements are to be tested one by one. */
bool comparison_as_range(Comparison *comparison, const Input *array, Job *job);

bool comparison_holds(Comparison *comparison, Datum element);
