/*
 * CRCs of whole bytes, and the test of a record against its stored CRC.
 *
 * Every CRC runs in a register that shifts right: one that is not reflected keeps its register
 * byte-swapped. A CRC is affine in its input, so records are tested from a register of zero, and
 * `init` and `xorout` fold into one constant, `expected`.
 */
#pragma once

#include "kernels/portable.h"

#define CRC_MAX_RECORD_SIZE (1 << 20)
#define CRC_MAX_PREFIX_SIZE 256

typedef struct CrcModel {
    uint64_t poly, init, xorout;
    uint8_t size; /* in bytes */
    bool reflect_input, reflect_output;
    bool little_endian; /* as stored in a record */
} CrcModel;

typedef struct CrcSearch {
    CrcModel model;
    uint32_t record_size, stride, skip, prefix_size;
    bool valid;
    uint8_t prefix[CRC_MAX_PREFIX_SIZE];
} CrcSearch;

typedef struct CrcPlan {
    CrcSearch search;
    uint32_t payload_size;
    bool swap_bytes, flip_bits; /* what turns the register into the stored bytes */
    bool rolls;                 /* whether sliding a window beats starting each afresh */
    uint64_t expected;
    uint64_t slices[8][256]; /* the register for a byte followed by 0 to 7 zero bytes */
    uint64_t leaving[256];   /* if it rolls: a byte followed by `payload_size` zero bytes */
} CrcPlan;

/* The plan stays valid until this thread asks for another. */
C_LINKAGE const CrcPlan *crc_plan(const CrcSearch *search);

C_LINKAGE bool crc_same_search(const CrcSearch *a, const CrcSearch *b);

C_LINKAGE uint64_t crc_initial_register(const CrcModel *model);

/* The stored bytes of a finished register, as a little-endian number. */
C_LINKAGE uint64_t crc_stored_value(const CrcPlan *plan, uint64_t reg);

/* Fills `table` with the register for each byte followed by `zeros` zero bytes. */
C_LINKAGE void crc_shifted_table(const CrcPlan *plan, size_t zeros, uint64_t *table);

/* What a byte at this place of a record adds to the number that must equal `expected`. */
C_LINKAGE uint64_t crc_contribution(const CrcPlan *plan, uint32_t place, uint8_t byte);

SHARED_INLINE uint32_t crc_window_count(const CrcSearch *search, size_t data_size) {
    if (data_size < search->record_size)
        return 0;
    return (uint32_t)((data_size - search->record_size) / search->stride + 1);
}

SHARED_INLINE uint64_t crc_step(const CrcPlan *plan, uint64_t reg, uint8_t byte) {
    return reg >> 8 ^ plan->slices[0][(uint8_t)reg ^ byte];
}

SHARED_INLINE uint64_t crc_update(const CrcPlan *plan, uint64_t reg, const uint8_t *bytes,
                                  size_t size) {
#ifdef __CUDA_ARCH__
    for (; size > 0 && (uintptr_t)bytes % 8 != 0; size--)
        reg = crc_step(plan, reg, *bytes++);
#endif
    for (; size >= 8; size -= 8, bytes += 8) {
        uint64_t word;
#ifdef __CUDA_ARCH__
        word = *(const uint64_t *)bytes;
#else
        memcpy(&word, bytes, sizeof word);
#endif
        word ^= reg;
        reg = 0;
        for (int byte = 0; byte < 8; byte++)
            reg ^= plan->slices[7 - byte][(uint8_t)(word >> 8 * byte)];
    }
    for (; size > 0; size--)
        reg = crc_step(plan, reg, *bytes++);
    return reg;
}

SHARED_INLINE uint64_t swap_adjacent_bits(uint64_t value, int distance, uint64_t lower_mask) {
    return (value >> distance & lower_mask) | (value & lower_mask) << distance;
}

SHARED_INLINE uint64_t flip_bits_in_bytes(uint64_t value) {
    value = swap_adjacent_bits(value, 1, UINT64_C(0x5555555555555555));
    value = swap_adjacent_bits(value, 2, UINT64_C(0x3333333333333333));
    return swap_adjacent_bits(value, 4, UINT64_C(0x0f0f0f0f0f0f0f0f));
}

SHARED_INLINE uint64_t swap_low_bytes(uint64_t value, int size) {
    value = swap_adjacent_bits(value, 8, UINT64_C(0x00ff00ff00ff00ff));
    value = swap_adjacent_bits(value, 16, UINT64_C(0x0000ffff0000ffff));
    return (value << 32 | value >> 32) >> (64 - 8 * size);
}

SHARED_INLINE uint64_t crc_in_stored_order(const CrcPlan *plan, uint64_t reg) {
    if (plan->swap_bytes)
        reg = swap_low_bytes(reg, plan->search.model.size);
    return plan->flip_bits ? flip_bits_in_bytes(reg) : reg;
}

SHARED_INLINE bool crc_has_prefix(const CrcPlan *plan, const uint8_t *record) {
    for (uint32_t place = 0; place < plan->search.prefix_size; place++)
        if (record[place] != plan->search.prefix[place])
            return false;
    return true;
}

/* Whether the record's CRC is as the search wants it, given the register of its payload. */
SHARED_INLINE bool crc_register_matches(const CrcPlan *plan, uint64_t reg, const uint8_t *record) {
    const uint8_t *stored = record + plan->search.skip + plan->payload_size;
    uint64_t wanted = crc_in_stored_order(plan, reg) ^ plan->expected;
    int place = 0;

    while (place < plan->search.model.size && stored[place] == (uint8_t)(wanted >> 8 * place))
        place++;
    return (place == plan->search.model.size) == plan->search.valid;
}

SHARED_INLINE uint64_t crc_of_payload(const CrcPlan *plan, const uint8_t *record) {
    return crc_update(plan, 0, record + plan->search.skip, plan->payload_size);
}

SHARED_INLINE bool crc_record_matches(const CrcPlan *plan, const uint8_t *record) {
    return crc_has_prefix(plan, record) &&
           crc_register_matches(plan, crc_of_payload(plan, record), record);
}

/* Tests `windows` windows from `record` on, and writes a bit for each. */
SHARED_INLINE void crc_roll(const CrcPlan *plan, const uint8_t *record, size_t windows,
                            uint64_t *masks) {
    uint64_t reg = crc_of_payload(plan, record), mask = 0;

    for (size_t window = 0;; window++) {
        if (crc_register_matches(plan, reg, record) && crc_has_prefix(plan, record))
            mask |= (uint64_t)1 << window % 64;
        if (window % 64 == 63 || window + 1 == windows) {
            masks[window / 64] = mask;
            mask = 0;
        }
        if (window + 1 == windows)
            return;
        for (const uint8_t *next = record + plan->search.stride; record < next; record++) {
            const uint8_t *payload = record + plan->search.skip;
            reg = crc_step(plan, reg, payload[plan->payload_size]) ^ plan->leaving[payload[0]];
        }
    }
}
