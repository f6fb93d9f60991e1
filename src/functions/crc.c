/* gpu_crc_filter, gpu_crc_compact, gpu_crc_count, gpu_crc and gpuagg_crc_algorithms. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "kernels/cpu/cpu.h"
#include "src/functions/arguments.h"
#include "src/functions/calls.h"
#include "src/functions/crc_models.h"

enum { ARG_DATA, ARG_RECORD_SIZE, ARG_CRC, ARG_STRIDE, ARG_VALID, ARG_ORDER, ARG_PREFIX, ARG_SKIP };

typedef struct CachedModel {
    CrcModel model;
    char description[];
} CachedModel;

static CrcModel read_model(FunctionCallInfo fcinfo, int crc_argument, int order_argument) {
    static const char *const orders[] = {"auto", "big", "little"};
    const char *description = text_to_cstring(PG_GETARG_TEXT_PP(crc_argument));
    const text *order_name = PG_GETARG_TEXT_PP(order_argument);
    int order = match_word(order_name, orders, lengthof(orders));
    CachedModel *cached = fcinfo->flinfo->fn_extra;

    if (order < 0)
        raise_bad_argument(errmsg("unknown byte order \"%s\"", text_to_cstring(order_name)),
                           errhint("Use \"auto\", \"big\" or \"little\"."));
    if (!cached || strcmp(cached->description, description) != 0) {
        CrcModel parsed = crc_model_parse(description);
        size_t length = strlen(description) + 1;
        cached = cached ? repalloc(cached, sizeof *cached + length)
                        : MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof *cached + length);
        cached->model = parsed;
        memcpy(cached->description, description, length);
        fcinfo->flinfo->fn_extra = cached;
    }
    CrcModel model = cached->model;
    if (order > 0)
        model.little_endian = order == 2;
    return model;
}

static void read_search(FunctionCallInfo fcinfo, CrcSearch *search) {
    int32 record_size = PG_GETARG_INT32(ARG_RECORD_SIZE), stride = PG_GETARG_INT32(ARG_STRIDE);
    int32 skip = PG_GETARG_INT32(ARG_SKIP);
    const bytea *prefix = PG_GETARG_BYTEA_PP(ARG_PREFIX);
    int32 prefix_size = (int32)VARSIZE_ANY_EXHDR(prefix);

    search->model = read_model(fcinfo, ARG_CRC, ARG_ORDER);
    if (stride < 0)
        raise_bad_argument(errmsg("stride is %d, but must not be negative", stride),
                           errhint("Use 0 for records that lie back to back."));
    if (skip < 0)
        raise_bad_argument(errmsg("skip is %d, but must not be negative", skip),
                           errhint("It is the number of leading bytes that the CRC leaves out."));
    if (record_size <= (int64)skip + search->model.size)
        raise_bad_argument(
            errmsg("record_size %d leaves no bytes for the CRC to cover", record_size),
            errhint("It counts the skipped bytes and the CRC, so it must be at least " INT64_FORMAT
                    ".",
                    (int64)skip + search->model.size + 1));
    if (record_size > CRC_MAX_RECORD_SIZE)
        raise_bad_argument(
            errmsg("record_size %d is above the limit of %d", record_size, CRC_MAX_RECORD_SIZE),
            errhint("Check a longer record with gpu_crc."));
    if (prefix_size > Min(record_size, CRC_MAX_PREFIX_SIZE))
        raise_bad_argument(
            errmsg("prefix of %d bytes is too long", prefix_size),
            errhint("It must fit a record, and have at most %d bytes.", CRC_MAX_PREFIX_SIZE));

    search->record_size = record_size;
    search->stride = stride > 0 ? stride : record_size;
    search->skip = skip;
    search->valid = PG_GETARG_BOOL(ARG_VALID);
    search->prefix_size = prefix_size;
    memcpy(search->prefix, VARDATA_ANY(prefix), prefix_size);
}

void read_crc_job(FunctionCallInfo fcinfo, EntryJob *job) {
    *job = (EntryJob){{JOB_CRC_COUNT}, ELEMENT_BYTE, PG_GETARG_INT32(ARG_STRIDE) == 0};
    read_search(fcinfo, &job->job.crc.search);
}

static void search_records(FunctionCallInfo fcinfo, Operation operation, Job *job, Input *data,
                           JobResult *result) {
    const CrcSearch *search = &job->crc.search;

    read_search(fcinfo, &job->crc.search);
    input_from_bytea(data, PG_GETARG_DATUM(ARG_DATA));
    if (PG_GETARG_INT32(ARG_STRIDE) == 0 && data->shape.count % search->record_size != 0)
        raise_bad_argument(
            errmsg("data of %u bytes is not a whole number of records of %u bytes",
                   data->shape.count, search->record_size),
            errhint("Use stride => %u to ignore the rest, or stride => 1 to search a "
                    "raw capture.",
                    search->record_size));
    /* Overlapping records can add up to far more than the data, which is then cheaper to fetch. */
    if (operation == OPERATION_gpu_crc_filter)
        job->crc.max_record_bytes = data->shape.count;
    dispatch_job(operation, job, data, 1, cpu_crc_nanoseconds(search, data->shape.count), result);
}

static bytea *make_bytea(const void *bytes, size_t size) {
    bytea *value = palloc(VARHDRSZ + size);

    SET_VARSIZE(value, VARHDRSZ + size);
    if (size > 0)
        memcpy(VARDATA(value), bytes, size);
    return value;
}

SQL_FUNCTION(gpu_crc_filter) {
    Job job = {JOB_CRC_FILTER, .wants_positions = true};
    Input data;
    JobResult result;

    search_records(fcinfo, OPERATION_gpu_crc_filter, &job, &data, &result);

    size_t size = job.crc.search.record_size;
    const uint32 *windows = result.parts[PART_POSITIONS].data;
    const char *records = result.parts[PART_VALUES].data;
    bool is_gathered = records || result.count == 0;
    if (!is_gathered)
        records = input_load(&data);
    Rows rows = rows_begin(fcinfo);
    for (size_t hit = 0; hit < result.count; hit++) {
        int64 offset = (int64)windows[hit] * job.crc.search.stride;
        bytea *record = make_bytea(records + (is_gathered ? hit * size : (size_t)offset), size);
        rows_add(&rows, (Datum[]){Int64GetDatum(offset), PointerGetDatum(record)}, NULL);
    }
    return rows_end(&rows);
}

SQL_FUNCTION(gpu_crc_compact) {
    Job job = {JOB_CRC_FILTER, .crc.max_record_bytes = MaxAllocSize - VARHDRSZ};
    Input data;
    JobResult result;

    search_records(fcinfo, OPERATION_gpu_crc_compact, &job, &data, &result);

    Part records = result.parts[PART_VALUES];
    if (result.count > 0 && records.size == 0)
        ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
                errmsg("%u records of %u bytes do not fit a bytea", result.count,
                       job.crc.search.record_size),
                errhint("Use gpu_crc_filter to get them as rows."));
    if (records.size == 0)
        PG_RETURN_BYTEA_P(make_bytea(NULL, 0));

    /* In place, so that a large result is not in memory twice. */
    bytea *compacted = repalloc(records.data, VARHDRSZ + records.size);
    memmove((char *)compacted + VARHDRSZ, compacted, records.size);
    SET_VARSIZE(compacted, VARHDRSZ + records.size);
    PG_RETURN_BYTEA_P(compacted);
}

SQL_FUNCTION(gpu_crc_count) {
    Job job = {JOB_CRC_COUNT};
    Input data;
    JobResult result;

    search_records(fcinfo, OPERATION_gpu_crc_count, &job, &data, &result);
    PG_RETURN_INT64(result.count);
}

static Datum compute_crc(CrcModel model, Datum bytes) {
    CrcSearch search = {model, .record_size = model.size, .stride = 1};
    const CrcPlan *plan = crc_plan(&search);
    uint64 reg = crc_initial_register(&model);
    uint8 piece[16384];
    Input data;
    InputStream stream;

    input_from_bytea(&data, bytes);
    input_stream_open(&stream, &data);
    for (size_t left = data.shape.count; left > 0; left -= Min(left, sizeof piece)) {
        input_stream_next(&stream, (char *)piece, sizeof piece);
        reg = crc_update(plan, reg, piece, Min(left, sizeof piece));
    }
    input_stream_close(&stream);
    reg = crc_stored_value(plan, reg);
    return PointerGetDatum(make_bytea(&reg, model.size));
}

SQL_FUNCTION(gpu_crc) {
    return compute_crc(read_model(fcinfo, 1, 2), PG_GETARG_DATUM(0));
}

static Datum hexadecimal(const NamedCrc *crc, uint64 value) {
    return CStringGetTextDatum(psprintf("0x%0*llx", crc->width / 4, (unsigned long long)value));
}

SQL_FUNCTION(gpuagg_crc_algorithms) {
    Rows rows = rows_begin(fcinfo);

    for (int index = 0; index < named_crc_count; index++) {
        const NamedCrc *crc = &named_crcs[index];
        CrcModel model = crc_model_of(crc);
        ArrayBuildState *aliases = initArrayResult(TEXTOID, CurrentMemoryContext, false);
        char *rest, *alias, *name = strtok_r(pstrdup(crc->names), " ", &rest);

        while ((alias = strtok_r(NULL, " ", &rest)))
            accumArrayResult(aliases, CStringGetTextDatum(alias), false, TEXTOID,
                             CurrentMemoryContext);
        model.little_endian = false; /* as catalogues print a check value */
        rows_add(&rows,
                 (Datum[]){CStringGetTextDatum(name), Int32GetDatum(crc->width),
                           hexadecimal(crc, crc->poly), hexadecimal(crc, crc->init),
                           BoolGetDatum(crc->refin), BoolGetDatum(crc->refout),
                           hexadecimal(crc, crc->xorout),
                           compute_crc(model, CStringGetTextDatum("123456789")),
                           makeArrayResult(aliases, CurrentMemoryContext)},
                 NULL);
    }
    return rows_end(&rows);
}
