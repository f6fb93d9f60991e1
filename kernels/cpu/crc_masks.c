/* Tests windows against their CRCs: by byte shuffles, by rolling, or one by one. */
#include "kernels/cpu/cpu.h"

/* The sieve tests a record at each byte, and once for each byte of the CRC. */
static bool suits_sieve(const CrcSearch *search) {
    return vector_loops->crc_sieve && search->record_size <= SIEVE_MAX_RECORD_SIZE &&
           (uint64_t)search->stride * search->model.size <= 16;
}

double cpu_crc_nanoseconds(const CrcSearch *search, size_t size) {
    if (suits_sieve(search))
        return 0.025 * (double)size * search->record_size;
    return LESSER(crc_window_count(search, size) * (4 + 0.5 * search->record_size),
                  4.0 * (double)size);
}

const CrcSieve *cpu_crc_sieve(const CrcPlan *plan) {
    static _Thread_local CrcSieve sieve;
    static _Thread_local CrcSearch sieved;
    const CrcSearch *search = &plan->search;

    if (!suits_sieve(search))
        return NULL;
    if (crc_same_search(search, &sieved))
        return &sieve;

    for (uint32_t place = search->skip; place < search->skip + plan->payload_size; place++)
        for (int half = 0; half < 2; half++)
            for (int nibble = 0; nibble < 16; nibble++) {
                uint64_t share = crc_contribution(plan, place, (uint8_t)(nibble << 4 * half));
                for (int byte = 0; byte < search->model.size; byte++)
                    sieve.nibbles[byte][place][half][nibble] = (uint8_t)(share >> 8 * byte);
            }
    memcpy(&sieved, search, sizeof sieved);
    return &sieve;
}

/* Tests whole words of windows, as far as the data allows wide loads. Returns where it stopped. */
static size_t sieve_windows(const CrcPlan *plan, const CrcSieve *sieve, const Column *data,
                            size_t begin, size_t end, uint64_t *masks) {
    size_t stride = plan->search.stride;
    uint64_t starts[16] = {0}; /* the bytes at which 64 windows start */
    int packed_before[16] = {0};

    for (size_t window = 0; window < 64; window++)
        starts[window * stride / 64] |= (uint64_t)1 << window * stride % 64;
    for (size_t word = 1; word < stride; word++)
        packed_before[word] = (int)divide_up(64 * word, stride);

    for (; begin < end && (begin + 64) * stride + plan->search.record_size <= data->count;
         begin += 64) {
        const uint8_t *records = (const uint8_t *)data->values + begin * stride;
        uint64_t mask = 0;
        for (size_t word = 0; word < stride; word++)
            mask |= vector_loops->crc_sieve(plan, sieve, records + 64 * word, starts[word])
                    << packed_before[word];
        *masks++ = mask;
    }
    return begin;
}

void cpu_crc_masks(const CrcPlan *plan, const CrcSieve *sieve, const Column *data, size_t begin,
                   size_t end, uint64_t *masks) {
    const uint8_t *bytes = data->values;
    size_t stride = plan->search.stride;

    if (sieve) {
        size_t stop = sieve_windows(plan, sieve, data, begin, end, masks);
        masks += (stop - begin) / 64;
        begin = stop;
    }
    if (plan->rolls && begin < end) {
        crc_roll(plan, bytes + begin * stride, end - begin, masks);
        return;
    }
    for (; begin < end; begin += 64) {
        uint64_t mask = 0;
        for (size_t window = begin; window < LESSER(begin + 64, end); window++)
            mask |= (uint64_t)crc_record_matches(plan, bytes + window * stride) << window % 64;
        *masks++ = mask;
    }
}
