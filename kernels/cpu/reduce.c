/* Reductions of a whole column: its extreme and its sum. */
#include "kernels/cpu/cpu.h"

/* Small enough to still be in the nearest cache when it needs a second look. */
#define TILE_SIZE ((size_t)4096)
/* Below this size, a plain loop beats two vector passes. */
#define SHORT_COLUMN 24

typedef struct ExtremeSearch {
    const Column *column;
    int64_t flip;
    bool skip_nan;
    Extreme *best; /* by thread */
} ExtremeSearch;

SHARED_INLINE Extreme extreme_of_few(ElementType type, const ExtremeSearch *search) {
    const Column *column = search->column;
    int64_t skipped = key_domain(type).high;
    Extreme best = no_extreme();

    /* Backwards, so that one comparison handles both ties and the greatest key. */
    for (uint32_t position = column->count; position-- > 0;) {
        int64_t key = element_key(type, element_bits(type, column->values, position));
        bool wins = ((key ^ search->flip) <= best.key) &
                    !(element_is_float(type) & search->skip_nan & (key == skipped));
        best.key = wins ? key ^ search->flip : best.key;
        best.position = wins ? position : best.position;
    }
    return best;
}

static uint32_t find_key(const Column *column, size_t begin, size_t end, int64_t key) {
    uint64_t masks[TILE_SIZE / 64];

    vector_loops->range_masks(column, begin, end, (KeyRange){key, key}, masks);
    for (size_t word = 0; word < divide_up(end - begin, 64); word++) {
        uint64_t mask = masks[word];
        if (column->validity)
            mask &= column->validity[begin / 64 + word];
        if (mask)
            return (uint32_t)(begin + 64 * word + __builtin_ctzll(mask));
    }
    return NO_POSITION;
}

static void extreme_of_range(void *context, size_t begin, size_t end, int thread) {
    const ExtremeSearch *search = context;
    Extreme best = search->best[thread];

    for (; begin < end; begin += TILE_SIZE) {
        size_t stop = LESSER(begin + TILE_SIZE, end);
        int64_t key =
            vector_loops->least_key(search->column, begin, stop, search->flip, search->skip_nan);
        if (key < best.key || best.position == NO_POSITION) {
            uint32_t position = find_key(search->column, begin, stop, key ^ search->flip);
            if (position != NO_POSITION)
                best = (Extreme){key, position};
        }
    }
    search->best[thread] = best;
}

Extreme cpu_extreme(Workspace *workspace, const Column *column, bool greatest, bool skip_nan) {
    ExtremeSearch search = {column, greatest ? -1 : 0, skip_nan, NULL};

    if (column->count < SHORT_COLUMN && !column->validity)
        SPECIALIZE(column->type, return extreme_of_few(TYPE, &search));

    int threads = parallel_threads(workspace, column->count, TASK_SIZE);
    Extreme by_thread[threads], best = no_extreme();
    for (int thread = 0; thread < threads; thread++)
        by_thread[thread] = best;
    search.best = by_thread;
    parallel_for(workspace, column->count, TASK_SIZE, extreme_of_range, &search);
    for (int thread = 0; thread < threads; thread++)
        best = better_extreme(best, by_thread[thread]);
    return best;
}

typedef struct PartialSum {
    Sum sum;
    WideSum wide;
} PartialSum;

typedef struct Summation {
    const Column *column;
    PartialSum *partials; /* by thread */
} Summation;

static void add_one_by_one(const Column *column, size_t begin, size_t end, PartialSum *partial) {
    Sum sum = partial->sum;

    for (size_t position = begin; position < end; position++)
        if (column_has_value(column, position))
            sum_spill(
                &sum, &partial->wide,
                sum_add(&sum, column->type, element_bits(column->type, column->values, position)));
    partial->sum = sum;
}

static void sum_range(void *context, size_t begin, size_t end, int thread) {
    const Summation *summation = context;
    const Column *column = summation->column;
    PartialSum *partial = &summation->partials[thread];

    while (begin < end) {
        size_t stop = end - begin < 64 ? end : begin + LESSER(TILE_SIZE, (end - begin) / 64 * 64);
        /* The zero in a NULL's slot would turn a sum of -0 into 0. */
        bool slots_matter = column->validity && element_is_float(column->type) &&
                            double_to_bits(partial->sum.pair.high) == double_to_bits(-0.0);
        if (slots_matter ||
            !vector_loops->add_elements(column, begin, stop, &partial->sum, &partial->wide))
            add_one_by_one(column, begin, stop, partial);
        begin = stop;
    }
}

Sum cpu_sum(Workspace *workspace, const Column *column) {
    int threads = parallel_threads(workspace, column->count, TASK_SIZE);
    PartialSum partials[threads], *total = &partials[0];

    for (int thread = 0; thread < threads; thread++)
        partials[thread] = (PartialSum){.sum = empty_sum(column->type)};
    parallel_for(workspace, column->count, TASK_SIZE, sum_range, &(Summation){column, partials});
    for (int thread = 1; thread < threads; thread++) {
        sum_merge(&total->sum, &partials[thread].sum, column->type, &total->wide);
        for (int limb = 0; limb < WIDE_SUM_LIMBS; limb++)
            total->wide.limbs[limb] += partials[thread].wide.limbs[limb];
    }
    if (element_is_float(column->type))
        sum_round(&total->sum, &total->wide);
    return total->sum;
}
