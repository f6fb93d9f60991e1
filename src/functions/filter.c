/* gpu_filter and gpu_count. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/functions/comparison.h"
#include "src/functions/elements.h"

/* Returns the number of matches, and with `rows` adds them there. */
static int64 filter_in_postgres(Operation operation, Input *array, Comparison *comparison,
                                Rows *rows) {
    Stopwatch stopwatch = stats_start(array->shape.count);
    Elements elements = elements_unpack(array);
    int64 matches = 0;

    for (int position = 0; position < elements.count; position++) {
        CHECK_FOR_INTERRUPTS();
        if (elements.nulls[position] || !comparison_holds(comparison, elements.values[position]))
            continue;
        matches++;
        if (rows)
            rows_add(rows, (Datum[]){subscript_datum(array, position), elements.values[position]},
                     NULL);
    }
    stats_record(operation, (Outcome){SITE_POSTGRES}, elements.count, stopwatch);
    return matches;
}

SQL_FUNCTION(gpu_filter) {
    Job job = {JOB_RANGE_FILTER};
    Input array;
    JobResult result;

    input_from_array(&array, PG_GETARG_DATUM(0));
    Comparison *comparison = comparison_prepare(fcinfo, &array);
    if (comparison_as_range(comparison, &array, &job)) {
        dispatch_job(OPERATION_gpu_filter, &job, &array, 1, 0, &result);
        return return_elements(fcinfo, &array, &result);
    }
    Rows rows = rows_begin(fcinfo);
    filter_in_postgres(OPERATION_gpu_filter, &array, comparison, &rows);
    return rows_end(&rows);
}

SQL_FUNCTION(gpu_count) {
    Job job = {JOB_RANGE_COUNT};
    Input array;
    JobResult result;

    input_from_array(&array, PG_GETARG_DATUM(0));
    Comparison *comparison = comparison_prepare(fcinfo, &array);
    if (!comparison_as_range(comparison, &array, &job))
        PG_RETURN_INT64(filter_in_postgres(OPERATION_gpu_count, &array, comparison, NULL));
    dispatch_job(OPERATION_gpu_count, &job, &array, 1, 0, &result);
    PG_RETURN_INT64(result.count);
}
