/*
 * min and max of many texts. PostgreSQL ranks the last few, and passes drop the others: each keeps
 * the values that have their group's best next few bytes.
 */
#include "postgres.h"

#include "src/translator/text/text.h"

/* PostgreSQL ranks this many values in the time of a pass, or one for so many of its rows. */
#define FEW_TEXTS 1000
#define GPU_ROWS_PER_TEXT 15000
#define CPU_ROWS_PER_TEXT 2000
#define MIN_ROWS_PER_GROUP 16
#define MAX_PASSES 16
#define SAMPLING 6
#define MIN_SAMPLED_ROWS 250000
#define MAX_SAMPLED_GROUPS 2048
/* With fewer rows in the sample, a group's best there is a poor bound. */
#define MIN_BOUNDING_ROWS 256

typedef struct Narrowing {
    Translator *translator;
    const Value *value;
    bool wants_greatest;
    List *group_keys;
    Estimate estimate;
    Term *is_left;
    size_t passes;
} Narrowing;

/* A merit is the better, the greater it is. */
static int64 key_of_merit(const Narrowing *narrowing, int64 merit) {
    return narrowing->wants_greatest ? merit : ORDER_AFTER_PREFIX - merit;
}

/* Unless at most `few_rows` were left, it drops some. */
static GroupBests run_pass(Narrowing *narrowing, uint64 few_rows) {
    Translator *translator = narrowing->translator;
    Term *const guard = translator->guard;
    Term *key = order_keys(translator, narrowing->value,
                           (Part){NULL, narrowing->passes++ * ORDER_KEY_BYTES});
    Term *merit = distance_from_worst(key, narrowing->wants_greatest);

    translator->guard = both(guard, narrowing->is_left);
    GroupBests best =
        greatest_in_group(translator, narrowing->group_keys, merit, narrowing->estimate);
    translator->guard = guard;
    if (best.rows > few_rows)
        narrowing->is_left = both(narrowing->is_left, binary(OP_EQUAL, merit, best.of_row));
    return best;
}

/* Of the groups that are tied, only those with the worst best stay so. Returns that merit. */
static int64 keep_worst_groups(const GroupBests *best, bool *is_tied) {
    int64 worst = INT64_MAX;

    for (uint32 group = 0; group < best->count; group++)
        worst = is_tied[group] ? Min(worst, best->values[group]) : worst;
    for (uint32 group = 0; group < best->count; group++)
        is_tied[group] &= best->values[group] == worst;
    return worst;
}

/* A large group's extreme is as good as its best in a sample, and so as the worst of those. */
static Term *may_beat_sample(Narrowing sample) {
    Translator *translator = sample.translator;
    StringInfo bound = makeStringInfo();

    translator->stage.sampling = SAMPLING;
    GroupBests best = run_pass(&sample, 0);
    int64 *flags = palloc(sizeof *flags * best.count);
    bool *is_tied = palloc(sizeof *is_tied * best.count);
    for (uint32 group = 0; group < best.count; group++)
        flags[group] = is_tied[group] = best.sizes[group] >= MIN_BOUNDING_ROWS;
    Term *is_bounded = best.place ? look_up(flags, best.count, best.place) : constant(false);

    while (!is_always(is_bounded, false) &&
           extend_prefix(bound, key_of_merit(&sample, keep_worst_groups(&best, is_tied))) &&
           best.rows > (uint64)2 * best.count && sample.passes < MAX_PASSES)
        best = run_pass(&sample, 0);
    translator->stage.sampling = 0;

    Term *key = order_keys(translator, sample.value, (Part){bound->data, bound->len});
    return negation(both(
        equals(key, sample.wants_greatest ? ORDER_BEFORE_PREFIX : ORDER_AFTER_PREFIX), is_bounded));
}

void drop_losing_texts(Translator *translator, Value *value, bool wants_greatest, List *group_keys,
                       Estimate estimate) {
    Narrowing narrowing = {translator, value,    wants_greatest,
                           group_keys, estimate, negation(value->null)};
    uint64 few = Max(FEW_TEXTS, translator->stage.rows / (translator->place == PLACE_DEVICE
                                                              ? GPU_ROWS_PER_TEXT
                                                              : CPU_ROWS_PER_TEXT));
    bool may_differ = true;

    /* The planner expects a group for each row of such keys as date_trunc. The span of codes must
     * not decide how many texts are left, since too many make the translator decline. */
    if (translator->scan && !keys_read_codes(group_keys))
        narrowing.estimate.groups = Min(estimate.groups, key_space(group_keys));
    bool has_few_texts =
        translator->scan && translator->facts[value->dictionary].dictionary_size < FEW_TEXTS;
    if (has_few_texts ||
        estimate.rows <= Max((double)few, MIN_ROWS_PER_GROUP * narrowing.estimate.groups)) {
        note_evaluation(translator, value);
        run_checks(translator);
        return;
    }
    narrowing.group_keys = narrow_keys(translator, group_keys);
    if (Min(estimate.rows, (double)translator->stage.rows) >= MIN_SAMPLED_ROWS &&
        key_space(group_keys) <= MAX_SAMPLED_GROUPS)
        narrowing.is_left = both(narrowing.is_left, may_beat_sample(narrowing));
    while (may_differ && narrowing.passes < MAX_PASSES) {
        GroupBests best = run_pass(&narrowing, few);
        may_differ = false;
        for (uint32 group = 0; group < best.count && best.rows > few; group++)
            may_differ |=
                order_key_length(key_of_merit(&narrowing, best.values[group])) == ORDER_KEY_BYTES;
    }
    value->null = negation(narrowing.is_left);
}
