#include "postgres.h"

#include "src/translator/grouping.h"

#define KEY_WORD_BITS 63
#define ALWAYS_DENSE_SLOTS 1024
#define ROOMY_DENSE_SLOTS 1048576.0
#define MAX_DENSE_SLOTS 500000000.0
/* Planners underestimate groups by a lot, and empty slots cost little. */
#define DENSE_SLOTS_PER_GROUP 256
#define HASH_SLOTS_PER_GROUP 4
#define MIN_HASH_SLOTS 65536
#define SMALL_TABLE_WORDS 8192
#define PROBE_SAMPLING 6
#define MIN_PROBED_BY_SAMPLE 100000

/* A key, or half of a wide one, as a digit of a mixed-radix number. */
typedef struct Field {
    Term *term;
    int64 radix, weight;
    int word;
    bool is_upper_half;
} Field;

static uint64 span_of(const Term *term) {
    return (uint64)term->high - (uint64)term->low;
}

static int split_into_fields(List *keys, Field *fields) {
    int count = 0;
    ListCell *cell;

    foreach (cell, keys) {
        Term *key = lfirst(cell);
        if (span_of(key) >> (KEY_WORD_BITS - 1)) {
            fields[count++] =
                (Field){with_constant(OP_SHIFT_RIGHT, key, 32), .is_upper_half = true};
            key = with_constant(OP_AND, key, PG_UINT32_MAX);
        }
        fields[count++] = (Field){key};
    }
    return count;
}

static SinkShape choose_sink(const Field *fields, int count, uint64 rows, Estimate estimate) {
    double slots = 1;

    for (int field = 0; field < count; field++)
        slots *= (double)span_of(fields[field].term) + 1;
    double roomy = Min(
        2.0 * (double)rows,
        Max(ROOMY_DENSE_SLOTS, Min(2 * estimate.rows, DENSE_SLOTS_PER_GROUP * estimate.groups)));
    if (slots <= Max(ALWAYS_DENSE_SLOTS, Min(roomy, MAX_DENSE_SLOTS)))
        return (SinkShape){SINK_DENSE, (uint32)slots};

    /* PostgreSQL caps its estimate for several keys at a tenth of the rows. */
    double groups = estimate.groups >= 0.099 * estimate.rows ? estimate.rows : estimate.groups;
    slots =
        Min(Max(HASH_SLOTS_PER_GROUP * groups, MIN_HASH_SLOTS), 2 * Min(slots, (double)rows) + 64);
    return (SinkShape){SINK_HASH, (uint32)Min(slots, MAX_SINK_SLOTS)};
}

/* The first field is the most significant. Returns the number of words. */
static int lay_out(Field *fields, int count, bool is_dense) {
    int word = 0, bits = 0;

    for (int field = 0; field < count; field++) {
        uint64 span = span_of(fields[field].term);
        /* Powers of two unpack faster, where empty slots do not cost. */
        fields[field].radix = is_dense ? (int64)span + 1 : INT64_C(1) << bit_length(span);
        bits += is_dense ? 0 : bit_length(span);
        if (bits >= KEY_WORD_BITS) {
            bits = bit_length(span);
            word++;
        }
        fields[field].word = word;
    }
    for (int field = count; field-- > 0;) {
        const Field *next = field + 1 < count && fields[field + 1].word == fields[field].word
                                ? &fields[field + 1]
                                : NULL;
        fields[field].weight = next ? next->weight * next->radix : 1;
    }
    return word + 1;
}

static Term *pack_word(const Field *fields, int count, int word) {
    Term *packed = constant(0);

    for (const Field *field = fields; field < fields + count; field++)
        if (field->word == word)
            packed = binary(OP_ADD, with_constant(OP_MULTIPLY, packed, field->radix),
                            with_constant(OP_SUBTRACT, field->term, field->term->low));
    return packed;
}

static Term *read_word(int word) {
    return term_input(OP_LOAD_WORD, word, NULL, INT64_MIN, INT64_MAX);
}

static Term *unpack_field(const Grouping *grouping, const Field *field) {
    const Term *packed = list_nth(grouping->packed_keys, field->word);
    Term *word = grouping->sink.kind == SINK_DENSE
                     ? term_input(OP_ROW_NUMBER, 0, NULL, 0, PG_INT32_MAX)
                     : with_constant(OP_AND, read_word(field->word), INT64_MAX);
    Term *digit = floor_divide(term_assume(word, 0, packed->high), field->weight);

    if (digit->high >= field->radix)
        digit = floor_remainder(digit, field->radix);
    return with_constant(OP_ADD, term_assume(digit, 0, (int64)span_of(field->term)),
                         field->term->low);
}

Grouping grouping_begin(Translator *translator, uint64 rows, List *keys, Estimate estimate) {
    Field *fields = palloc(sizeof *fields * 2 * list_length(keys));
    int count = split_into_fields(keys, fields);
    Grouping grouping = {rows, choose_sink(fields, count, rows, estimate)};
    int words = lay_out(fields, count, grouping.sink.kind == SINK_DENSE);

    if (words > MAX_SINK_WORDS / 2)
        decline(translator, "the query has too many keys");
    for (int word = 0; word < words; word++)
        grouping.packed_keys = lappend(grouping.packed_keys, pack_word(fields, count, word));
    if (grouping.sink.kind == SINK_HASH)
        grouping.sink.words = grouping.sink.key_words = words;

    for (const Field *field = fields; field < fields + count; field++) {
        const Term *original = list_nth(keys, list_length(grouping.keys));
        Term *key = unpack_field(&grouping, field);
        if (field->is_upper_half)
            key = binary(OP_ADD, with_constant(OP_MULTIPLY, key, INT64_C(1) << 32),
                         unpack_field(&grouping, ++field));
        grouping.keys = lappend(grouping.keys, term_assume(key, original->low, original->high));
    }
    return grouping;
}

static Term *accumulate(Grouping *grouping, Term *addend, bool keeps_greater) {
    SinkShape *sink = &grouping->sink;
    uint32 word = sink->key_words;

    for (; word < Min(sink->words, MAX_SINK_WORDS); word++)
        if (sink_keeps_greater(sink, word) == keeps_greater &&
            terms_equal(list_nth(grouping->addends, (int)(word - sink->key_words)), addend))
            return read_word((int)word);

    /* Too many words are declined when the stage runs. */
    if (word < MAX_SINK_WORDS)
        sink->keeps_greater[word / 64] |= (uint64)keeps_greater << word % 64;
    grouping->addends = lappend(grouping->addends, addend);
    return read_word((int)sink->words++);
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
    if (is_always(value, 0))
        return value;
    Term *greatest = accumulate(grouping, value, true);
    return value->low >= 0 ? term_assume(greatest, 0, value->high) : greatest;
}

/* Whether a slot has a group. */
static Term *occupancy(Grouping *grouping) {
    ListCell *cell;

    if (grouping->sink.kind == SINK_HASH)
        return negation(equals(read_word(0), 0));
    foreach (cell, grouping->addends)
        if (((Term *)lfirst(cell))->low > 0)
            return negation(equals(read_word(foreach_current_index(cell)), 0));
    return grouping_greatest(grouping, constant(1));
}

static Answer run_into_groups(Translator *translator, const Grouping *grouping, bool keeps_groups) {
    Stage stage = stage_copy(&translator->stage);
    bool is_dense = grouping->sink.kind == SINK_DENSE;
    ListCell *cell;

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
    uint64 slots = run_into_groups(translator, grouping, true).count;

    translator->stage = (Stage){NIL, grouping->sink.words, Min(slots, grouping->rows)};
    keep_rows(translator, is_occupied);
}

GroupRows grouping_fetch(Translator *translator, const Grouping *grouping, double expected_groups) {
    bool has_slots = grouping->sink.kind == SINK_DENSE;
    List *terms = has_slots ? list_make1(term_input(OP_ROW_NUMBER, 0, NULL, 0, PG_INT32_MAX)) : NIL;

    for (uint32 word = 0; word < grouping->sink.words; word++)
        terms = lappend(terms, read_word((int)word));
    Answer answer = stage_fetch(translator, translator->stage, terms,
                                has_slots ? 1 : (int)grouping->sink.key_words, expected_groups);
    return (GroupRows){answer.count, answer.words, list_length(terms), has_slots};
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

/* Groups the guarded rows, and leaves the translator's stage as it was. */
static GroupRows run_side_pass(Translator *translator, Grouping *grouping, Estimate estimate) {
    const Stage stage = translator->stage;
    GroupRows rows;

    /* Keeping other groups would lose those that this stage reads. */
    if (stage.input_words > 0 && !grouping_is_small(grouping))
        decline(translator, "an expression over the groups needs its own pass");
    translator->stage = stage_copy(&stage);
    stage_add(&translator->stage, OP_FILTER, translator->guard, 0);
    if (grouping_is_small(grouping)) {
        rows = grouping_run_and_fetch(translator, grouping);
    } else {
        grouping_run(translator, grouping);
        rows = grouping_fetch(translator, grouping, estimate.groups);
    }
    translator->stage = stage;
    return rows;
}

Term *greatest_in_group(Translator *translator, List *keys, Term *value, Estimate estimate) {
    Grouping grouping = grouping_begin(translator, translator->stage.rows, keys, estimate);
    Term *greatest = grouping_greatest(&grouping, value), *place = linitial(grouping.packed_keys);

    if (list_length(grouping.packed_keys) > 1)
        decline(translator, "the keys are too wide for gpu_min_by and gpu_max_by");
    GroupRows rows = run_side_pass(translator, &grouping, estimate);
    bool is_direct = rows.has_slots && grouping.sink.slots <= 4 * rows.count + SMALL_TABLE_WORDS;
    uint32 count = is_direct ? grouping.sink.slots : (uint32)rows.count;
    int64 *packed = palloc_extended(sizeof(int64) * rows.count, MCXT_ALLOC_HUGE);
    int64 *entries = palloc_extended(sizeof(int64) * count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

    for (uint64 index = 0; index < rows.count; index++) {
        GroupRow row = group_row(&rows, index);
        packed[index] = row.slot & INT64_MAX; /* or the key's word, without its mark */
        entries[is_direct ? packed[index] : (int64)index] = term_evaluate(greatest, &row);
    }
    return look_up(entries, count,
                   is_direct ? place
                             : with_constant(OP_SUBTRACT, count_at_most(packed, count, place), 1));
}

Answer distinct_terms(Translator *translator, Term *term) {
    double most = (double)translator->stage.rows;
    Estimate estimate = {most, Min(most, (double)span_of(term) + 1)};
    Grouping grouping =
        grouping_begin(translator, translator->stage.rows, list_make1(term), estimate);
    GroupRows rows = run_side_pass(translator, &grouping, estimate);
    Answer values = {rows.count, (uint64 *)rows.words};
    for (uint64 index = 0; index < rows.count; index++) {
        GroupRow row = group_row(&rows, index);
        values.words[index] = term_evaluate(linitial(grouping.keys), &row);
    }
    return values;
}

bool some_row_is_guarded(Translator *translator) {
    Stage *stage = &translator->stage;

    if (!stage->statements && is_always(translator->guard, true))
        return true;
    /* A small sample nearly always has one. */
    stage->sampling =
        stage->input_words == 0 && stage->rows > MIN_PROBED_BY_SAMPLE ? PROBE_SAMPLING : 0;
    bool is_sampled = stage->sampling > 0,
         is_found = distinct_terms(translator, constant(0)).count > 0;
    stage->sampling = 0;
    return is_found || (is_sampled && distinct_terms(translator, constant(0)).count > 0);
}
