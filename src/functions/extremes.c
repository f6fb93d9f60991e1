/* gpu_argmin, gpu_argmax, gpu_smallest and gpu_largest. */
#include "postgres.h"

#include "src/functions/arguments.h"
#include "src/functions/elements.h"

typedef struct Best {
    Elements elements;
    uint32 *positions;
    int count;
} Best;

static Best find_best_in_postgres(FunctionCallInfo fcinfo, Operation operation, Input *array,
                                  const Job *job) {
    Stopwatch stopwatch = stats_start(array->shape.count);
    Elements elements = elements_unpack(array);
    uint32 *positions;
    int count = elements_find_best(&elements, PG_GET_COLLATION(), job->order.greatest,
                                   job->order.skip_nan, (int)job->order.limit, &positions);

    stats_record(operation, (Outcome){SITE_POSTGRES}, array->shape.count, stopwatch);
    return (Best){elements, positions, count};
}

static Datum find_extreme(FunctionCallInfo fcinfo, Operation operation, const Job *job) {
    Input array;
    JobResult result;

    input_from_array(&array, PG_GETARG_DATUM(0));
    if (array.is_native) {
        dispatch_job(operation, job, &array, 1, 0, &result);
    } else {
        Best best = find_best_in_postgres(fcinfo, operation, &array, job);
        result.position = best.count > 0 ? best.positions[0] : NO_POSITION;
    }
    if (result.position == NO_POSITION)
        PG_RETURN_NULL();
    return subscript_datum(&array, result.position);
}

SQL_FUNCTION(gpu_argmin) {
    static const Job job = {JOB_EXTREME, .order = {.limit = 1}};
    return find_extreme(fcinfo, OPERATION_gpu_argmin, &job);
}

SQL_FUNCTION(gpu_argmax) {
    static const Job by_skip_nan[] = {{JOB_EXTREME, .order = {true, false, 1}},
                                      {JOB_EXTREME, .order = {true, true, 1}}};
    return find_extreme(fcinfo, OPERATION_gpu_argmax, &by_skip_nan[PG_GETARG_BOOL(1)]);
}

static Datum list_best(FunctionCallInfo fcinfo, Operation operation, bool greatest) {
    const double sort_ns_per_element = 30;
    int32 limit = PG_GETARG_INT32(1);
    Job job = {JOB_BEST, .order = {.greatest = greatest, .limit = limit}};
    Input array;
    JobResult result;

    if (limit < 0)
        raise_bad_argument(errmsg("k is %d, but must not be negative", limit),
                           errhint("k is the number of elements to return."));
    input_from_array(&array, PG_GETARG_DATUM(0));
    if (array.is_native) {
        dispatch_job(operation, &job, &array, 1,
                     sort_ns_per_element * Min(job.order.limit, array.shape.count), &result);
        return return_elements(fcinfo, &array, &result);
    }

    Best best = find_best_in_postgres(fcinfo, operation, &array, &job);
    Rows rows = rows_begin(fcinfo);
    for (int place = 0; place < best.count; place++)
        rows_add(&rows,
                 (Datum[]){subscript_datum(&array, best.positions[place]),
                           best.elements.values[best.positions[place]]},
                 NULL);
    return rows_end(&rows);
}

SQL_FUNCTION(gpu_smallest) {
    return list_best(fcinfo, OPERATION_gpu_smallest, false);
}

SQL_FUNCTION(gpu_largest) {
    return list_best(fcinfo, OPERATION_gpu_largest, true);
}
