/* A query with keys and aggregates: its stages, from the filtered rows to the groups that return.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "src/translator/offload.h"
#include "src/translator/text.h"

/* A guess at the distinct arguments of an aggregate. */
#define DISTINCT_SHARE 0.125

/* An operation that loses nothing need not be done before grouping, and can spread keys thin. */
static bool is_reversible(const Term *term) {
    return term->is_monotonic && !is_constant(term) &&
           (term->opcode == OP_ADD || term->opcode == OP_SUBTRACT || term->opcode == OP_MULTIPLY ||
            term->opcode == OP_FIRST_DAY_OF_MONTH || term->opcode == OP_WIDEN_REAL);
}

static Term *core_of(Term *term) {
    return is_reversible(term) ? core_of(term->operands[0]) : term;
}

static Term *with_core(const Term *term, Term *core) {
    if (is_reversible(term))
        core = binary(term->opcode, with_core(term->operands[0], core), term->operands[1]);
    return term_assume(core, term->low, term->high);
}

/* Two terms for each key. The first is 0 unless NULL has no room above the other values. */
static List *add_key_terms(Translator *translator, List *terms, const Value *key) {
    Term *core = core_of(key->term);
    bool has_room = core->high < INT64_MAX;

    /* PostgreSQL would show whichever zero it met first. */
    if (key->type == FLOAT4OID || key->type == FLOAT8OID)
        fail_if(translator, both(equals(key->term, ORDERED_NEGATIVE_ZERO), negation(key->null)));
    terms = lappend(terms, has_room ? constant(0) : key->null);
    return lappend(terms, choose(key->null, constant(core->high + has_room), core));
}

static Value grouped_key(const Grouping *grouping, int index, Value key) {
    Term *flag = list_nth(grouping->keys, 2 * index),
         *code = list_nth(grouping->keys, 2 * index + 1);
    int64 high = core_of(key.term)->high;

    key.null = high < INT64_MAX ? equals(code, high + 1) : flag;
    key.term = with_core(key.term, code);
    return key;
}

static const Value *find_distinct_input(Translator *translator, const Offload *offload,
                                        const Value *inputs) {
    const Value *found = NULL;
    ListCell *cell;

    foreach (cell, offload->aggregates) {
        const Value *input = &inputs[foreach_current_index(cell)];
        if (!aggregate_is_distinct(lfirst(cell)))
            continue;
        if (!is_constant(input->display_scale))
            decline(translator, "a DISTINCT aggregate takes numerics of several scales");
        if (found &&
            (!terms_equal(found->term, input->term) || !terms_equal(found->null, input->null)))
            decline(translator, "DISTINCT aggregates have different arguments");
        found = input;
    }
    return found;
}

static void begin_levels(Aggregation *aggregation, const Offload *offload, List *key_terms,
                         const Value *distinct) {
    Translator *translator = aggregation->translator;
    Estimate estimate = offload->estimate;
    uint64 rows = translator->stage.rows;
    int key_count = list_length(key_terms);

    aggregation->level_count = distinct ? 2 : 1;
    if (distinct) {
        key_terms = add_key_terms(translator, key_terms, distinct);
        estimate.groups = Max(estimate.groups, DISTINCT_SHARE * estimate.rows);
    }
    aggregation->levels[0] = grouping_begin(translator, rows, key_terms, estimate);
    if (distinct)
        aggregation->levels[1] = grouping_begin(
            translator, rows, list_truncate(list_copy(aggregation->levels[0].keys), key_count),
            offload->estimate);
}

static void plan_outputs(Aggregation *aggregation, const Offload *offload, Output *outputs) {
    Translator *translator = aggregation->translator;
    int key_count = list_length(offload->keys);
    Value *keys = palloc(sizeof *keys * key_count);
    Value *inputs = palloc(sizeof *inputs * list_length(offload->aggregates));
    List *key_terms = NIL;
    ListCell *cell;

    foreach (cell, offload->keys) {
        Value *key = &keys[foreach_current_index(cell)];
        *key = translate_expr(translator, lfirst(cell));
        require_plain_equality(translator, lfirst(cell), exprCollation(lfirst(cell)));
        key_terms = add_key_terms(translator, key_terms, key);
    }
    foreach (cell, offload->aggregates)
        inputs[foreach_current_index(cell)] = aggregate_input(translator, lfirst(cell));
    const Value *distinct = find_distinct_input(translator, offload, inputs);
    begin_levels(aggregation, offload, key_terms, distinct);

    for (int key = 0; key < key_count; key++) {
        outputs[key] = (Output){
            grouped_key(&aggregation->levels[aggregation->level_count - 1], key, keys[key])};
        outputs[key].value.display_scale =
            aggregate_agreed(aggregation, keys[key].display_scale, keys[key].null);
    }
    foreach (cell, offload->aggregates) {
        Value input = inputs[foreach_current_index(cell)];
        bool is_distinct = aggregate_is_distinct(lfirst(cell));
        outputs[key_count + foreach_current_index(cell)] = aggregate_output(
            aggregation, is_distinct, lfirst(cell),
            is_distinct ? grouped_key(&aggregation->levels[0], key_count, input) : input);
    }
}

/* HAVING, ORDER BY and LIMIT, as far as they are terms over the groups. */
static void drop_unwanted_groups(Translator *translator, const Offload *offload, Output *outputs) {
    ListCell *cell;
    Value condition;

    foreach (cell, list_concat_copy(offload->keys, offload->aggregates)) {
        Output *output = &outputs[foreach_current_index(cell)];
        if (output->finish || type_encoding(output->value.type) == ENCODING_DICTIONARY)
            continue;
        translator->known_exprs = lappend(translator->known_exprs, lfirst(cell));
        translator->known_values = lappend(translator->known_values, &output->value);
    }
    foreach (cell, offload->having) {
        if (!try_translate(translator, lfirst(cell), &condition))
            return;
        keep_rows(translator, is_true(condition));
    }
    keep_best_rows(translator, offload->sort_keys, offload->limit);
}

static void settle_doubts(Translator *translator, List *doubts, const GroupRows *rows) {
    Term *any = any_of(doubts);

    for (uint64 group = 0; group < rows->count && !is_always(any, false); group++) {
        GroupRow row = group_row(rows, group);
        CHECK_FOR_INTERRUPTS();
        if (term_evaluate(any, &row))
            decline(translator,
                    "equal values are written differently, like 1.0 and 1.00, or 0 and -0");
    }
}

static void decode_output(Translator *translator, Output *output, const GroupRows *rows) {
    uint32 *codes = MemoryContextAllocHuge(CurrentMemoryContext, sizeof *codes * rows->count);

    for (uint64 group = 0; group < rows->count; group++) {
        GroupRow row = group_row(rows, group);
        CHECK_FOR_INTERRUPTS();
        codes[group] = term_evaluate(output->value.null, &row)
                           ? NO_CODE
                           : (uint32)term_evaluate(output->value.term, &row);
    }
    output->decoded = decode_codes(translator, &output->value, codes, rows->count);
    pfree(codes);
}

void run_grouped(Translator *translator, const Offload *offload, OffloadResult *result) {
    int output_count = list_length(offload->keys) + list_length(offload->aggregates);
    Aggregation aggregation = {translator};

    result->outputs = palloc(sizeof(Output) * output_count);
    plan_outputs(&aggregation, offload, result->outputs);

    Grouping *last = &aggregation.levels[aggregation.level_count - 1];
    if (aggregation.level_count == 2)
        grouping_run(translator, &aggregation.levels[0]);
    if (grouping_is_small(last)) {
        result->rows = grouping_run_and_fetch(translator, last);
    } else {
        grouping_run(translator, last);
        drop_unwanted_groups(translator, offload, result->outputs);
        result->rows = grouping_fetch(
            translator, last, offload->limit > 0 || offload->having ? 0 : offload->estimate.groups);
    }

    settle_doubts(translator, aggregation.doubts, &result->rows);
    for (Output *output = result->outputs; output < result->outputs + output_count; output++)
        if (type_encoding(output->value.type) == ENCODING_DICTIONARY)
            decode_output(translator, output, &result->rows);
}

Datum output_datum(const OffloadResult *result, int column, uint64 group, bool *is_null) {
    const Output *output = &result->outputs[column];
    GroupRow row = group_row(&result->rows, group);

    if ((*is_null = term_evaluate(output->value.null, &row)))
        return (Datum)0;
    return output->decoded  ? output->decoded[group]
           : output->finish ? output->finish(output, &row)
                            : value_datum(&output->value, &row);
}
