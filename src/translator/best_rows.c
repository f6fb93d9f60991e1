/*
 * ORDER BY with LIMIT. PostgreSQL still sorts, so it is enough to drop most of the rows that cannot
 * win. One pass deals the rows into buckets and finds each bucket's best. At least `limit` rows
 * are as good as the `limit`th best of those, and seldom many more.
 */
#include "postgres.h"

#include "src/translator/grouping.h"
#include "src/translator/scalars.h"

#define SCORE_BITS 62
#define MIN_BUCKETS 1024
#define MAX_LIMIT 100000
/* A sample gives a threshold too, which 2^sampling times as many rows reach. */
#define MAX_SAMPLING 5
#define MIN_SAMPLED_ROWS 100000
#define MAX_SURVIVORS 50000

/* A mixed-radix number, whose digits come from the sort keys. */
typedef struct Score {
    Term *term;
    int64 size;  /* the product of the radixes */
    int64 slack; /* how much too low it can be */
} Score;

static void add_digit(Score *score, Term *digit) {
    score->term = binary(OP_ADD, with_constant(OP_MULTIPLY, score->term, digit->high + 1), digit);
    score->size *= digit->high + 1;
}

/* Adds the key to the score's low end, as far as it fits. Returns whether all of it did. */
static bool extend_score(Score *score, const SortKey *key, Value value) {
    Encoding encoding = type_encoding(value.type);
    Term *term = encoding == ENCODING_FLOAT32 || encoding == ENCODING_FLOAT64
                     ? without_negative_zero(value.term)
                     : value.term;

    if (encoding == ENCODING_DICTIONARY || bit_length(score->size - 1) >= SCORE_BITS - 2)
        return false;
    if (!is_constant(value.null))
        add_digit(score, key->nulls_first ? value.null : negation(value.null));

    /* Dropping low bits only makes more ties. */
    int room = SCORE_BITS - bit_length(score->size - 1);
    int excess = bit_length((uint64)term->high - (uint64)term->low) - room;
    if (excess > 0)
        term = with_constant(OP_SHIFT_RIGHT, term, Min(excess + 1, 63));
    Term *digit = distance_from_worst(term, key->is_descending);
    add_digit(score, choose(value.null, constant(0), digit));
    if (key->approximation)
        score->slack = 2 + (APPROXIMATION_SLACK >> Min(Max(excess, 0), 63));
    return excess <= 0 && !key->approximation;
}

static int compare_descending(const void *a, const void *b) {
    return (*(const uint64 *)a < *(const uint64 *)b) - (*(const uint64 *)a > *(const uint64 *)b);
}

/* The least score that a winner can have. */
static int64 find_threshold(Translator *translator, Term *score, int64 limit) {
    uint32 buckets = Max(MIN_BUCKETS, 4U << bit_length(limit));
    SinkShape sink = {SINK_DENSE, buckets, 1, .keeps_greater = {1}};
    Stage stage = stage_copy(&translator->stage);
    Term *row = term_input(OP_ROW_NUMBER, 0, NULL, INT64_MIN, INT64_MAX);

    while (stage.input_words == 0 && stage.sampling < MAX_SAMPLING &&
           stage.rows >> stage.sampling > MIN_SAMPLED_ROWS &&
           limit << stage.sampling < MAX_SURVIVORS)
        stage.sampling++;
    stage_add(&stage, OP_FIND_TARGET, with_constant(OP_AND, unary(OP_HASH, row), buckets - 1), 0);
    stage_add(&stage, OP_WRITE, score, 0);
    Answer best = stage_run(translator, &stage, &sink, false);
    qsort(best.words, best.count, sizeof *best.words, compare_descending);
    return (int64)best.words[limit - 1];
}

Term *keep_best_rows(Translator *translator, List *sort_keys, int64 limit, Term *is_wanted) {
    Score score = {constant(0), 1}, leading = score;

    ListCell *cell;
    Value value;

    if (limit < 1 || limit > MAX_LIMIT || translator->stage.rows <= (uint64)limit * 8)
        return score.term;
    foreach (cell, sort_keys) {
        const SortKey *key = lfirst(cell);
        bool is_exact = key->approximation ? extend_score(&score, key, *key->approximation)
                                           : try_translate(translator, key->expr, &value) &&
                                                 extend_score(&score, key, value);
        leading = leading.size > 1 ? leading : score;
        if (!is_exact)
            break;
    }
    if (is_constant(score.term))
        return score.term;

    /* The first key's part alone is often a plain range of a column. */
    int64 threshold =
        find_threshold(translator, choose(is_wanted, score.term, constant(0)), limit) - score.slack;
    keep_rows(translator,
              in_range(leading.term, threshold / (score.size / leading.size), INT64_MAX));
    keep_rows(translator, in_range(score.term, threshold, INT64_MAX));
    return score.term;
}

uint64 keep_best_scored(uint64 *rows, uint64 count, int64 limit) {
    uint64 *scores = palloc_extended(sizeof *scores * count, MCXT_ALLOC_HUGE), kept = 0;

    for (uint64 row = 0; row < count; row++)
        scores[row] = rows[2 * row + 1];
    qsort(scores, count, sizeof *scores, compare_descending);
    for (uint64 row = 0; row < count; row++)
        if (count <= (uint64)limit || rows[2 * row + 1] >= scores[limit - 1])
            rows[kept++] = rows[2 * row];
    return kept;
}
