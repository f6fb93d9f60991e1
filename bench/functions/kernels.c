/* Times the GPU's primitives on 1 GiB, from launch to result, beside a kernel that only reads. */
#include <stdio.h>

#include "src/clock.h"
#include "test/kernels/harness.h"

#define SIZE ((size_t)1 << 30)
#define RUNS 21

void cuda_read_all(Workspace *workspace, const void *data, size_t size);

typedef struct Benchmark {
    const char *name;
    ElementType type;
    Job job; /* JOB_KIND_COUNT only reads */
} Benchmark;

#define CRC_8 \
    { .poly = 0x07, .size = 1 }
#define MODE_S \
    { .poly = 0xfff409, .size = 3 }
#define CRC_32 \
    { 0x04c11db7, UINT32_MAX, UINT32_MAX, 4, true, true, true }
#define CRC_JOB(kind, model, record_size, stride)                                      \
    {                                                                                  \
        kind, true, .crc = { {model, record_size, stride, .valid = true}, UINT32_MAX } \
    }

static const Benchmark benchmarks[] = {
    {"read only", ELEMENT_BYTE, {JOB_KIND_COUNT}},
    {"argmin, real", ELEMENT_FLOAT32, {JOB_EXTREME}},
    {"argmin, double precision", ELEMENT_FLOAT64, {JOB_EXTREME}},
    {"argmin, bigint", ELEMENT_INT64, {JOB_EXTREME}},
    {"count, real", ELEMENT_FLOAT32, {JOB_RANGE_COUNT, .range.keys = {0, FLOAT32_NAN_KEY}}},
    {"count, bigint", ELEMENT_INT64, {JOB_RANGE_COUNT, .range.keys = {0, INT64_MAX}}},
    {"sum, int", ELEMENT_INT32, {JOB_SUM}},
    {"sum, bigint", ELEMENT_INT64, {JOB_SUM}},
    {"filter, int, 1 in 10,000", ELEMENT_INT32, {JOB_RANGE_FILTER, .range.keys = {0, 429496}}},
    {"filter, real, 1 in 10,000", ELEMENT_FLOAT32, {JOB_RANGE_FILTER, .range.keys = {0, 429496}}},
    {"CRC-8 filter, 4-byte records", ELEMENT_BYTE, CRC_JOB(JOB_CRC_FILTER, CRC_8, 4, 4)},
    {"CRC-8 count, 4 bytes, stride 1", ELEMENT_BYTE, CRC_JOB(JOB_CRC_COUNT, CRC_8, 4, 1)},
    {"CRC-24 count, 14 bytes, stride 1", ELEMENT_BYTE, CRC_JOB(JOB_CRC_COUNT, MODE_S, 14, 1)},
    {"CRC-32 count, 64-byte records", ELEMENT_BYTE, CRC_JOB(JOB_CRC_COUNT, CRC_32, 64, 64)},
    {"CRC-32 count, 188 bytes, stride 1", ELEMENT_BYTE, CRC_JOB(JOB_CRC_COUNT, CRC_32, 188, 1)},
};

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ms(Scratch *scratch, const Benchmark *benchmark, const void *data) {
    Column column = {data, NULL, SIZE / element_size(benchmark->type), benchmark->type};
    double times[RUNS];
    JobResult result;

    for (int run = 0; run < RUNS; run++) {
        int64_t start = clock_ns();
        if (benchmark->job.kind == JOB_KIND_COUNT)
            cuda_read_all(&scratch->workspace, data, SIZE);
        else
            job_run(&scratch->workspace, &benchmark->job, &column, 1, &result);
        cuda_finish(scratch->workspace.stream);
        times[run] = (double)(clock_ns() - start) / 1e6;
        scratch_clear(scratch);
    }
    qsort(times, RUNS, sizeof *times, compare_times);
    return times[RUNS / 2];
}

int main(void) {
    Scratch *scratch = harness_scratch(PLACE_DEVICE, 0);
    const char *reason;
    const CudaDevice *device = engine_device(&reason);

    if (!scratch)
        errx(EXIT_FAILURE, "%s", reason);
    EXIT_ON_FAILURE(scratch);

    uint64_t *words = malloc(SIZE), state = 1;
    void *data = scratch_create_buffer(scratch, SIZE)->data;
    for (size_t word = 0; word < SIZE / sizeof *words; word++)
        words[word] = next_random(&state);
    device->primitives->copy(&scratch->workspace, data, words, SIZE);
    free(words);

    printf("| Kernel on 1 GiB (%s) | ms | GB/s | Share of the read rate |\n", device->name);
    printf("| --- | ---: | ---: | ---: |\n");
    double read_ms = median_ms(scratch, benchmarks, data);
    for (size_t index = 0; index < sizeof benchmarks / sizeof *benchmarks; index++) {
        double ms = index == 0 ? read_ms : median_ms(scratch, &benchmarks[index], data);
        printf("| %s | %.3f | %.0f | %.0f%% |\n", benchmarks[index].name, ms, SIZE / ms / 1e6,
               100 * read_ms / ms);
    }
    return 0;
}
