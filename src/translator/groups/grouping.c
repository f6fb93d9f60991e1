#include "postgres.h"

#include "src/translator/groups/grouping.h"

#define ALWAYS_DENSE_SLOTS 1024
#define ROOMY_DENSE_SLOTS 1048576.0
#define MAX_DENSE_SLOTS 500000000.0
/* Planners underestimate groups by a lot, and empty slots cost little. */
#define DENSE_SLOTS_PER_GROUP 256
#define SMALL_TABLE_WORDS 8192

static bool is_worth_dense_slots(double slots, uint64 rows, Estimate estimate) {
    double by_estimate =
        Min(2 * estimate.rows, Max(estimate.rows / 4, DENSE_SLOTS_PER_GROUP * estimate.groups));
    double roomy = Min(2.0 * (double)rows, Max(ROOMY_DENSE_SLOTS, by_estimate));

    return slots <= Max(ALWAYS_DENSE_SLOTS, Min(roomy, MAX_DENSE_SLOTS));
}

Grouping grouping_begin(Translator *translator, uint64 rows, List *keys, Estimate estimate) {
    double space = key_space(keys);
    bool is_dense = is_worth_dense_slots(space, rows, estimate);
    PackedKeys packed = pack_keys(keys, is_dense);
    uint32 words = list_length(packed.words);

    if (list_length(keys) > MAX_SINK_WORDS / 2)
        decline(translator, "the query has too many keys");
    return (Grouping){rows,
                      estimate,
                      Min(space, (double)rows),
                      is_dense ? (SinkShape){SINK_DENSE, (uint32)space}
                               : (SinkShape){SINK_HASH, 0, words, words},
                      packed.words,
                      .keys = packed.keys,
                      .most_words = list_length(keys) + 1};
}

static Term *accumulate(Grouping *grouping, Term *addend, bool keeps_greater) {
    SinkShape *sink = &grouping->sink;
    uint32 word = sink->key_words;

    for (; word < Min(sink->words, MAX_SINK_WORDS); word++)
        if (sink_keeps_greater(sink, word) == keeps_greater &&
            terms_equal(list_nth(grouping->addends, (int)(word - sink->key_words)), addend))
            return group_word((int)word);

    /* Too many words are declined when the stage runs. */
    if (word < MAX_SINK_WORDS)
        sink->keeps_greater[word / 64] |= (uint64)keeps_greater << word % 64;
    grouping->addends = lappend(grouping->addends, addend);
    grouping->most_words += !keeps_greater;
    return group_word((int)sink->words++);
}

Term *grouping_total(Grouping *grouping, Term *addend) {
    __int128 low = (__int128)Min(addend->low, 0) * grouping->rows;
    __int128 high = (__int128)Max(addend->high, 0) * grouping->rows;

    if (low == high)
        return constant(0);
    return term_assume(accumulate(grouping, addend, false), (int64)Max(low, INT64_MIN),
                       (int64)Min(high, INT64_MAX));
}

Term *grouping_greatest(Grouping *grouping, Term *value) {
    /* Whether the ranks of texts need a word depends on the dictionary's dead values. */
    grouping->most_words++;
    if (is_always(value, 0))
        return value;
    Term *greatest = accumulate(grouping, value, true);
    return value->low >= 0 ? term_assume(greatest, 0, value->high) : greatest;
}

/* Whether a slot has a group. */
static Term *occupancy(Grouping *grouping) {
    ListCell *cell;

    if (grouping->sink.kind == SINK_HASH)
        return negation(equals(group_word(0), 0));
    foreach (cell, grouping->addends)
        if (((Term *)lfirst(cell))->low > 0)
            return negation(equals(group_word(foreach_current_index(cell)), 0));
    return term_assume(accumulate(grouping, constant(1), true), 0, 1);
}

static Answer run_into_groups(Translator *translator, const Grouping *grouping, bool keeps_groups) {
    Stage stage = stage_copy(&translator->stage);
    bool is_dense = grouping->sink.kind == SINK_DENSE;
    ListCell *cell;

    if (grouping->most_words > MAX_SINK_WORDS)
        decline(translator, "the query has too many keys and aggregates");
    foreach (cell, grouping->packed_keys)
        if (!is_dense)
            stage_add(&stage, OP_KEY_WORD, lfirst(cell), foreach_current_index(cell));
    stage_add(&stage, OP_FIND_TARGET, is_dense ? linitial(grouping->packed_keys) : constant(0), 0);
    foreach (cell, grouping->addends)
        stage_add(&stage, OP_WRITE, lfirst(cell),
                  (int)grouping->sink.key_words + foreach_current_index(cell));
    return stage_run(translator, &stage, &grouping->sink, keeps_groups);
}

void grouping_run(Translator *translator, Grouping *grouping) {
    Term *is_occupied = occupancy(grouping);
    SinkShape *sink = &grouping->sink;

    do {
        if (sink->kind == SINK_HASH)
            sink->slots = size_hash_table(translator, grouping, sink->slots);
    } while (run_into_groups(translator, grouping, true).is_full);
    translator->stage =
        (Stage){NIL, sink->words, Min(sink->slots, grouping->rows),
                .kept_at = !translator->stage.kept_at, .is_shuffled = sink->kind == SINK_HASH};
    keep_rows(translator, is_occupied);
}

static List *row_terms(const Grouping *grouping) {
    List *terms = grouping_has_slots(grouping) ? list_make1(group_slot()) : NIL;

    for (uint32 word = 0; word < grouping->sink.words; word++)
        terms = lappend(terms, group_word((int)word));
    return terms;
}

static int key_words_in_row(const Grouping *grouping) {
    return grouping_has_slots(grouping) ? 1 : (int)grouping->sink.key_words;
}

GroupRows grouping_fetch(Translator *translator, const Grouping *grouping, double expected_groups) {
    List *terms = row_terms(grouping);
    Answer answer = stage_fetch(translator, translator->stage, terms, key_words_in_row(grouping),
                                expected_groups);

    return (GroupRows){answer.count, answer.words, list_length(terms),
                       grouping_has_slots(grouping)};
}

SpooledRows grouping_spool(Translator *translator, const Grouping *grouping,
                           double expected_groups) {
    return stage_spool(translator, translator->stage, row_terms(grouping),
                       key_words_in_row(grouping), expected_groups);
}

bool grouping_is_small(const Grouping *grouping) {
    return grouping->sink.kind == SINK_DENSE &&
           (uint64)grouping->sink.slots * (grouping->sink.words + 1) <= SMALL_TABLE_WORDS;
}

GroupRows grouping_run_and_fetch(Translator *translator, Grouping *grouping) {
    /* Without keys there is one group, even of no rows. */
    Term *is_occupied = grouping->keys || grouping->sink.words == 0 ? occupancy(grouping) : NULL;
    Answer table = run_into_groups(translator, grouping, false);
    uint32 words = grouping->sink.words;
    uint64 *rows = palloc(sizeof *rows * table.count * (words + 1)), *next = rows;

    for (uint64 slot = 0; slot < table.count; slot++) {
        GroupRow row = {(int64)slot, table.words + slot * words};
        if (grouping->keys && !term_evaluate(is_occupied, &row))
            continue;
        *next++ = slot;
        next = mempcpy(next, row.words, sizeof *rows * words);
    }
    return (GroupRows){(next - rows) / (words + 1), rows, words + 1, true};
}
