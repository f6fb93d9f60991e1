/* The Makefile compiles this for each instruction set, with LOOPS as the name of its table. */
#include "kernels/cpu/vector_loops.h"

#include "kernels/cpu/tile.h"
#include "kernels/cpu/vector_masks.h"

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)

#define SUM_LANES 16

/* Runs `loop(Key, key_function)` in the narrowest arithmetic that holds the type's keys. */
#define WITH_KEY_WIDTH(type, loop) \
    if (element_size(type) == 8) { \
        loop(int64_t, element_key) \
    } else {                       \
        loop(int32_t, narrow_key)  \
    }

#define LEAST_KEY_LOOP(Key, key_function)                                                  \
    const Key none = sizeof(Key) == 8 ? (Key)INT64_MAX : (Key)INT32_MAX;                   \
    const Key skipped = skip_nan ? (Key)key_domain(type).high : none;                      \
    Key least = none;                                                                      \
    for (size_t i = 0; i < count; i++) {                                                   \
        Key key = key_function(type, (Key)element_bits(type, values, begin + i));          \
        Key candidate = element_is_float(type) && key == skipped ? none : key ^ (Key)flip; \
        if (masked)                                                                        \
            candidate = present >> i & 1 ? candidate : none;                               \
        least = LESSER(least, candidate);                                                  \
    }                                                                                      \
    return least;

SHARED_INLINE int64_t least_key_in(ElementType type, const void *values, size_t begin, size_t count,
                                   int64_t flip, bool skip_nan, bool masked, uint64_t present) {
    WITH_KEY_WIDTH(type, LEAST_KEY_LOOP)
}

static int64_t least_key(const Column *column, size_t begin, size_t end, int64_t flip,
                         bool skip_nan) {
    int64_t least = INT64_MAX;

    if (!column->validity) {
        SPECIALIZE(column->type, return least_key_in(TYPE, column->values, begin, end - begin, flip,
                                                     skip_nan, false, 0));
    }
    for (; begin < end; begin += 64) {
        int64_t key;
        SPECIALIZE(column->type,
                   key = least_key_in(TYPE, column->values, begin, LESSER(end - begin, 64), flip,
                                      skip_nan, true, column->validity[begin / 64]));
        least = LESSER(least, key);
    }
    return least;
}

#define RANGE_FLAGS_LOOP(Key, key_function)                                       \
    for (size_t i = 0; i < count; i++) {                                          \
        Key key = key_function(type, (Key)element_bits(type, values, begin + i)); \
        flags[i] = (key >= (Key)range.low) & (key <= (Key)range.high) ? 255 : 0;  \
    }

SHARED_INLINE uint64_t range_mask(ElementType type, const void *values, size_t begin, size_t count,
                                  KeyRange range) {
    uint8_t flags[64] = {0};
    WITH_KEY_WIDTH(type, RANGE_FLAGS_LOOP)
    return flags_to_mask(flags);
}

SHARED_INLINE void range_masks_of(ElementType type, const void *values, size_t begin, size_t end,
                                  KeyRange range, uint64_t *masks) {
    for (; begin + 64 <= end; begin += 64)
        *masks++ = range_mask(type, values, begin, 64, range);
    if (begin < end)
        *masks = range_mask(type, values, begin, end - begin, range);
}

static void range_masks(const Column *column, size_t begin, size_t end, KeyRange range,
                        uint64_t *masks) {
    SPECIALIZE(column->type, range_masks_of(TYPE, column->values, begin, end, range, masks));
}

static uint32_t count_bits(const uint64_t *masks, size_t words) {
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++)
        count += (uint32_t)__builtin_popcountll(masks[word]);
    return count;
}

SHARED_INLINE bool add_floats(ElementType type, const void *values, size_t begin, size_t end,
                              Sum *sum, WideSum *wide) {
    double high[SUM_LANES], low[SUM_LANES] = {0}, spilled[SUM_LANES] = {0};

    if ((end - begin) % SUM_LANES != 0)
        return false;
    for (int lane = 0; lane < SUM_LANES; lane++)
        high[lane] = -0.0;
    for (; begin < end; begin += SUM_LANES) {
#pragma omp simd
        for (int lane = 0; lane < SUM_LANES; lane++) {
            double addend = element_as_double(type, element_bits(type, values, begin + lane));
            spilled[lane] += fabs(add_with_error(&low[lane], add_with_error(&high[lane], addend)));
        }
    }
    /* An infinity, a NaN or an overflow makes the spill a NaN. */
    for (int lane = 0; lane < SUM_LANES; lane++)
        if (spilled[lane] != 0)
            return false;
    for (int lane = 0; lane < SUM_LANES; lane++)
        sum_merge(sum, &(Sum){.pair = {high[lane], low[lane]}}, type, wide);
    return true;
}

SHARED_INLINE bool add_integers(ElementType type, const void *values, size_t begin, size_t end,
                                Sum *sum) {
    Sum local = *sum;
    for (size_t position = begin; position < end; position++)
        sum_add(&local, type, element_bits(type, values, position));
    *sum = local;
    return true;
}

static bool add_elements(const Column *column, size_t begin, size_t end, Sum *sum, WideSum *wide) {
    SPECIALIZE(column->type, return element_is_float(TYPE)
                                        ? add_floats(TYPE, column->values, begin, end, sum, wide)
                                        : add_integers(TYPE, column->values, begin, end, sum));
}

#ifdef __AVX2__
#ifdef __AVX512BW__
typedef __m512i Bytes;
#define BYTES(operation) _mm512_##operation
#define LOAD_BYTES(address) _mm512_loadu_si512(address)
#define REPEAT_TABLE(table) _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(table)))
#define EQUAL_MASK(a, b) _mm512_cmpeq_epi8_mask(a, b)
#else
typedef __m256i Bytes;
#define BYTES(operation) _mm256_##operation
#define LOAD_BYTES(address) _mm256_loadu_si256((const __m256i *)(address))
#define REPEAT_TABLE(table) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(table)))
#define EQUAL_MASK(a, b) (uint32_t) _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b))
#endif

/* Tests one byte of the CRC at a time, in all records at once, while any can still pass. */
static inline uint64_t sieve_vector(const CrcPlan *plan, const CrcSieve *sieve,
                                    const uint8_t *records, uint64_t wanted) {
    const CrcSearch *search = &plan->search;
    const Bytes nibble = BYTES(set1_epi8)(15);
    uint32_t payload_end = search->skip + plan->payload_size;

    for (uint32_t place = 0; place < search->prefix_size && wanted; place++)
        wanted &=
            EQUAL_MASK(LOAD_BYTES(records + place), BYTES(set1_epi8)((char)search->prefix[place]));

    uint64_t passing = wanted;
    for (int byte = 0; byte < search->model.size && passing; byte++) {
        Bytes syndrome = LOAD_BYTES(records + payload_end + byte);
        for (uint32_t place = search->skip; place < payload_end; place++) {
            const uint8_t(*tables)[16] = sieve->nibbles[byte][place];
            Bytes data = LOAD_BYTES(records + place);
            syndrome ^=
                BYTES(shuffle_epi8)(REPEAT_TABLE(tables[0]), data & nibble) ^
                BYTES(shuffle_epi8)(REPEAT_TABLE(tables[1]), BYTES(srli_epi16)(data, 4) & nibble);
        }
        passing &= EQUAL_MASK(syndrome, BYTES(set1_epi8)((char)(plan->expected >> 8 * byte)));
    }
    return search->valid ? passing : wanted & ~passing;
}

static uint64_t crc_sieve(const CrcPlan *plan, const CrcSieve *sieve, const uint8_t *records,
                          uint64_t wanted) {
    uint64_t mask = 0;
    for (size_t first = 0; first < 64; first += sizeof(Bytes))
        mask |=
            sieve_vector(plan, sieve, records + first, wanted >> first & low_bits(sizeof(Bytes)))
            << first;
    return wanted == UINT64_MAX ? mask : _pext_u64(mask, wanted);
}
#else
#define crc_sieve NULL
#endif

/* By its first, middle and last byte. */
static size_t find_literal(const uint8_t *bytes, size_t begin, size_t end, const uint8_t *literal,
                           size_t length, bool ignores_case) {
    const size_t middle = length / 2, last = length - 1;
    const uint8_t wanted[] = {literal[0], literal[middle], literal[last]};
    const uint8_t compared = ignores_case ? ~('a' - 'A') : UINT8_MAX;

    for (; begin + last < end; begin += 64) {
        const uint8_t *at = bytes + begin;
        uint8_t flags[64];
        for (size_t i = 0; i < 64; i++) {
            uint8_t differences =
                (at[i] ^ wanted[0]) | (at[i + middle] ^ wanted[1]) | (at[i + last] ^ wanted[2]);
            flags[i] = (differences & compared) == 0 ? 255 : 0;
        }
        uint64_t mask = flags_to_mask(flags);
        if (mask)
            return begin + __builtin_ctzll(mask);
    }
    return end;
}

const VectorLoops LOOPS = {NAME_OF(LOOPS), least_key, range_masks,  count_bits,
                           add_elements,   crc_sieve, find_literal, JOIN(LOOPS, _run_tile)};
