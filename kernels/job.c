#include "kernels/job.h"

/* Below this size, sorting everything is as fast as sampling first. */
#define MIN_SAMPLED_COUNT 256

static Positions select_range(Workspace *workspace, const Column *column, KeyRange range) {
    Predicate predicate = {.kind = PREDICATE_IN_RANGE, .column = column, .range = range};
    return workspace->primitives->select(workspace, &predicate);
}

static Column gather_column(Workspace *workspace, const Column *column, Positions positions) {
    const Primitives *primitives = workspace->primitives;
    size_t size = element_size(column->type);
    Column gathered = {.type = column->type, .count = positions.count};

    gathered.values = primitives->gather(workspace, column->values, size, size, positions);
    if (column->validity)
        gathered.validity = primitives->gather_bits(workspace, column->validity, positions);
    return gathered;
}

KeyRange key_bounds(Workspace *workspace, const Column *column) {
    return (KeyRange){workspace->primitives->extreme(workspace, column, false, false).key,
                      ~workspace->primitives->extreme(workspace, column, true, false).key};
}

static Part positions_part(uint32_t *positions, uint32_t count) {
    return (Part){positions, count * sizeof *positions};
}

static Part values_part(Workspace *workspace, const Column *column, Positions positions) {
    size_t size = element_size(column->type);
    return (Part){workspace->primitives->gather(workspace, column->values, size, size, positions),
                  positions.count * size};
}

static void return_elements(Workspace *workspace, const Column *column, Positions positions,
                            JobResult *result) {
    result->count = positions.count;
    result->parts[PART_POSITIONS] = positions_part(positions.items, positions.count);
    result->parts[PART_VALUES] = values_part(workspace, column, positions);
}

static Positions sort_range(Workspace *workspace, const Column *column, KeyRange range,
                            bool descending) {
    Positions positions = select_range(workspace, column, range);
    return workspace->primitives->sort(workspace, column, positions, range, descending).positions;
}

static uint32_t *concatenate(Workspace *workspace, Positions head, Positions tail) {
    uint32_t *items = ALLOCATE(workspace, uint32_t, head.count + tail.count);

    workspace->primitives->copy(workspace, items, head.items, head.count * sizeof *items);
    workspace->primitives->copy(workspace, items + head.count, tail.items,
                                tail.count * sizeof *items);
    return items;
}

static int64_t key_at_index(Workspace *workspace, const Column *column, Positions positions,
                            uint32_t index) {
    Part part = values_part(workspace, column, (Positions){positions.items + index, 1, 0});
    int64_t bits = 0;

    workspace->primitives->copy(workspace, &bits, part.data, part.size);
    return element_key(column->type, element_bits(column->type, &bits, 0));
}

/*
 * Sorts the elements that beat the one at `index` of a sorted sample. Those equal to it may be most
 * of the column, so they are sought only if needed, and only up to its position.
 */
static Positions sort_up_to(Workspace *workspace, const Column *column, bool greatest,
                            const Column *sample, uint32_t step, Positions sorted, uint32_t index) {
    KeyRange domain = key_domain(column->type);
    int64_t key = key_at_index(workspace, sample, sorted, index);
    Positions best = {0};
    Column head = *column;
    uint32_t place;

    if (greatest && key < domain.high)
        best = sort_range(workspace, column, (KeyRange){key + 1, domain.high}, true);
    else if (!greatest && key > domain.low)
        best = sort_range(workspace, column, (KeyRange){domain.low, key - 1}, false);
    if (best.count > index)
        return best;

    workspace->primitives->copy(workspace, &place, sorted.items + index, sizeof place);
    head.count = (uint32_t)LESSER(column->count, round_up((size_t)place * step + 1, 64));
    Positions ties = select_range(workspace, &head, (KeyRange){key, key});
    return (Positions){concatenate(workspace, best, ties), best.count + ties.count, 0};
}

/* The `limit`th best of a sample bounds the winners, so only few elements need sorting. */
static Positions find_best(Workspace *workspace, const Column *column, bool greatest,
                           uint32_t limit) {
    KeyRange domain = key_domain(column->type);
    Positions best = {0};

    if (limit == 0)
        return best;
    if (column->count >= MIN_SAMPLED_COUNT && column->count / limit >= 16) {
        /* An odd step is less likely to follow a period of the data. */
        uint32_t step = (uint32_t)sqrt((double)column->count / limit) | 1;
        Column sample =
            gather_column(workspace, column, (Positions){NULL, column->count / step, step});
        Positions sorted = sort_range(workspace, &sample, domain, greatest);
        if (sorted.count >= limit)
            best = sort_up_to(workspace, column, greatest, &sample, step, sorted, limit - 1);
    }
    if (best.count == 0)
        best = sort_range(workspace, column, domain, greatest);
    best.count = LESSER(best.count, limit);
    return best;
}

static Groups find_groups(Workspace *workspace, const Column *labels, KeyRange bounds,
                          JobResult *result) {
    const Primitives *primitives = workspace->primitives;
    Positions present = labels->validity ? select_range(workspace, labels, key_domain(labels->type))
                                         : (Positions){NULL, labels->count, 1};
    Sorted sorted = primitives->sort(workspace, labels, present, bounds, false);
    Positions starts = primitives->select(
        workspace, &(Predicate){.kind = PREDICATE_STARTS_RUN, .column = &sorted.keys});
    Groups groups = {sorted.positions.items, starts.items, starts.count, labels->count};

    if (present.count < labels->count) {
        Positions nulls = primitives->select(
            workspace, &(Predicate){.kind = PREDICATE_IS_NULL, .column = labels});
        groups.order = concatenate(workspace, sorted.positions, nulls);
        groups.starts = concatenate(workspace, starts, (Positions){&present.count, 1, 0});
        groups.count++;
        result->last_label_is_null = true;
    }
    result->count = groups.count;
    return groups;
}

static void run_group_by(Workspace *workspace, const Job *job, const Column *labels,
                         const Column *values, JobResult *result) {
    Groups groups = find_groups(workspace, labels, key_bounds(workspace, labels), result);
    Column order = {.values = groups.order, .count = groups.elements, .type = ELEMENT_INT32};
    Part firsts = values_part(workspace, &order, (Positions){groups.starts, groups.count, 0});

    result->parts[PART_STARTS] = positions_part(groups.starts, groups.count);
    result->parts[PART_LABELS] =
        values_part(workspace, labels, (Positions){firsts.data, groups.count, 0});
    if (job->wants_positions)
        result->parts[PART_POSITIONS] = positions_part(groups.order, groups.elements);
    if (values) {
        Column grouped =
            gather_column(workspace, values, (Positions){groups.order, groups.elements, 0});
        result->parts[PART_VALUES] =
            (Part){(void *)grouped.values, grouped.count * element_size(grouped.type)};
        if (grouped.validity)
            result->parts[PART_VALIDITY] =
                (Part){(void *)grouped.validity, validity_size(grouped.count)};
    }
}

static void run_group_summary(Workspace *workspace, const Column *labels, const Column *values,
                              JobResult *result) {
    const Primitives *primitives = workspace->primitives;
    KeyRange bounds = key_bounds(workspace, labels);
    GroupSummary *summaries = NULL;

    if (primitives->summarize_dense)
        summaries = primitives->summarize_dense(workspace, labels, values, bounds, &result->count);
    if (!summaries) {
        Groups groups = find_groups(workspace, labels, bounds, result);
        summaries = primitives->summarize(workspace, labels, values, &groups);
    }
    result->parts[PART_VALUES] = (Part){summaries, result->count * sizeof *summaries};
}

static void run_enumerate(Workspace *workspace, const Counter *first, const Column *mask,
                          JobResult *result) {
    Positions positions = select_range(workspace, mask, (KeyRange){1, UINT8_MAX});
    Counter last;
    int words = COUNTER_WORDS;

    if (positions.count == 0)
        return;
    result->overflow = counter_add(first, positions.count - 1, COUNTER_WORDS, last.words);
    if (result->overflow)
        return;
    while (words > 1 && last.words[words - 1] == 0)
        words--;
    result->count = positions.count;
    result->parts[PART_POSITIONS] = positions_part(positions.items, positions.count);
    result->parts[PART_VALUES] =
        (Part){workspace->primitives->enumerate(workspace, first, positions.count, words),
               sizeof(uint64_t) * words * positions.count};
}

static void run_crc(Workspace *workspace, const Job *job, const Column *data, JobResult *result) {
    const Primitives *primitives = workspace->primitives;
    const CrcSearch *search = &job->crc.search;

    if (crc_window_count(search, data->count) == 0)
        return;
    Predicate predicate = {.kind = PREDICATE_CRC, .column = data, .crc = crc_plan(search)};
    if (job->kind == JOB_CRC_COUNT) {
        result->count = primitives->count(workspace, &predicate);
        return;
    }
    Positions windows = primitives->select(workspace, &predicate);
    size_t record_bytes = (size_t)windows.count * search->record_size;
    result->count = windows.count;
    if (job->wants_positions)
        result->parts[PART_POSITIONS] = positions_part(windows.items, windows.count);
    if (record_bytes <= job->crc.max_record_bytes)
        result->parts[PART_VALUES] =
            (Part){primitives->gather(workspace, data->values, search->record_size, search->stride,
                                      windows),
                   record_bytes};
}

static void run_range(Workspace *workspace, const Job *job, const Column *column,
                      JobResult *result) {
    Predicate predicate = {.kind = job->range.outside ? PREDICATE_OUT_OF_RANGE : PREDICATE_IN_RANGE,
                           .column = column,
                           .range = job->range.keys};

    if (job->kind == JOB_RANGE_COUNT)
        result->count = workspace->primitives->count(workspace, &predicate);
    else
        return_elements(workspace, column, workspace->primitives->select(workspace, &predicate),
                        result);
}

static void run_sum(Workspace *workspace, const Column *column, JobResult *result) {
    result->sum = workspace->primitives->sum(workspace, column);
    result->count = column->count;
    if (column->validity)
        result->count -= workspace->primitives->count(
            workspace, &(Predicate){.kind = PREDICATE_IS_NULL, .column = column});
}

void job_run(Workspace *workspace, const Job *job, const Column *inputs, int input_count,
             JobResult *result) {
    *result = (JobResult){.position = NO_POSITION};

    switch (job->kind) {
    case JOB_EXTREME:
        result->position =
            workspace->primitives
                ->extreme(workspace, inputs, job->order.greatest, job->order.skip_nan)
                .position;
        break;
    case JOB_BEST:
        return_elements(workspace, inputs,
                        find_best(workspace, inputs, job->order.greatest, job->order.limit),
                        result);
        break;
    case JOB_RANGE_COUNT:
    case JOB_RANGE_FILTER:
        run_range(workspace, job, inputs, result);
        break;
    case JOB_SUM:
        run_sum(workspace, inputs, result);
        break;
    case JOB_ENUMERATE:
        run_enumerate(workspace, &job->first, inputs, result);
        break;
    case JOB_CRC_COUNT:
    case JOB_CRC_FILTER:
        run_crc(workspace, job, inputs, result);
        break;
    case JOB_GROUP_BY:
        run_group_by(workspace, job, inputs, input_count == 2 ? &inputs[1] : NULL, result);
        break;
    case JOB_GROUP_SUMMARY:
        run_group_summary(workspace, inputs, &inputs[1], result);
        break;
    case JOB_KIND_COUNT:
        break;
    }
}

static bool search_is_sound(const CrcSearch *search) {
    return flag_is_sound(&search->valid) && flag_is_sound(&search->model.reflect_input) &&
           flag_is_sound(&search->model.reflect_output) &&
           flag_is_sound(&search->model.little_endian) && search->model.size >= 1 &&
           search->model.size <= 8 && search->stride >= 1 &&
           search->record_size <= CRC_MAX_RECORD_SIZE &&
           (uint64_t)search->skip + search->model.size <= search->record_size &&
           search->prefix_size <= LESSER(CRC_MAX_PREFIX_SIZE, search->record_size);
}

bool job_is_sound(const Job *job, const Column *inputs, int input_count) {
    if (!flag_is_sound(&job->wants_positions))
        return false;
    if (input_count == 2)
        return (job->kind == JOB_GROUP_BY || job->kind == JOB_GROUP_SUMMARY) &&
               inputs[0].count == inputs[1].count;
    if (input_count != 1)
        return false;

    KeyRange domain = key_domain(inputs->type);
    switch (job->kind) {
    case JOB_EXTREME:
    case JOB_BEST:
        return flag_is_sound(&job->order.greatest) && flag_is_sound(&job->order.skip_nan);
    case JOB_RANGE_COUNT:
    case JOB_RANGE_FILTER:
        return flag_is_sound(&job->range.outside) && domain.low <= job->range.keys.low &&
               job->range.keys.low <= job->range.keys.high && job->range.keys.high <= domain.high;
    case JOB_CRC_COUNT:
    case JOB_CRC_FILTER:
        return inputs->type == ELEMENT_BYTE && search_is_sound(&job->crc.search);
    case JOB_ENUMERATE:
        return inputs->type == ELEMENT_BYTE;
    default:
        return (unsigned)job->kind < JOB_KIND_COUNT && job->kind != JOB_GROUP_SUMMARY;
    }
}
