/* gpu_group_by and gpu_group_agg. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"

#include "src/functions/sum.h"

#define GROUPING_NS_PER_ELEMENT 8.0

/* The arguments. In `inputs`, labels that the kernels do not take are replaced by their ranks. */
typedef struct Grouping {
    Input labels, values; /* as given */
    Input inputs[JOB_MAX_INPUTS];
    Elements label_elements, value_elements; /* unless native */
    uint32 *label_by_rank;
} Grouping;

static void open_arguments(FunctionCallInfo fcinfo, Grouping *grouping) {
    Input *labels = &grouping->labels, *values = &grouping->values;

    input_from_array(labels, PG_GETARG_DATUM(0));
    if (PG_NARGS() == 2) {
        input_from_array(values, PG_GETARG_DATUM(1));
        if (labels->shape.count != values->shape.count ||
            labels->lower_bound != values->lower_bound)
            ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                    errmsg("labels and vals have different bounds"),
                    errdetail("labels has %u elements from subscript %d, and vals %u from %d.",
                              labels->shape.count, labels->lower_bound, values->shape.count,
                              values->lower_bound),
                    errhint("Each label needs a value at the same subscript."));
        grouping->inputs[1] = *values;
        if (!values->is_native)
            grouping->value_elements = elements_unpack(values);
    }
    grouping->inputs[0] = *labels;
    if (!labels->is_native) {
        grouping->label_elements = elements_unpack(labels);
        grouping->label_by_rank =
            elements_rank(&grouping->label_elements, PG_GET_COLLATION(), &grouping->inputs[0]);
    }
}

static Datum label_datum(const Grouping *grouping, int64 bits, bool is_null) {
    if (is_null)
        return (Datum)0;
    return grouping->labels.is_native
               ? element_datum(grouping->labels.shape.type, bits)
               : grouping->label_elements.values[grouping->label_by_rank[bits]];
}

/* An array of `count` elements of a column, from `start` on. */
static Datum slice_of_column(const Column *column, Oid type, uint32 start, uint32 count) {
    size_t size = element_size(column->type), present = 0;

    for (uint32 index = 0; index < count && column->validity; index++)
        present += column_has_value(column, start + index);
    bool has_nulls = column->validity && present < count;
    size_t header = has_nulls ? ARR_OVERHEAD_WITHNULLS(1, count) : ARR_OVERHEAD_NONULLS(1);
    size_t total = header + size * (has_nulls ? present : count);
    ArrayType *array = palloc(total);
    const char *slots = (const char *)column->values + start * size;

    memset(array, 0, header);
    SET_VARSIZE(array, total);
    array->ndim = 1;
    array->dataoffset = has_nulls ? (int32)header : 0;
    array->elemtype = type;
    ARR_DIMS(array)[0] = (int)count;
    ARR_LBOUND(array)[0] = 1;
    char *next = ARR_DATA_PTR(array);
    if (!has_nulls)
        memcpy(next, slots, count * size);
    for (uint32 index = 0; index < count && has_nulls; index++)
        if (column_has_value(column, start + index)) {
            ARR_NULLBITMAP(array)[index / 8] |= 1 << index % 8;
            next = mempcpy(next, slots + index * size, size);
        }
    return PointerGetDatum(array);
}

static Datum array_of_elements(const Elements *elements, const uint32 *positions, int count) {
    Datum *values = palloc(count * sizeof *values);
    bool *nulls = palloc(count * sizeof *nulls);

    for (int index = 0; index < count; index++) {
        values[index] = elements->values[positions[index]];
        nulls[index] = elements->nulls[positions[index]];
    }
    return PointerGetDatum(construct_md_array(values, nulls, 1, &count, (int[]){1}, elements->type,
                                              elements->length, elements->by_value,
                                              elements->alignment));
}

static Groups groups_of(const JobResult *result, uint32 element_count) {
    return (Groups){result->parts[PART_POSITIONS].data, result->parts[PART_STARTS].data,
                    result->count, element_count};
}

/* A group's label and size, from the result of JOB_GROUP_BY. */
static GroupSummary describe_group(const Grouping *grouping, const JobResult *result,
                                   uint32 group) {
    Groups groups = groups_of(result, grouping->labels.shape.count);

    return (GroupSummary){.label = element_bits(grouping->inputs[0].shape.type,
                                                result->parts[PART_LABELS].data, group),
                          .label_is_null = result->last_label_is_null && group + 1 == groups.count,
                          .count = group_end(&groups, group) - groups.starts[group]};
}

SQL_FUNCTION(gpu_group_by) {
    Grouping grouping = {0};
    JobResult result;

    open_arguments(fcinfo, &grouping);
    uint32 count = grouping.labels.shape.count;
    bool has_values = PG_NARGS() == 2, gathers_values = has_values && grouping.values.is_native;
    dispatch_job(OPERATION_gpu_group_by, &(Job){JOB_GROUP_BY, .wants_positions = !gathers_values},
                 grouping.inputs, gathers_values ? 2 : 1, GROUPING_NS_PER_ELEMENT * count, &result);

    Groups groups = groups_of(&result, count);
    Column grouped = {groups.order, NULL, count, ELEMENT_INT32};
    if (gathers_values)
        grouped = (Column){result.parts[PART_VALUES].data, result.parts[PART_VALIDITY].data, count,
                           grouping.values.shape.type};
    for (uint32 index = 0; index < count && !has_values; index++)
        groups.order[index] += grouping.labels.lower_bound;

    Rows rows = rows_begin(fcinfo);
    for (uint32 group = 0; group < groups.count; group++) {
        GroupSummary summary = describe_group(&grouping, &result, group);
        uint32 start = groups.starts[group], size = summary.count;
        Datum elements =
            has_values && !gathers_values
                ? array_of_elements(&grouping.value_elements, groups.order + start, (int)size)
                : slice_of_column(&grouped, has_values ? grouping.values.element_type : INT4OID,
                                  start, size);
        rows_add(&rows,
                 (Datum[]){label_datum(&grouping, summary.label, summary.label_is_null),
                           UInt32GetDatum(start), UInt32GetDatum(size), elements},
                 (bool[]){summary.label_is_null, false, false, false});
    }
    return rows_end(&rows);
}

enum { LABEL, COUNT, COUNT_VALUES, SUM, AVG, MIN, MAX, ARGMIN, ARGMAX, AGG_COLUMNS };

static Datum value_datum(const Grouping *grouping, int64 bits, uint32 position) {
    return grouping->values.is_native ? element_datum(grouping->values.shape.type, bits)
                                      : grouping->value_elements.values[position];
}

/* `members` is needed only for numerics. */
static void add_summary(Rows *rows, const Grouping *grouping, const GroupSummary *summary,
                        Positions members) {
    const Input *values = &grouping->values;
    Datum row[AGG_COLUMNS] = {label_datum(grouping, summary->label, summary->label_is_null),
                              Int64GetDatum(summary->count), Int64GetDatum(summary->count_values)};
    bool nulls[AGG_COLUMNS] = {summary->label_is_null};

    for (int column = SUM; column < AGG_COLUMNS; column++)
        nulls[column] =
            summary->count_values == 0 || (column <= AVG && !is_number_type(values->base_type));
    if (!nulls[SUM]) {
        row[SUM] = values->is_native ? sum_datum(&summary->sum, values->shape.type)
                                     : sum_numerics(&grouping->value_elements, members);
        row[AVG] =
            average_datum(row[SUM], values->is_native && element_is_float(values->shape.type),
                          summary->count_values);
    }
    if (!nulls[MIN]) {
        row[MIN] = value_datum(grouping, summary->min, summary->argmin);
        row[MAX] = value_datum(grouping, summary->max, summary->argmax);
        row[ARGMIN] = subscript_datum(values, summary->argmin);
        row[ARGMAX] = subscript_datum(values, summary->argmax);
    }
    rows_add(rows, row, nulls);
}

/* For values that the kernels do not take: they group the labels, and the rest is done here. */
static void summarize_elements(Rows *rows, Grouping *grouping, Oid collation) {
    uint32 count = grouping->labels.shape.count;
    JobResult result;
    Order order;

    elements_order(&order, &grouping->value_elements, collation, false);
    dispatch_job(OPERATION_gpu_group_agg, &(Job){JOB_GROUP_BY, .wants_positions = true},
                 grouping->inputs, 1, GROUPING_NS_PER_ELEMENT * count, &result);

    Groups groups = groups_of(&result, count);
    for (uint32 group = 0; group < groups.count; group++) {
        GroupSummary summary = describe_group(grouping, &result, group);
        Positions members = {groups.order + groups.starts[group], summary.count, 0};
        /* A comparison may keep memory, so it must not run in that of a row. */
        MemoryContext row_context = MemoryContextSwitchTo(order.support.ssup_cxt);
        elements_summarize(&order, members, &summary);
        MemoryContextSwitchTo(row_context);
        add_summary(rows, grouping, &summary, members);
    }
}

SQL_FUNCTION(gpu_group_agg) {
    Grouping grouping = {0};
    Rows rows = rows_begin(fcinfo);
    JobResult result;

    open_arguments(fcinfo, &grouping);
    require_sum_type(&grouping.values, TupleDescAttr(rows.info->expectedDesc, SUM)->atttypid);
    if (!grouping.values.is_native) {
        summarize_elements(&rows, &grouping, PG_GET_COLLATION());
        return rows_end(&rows);
    }
    dispatch_job(OPERATION_gpu_group_agg, &(Job){JOB_GROUP_SUMMARY}, grouping.inputs, 2,
                 GROUPING_NS_PER_ELEMENT * grouping.labels.shape.count, &result);

    const GroupSummary *summaries = result.parts[PART_VALUES].data;
    for (uint32 group = 0; group < result.count; group++)
        add_summary(&rows, &grouping, &summaries[group], (Positions){0});
    return rows_end(&rows);
}
