/* The inner loops, compiled once for each instruction set. `begin` is a multiple of 64. */
#pragma once

#include "kernels/primitives.h"

#define SIEVE_MAX_RECORD_SIZE 64

/* By byte of the CRC and place in the record: what a low and a high nibble contribute. */
typedef struct CrcSieve {
    uint8_t nibbles[8][SIEVE_MAX_RECORD_SIZE][2][16];
} CrcSieve;

struct Tile;

typedef struct VectorLoops {
    const char *name;
    /* The least `key ^ flip` of the elements that count, or a key that none is below. */
    int64_t (*least_key)(const Column *column, size_t begin, size_t end, int64_t flip,
                         bool skip_nan);
    /* A bit for each key in the range, of NULLs too. */
    void (*range_masks)(const Column *column, size_t begin, size_t end, KeyRange range,
                        uint64_t *masks);
    uint32_t (*count_bits)(const uint64_t *masks, size_t words);
    /* Adds the elements up. Returns false, and adds nothing, if some float needs more care. */
    bool (*add_elements)(const Column *column, size_t begin, size_t end, Sum *sum, WideSum *wide);
    /*
     * Of 64 records that start at consecutive bytes, tests the `wanted` ones and returns their
     * bits, packed. NULL where the processor cannot shuffle bytes.
     */
    uint64_t (*crc_sieve)(const CrcPlan *plan, const CrcSieve *sieve, const uint8_t *records,
                          uint64_t wanted);
    /* Where the literal might start, or `end`. It may read 63 bytes past `end`. */
    size_t (*find_literal)(const uint8_t *bytes, size_t begin, size_t end, const uint8_t *literal,
                           size_t length, bool ignores_case);
    void (*run_tile)(struct Tile *tile);
} VectorLoops;

extern const VectorLoops portable_loops, avx2_loops, avx512_loops;

/* The best that this processor runs. */
extern const VectorLoops *vector_loops;
