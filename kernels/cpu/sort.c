/*
 * A stable radix sort: count, offsets, scatter. An item is 32 bits of a key above a position, so
 * wider keys take two rounds.
 */
#include "kernels/cpu/cpu.h"

#define MAX_DIGIT_BITS 11
#define INSERTION_SORT_LIMIT 24

typedef struct RadixSort {
    const Column *column;
    Positions positions;
    KeyRange range;
    bool descending;
    int key_shift; /* which half of the keys the items hold */
    uint64_t *items, *spare;
    size_t grain;
    int digit_shift, digit_bits;
    uint32_t *offsets; /* by task and digit */
    Sorted sorted;
} RadixSort;

static inline uint64_t offset_at(const RadixSort *sort, uint32_t position) {
    return key_offset(sort->range, column_key(sort->column, position), sort->descending);
}

static void make_items(void *context, size_t begin, size_t end, int thread) {
    const RadixSort sort = *(const RadixSort *)context;

    for (size_t index = begin; index < end; index++) {
        uint32_t position =
            sort.key_shift == 0 ? position_at(sort.positions, index) : (uint32_t)sort.items[index];
        sort.items[index] = offset_at(&sort, position) >> sort.key_shift << 32 | position;
    }
}

static inline uint32_t *task_offsets(const RadixSort *sort, size_t begin) {
    return sort->offsets + (begin / sort->grain << sort->digit_bits);
}

static inline size_t digit_of(const RadixSort *sort, uint64_t item) {
    return item >> sort->digit_shift & (((size_t)1 << sort->digit_bits) - 1);
}

static void count_digits(void *context, size_t begin, size_t end, int thread) {
    const RadixSort sort = *(const RadixSort *)context;
    uint32_t *counts = task_offsets(&sort, begin);

    memset(counts, 0, sizeof *counts << sort.digit_bits);
    for (size_t index = begin; index < end; index++)
        counts[digit_of(&sort, sort.items[index])]++;
}

static void scatter_items(void *context, size_t begin, size_t end, int thread) {
    const RadixSort sort = *(const RadixSort *)context;
    uint32_t *offsets = task_offsets(&sort, begin);

    for (size_t index = begin; index < end; index++)
        sort.spare[offsets[digit_of(&sort, sort.items[index])]++] = sort.items[index];
}

static void sort_by_digit(Workspace *workspace, RadixSort *sort) {
    size_t count = sort->positions.count, tasks = divide_up(count, sort->grain);
    uint32_t offset = 0;

    parallel_for(workspace, count, sort->grain, count_digits, sort);
    for (size_t digit = 0; digit < (size_t)1 << sort->digit_bits; digit++)
        for (size_t task = 0; task < tasks; task++) {
            uint32_t *slot = &sort->offsets[(task << sort->digit_bits) + digit];
            uint32_t items = *slot;
            *slot = offset;
            offset += items;
        }
    parallel_for(workspace, count, sort->grain, scatter_items, sort);

    uint64_t *scattered = sort->spare;
    sort->spare = sort->items;
    sort->items = scattered;
}

static void insertion_sort(uint64_t *items, size_t count) {
    for (size_t next = 1; next < count; next++) {
        uint64_t item = items[next];
        size_t place = next;
        for (; place > 0 && items[place - 1] >> 32 > item >> 32; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static void sort_items(Workspace *workspace, RadixSort *sort, int bits, int max_digit_bits) {
    if (sort->positions.count <= INSERTION_SORT_LIMIT) {
        insertion_sort(sort->items, sort->positions.count);
        return;
    }
    if (bits == 0)
        return;
    sort->digit_bits = (int)divide_up(bits, divide_up(bits, max_digit_bits));
    for (sort->digit_shift = 32; sort->digit_shift < 32 + bits;
         sort->digit_shift += sort->digit_bits)
        sort_by_digit(workspace, sort);
}

static void unpack_items(void *context, size_t begin, size_t end, int thread) {
    const RadixSort sort = *(const RadixSort *)context;

    for (size_t index = begin; index < end; index++) {
        uint32_t position = (uint32_t)sort.items[index];
        sort.sorted.positions.items[index] = position;
        sort.spare[index] =
            sort.key_shift == 0 ? sort.items[index] >> 32 : offset_at(&sort, position);
    }
}

Sorted cpu_sort(Workspace *workspace, const Column *column, Positions positions, KeyRange range,
                bool descending) {
    size_t count = positions.count;
    int bits = key_range_bits(range);
    int max_digit_bits = LESSER(MAX_DIGIT_BITS, bit_length(count));
    RadixSort sort = {.column = column,
                      .positions = positions,
                      .range = range,
                      .descending = descending,
                      .items = ALLOCATE(workspace, uint64_t, count),
                      .spare = ALLOCATE(workspace, uint64_t, count),
                      .grain = 4 * TASK_SIZE};

    sort.offsets = ALLOCATE(workspace, uint32_t, divide_up(count, sort.grain) << max_digit_bits);
    for (;; sort.key_shift = 32) {
        parallel_for(workspace, count, TASK_SIZE, make_items, &sort);
        sort_items(workspace, &sort, LESSER(bits - sort.key_shift, 32), max_digit_bits);
        if (bits - sort.key_shift <= 32)
            break;
    }
    sort.sorted.positions = (Positions){ALLOCATE(workspace, uint32_t, count), positions.count, 0};
    sort.sorted.keys =
        (Column){.values = sort.spare, .count = positions.count, .type = ELEMENT_INT64};
    parallel_for(workspace, count, TASK_SIZE, unpack_items, &sort);
    workspace->release(workspace, sort.items);
    workspace->release(workspace, sort.offsets);
    return sort.sorted;
}
