/*
 * PostgreSQL still sorts, so it is enough to drop most of the rows that cannot win. A round makes a
 * score of as much of the keys as fits a word. One pass deals the rows into buckets and finds each
 * bucket's best. At least `limit` rows are as good as the `limit`th best of those, and seldom many
 * more. If many tie with it, the next round orders those by what the score left out.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "src/translator/best_rows.h"
#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

#define SCORE_BITS 62
#define MIN_BUCKETS 1024
#define MAX_LIMIT 100000
#define MIN_ROWS_PER_WINNER 8
/* A sample gives a threshold too, which 2^sampling times as many rows reach. */
#define MAX_SAMPLING 6
#define MIN_SAMPLED_ROWS 100000
#define MAX_SURVIVORS 50000
#define MAX_SURVIVING_GROUPS 500
/* PostgreSQL sorts this many rows in the time of a round. */
#define MIN_REFINED_TIES 1000
#define MAX_ROUNDS 24

/* A mixed-radix number, whose digits come from the sort keys. */
typedef struct Score {
    Term *term;
    int64 size;  /* the product of the radixes */
    int64 slack; /* how much too low it can be */
} Score;

/* The rows that are left are ahead of all others, or tie on the keys and the prefix so far. */
typedef struct Contest {
    Translator *translator;
    List *keys;
    int64 limit;
    int next_key;
    StringInfo prefix;    /* of that key, if it is text that goes a few bytes a round */
    Term *low_bits;       /* of that key, if the last score had room only for the others */
    Score score, leading; /* of this round, and the part of it that its first key makes */
} Contest;

static void add_digit(Score *score, Term *digit) {
    score->term = binary(OP_ADD, with_constant(OP_MULTIPLY, score->term, digit->high + 1), digit);
    score->size *= digit->high + 1;
}

/* Adds the key to the score's low end, as far as it fits. Returns whether all of it did. */
static bool extend_score(Contest *contest, const SortKey *key, Term *term, Term *null) {
    Score *score = &contest->score;

    if (bit_length(score->size - 1) >= SCORE_BITS - 2)
        return false;
    if (!is_constant(null))
        add_digit(score, key->nulls_first ? null : negation(null));

    /* Dropping low bits only makes more ties. */
    int room = SCORE_BITS - bit_length(score->size - 1);
    int excess = bit_length((uint64)term->high - (uint64)term->low) - room;
    contest->low_bits = NULL;
    if (excess > 0) {
        int shift = Min(excess + 1, 63);
        contest->low_bits =
            choose(null, constant(0), with_constant(OP_AND, term, (int64)low_bits(shift)));
        term = with_constant(OP_SHIFT_RIGHT, term, shift);
    }
    add_digit(score, choose(null, constant(0), distance_from_worst(term, key->is_descending)));
    if (key->is_approximate)
        score->slack = 2 + (APPROXIMATION_SLACK >> Min(Max(excess, 0), 63));
    return excess <= 0 && !key->is_approximate;
}

/* Text has a cost for each value, so it waits for a round of its own, which few queries need. */
static bool extend_by_text(Contest *contest, const SortKey *key, const Value *text) {
    Translator *translator = contest->translator;
    Oid collation = key->collation;

    if (contest->score.size > 1 || !has_plain_equality(key->expr, collation))
        return false;
    if (has_order_keys(text, collation)) {
        contest->prefix = contest->prefix ? contest->prefix : makeStringInfo();
        extend_score(
            contest, key,
            order_keys(translator, text, (Part){contest->prefix->data, contest->prefix->len}),
            text->null);
        return false;
    }
    Ranks ranks = rank_codes(translator, text, collation,
                             key->is_descending ? -contest->limit : contest->limit);
    return extend_score(contest, key, ranks.of_row, text->null) && ranks.are_distinct;
}

static bool extend_by_key(Contest *contest, const SortKey *key) {
    Value value;

    if (key->only_breaks_ties && contest->score.size > 1)
        return false;
    if (contest->low_bits)
        return extend_score(contest, key, contest->low_bits, constant(false));
    if (key->value)
        value = *key->value;
    else if (!try_translate(contest->translator, key->expr, &value))
        return false;
    switch (type_encoding(value.type)) {
    case ENCODING_DICTIONARY:
        return extend_by_text(contest, key, &value);
    case ENCODING_FLOAT32:
    case ENCODING_FLOAT64:
        return extend_score(contest, key, without_negative_zero(value.term), value.null);
    default:
        return extend_score(contest, key, value.term, value.null);
    }
}

/* Returns whether another round could tell more. */
static bool make_score(Contest *contest) {
    int first_key = contest->next_key;

    contest->score = contest->leading = (Score){constant(0), 1};
    for (bool is_whole = true; is_whole && contest->next_key < list_length(contest->keys);
         contest->next_key += is_whole) {
        bool is_leading = contest->score.size == 1;
        is_whole = extend_by_key(contest, list_nth(contest->keys, contest->next_key));
        if (is_leading)
            contest->leading = contest->score;
        first_key += is_whole && contest->score.size == 1;
    }
    return contest->score.slack == 0 && contest->next_key < list_length(contest->keys) &&
           (contest->prefix || contest->low_bits || contest->next_key > first_key);
}

/* The order key of the tied rows. It is outside the prefix if they are NULL. */
static int64 tied_order_key(const Contest *contest, int64 tied_score) {
    const SortKey *key = list_nth(contest->keys, contest->next_key);
    int64 digit = tied_score % (ORDER_AFTER_PREFIX + 1);

    return key->is_descending ? digit : ORDER_AFTER_PREFIX - digit;
}

/* It moves the n greatest words to the front. */
static uint64 nth_greatest(uint64 *words, int64 count, int64 n) {
    for (int64 low = 0, high = count - 1; low < high;) {
        uint64 pivot = words[low + mix_bits(low + high) % (high - low)];
        int64 left = low - 1, right = high + 1;

        for (;;) {
            while (words[++left] > pivot)
                continue;
            while (words[--right] < pivot)
                continue;
            if (left >= right)
                break;
            uint64 held = words[left];
            words[left] = words[right];
            words[right] = held;
        }
        if (n - 1 <= right)
            high = right;
        else
            low = right + 1;
    }
    return words[n - 1];
}

typedef struct Threshold {
    int64 score; /* the least that a winner can have; -1 if too few rows are known */
    bool has_many_ties;
} Threshold;

static Threshold find_threshold(Translator *translator, Term *score, int64 limit, Term *is_wanted,
                                int64 survivors) {
    uint32 buckets = Max(MIN_BUCKETS, 4U << bit_length(limit)), ties = 0;
    SinkShape sink = {SINK_DENSE, buckets, 1, .keeps_greater = {1}};
    Stage stage = stage_copy(&translator->stage);
    Term *row = term_input(OP_ROW_NUMBER, 0, NULL, INT64_MIN, INT64_MAX);

    while (can_be_sampled(&stage) && stage.sampling < MAX_SAMPLING &&
           stage.rows >> stage.sampling > MIN_SAMPLED_ROWS && limit << stage.sampling < survivors)
        stage.sampling++;
    stage_add(&stage, OP_FIND_TARGET, with_constant(OP_AND, unary(OP_HASH, row), buckets - 1), 0);
    stage_add(&stage, OP_WRITE, choose(is_wanted, with_constant(OP_ADD, score, 1), constant(0)), 0);

    Answer best = stage_run(translator, &stage, &sink, false);
    uint64 threshold = nth_greatest(best.words, buckets, limit);
    for (uint32 bucket = 0; bucket < buckets; bucket++)
        ties += best.words[bucket] == threshold;
    bool has_many_ties =
        threshold > 0 && (ties << stage.sampling >= MIN_REFINED_TIES || ties > buckets / 2);
    /* Often only a few groups stand out, and the sample has missed them. */
    return has_many_ties && stage.input_words > 0 && stage.sampling > 0
               ? find_threshold(translator, score, limit, is_wanted, 0)
               : (Threshold){(int64)threshold - 1, has_many_ties};
}

/*
 * Which groups share a bucket follows from their codes, and so does the number of rounds. A key's
 * calls and checks can be seen, so they come before any round. It drops the keys from the first
 * that it cannot translate.
 */
static List *translate_keys(Translator *translator, List *keys) {
    ListCell *cell;

    foreach (cell, keys) {
        SortKey *key = lfirst(cell);
        Value *value = palloc(sizeof *value);

        if (!key->value && !try_translate(translator, key->expr, value))
            return list_truncate(keys, foreach_current_index(cell));
        key->value = key->value ? key->value : value;
    }
    return keys;
}

Term *keep_best_rows(Translator *translator, List *sort_keys, int64 limit, Term *is_wanted) {
    Contest contest = {translator, sort_keys, limit};
    const Score *score = &contest.score, *leading = &contest.leading;
    Term *merit = constant(0), *is_ahead = constant(false);

    /* The planner must learn what the first round costs. */
    if (!translator->scan && limit > 0)
        make_score(&contest);
    /* It goes by the table's rows, since the slots of groups also count dead values. */
    if (limit < 1 || limit > MAX_LIMIT || !translator->scan || translator->stage.rows == 0 ||
        translator->scan->rows <= (uint64)limit * MIN_ROWS_PER_WINNER)
        return merit;
    if (translator->stage.input_words > 0)
        contest.keys = translate_keys(translator, sort_keys);
    for (int round = 1;; round++) {
        bool can_refine = make_score(&contest);
        if (is_constant(score->term))
            return merit;
        merit = choose(is_ahead, constant(score->size), score->term);

        Threshold threshold = find_threshold(
            translator, merit, limit, is_wanted,
            translator->stage.input_words > 0 ? MAX_SURVIVING_GROUPS : MAX_SURVIVORS);
        int64 least = threshold.score - score->slack;
        bool goes_on =
            can_refine && threshold.has_many_ties && least < score->size && round < MAX_ROUNDS;
        if (goes_on && contest.prefix) {
            int64 key = tied_order_key(&contest, least);
            /* Only values that are equal may go on to the next key. */
            goes_on =
                contest.prefix->len == 0 || (key > ORDER_BEFORE_PREFIX && key < ORDER_AFTER_PREFIX);
            if (extend_prefix(contest.prefix, key))
                continue; /* the next score tells all that this one does */
            contest.prefix = NULL;
            contest.next_key++;
        }
        /* The first key's part alone is often a plain range of a column. */
        if (round == 1 && leading->size < score->size)
            keep_rows(translator,
                      in_range(leading->term, least / (score->size / leading->size), INT64_MAX));
        keep_rows(translator, in_range(merit, least, INT64_MAX));
        if (!goes_on)
            return merit;
        is_ahead = in_range(merit, least + 1, INT64_MAX);
    }
}

uint64 least_winning_score(const SpooledRows *rows, int64 limit) {
    if (rows->count <= (uint64)limit)
        return 0;
    int64 capacity = limit + Max(limit, MIN_BUCKETS), held = 0;
    uint64 *best = palloc(sizeof *best * capacity), least = 0;

    for (uint64 row = 0; row < rows->count; row++) {
        uint64 score = spooled_row(rows, row)[rows->stride - 1];
        CHECK_FOR_INTERRUPTS();
        if (held < limit || score > least)
            best[held++] = score;
        if (held == capacity) {
            least = nth_greatest(best, held, limit);
            held = limit;
        }
    }
    return nth_greatest(best, held, limit);
}
