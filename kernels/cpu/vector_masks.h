/* For the files that are compiled once for each instruction set, with LOOPS as its name. */
#pragma once

#include "kernels/portable.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifndef LOOPS
#define LOOPS portable_loops
#endif
#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)

/* 64 bytes, each 0 or 255, as bits. */
static inline uint64_t flags_to_mask(const uint8_t *flags) {
#if defined(__AVX512BW__)
    return _mm512_movepi8_mask(_mm512_loadu_si512(flags));
#elif defined(__AVX2__)
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)flags + 1));
    return low | high << 32;
#else
    uint64_t mask = 0;
    for (size_t word = 0; word < 8; word++) {
        uint64_t bytes;
        memcpy(&bytes, flags + 8 * word, sizeof bytes);
        mask |=
            (bytes & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56 << 8 * word;
    }
    return mask;
#endif
}
