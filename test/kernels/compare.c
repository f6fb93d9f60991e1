/*
 * Runs seeded random jobs on each instruction set, with threads, and on the GPU, and compares the
 * results with those of portable C on one thread. Usage: compare_kernels [JOBS [MAX_ELEMENTS]]
 */
#include <stdio.h>

#include "kernels/cpu/vector_loops.h"
#include "test/kernels/harness.h"

typedef struct Variant {
    const char *name;
    Scratch *scratch;
    const VectorLoops *loops;
    int mismatches;
} Variant;

typedef struct Case {
    Job job;
    int input_count;
    ColumnShape shapes[JOB_MAX_INPUTS];
    char *data[JOB_MAX_INPUTS];
} Case;

static uint64_t state;

static uint64_t below(uint64_t limit) {
    return next_random(&state) % limit;
}

static int64_t random_bits(ElementType type, int style) {
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 1e-310, 1.7e308};
    int64_t bits = (int64_t)next_random(&state);

    if (style == 0)
        return bits;
    if (!element_is_float(type))
        return style == 1 ? bits % 3 : style == 2 ? bits % 1000 : below(50) ? 7 : bits;

    double value = style == 1 ? (double)(bits % 3) : ldexp((double)bits, (int)below(20) - 70);
    if (style == 3 && below(500) == 0)
        value = specials[below(8)];
    float narrow = (float)value;
    memcpy(&bits, &value, sizeof value);
    if (type == ELEMENT_FLOAT32)
        memcpy(&bits, &narrow, sizeof narrow);
    return bits;
}

static void add_input(Case *test, ElementType type, uint32_t count, bool has_nulls) {
    ColumnShape shape = {type, count, has_nulls && count > 0};
    char *data = calloc(1, shape_size(shape) + 1);
    uint64_t *validity = (uint64_t *)shape_column(shape, data).validity;
    int style = (int)below(4), null_share = (int)below(5);

    for (size_t position = 0; position < count; position++) {
        int64_t bits = random_bits(type, style);
        if (validity && (int)below(4) < null_share)
            continue;
        memcpy(data + position * element_size(type), &bits, element_size(type));
        if (validity)
            validity[position / 64] |= (uint64_t)1 << position % 64;
    }
    test->shapes[test->input_count] = shape;
    test->data[test->input_count++] = data;
}

static void make_crc_case(Case *test, uint32_t size) {
    CrcSearch *search = &test->job.crc.search;
    int crc_size = below(2) ? 1 + (int)below(3) : 1 + (int)below(8), shape = (int)below(6);
    uint64_t mask = low_bits(8 * crc_size);
    bool reflected = below(2), is_usual = below(4);

    search->model = (CrcModel){(next_random(&state) & mask) | (is_usual ? 1 : 2),
                               below(2) * mask,
                               next_random(&state) & mask,
                               crc_size,
                               reflected,
                               is_usual ? reflected : below(2),
                               is_usual ? reflected : below(2)};
    search->skip = below(2) ? 0 : below(3);
    search->record_size = search->skip + crc_size + 1 +
                          below(shape < 3   ? 30
                                : shape < 5 ? 90
                                            : 900);
    search->stride = below(2) ? 1 : below(2) ? search->record_size : 1 + below(20);
    if (shape == 0 && search->skip + crc_size < 4)
        search->record_size = search->stride = 4;
    search->valid = below(4);
    search->prefix_size = below(2) ? 0 : 1 + below(2);
    memset(search->prefix, 7, search->prefix_size);
    test->job.crc.max_record_bytes = 1 << 22;
    add_input(test, ELEMENT_BYTE, size, false);

    const CrcPlan *plan = crc_plan(search);
    for (size_t window = 0; window < crc_window_count(search, size); window += 1 + below(300)) {
        uint8_t *record = (uint8_t *)test->data[0] + window * search->stride;
        memcpy(record, search->prefix, search->prefix_size);
        uint64_t crc =
            crc_stored_value(plan, crc_update(plan, crc_initial_register(&search->model),
                                              record + search->skip, plan->payload_size));
        memcpy(record + search->record_size - crc_size, &crc, crc_size);
    }
}

static void make_case(Case *test, JobKind kind, uint32_t max_count) {
    static const uint32_t edges[] = {2, 32, 64, 256, 1024, 4096, 8192, 65536, 262144};
    uint32_t count = below(2) ? edges[below(9)] * (1 + below(2)) + below(5) - 2 : below(max_count);
    ElementType type = below(ELEMENT_TYPE_COUNT);
    Job *job = &test->job;

    count = LESSER(count, max_count);
    memset(test, 0, sizeof *test);
    *job = (Job){kind, .wants_positions = below(2)};
    if (kind == JOB_CRC_COUNT || kind == JOB_CRC_FILTER) {
        make_crc_case(test, count);
        return;
    }
    add_input(test, kind == JOB_ENUMERATE ? ELEMENT_BYTE : type, count, below(3) == 0);
    if (kind == JOB_GROUP_SUMMARY || (kind == JOB_GROUP_BY && below(2)))
        add_input(test, below(ELEMENT_TYPE_COUNT), count, below(3) == 0);
    if (kind == JOB_EXTREME || kind == JOB_BEST) {
        job->order.greatest = below(2);
        job->order.skip_nan = below(2);
        job->order.limit = below(2) ? below(20) : below(count + 2);
    } else if (kind == JOB_ENUMERATE) {
        memset(job->first.words, 0xff, below(COUNTER_WORDS + 1) * sizeof(uint64_t));
        job->first.words[0] -= job->first.words[0] ? below(count + 1) : 0;
    } else if (count > 0) {
        Column column = shape_column(test->shapes[0], test->data[0]);
        int64_t a = column_key(&column, below(count)), b = column_key(&column, below(count));
        job->range.keys = (KeyRange){LESSER(a, b), below(2) ? LESSER(a, b) : GREATER(a, b)};
        job->range.outside = below(2);
    }
}

static uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at++)
        digest = (digest ^ ((const uint8_t *)bytes)[at]) * UINT64_C(0x100000001b3);
    return digest;
}

#define DIGEST(value) (digest = digest_bytes(digest, &(value), sizeof(value)))

static uint64_t run_case(const Variant *variant, const Case *test) {
    Workspace *workspace = &variant->scratch->workspace;
    Column columns[JOB_MAX_INPUTS];
    JobResult result;
    uint64_t digest = 1;

    vector_loops = variant->loops;
    for (int input = 0; input < test->input_count; input++) {
        size_t size = shape_size(test->shapes[input]);
        char *copy = workspace->allocate(workspace, size);
        workspace->primitives->copy(workspace, copy, test->data[input], size);
        columns[input] = shape_column(test->shapes[input], copy);
    }
    job_run(workspace, &test->job, columns, test->input_count, &result);

    DIGEST(result.count), DIGEST(result.position), DIGEST(result.overflow);
    DIGEST(result.sum.limbs), DIGEST(result.sum.flags);
    for (PartKind kind = 0; kind < PART_COUNT; kind++) {
        Part part = result.parts[kind];
        char *bytes = malloc(part.size + 1);
        workspace->primitives->copy(workspace, bytes, part.data, part.size);
        if (test->job.kind == JOB_GROUP_SUMMARY && kind == PART_VALUES)
            for (char *summary = bytes; summary < bytes + part.size;
                 summary += sizeof(GroupSummary))
                memset(summary + offsetof(Sum, flags) + 4, 0, 4); /* padding */
        digest = digest_bytes(digest, bytes, part.size);
        free(bytes);
    }
    scratch_clear(variant->scratch);
    return digest;
}

int main(int argc, char **argv) {
    long jobs = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    uint32_t max_count = argc > 2 ? strtoul(argv[2], NULL, 10) : 300000;
    static Variant variants[5];
    static int count, failures;
    Scratch *serial = harness_scratch(PLACE_HOST, 1), *gpu = harness_scratch(PLACE_DEVICE, 0);

    variants[count++] = (Variant){"portable", serial, &portable_loops};
    variants[count++] = (Variant){"threads", harness_scratch(PLACE_HOST, 0), vector_loops};
    variants[count++] = (Variant){vector_loops->name, serial, vector_loops};
#ifdef __x86_64__
    if (vector_loops == &avx512_loops)
        variants[count++] = (Variant){avx2_loops.name, serial, &avx2_loops};
#endif
    if (gpu)
        variants[count++] = (Variant){"gpu", gpu, &portable_loops};
    for (volatile int variant = 0; variant < count; variant++)
        EXIT_ON_FAILURE(variants[variant].scratch);

    for (long seed = 0; seed < jobs; seed++) {
        Case test;
        state = seed;
        make_case(&test, seed % JOB_KIND_COUNT, max_count);
        uint64_t expected = run_case(&variants[0], &test);
        for (int variant = 1; variant < count; variant++)
            if (run_case(&variants[variant], &test) != expected &&
                variants[variant].mismatches++ < 10)
                printf("# %s differs: seed %ld, job kind %d, type %d, %u elements\n",
                       variants[variant].name, seed, test.job.kind, test.shapes[0].type,
                       test.shapes[0].count);
        free(test.data[0]);
        free(test.data[1]);
    }
    for (int variant = 1; variant < count; variant++) {
        printf("%s - %s\n", variants[variant].mismatches ? "not ok" : "ok", variants[variant].name);
        failures += variants[variant].mismatches;
    }
    return failures != 0;
}
