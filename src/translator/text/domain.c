/* Finds the codes that PostgreSQL must go through: those of the guarded rows, or simply all. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/translator/text/text.h"

static int64 null_code(const Value *value) {
    return value->term->high + 1;
}

static Term *code_or_null(const Value *value) {
    return choose(value->null, constant(null_code(value)), value->term);
}

static uint64 span_of(const Term *code) {
    return code->high - code->low + 1;
}

static uint32 as_code(const Value *value, int64 found) {
    return found == null_code(value) ? NO_CODE : (uint32)found;
}

bool has_small_dictionary(const Translator *translator, const Value *value) {
    /* Codes of labels can have gaps, and an empty dictionary has no code 0. */
    return span_of(code_or_null(value)) <= MAX_CODES_WITHOUT_PASS && value->dictionary != 0 &&
           value->term->high < translator->facts[value->dictionary].dictionary_size;
}

Domain all_codes(Translator *translator, const Value *value) {
    Term *code = code_or_null(value);
    Domain domain = {span_of(code), palloc(sizeof(uint32) * span_of(code)),
                     .place = with_constant(OP_SUBTRACT, code, code->low)};

    run_checks(translator);
    for (uint32 place = 0; place < domain.count; place++)
        domain.codes[place] = as_code(value, code->low + place);
    return domain;
}

/* `used` are the term's values, ascending. */
static Term *place_among(Term *code, Answer used) {
    uint64 span = span_of(code);

    if (span > 8 * used.count + 64)
        return with_constant(OP_SUBTRACT, count_at_most((int64 *)used.words, used.count, code), 1);

    int64 *places = palloc_extended(sizeof(int64) * span, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    for (uint32 place = 0; place < used.count; place++)
        places[(int64)used.words[place] - code->low] = place;
    return look_up(places, span, with_constant(OP_SUBTRACT, code, code->low));
}

/* The places of these locations, from the first location to the last. */
static uint32 *order_of_rows(const int64 *locations, uint32 count) {
    Answer pairs = {count, palloc_extended(2 * sizeof(uint64) * count, MCXT_ALLOC_HUGE)};
    uint32 *order = palloc_extended(sizeof *order * count, MCXT_ALLOC_HUGE);

    for (uint64 place = 0; place < count; place++) {
        pairs.words[2 * place] = locations[place];
        pairs.words[2 * place + 1] = place;
    }
    sort_answer(pairs, 2, 1);
    for (uint64 index = 0; index < count; index++)
        order[index] = (uint32)pairs.words[2 * index + 1];
    pfree(pairs.words);
    return order;
}

Domain guarded_codes(Translator *translator, const Value *value, bool wants_order) {
    Term *code = code_or_null(value);
    int64 *locations;
    Answer used = distinct_terms(translator, code, wants_order ? &locations : NULL);

    if (translator->max_evaluated_values > 0 &&
        (double)used.count > Max(translator->max_evaluated_values, MAX_CODES_WITHOUT_PASS))
        decline(translator, "PostgreSQL would have to go through too many distinct values");

    Domain domain = {used.count, palloc_extended(sizeof(uint32) * used.count, MCXT_ALLOC_HUGE),
                     wants_order ? order_of_rows(locations, used.count) : NULL,
                     place_among(code, used)};
    for (uint32 place = 0; place < domain.count; place++) {
        CHECK_FOR_INTERRUPTS();
        domain.codes[place] = as_code(value, (int64)used.words[place]);
    }
    return domain;
}
