/* gpu_sum, and the sums of gpu_group_agg. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/numeric.h"

#include "src/decimal.h"
#include "src/functions/sum.h"

bool is_number_type(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
           type == FLOAT8OID || type == NUMERICOID;
}

void require_sum_type(const Input *array, Oid declared) {
    /* An array of a domain can reach the polymorphic declaration, whose sum is a numeric. */
    if (array->is_native && element_is_float(array->shape.type) && declared != FLOAT8OID)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot add up elements of type %s", format_type_be(array->element_type)),
                errhint("Cast the array to double precision[]."));
}

Datum sum_datum(const Sum *sum, ElementType type) {
    if (!element_is_float(type))
        return decimal_from_int128((__int128)sum->limbs.high * (INT64_C(1) << 32) + sum->limbs.low,
                                   0, 0);
    if (sum->flags & SUM_OVERFLOW)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value out of range: overflow"),
                errhint("The sum does not fit double precision. Cast the array to numeric[]."));
    return Float8GetDatum(sum->pair.high);
}

Datum sum_numerics(const Elements *elements, Positions positions) {
    Datum sum = NumericGetDatum(int64_to_numeric(0));

    for (uint32 index = 0; index < positions.count; index++) {
        uint32 position = position_at(positions, index);
        CHECK_FOR_INTERRUPTS();
        if (elements->nulls[position])
            continue;
        Datum previous = sum;
        sum = DirectFunctionCall2(numeric_add, previous, elements->values[position]);
        pfree(DatumGetPointer(previous));
    }
    return sum;
}

Datum average_datum(Datum sum, bool is_float, int64 count) {
    if (is_float)
        return Float8GetDatum(DatumGetFloat8(sum) / (double)count);
    return DirectFunctionCall2(numeric_div, sum, NumericGetDatum(int64_to_numeric(count)));
}

static Datum sum_in_postgres(FunctionCallInfo fcinfo, Input *array) {
    Stopwatch stopwatch = stats_start(array->shape.count);
    Elements elements = elements_unpack(array);
    Datum sum = sum_numerics(&elements, (Positions){NULL, elements.count, 1});

    stats_record(OPERATION_gpu_sum, (Outcome){SITE_POSTGRES}, elements.count, stopwatch);
    fcinfo->isnull = elements.count == 0 || !memchr(elements.nulls, false, elements.count);
    return sum;
}

SQL_FUNCTION(gpu_sum) {
    static const Job job = {JOB_SUM};
    const double float_ns_per_element = 0.6;
    Input array;
    JobResult result;

    input_from_array(&array, PG_GETARG_DATUM(0));
    require_sum_type(&array, get_fn_expr_rettype(fcinfo->flinfo));
    if (!is_number_type(array.base_type))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot add up elements of type %s", format_type_be(array.element_type)),
                errhint("gpu_sum takes arrays of integers, floats and numeric."));
    if (!array.is_native)
        return sum_in_postgres(fcinfo, &array);

    dispatch_job(OPERATION_gpu_sum, &job, &array, 1,
                 element_is_float(array.shape.type) ? float_ns_per_element * array.shape.count : 0,
                 &result);
    if (result.count == 0)
        PG_RETURN_NULL();
    return sum_datum(&result.sum, array.shape.type);
}
