/*
 * Calls gpu_crc_count's reader of arguments without a server. What it accepts, the engine must
 * accept too, and the kernels must count as a CRC computed bit by bit does.
 */
#include "postgres.h"

#include <setjmp.h>

#include "utils/builtins.h"

#include "kernels/cpu/cpu.h"
#include "src/functions/calls.h"
#include "src/functions/crc_models.h"
#include "test/parsers/fuzzer.h"
#include "test/parsers/server_stubs.h"

#define DATA_SIZE 300

/* An input is these, and then the CRC's name or parameters. */
typedef struct Arguments {
    int32 record_size, stride, skip;
    uint8 valid, order, prefix_size, prefix[5];
} Arguments;

static uint8 records[DATA_SIZE];

static uint64 reflected(uint64 value, int width) {
    uint64 result = 0;

    for (int bit = 0; bit < width; bit++)
        result = result << 1 | (value >> bit & 1);
    return result;
}

static bool is_selected(const CrcSearch *search, const uint8 *record) {
    const CrcModel *model = &search->model;
    const uint8 *next = record + search->skip, *end = record + search->record_size - model->size;
    int width = 8 * model->size;
    uint64 crc = model->init, stored = 0;

    EXPECT(width > 0);
    for (; next < end; next++)
        for (int bit = 0; bit < 8; bit++) {
            bool carries =
                (crc >> (width - 1) ^ *next >> (model->reflect_input ? bit : 7 - bit)) & 1;
            crc = (crc << 1 ^ (carries ? model->poly : 0)) & low_bits(width);
        }
    crc = (model->reflect_output ? reflected(crc, width) : crc) ^ model->xorout;
    for (int byte = 0; byte < model->size; byte++)
        stored = stored << 8 | end[model->little_endian ? model->size - 1 - byte : byte];
    return (crc == stored) == search->valid &&
           memcmp(record, search->prefix, search->prefix_size) == 0;
}

static void check_count(const Job *job) {
    static const sig_atomic_t never;
    const CrcSearch *search = &job->crc.search;
    Column column = {records, NULL, DATA_SIZE, ELEMENT_BYTE};
    JobResult result;
    uint32 count = 0;

    EXPECT(job_is_sound(job, &column, 1));
    job_run(&(Workspace){&cpu_primitives, .interrupted = &never, .threads = 1}, job, &column, 1,
            &result);
    for (size_t at = 0; at + search->record_size <= DATA_SIZE; at += search->stride)
        count += is_selected(search, records + at);
    EXPECT(result.count == count);
}

static void call_with(const Arguments *given, const char *description, int length) {
    static const char *const orders[] = {"auto", " BIG", "little", "middle"};
    LOCAL_FCINFO(call, 8);
    Datum values[] = {0,
                      Int32GetDatum(given->record_size),
                      PointerGetDatum(cstring_to_text_with_len(description, length)),
                      Int32GetDatum(given->stride),
                      BoolGetDatum(given->valid & 1),
                      CStringGetTextDatum(orders[given->order % lengthof(orders)]),
                      PointerGetDatum(cstring_to_text_with_len(
                          (const char *)given->prefix, given->prefix_size % sizeof given->prefix)),
                      Int32GetDatum(given->skip)};
    EntryJob job;

    call->flinfo = palloc0(sizeof(FmgrInfo));
    for (size_t index = 0; index < lengthof(values); index++)
        call->args[index] = (NullableDatum){values[index]};
    read_crc_job(call, &job);
    check_count(&job.job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arguments given;

    if (size < sizeof given)
        return 0;
    memcpy(&given, data, sizeof given);
    if (setjmp(on_error) == 0)
        call_with(&given, (const char *)data + sizeof given, (int)(size - sizeof given));
    free_all_memory();
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static const char *const descriptions[] = {
        "CRC-8/SMBUS", "crc_16 modbus", "CRC-64/XZ", "width=24, poly=0xfff409; init=0",
        "width=16 poly=0x8005 init=0xffff refin=true xorout=0 check=0x4b37 name=\"A B\""};
    struct {
        Arguments given;
        char description[200];
    } seed = {{12, 1, 0, true}};

    /* Its second half is zero, so that wide CRCs have valid records too. */
    for (int at = 0; at < DATA_SIZE / 2; at++)
        records[at] = (uint8)(at * at * 31 + at / 3);
    for (size_t index = 0; index < lengthof(descriptions); index++) {
        size_t length = strlen(descriptions[index]);
        memcpy(seed.description, descriptions[index], length);
        save_seed(*argc, *argv, &seed, sizeof seed.given + length);
    }
    return 0;
}
