/* Reductions of a whole column. Each block writes its result to the host, which merges them. */
#include "kernels/cuda/collective.cuh"
#include "kernels/cuda/primitives.cuh"

/* Loads that a thread keeps in flight. */
constexpr int VECTORS_PER_STEP = 4;

/* Calls `visit(bits, position)` for this thread's share of the values, by descending position. */
template <ElementType TYPE, class Visit>
static __device__ void visit_backwards(const Column &column, Visit visit) {
    using V = Vector<TYPE>;
    constexpr uint32_t TILE = BLOCK_SIZE * VECTORS_PER_STEP * V::LENGTH;
    const uint32_t tiles = column.count / TILE;

    for (int64_t position = int64_t{column.count} - 1 - static_cast<int64_t>(grid_thread());
         position >= int64_t{tiles} * TILE; position -= grid_threads())
        if (column_has_value(&column, position))
            visit(static_cast<typename V::Key>(element_bits(TYPE, column.values, position)),
                  static_cast<uint32_t>(position));

    for (int tile = static_cast<int>(tiles - 1 - blockIdx.x); tile >= 0; tile -= gridDim.x) {
        const uint32_t first_vector = tile * (TILE / V::LENGTH) + threadIdx.x;
        V vectors[VECTORS_PER_STEP];
#pragma unroll
        for (int step = 0; step < VECTORS_PER_STEP; step++)
            vectors[step] = V::load(column.values, first_vector + step * BLOCK_SIZE);

        auto visit_vectors = [&](auto is_present) {
#pragma unroll
            for (int step = VECTORS_PER_STEP - 1; step >= 0; step--)
#pragma unroll
                for (int element = V::LENGTH - 1; element >= 0; element--) {
                    uint32_t position = (first_vector + step * BLOCK_SIZE) * V::LENGTH + element;
                    if (is_present(position))
                        visit(vectors[step].bits(element), position);
                }
        };
        if (column.validity)
            visit_vectors([&](uint32_t position) { return column_has_value(&column, position); });
        else
            visit_vectors([](uint32_t) { return true; });
    }
}

template <ElementType TYPE> static size_t threads_for(const Column *column) {
    return divide_up(column->count, VECTORS_PER_STEP * Vector<TYPE>::LENGTH);
}

template <ElementType TYPE>
static __global__ void find_extreme(Column column, int flip, bool skip_nan, Extreme *by_block) {
    using Key = typename Vector<TYPE>::Key;
    constexpr Key NONE = sizeof(Key) == 8 ? Key(INT64_MAX) : Key(INT32_MAX);
    const Key skipped = skip_nan ? static_cast<Key>(key_domain(TYPE).high) : NONE;
    Key best_key = NONE;
    uint32_t best_position = NO_POSITION;

    /* Going backwards, one comparison handles both ties and the greatest key. */
    visit_backwards<TYPE>(column, [&](Key bits, uint32_t position) {
        Key key = Vector<TYPE>::key(bits);
        if ((key ^ flip) <= best_key && !(element_is_float(TYPE) && key == skipped)) {
            best_key = key ^ flip;
            best_position = position;
        }
    });
    Extreme best = best_position == NO_POSITION ? no_extreme() : Extreme{best_key, best_position};
    best = block_reduce(best, [](Extreme &a, const Extreme &b) { a = better_extreme(a, b); });
    if (threadIdx.x == 0)
        by_block[blockIdx.x] = best;
}

Extreme cuda_extreme(Workspace *workspace, const Column *column, bool greatest, bool skip_nan) {
    int blocks;
    SPECIALIZE(column->type, blocks = launch_resident<find_extreme<TYPE>>(
                                 workspace, threads_for<TYPE>(column), *column, greatest ? -1 : 0,
                                 skip_nan, static_cast<Extreme *>(workspace->stream->mailbox)));

    const Extreme *by_block = collect<Extreme>(workspace);
    Extreme best = no_extreme();
    for (int block = 0; block < blocks; block++)
        best = better_extreme(best, by_block[block]);
    return best;
}

template <ElementType TYPE>
static __global__ void add_up(Column column, Sum *by_block, WideSum *all_spills) {
    __shared__ WideSum spills;
    Sum sum = empty_sum(TYPE);

    if (threadIdx.x < WIDE_SUM_LIMBS)
        spills.limbs[threadIdx.x] = 0;
    __syncthreads();
    visit_backwards<TYPE>(column, [&](int64_t bits, uint32_t) {
        sum_spill(&sum, &spills, sum_add(&sum, TYPE, bits));
    });
    sum = block_reduce(sum, [&](Sum &a, const Sum &b) { sum_merge(&a, &b, TYPE, &spills); });
    if (threadIdx.x == 0)
        by_block[blockIdx.x] = sum;
    if (threadIdx.x < WIDE_SUM_LIMBS && spills.limbs[threadIdx.x] != 0)
        wide_sum_add_limb(all_spills, threadIdx.x, spills.limbs[threadIdx.x]);
}

Sum cuda_sum(Workspace *workspace, const Column *column) {
    bool is_float = element_is_float(column->type);
    WideSum *device_spills = is_float ? allocate_zeroed<WideSum>(workspace, 1) : nullptr;
    int blocks;
    SPECIALIZE(column->type, blocks = launch_resident<add_up<TYPE>>(
                                 workspace, threads_for<TYPE>(column), *column,
                                 static_cast<Sum *>(workspace->stream->mailbox), device_spills));

    const Sum *by_block = collect<Sum>(workspace);
    Sum sum = empty_sum(column->type);
    WideSum spills = {};
    for (int block = 0; block < blocks; block++)
        sum.flags |= by_block[block].flags;
    if (sum_needs_spills(&sum))
        cuda_copy(workspace, &spills, device_spills, sizeof spills);
    for (int block = 0; block < blocks; block++)
        sum_merge(&sum, &by_block[block], column->type, &spills);
    if (is_float)
        sum_round(&sum, &spills);
    return sum;
}
