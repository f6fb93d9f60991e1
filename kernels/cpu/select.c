/* Counts and compaction. Candidates are tested a batch at a time, into one reused bitmap. */
#include "kernels/cpu/cpu.h"

#define BATCH_SIZE ((size_t)1 << 25)
#define MAX_BATCHES ((UINT32_MAX / BATCH_SIZE) + 1)
#define STACK_WORDS (MAX_COUNTED_ON_STACK / 64)

typedef struct Selection {
    const Predicate *predicate;
    const CrcSieve *sieve;
    size_t grain;
    size_t first;    /* the batch's first candidate */
    uint64_t *masks; /* a bit for each candidate of the batch */
    uint32_t *hits;  /* by task: how many it found, then where it writes them */
    uint32_t *positions;
} Selection;

static void range_masks(const Predicate *predicate, size_t begin, size_t end, uint64_t *masks) {
    const uint64_t *validity = predicate->column->validity;
    uint64_t invert = predicate->kind == PREDICATE_OUT_OF_RANGE ? UINT64_MAX : 0;

    vector_loops->range_masks(predicate->column, begin, end, predicate->range, masks);
    for (size_t word = 0; word < divide_up(end - begin, 64); word++)
        masks[word] =
            (masks[word] ^ invert) & (validity ? validity[begin / 64 + word] : UINT64_MAX);
}

static void null_masks(const Column *column, size_t begin, size_t end, uint64_t *masks) {
    for (size_t word = 0; word < divide_up(end - begin, 64); word++)
        masks[word] = ~column->validity[begin / 64 + word];
}

SHARED_INLINE void run_masks(ElementType type, const void *values, size_t begin, size_t end,
                             uint64_t *masks) {
    for (; begin < end; begin += 64) {
        uint64_t mask = begin == 0;
        for (size_t at = GREATER(begin, 1); at < LESSER(begin + 64, end); at++)
            mask |= (uint64_t)(element_bits(type, values, at) != element_bits(type, values, at - 1))
                    << (at - begin);
        *masks++ = mask;
    }
}

static void test_range(void *context, size_t offset, size_t stop, int thread) {
    const Selection *selection = context;
    const Predicate *predicate = selection->predicate;
    const Column *column = predicate->column;
    size_t begin = selection->first + offset, end = selection->first + stop;
    size_t words = divide_up(end - begin, 64);
    uint64_t *masks = selection->masks + offset / 64;

    switch (predicate->kind) {
    case PREDICATE_IN_RANGE:
    case PREDICATE_OUT_OF_RANGE:
        range_masks(predicate, begin, end, masks);
        break;
    case PREDICATE_IS_NULL:
        null_masks(column, begin, end, masks);
        break;
    case PREDICATE_STARTS_RUN:
        SPECIALIZE(column->type, run_masks(TYPE, column->values, begin, end, masks));
        break;
    case PREDICATE_CRC:
        cpu_crc_masks(predicate->crc, selection->sieve, column, begin, end, masks);
        break;
    }
    masks[words - 1] &= low_bits(end - begin - 64 * (words - 1));
    selection->hits[offset / selection->grain] = vector_loops->count_bits(masks, words);
}

static void emit_range(void *context, size_t offset, size_t stop, int thread) {
    const Selection *selection = context;
    uint32_t *out = selection->positions + selection->hits[offset / selection->grain];

    for (; offset < stop; offset += 64)
        for (uint64_t mask = selection->masks[offset / 64]; mask; mask &= mask - 1)
            *out++ = (uint32_t)(selection->first + offset + __builtin_ctzll(mask));
}

/* A power of two of candidates, fewer where each takes long. */
static size_t task_size(const Predicate *predicate) {
    const CrcPlan *plan = predicate->crc;

    if (predicate->kind != PREDICATE_CRC)
        return TASK_SIZE;
    if (plan->rolls) /* each task starts by reading a whole payload */
        return GREATER(TASK_SIZE, (size_t)1 << bit_length(plan->payload_size)) >>
               LESSER(bit_length(plan->search.stride), 10);
    return GREATER(64, 8 * TASK_SIZE >> bit_length(plan->search.record_size));
}

/* Returns the number of hits. With `batches`, also lists those of each batch. */
static uint32_t test_batches(Workspace *workspace, const Predicate *predicate, Positions *batches) {
    size_t candidates = predicate_candidates(predicate);
    size_t batch_size = LESSER(candidates, BATCH_SIZE);
    uint64_t few_masks[STACK_WORDS];
    uint32_t few_hits[STACK_WORDS], total = 0;
    bool few = candidates <= MAX_COUNTED_ON_STACK;
    Selection selection = {.predicate = predicate, .grain = task_size(predicate)};

    if (predicate->kind == PREDICATE_CRC && candidates >= 64)
        selection.sieve = cpu_crc_sieve(predicate->crc);
    selection.masks = few ? few_masks : workspace->allocate(workspace, validity_size(batch_size));
    selection.hits =
        few ? few_hits : ALLOCATE(workspace, uint32_t, divide_up(batch_size, selection.grain));

    for (; selection.first < candidates; selection.first += BATCH_SIZE) {
        size_t count = LESSER(candidates - selection.first, BATCH_SIZE);
        uint32_t found = 0;

        parallel_for(workspace, count, selection.grain, test_range, &selection);
        for (size_t task = 0; task < divide_up(count, selection.grain); task++) {
            uint32_t hits = selection.hits[task]; // NOLINT(*.Assign): test_range sets it
            selection.hits[task] = found;
            found += hits;
        }
        total += found;
        if (batches) {
            selection.positions = ALLOCATE(workspace, uint32_t, found);
            parallel_for(workspace, count, selection.grain, emit_range, &selection);
            *batches++ = (Positions){selection.positions, found, 0};
        }
    }
    if (!few) {
        workspace->release(workspace, selection.masks);
        workspace->release(workspace, selection.hits);
    }
    return total;
}

uint32_t cpu_count(Workspace *workspace, const Predicate *predicate) {
    return test_batches(workspace, predicate, NULL);
}

Positions cpu_select(Workspace *workspace, const Predicate *predicate) {
    size_t batch_count = divide_up(predicate_candidates(predicate), BATCH_SIZE);
    Positions batches[MAX_BATCHES];

    batches[0] = (Positions){0};
    uint32_t total = test_batches(workspace, predicate, batches);
    if (batch_count <= 1)
        return batches[0];

    Positions all = {ALLOCATE(workspace, uint32_t, total), 0, 0};
    for (size_t batch = 0; batch < batch_count; batch++) {
        memcpy(all.items + all.count, batches[batch].items,
               batches[batch].count * sizeof(uint32_t));
        all.count += batches[batch].count;
        workspace->release(workspace, batches[batch].items);
    }
    return all;
}
