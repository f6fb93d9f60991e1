/* Passes over the guarded rows whose results the translator needs before it can go on. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/translator/groups/grouping.h"

/* A lookup table may have this many empty slots, however few the groups. */
#define FREE_EMPTY_SLOTS 8192
#define PROBE_SAMPLING 6
#define MIN_PROBED_BY_SAMPLE 100000

static void add_filters(Stage *stage, Term *condition) {
    bool is_pair = !is_constant(condition) && condition->opcode == OP_AND &&
                   !is_constant(condition->operands[1]) && !stack_is_too_deep();

    if (is_pair)
        add_filters(stage, condition->operands[0]);
    stage_add(stage, OP_FILTER, is_pair ? condition->operands[1] : condition, 0);
}

/* Groups the guarded rows, and leaves the translator's stage as it was. */
static GroupRows run_side_pass(Translator *translator, Grouping *grouping, Estimate estimate) {
    const Stage stage = translator->stage;
    GroupRows rows;

    translator->stage = stage_copy(&stage);
    add_filters(&translator->stage, translator->guard);
    if (grouping_is_small(grouping)) {
        rows = grouping_run_and_fetch(translator, grouping);
    } else {
        grouping_run(translator, grouping);
        rows = grouping_fetch(translator, grouping, estimate.groups);
    }
    translator->stage = stage;
    return rows;
}

/* From 1 up, among its values on the guarded rows. */
static Term *rank_of(Translator *translator, Term *term) {
    Answer values = distinct_terms(translator, term, NULL);
    return count_at_most((int64 *)values.words, values.count, term);
}

List *narrow_keys(Translator *translator, List *keys) {
    List *words = pack_keys(keys, false).words;
    Term *folded = linitial(words);
    ListCell *cell;

    /* Two ranks always fit a word. */
    for_each_from (cell, words, 1) {
        keys = list_make2(rank_of(translator, folded), rank_of(translator, lfirst(cell)));
        folded = linitial(pack_keys(keys, false).words);
    }
    return keys;
}

GroupBests greatest_in_group(Translator *translator, List *keys, Term *value, Estimate estimate) {
    Grouping grouping = grouping_begin(translator, translator->stage.rows, keys, estimate);
    Term *greatest = grouping_greatest(&grouping, value), *place = linitial(grouping.packed_keys);
    Term *members = grouping_total(&grouping, constant(1));
    GroupRows rows = run_side_pass(translator, &grouping, estimate);
    bool is_direct = rows.has_slots && grouping.sink.slots <= 4 * rows.count + FREE_EMPTY_SLOTS;
    GroupBests bests = {.count = is_direct ? grouping.sink.slots : (uint32)rows.count};
    int64 *packed = palloc_extended(sizeof(int64) * rows.count, MCXT_ALLOC_HUGE);

    bests.values = palloc_extended(sizeof(int64) * bests.count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    bests.sizes = palloc_extended(sizeof(int64) * bests.count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    bests.place = is_direct ? place : NULL;
    for (uint64 index = 0; index < rows.count; index++) {
        GroupRow row = group_row(&rows, index);
        uint64 at = is_direct ? (uint64)row.slot : index;
        CHECK_FOR_INTERRUPTS();
        packed[index] = row.slot; /* or the key's word */
        bests.values[at] = term_evaluate(greatest, &row);
        bests.rows += bests.sizes[at] = term_evaluate(members, &row);
    }
    bests.of_row = look_up(
        bests.values, bests.count,
        is_direct ? place
                  : with_constant(OP_SUBTRACT, count_at_most(packed, bests.count, place), 1));
    return bests;
}

Answer distinct_terms(Translator *translator, Term *term, int64 **first_locations) {
    double most = (double)translator->stage.rows;
    Estimate estimate = {most, Min(most, key_space(list_make1(term)))};
    Grouping grouping =
        grouping_begin(translator, translator->stage.rows, list_make1(term), estimate);
    Term *location = row_location(), *distance = NULL;

    if (first_locations)
        distance = grouping_greatest(&grouping, distance_from_worst(location, false));
    GroupRows rows = run_side_pass(translator, &grouping, estimate);
    Answer values = {rows.count, (uint64 *)rows.words};

    if (first_locations)
        *first_locations = palloc_extended(sizeof(int64) * rows.count, MCXT_ALLOC_HUGE);
    for (uint64 index = 0; index < rows.count; index++) {
        GroupRow row = group_row(&rows, index);
        CHECK_FOR_INTERRUPTS();
        if (first_locations)
            (*first_locations)[index] = location->high - term_evaluate(distance, &row);
        values.words[index] = term_evaluate(linitial(grouping.keys), &row);
    }
    return values;
}

static bool has_checks(const Stage *stage) {
    ListCell *cell;

    foreach (cell, stage->statements)
        if (((Statement *)lfirst(cell))->opcode == OP_FAIL_IF)
            return true;
    return false;
}

static bool pass_finds_row(Translator *translator) {
    return distinct_terms(translator, constant(0), NULL).count > 0;
}

void run_checks(Translator *translator) {
    if (has_checks(&translator->stage))
        pass_finds_row(translator);
}

bool some_row_is_guarded(Translator *translator) {
    Stage *stage = &translator->stage;

    if (!stage->statements && is_always(translator->guard, true))
        return true;
    /* A small sample nearly always has one, but it may miss a row that fails. */
    bool is_sampled =
        stage->input_words == 0 && stage->rows > MIN_PROBED_BY_SAMPLE && !has_checks(stage);
    stage->sampling = is_sampled ? PROBE_SAMPLING : 0;
    bool is_found = pass_finds_row(translator);
    stage->sampling = 0;
    return is_found || (is_sampled && pass_finds_row(translator));
}
