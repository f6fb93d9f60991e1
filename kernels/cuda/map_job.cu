/* Runs a job on each entry of a dictionary, with a warp for each. */
#include "kernels/cuda/collective.cuh"
#include "kernels/cuda/primitives.cuh"
#include "kernels/table/entry_job.h"

/* A warp tests each window anew, so beyond these it would keep the GPU from others for long. */
constexpr size_t MAX_CRC_BYTES = size_t{1} << 28;
constexpr size_t MAX_CRC_OVERLAP = 256;

/* Calls `visit(bits, position)` for this lane's share, in ascending order. */
template <ElementType TYPE, class Visit>
static __device__ void visit_values(const Column &values, Visit visit) {
    const auto *words = static_cast<const uint32_t *>(values.values);

#pragma unroll 4
    for (uint32_t position = lane_id(); position < values.count; position += WARP_SIZE)
        visit(element_size(TYPE) == 8
                  ? static_cast<int64_t>(uint64_t{words[2 * position + 1]} << 32 |
                                         words[2 * position])
                  : element_bits(TYPE, values.values, position),
              position);
}

template <ElementType TYPE>
static __device__ int64_t find_extreme(const Job &job, const Entry &entry) {
    Extreme best = no_extreme();

    visit_values<TYPE>(entry.values, [&](int64_t bits, uint32_t position) {
        int64_t key = element_key(TYPE, bits);
        if (!(element_is_float(TYPE) && job.order.skip_nan && key == key_domain(TYPE).high))
            best = better_extreme(best, {job.order.greatest ? ~key : key, position});
    });
    best = warp_reduce(best, [](Extreme &a, const Extreme &b) { a = better_extreme(a, b); });
    return lane_id() == 0 ? entry_subscript(&entry, best.position) : 0;
}

template <ElementType TYPE> static __device__ int64_t add_up(const Entry &entry) {
    Sum sum = empty_sum(TYPE);

    visit_values<TYPE>(entry.values, [&](int64_t bits, uint32_t) {
        sum_spill(&sum, nullptr, sum_add(&sum, TYPE, bits));
    });
    sum = warp_reduce(sum, [](Sum &a, const Sum &b) { sum_merge(&a, &b, TYPE, nullptr); });
    if (element_is_float(TYPE) && !sum_needs_spills(&sum))
        sum_round(&sum, nullptr);
    return entry_sum(&entry, &sum);
}

template <ElementType TYPE>
static __device__ int64_t count_hits(const Job &job, const CrcPlan *plan, const Column &values) {
    uint32_t hits = 0;

    if constexpr (TYPE == ELEMENT_BYTE) {
        const auto *bytes = static_cast<const uint8_t *>(values.values);
        size_t windows = crc_window_count(&job.crc.search, values.count);
        if (windows * job.crc.search.record_size >
            LESSER(MAX_CRC_BYTES, MAX_CRC_OVERLAP * values.count))
            return ENTRY_FAILS; /* PostgreSQL's plan then calls the function, which rolls */
        for (size_t window = lane_id(); window < windows; window += WARP_SIZE)
            hits += crc_record_matches(plan, bytes + window * job.crc.search.stride);
    } else {
        visit_values<TYPE>(values, [&](int64_t bits, uint32_t) {
            int64_t key = element_key(TYPE, bits);
            hits += (key >= job.range.keys.low && key <= job.range.keys.high) != job.range.outside;
        });
    }
    return warp_reduce(hits, [](uint32_t &a, uint32_t b) { a += b; });
}

template <ElementType TYPE>
static __global__ void map_entries(const __grid_constant__ EntryJob job, const CrcPlan *plan,
                                   const DictionaryPage *pages, uint32_t count, int64_t *results) {
    for (size_t code = grid_thread() / WARP_SIZE; code < count;
         code += grid_threads() / WARP_SIZE) {
        const Entry entry =
            open_entry(&job, &pages[code / DICTIONARY_PAGE_CODES], code % DICTIONARY_PAGE_CODES);
        int64_t result = entry.fails                   ? ENTRY_FAILS
                         : job.job.kind == JOB_EXTREME ? find_extreme<TYPE>(job.job, entry)
                         : job.job.kind == JOB_SUM     ? add_up<TYPE>(entry)
                                                   : count_hits<TYPE>(job.job, plan, entry.values);
        if (lane_id() == 0)
            results[code] = result;
    }
}

int64_t *cuda_map_job(Workspace *workspace, const EntryJob *job, const DictionaryPage *pages,
                      uint32_t count) {
    int64_t *results = ALLOCATE(workspace, int64_t, count);
    const CrcPlan *plan = job->job.kind == JOB_CRC_COUNT
                              ? upload(workspace, crc_plan(&job->job.crc.search))
                              : nullptr;

    pages = upload(workspace, pages, divide_up(count, DICTIONARY_PAGE_CODES));
    SPECIALIZE(job->type, launch_resident<map_entries<TYPE>>(workspace, size_t{count} * WARP_SIZE,
                                                             *job, plan, pages, count, results));
    return results;
}
