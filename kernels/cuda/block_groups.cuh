/*
 * A block's private groups, in shared memory.
 *
 * If all slots fit, each has several copies, so that the lanes of a warp do not collide. If not,
 * the first slot to ask for an entry owns it, which keeps frequent groups off the global table.
 */
#pragma once

#include <cuda/atomic>

#include "kernels/cuda/launch.cuh"
#include "kernels/table/shared_sink.h"

struct BlockGroups {
    /* A target is a slot of the global table, or with this bit a private place. */
    static constexpr uint32_t PRIVATE = 1u << 31;
    static constexpr uint32_t MAX_WORDS = 4096, OWNED_WORDS = 2048;

    uint32_t entries, copies; /* both powers of two if entries are owned */
    bool has_owners;
    uint64_t *words; /* by word, entry and copy */
    uint32_t *owners;

    static BlockGroups plan(const SinkShape &sink) {
        auto power_of_two_within = [](size_t limit) { return 1u << bit_length(limit / 2); };
        size_t all = size_t{sink.slots} * sink.words;

        if (sink.kind == SINK_ROWS)
            return {0, 1, false};
        if (sink.kind == SINK_DENSE && all <= MAX_WORDS)
            return {sink.slots, LESSER(power_of_two_within(OWNED_WORDS / all), WARP_SIZE), false};
        return {power_of_two_within(OWNED_WORDS / sink.words), 1, true};
    }

    __host__ __device__ uint32_t places() const {
        return entries * copies;
    }

    __host__ __device__ size_t size(const SinkShape &sink) const {
        return round_up(
            sizeof *words * places() * sink.words + has_owners * sizeof *owners * entries, 16);
    }

    __device__ void clear(const SinkShape &sink) const {
        for (uint32_t word = threadIdx.x; word < places() * sink.words; word += BLOCK_SIZE)
            words[word] = 0;
        for (uint32_t entry = threadIdx.x; has_owners && entry < entries; entry += BLOCK_SIZE)
            owners[entry] = NO_SLOT;
    }

    /* If all slots fit. */
    __device__ uint32_t place(uint32_t slot) const {
        return slot * copies + (threadIdx.x & (copies - 1));
    }

    __device__ uint32_t owned_target(uint32_t slot) const {
        uint32_t entry = private_entry(slot, entries);
        uint32_t owner = read_shared(&owners[entry]);
        if (owner == NO_SLOT)
            owner = atomicCAS(&owners[entry], NO_SLOT, slot);
        return owner == slot || owner == NO_SLOT ? PRIVATE | entry : slot;
    }

    __device__ void write(uint32_t place, uint32_t word, bool keeps_greater, uint64_t value) const {
        uint64_t *held = &words[word * places() + place];

        if (keeps_greater) {
            if (read_shared(held) < value)
                atomicMax(reinterpret_cast<unsigned long long *>(held), value);
            return;
        }
        /* Shared memory adds 32 bits at once, but 64 only by a loop of compare-and-swap. */
        uint32_t *halves = reinterpret_cast<uint32_t *>(held), low = value;
        uint32_t high = (value >> 32) + (atomicAdd(&halves[0], low) + low < low);
        if (high != 0)
            atomicAdd(&halves[1], high);
    }

    __device__ void add_narrow(uint32_t place, uint32_t word, uint32_t value) const {
        atomicAdd(reinterpret_cast<uint32_t *>(&words[word * places() + place]), value);
    }

    /* The whole block calls it. */
    __device__ void flush(const SinkShape &sink, SinkStatus *status) const {
        __syncthreads();
        for (uint32_t item = threadIdx.x; item < entries * sink.words; item += BLOCK_SIZE) {
            uint32_t entry = item / sink.words, word = item % sink.words;
            bool keeps_greater = sink_keeps_greater(&sink, word);
            uint64_t total = 0;
            for (uint32_t copy = 0; copy < copies; copy++)
                total = combine_words(keeps_greater, total,
                                      words[word * places() + entry * copies + copy]);
            size_t slot = has_owners ? owners[entry] : entry;
            if (total != 0)
                write_shared_word(sink_words(status) + slot * sink.words + word, keeps_greater,
                                  total);
        }
        __syncthreads();
    }

  private:
    template <class T> static __device__ T read_shared(T *address) {
        return cuda::atomic_ref<T, cuda::thread_scope_block>(*address).load(
            cuda::memory_order_relaxed);
    }
};
