/* What lets one definition compile as C for the CPU and as CUDA C++ for the GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#else
#define SHARED_INLINE static inline __attribute__((always_inline))
#endif

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE extern
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "gpuagg needs a little-endian machine"
#endif

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

SHARED_INLINE size_t divide_up(size_t amount, size_t unit) {
    return (amount + unit - 1) / unit;
}

SHARED_INLINE size_t round_up(size_t amount, size_t unit) {
    return divide_up(amount, unit) * unit;
}

/* A bool from another process may hold any byte, but compilers count on 0 or 1. */
SHARED_INLINE bool flag_is_sound(const bool *flag) {
    return *(const uint8_t *)flag <= 1;
}

/* A word with its lowest `bits` bits set. */
SHARED_INLINE uint64_t low_bits(size_t bits) {
    return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

/* The number of bits that `value` needs: 0 for 0. */
SHARED_INLINE int bit_length(uint64_t value) {
#ifdef __CUDA_ARCH__
    return 64 - __clzll((long long)value);
#else
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

SHARED_INLINE double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SHARED_INLINE uint64_t double_to_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_INLINE float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
