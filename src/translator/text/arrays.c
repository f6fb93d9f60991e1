/* gpuagg's own functions on an array or bytea column: the engine runs them for all rows at once. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "src/functions/calls.h"
#include "src/functions/comparison.h"
#include "src/translator/groups/grouping.h"
#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

/* A float sum outside these powers of two fails, so that a sum of such sums has few limbs. */
#define GREATEST_SUM_BIT 200
#define LEAST_SUM_BIT (-200)
#define MANTISSA_BITS 52

/* The call with its other arguments, or NULL if it is never made or one of them is NULL. */
static FunctionCallInfo prepare_call(Translator *translator, FuncExpr *expr) {
    int count = list_length(expr->args);
    FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(count));
    FmgrInfo *function = palloc(sizeof *function);

    fmgr_info(expr->funcid, function);
    fmgr_info_set_expr((Node *)expr, function);
    InitFunctionCallInfoData(*call, function, count, expr->inputcollid, NULL, NULL);
    for (int arg = 1; arg < count; arg++) {
        call->args[arg].value =
            evaluate_now(translator, list_nth(expr->args, arg), &call->args[arg].isnull);
        if (call->args[arg].isnull)
            return NULL;
    }
    return call;
}

typedef struct JobReading {
    PGFunction function;
    FunctionCallInfo call;
    Oid type;
    EntryJob *job;
    bool is_taken;
} JobReading;

static void read_job(void *argument) {
    JobReading *reading = argument;
    PGFunction function = reading->function;
    FunctionCallInfo call = reading->call;
    EntryJob *job = reading->job;
    Input array;

    if (function == gpu_crc_count) {
        read_crc_job(call, job);
        return;
    }
    input_from_array(&array,
                     PointerGetDatum(construct_empty_array(get_element_type(reading->type))));
    job->type = array.shape.type;
    job->job.kind = function == gpu_count ? JOB_RANGE_COUNT
                    : function == gpu_sum ? JOB_SUM
                                          : JOB_EXTREME;
    if (function == gpu_argmax) {
        job->job.order.greatest = true;
        job->job.order.skip_nan = DatumGetBool(call->args[1].value);
    }
    array.shape.count = PG_INT32_MAX; /* a range pays off for so many */
    if (function == gpu_count)
        reading->is_taken =
            comparison_as_range(comparison_prepare(call, &array), &array, &job->job);
}

static Value float_sum_value(Translator *translator, Term *sum) {
    Term *magnitude = binary(OP_MAX, sum, with_constant(OP_XOR, sum, -1));
    Term *is_too_small = in_range(magnitude, 1, float64_to_ordered(ldexp(1, LEAST_SUM_BIT)));
    Term *is_too_large = in_range(magnitude, float64_to_ordered(ldexp(1, GREATEST_SUM_BIT)),
                                  float64_to_ordered(INFINITY) - 1);

    fail_if(translator, either(is_too_small, is_too_large));
    return float_value(FLOAT8OID, sum, LEAST_SUM_BIT - MANTISSA_BITS, GREATEST_SUM_BIT, false);
}

static Value map_job(Translator *translator, const Value *column, const EntryJob *job, Oid type) {
    TermTable *table = palloc(sizeof *table);
    Term *guard = translator->guard;

    *table = (TermTable){translator->facts[column->dictionary].dictionary_size, TABLE_OF_JOB, job,
                         column->dictionary};
    Term *result = look_up_code(table, column, INT64_MIN, INT64_MAX);
    bool is_count = job->job.kind == JOB_RANGE_COUNT || job->job.kind == JOB_CRC_COUNT;
    Term *null = is_count ? constant(false) : equals(result, ENTRY_NULL);

    fail_if(translator, equals(result, ENTRY_FAILS));
    translator->guard = both(guard, negation(null));
    Value value =
        type == FLOAT8OID ? float_sum_value(translator, result)
        : type == NUMERICOID
            ? plain_value(type, result)
            : plain_value(type, term_assume(result, is_count ? 0 : PG_INT32_MIN, PG_INT32_MAX));
    translator->guard = guard;
    value.null = either(column->null, null);
    return value;
}

bool translate_own_function(Translator *translator, FuncExpr *expr, Value *result) {
    PGFunction function = own_function(expr->funcid);
    Term *guard = translator->guard;

    if ((function != gpu_argmin && function != gpu_argmax && function != gpu_count &&
         function != gpu_sum && function != gpu_crc_count) ||
        !as_dictionary_column(linitial(expr->args)) || translator->stage.input_words > 0 ||
        !is_column_free((Expr *)list_copy_tail(expr->args, 1)))
        return false;

    Value column = translate_expr(translator, linitial(expr->args));
    FunctionCallInfo call = prepare_call(translator, expr);
    JobReading reading = {function, call, column.type, palloc0(sizeof(EntryJob)), true};
    bool has_arguments_to_parse = list_length(expr->args) > 2;

    /* Bad arguments raise their error only if some row makes the call. */
    translator->guard = both(guard, negation(column.null));
    bool is_called = call && translator->stage.rows > 0 &&
                     (!has_arguments_to_parse || some_row_is_guarded(translator));
    if (is_called && has_arguments_to_parse)
        trap_errors(translator, NULL, read_job, &reading);
    else if (is_called)
        read_job(&reading);
    if (reading.is_taken)
        *result = is_called ? map_job(translator, &column, reading.job, expr->funcresulttype)
                            : null_value(expr->funcresulttype);
    translator->guard = guard;
    return reading.is_taken;
}
