/* gpu_enumerate. */
#include "postgres.h"

#include "src/decimal.h"
#include "src/functions/rows.h"

SQL_FUNCTION(gpu_enumerate) {
    Job job = {JOB_ENUMERATE};
    Input mask;
    JobResult result;

    if (!decimal_to_counter(PG_GETARG_DATUM(1), &job.first))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("first does not fit the counter"),
                errhint("It must be a whole number from 0 to 2^256 - 1."));
    input_from_array(&mask, PG_GETARG_DATUM(0));
    dispatch_job(OPERATION_gpu_enumerate, &job, &mask, 1, 0, &result);
    if (result.overflow)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("the numbers would pass 2^256 - 1"), errhint("Start from a lower first."));

    const uint32 *positions = result.parts[PART_POSITIONS].data;
    const uint64_t *number = result.parts[PART_VALUES].data;
    int words = (int)(result.parts[PART_VALUES].size / sizeof *number / Max(result.count, 1));
    Rows rows = rows_begin(fcinfo);
    for (uint32 index = 0; index < result.count; index++, number += words)
        rows_add(
            &rows,
            (Datum[]){subscript_datum(&mask, positions[index]), decimal_from_words(number, words)},
            NULL);
    return rows_end(&rows);
}
