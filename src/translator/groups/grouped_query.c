/* The stages of a query with keys and aggregates, from the filtered rows to the final groups. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "src/translator/offload.h"
#include "src/translator/text/text.h"

/* A guess at the distinct arguments of an aggregate. */
#define DISTINCT_SHARE 0.125
/* No more groups than this come from a table of slots that is fetched whole, without a limit. */
#define MIN_ROWS_LIMITED 8192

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

/* The keys and the aggregates' arguments, over the rows. */
typedef struct Inputs {
    Value *keys, *arguments;
    Bitmapset *stand_ins; /* of the keys */
    List *key_terms;
    int *passes; /* by aggregate: one for each distinct argument; the first has the rest too */
    List *distinct_arguments; /* by pass */
} Inputs;

static int pass_for(Translator *translator, Inputs *inputs, Value *argument) {
    ListCell *cell;

    if (!is_constant(argument->display_scale))
        decline(translator, "a DISTINCT aggregate takes numerics of several scales");
    foreach (cell, inputs->distinct_arguments) {
        const Value *earlier = lfirst(cell);
        if (terms_equal(earlier->term, argument->term) &&
            terms_equal(earlier->null, argument->null) &&
            earlier->term->low == argument->term->low &&
            earlier->term->high == argument->term->high)
            return foreach_current_index(cell);
    }
    inputs->distinct_arguments = lappend(inputs->distinct_arguments, argument);
    return list_length(inputs->distinct_arguments) - 1;
}

static Inputs translate_inputs(Translator *translator, const Offload *offload) {
    int aggregate_count = list_length(offload->aggregates);
    Inputs inputs = {palloc(sizeof(Value) * list_length(offload->keys)),
                     palloc(sizeof(Value) * aggregate_count),
                     .passes = palloc0(sizeof(int) * aggregate_count)};
    ListCell *cell;

    foreach (cell, offload->keys) {
        Value *key = &inputs.keys[foreach_current_index(cell)];
        if (translate_stand_in(translator, lfirst(cell), key))
            inputs.stand_ins = bms_add_member(inputs.stand_ins, foreach_current_index(cell));
        else
            *key = translate_expr(translator, lfirst(cell));
        require_plain_equality(translator, lfirst(cell), exprCollation(lfirst(cell)));
        inputs.key_terms = add_key_terms(translator, inputs.key_terms, key);
    }
    foreach (cell, offload->aggregates) {
        int index = foreach_current_index(cell);
        inputs.arguments[index] =
            aggregate_input(translator, lfirst(cell), inputs.key_terms, offload->estimate);
        if (aggregate_is_distinct(lfirst(cell)))
            inputs.passes[index] = pass_for(translator, &inputs, &inputs.arguments[index]);
    }
    return inputs;
}

static void begin_levels(Aggregation *aggregation, const Offload *offload, List *key_terms,
                         const Value *distinct) {
    Translator *translator = aggregation->translator;
    Estimate estimate = offload->estimate;
    uint64 rows = translator->stage.rows;
    int key_count = list_length(key_terms);

    aggregation->level_count = distinct ? 2 : 1;
    if (distinct) {
        key_terms = add_key_terms(translator, list_copy(key_terms), distinct);
        estimate.groups = Max(estimate.groups, DISTINCT_SHARE * estimate.rows);
    }
    aggregation->levels[0] = grouping_begin(translator, rows, key_terms, estimate);
    if (distinct)
        aggregation->levels[1] = grouping_begin(
            translator, rows, list_truncate(list_copy(aggregation->levels[0].keys), key_count),
            offload->estimate);
}

/* Returns the outputs that this pass makes. */
static List *plan_pass(Aggregation *aggregation, const Offload *offload, const Inputs *inputs,
                       int pass, Output *outputs) {
    int key_count = list_length(offload->keys);
    List *made = NIL;
    ListCell *cell;

    begin_levels(aggregation, offload, inputs->key_terms,
                 inputs->distinct_arguments ? list_nth(inputs->distinct_arguments, pass) : NULL);
    for (int index = 0; index < key_count && pass == 0; index++) {
        Value key = inputs->keys[index];
        outputs[index] =
            (Output){grouped_key(&aggregation->levels[aggregation->level_count - 1], index, key)};
        outputs[index].value.display_scale =
            aggregate_agreed(aggregation, key.display_scale, key.null);
        if (bms_is_member(index, inputs->stand_ins))
            outputs[index].function_of_value = list_nth(offload->keys, index);
        made = lappend(made, &outputs[index]);
    }
    foreach (cell, offload->aggregates) {
        int index = foreach_current_index(cell);
        bool is_distinct = aggregate_is_distinct(lfirst(cell));
        Value argument = inputs->arguments[index];
        if (inputs->passes[index] != pass)
            continue;
        outputs[key_count + index] = aggregate_output(
            aggregation, is_distinct, aggregate_for_state(lfirst(cell), offload->aggregates),
            is_distinct ? grouped_key(&aggregation->levels[0], key_count, argument) : argument);
        made = lappend(made, &outputs[key_count + index]);
    }
    return made;
}

static bool shows_its_calls(Oid function, void *unused) {
    return function >= FirstNormalObjectId || func_volatile(function) == PROVOLATILE_VOLATILE;
}

static bool finds_shown_call(Node *node, void *keys) {
    return node && !IsA(node, Aggref) && !list_member(keys, node) &&
           (check_functions_in_node(node, shows_its_calls, NULL) ||
            expression_tree_walker(node, finds_shown_call, keys));
}

/* Whether a role could count the groups for which PostgreSQL evaluates HAVING and the sort keys. */
static bool can_count_groups(const Offload *offload) {
    ListCell *cell;

    foreach (cell, offload->order)
        if (finds_shown_call((Node *)((OrderKey *)lfirst(cell))->expr, offload->keys))
            return true;
    return finds_shown_call((Node *)offload->having, offload->keys);
}

static SpooledRows run_pass(Aggregation *aggregation, const OffloadRun *run, Output *all_outputs) {
    Translator *translator = aggregation->translator;
    const Offload *offload = run->offload;
    Grouping *last = &aggregation->levels[aggregation->level_count - 1];
    bool reads_codes = all_outputs && keys_read_codes(aggregation->levels[0].packed_keys);
    /* Which losers get past a limit follows from their codes. */
    int64 limit = reads_codes && can_count_groups(offload) ? 0 : run->limit;
    /* What is evaluated can be seen, so the span of codes must not decide it. */
    bool must_ignore_slots = reads_codes && has_expressions_on_groups(offload, limit);

    if (aggregation->level_count == 2)
        grouping_run(translator, &aggregation->levels[0]);
    if (grouping_is_small(last) && !must_ignore_slots) {
        GroupRows rows = grouping_run_and_fetch(translator, last);
        return spool_rows(translator, rows.words, rows.count, rows.stride);
    }
    grouping_run(translator, last);
    if (all_outputs)
        drop_unwanted_groups(translator, offload, limit, all_outputs);
    translator->stage.max_rows = offload_max_rows(run, MIN_ROWS_LIMITED);
    return grouping_spool(translator, last,
                          limit > 0 || offload->having ? 0 : offload->estimate.groups);
}

/* All passes give the same groups in the same order, as long as none drops any. */
void run_grouped(Translator *translator, const OffloadRun *run, OffloadResult *result) {
    const Offload *offload = run->offload;
    Inputs inputs = translate_inputs(translator, offload);
    int pass_count = Max(list_length(inputs.distinct_arguments), 1);
    int output_count = list_length(offload->keys) + list_length(offload->aggregates);
    Output *outputs = palloc(sizeof *outputs * output_count);
    const Stage rows = translator->stage;
    ListCell *cell;

    if (translator->scan)
        result->columns =
            MemoryContextAlloc(translator->results->context, sizeof(ResultColumn) * output_count);
    for (int pass = 0; pass < pass_count; pass++) {
        Aggregation aggregation = {translator};

        translator->stage = stage_copy(&rows);
        List *made = plan_pass(&aggregation, offload, &inputs, pass, outputs);
        result->rows = run_pass(&aggregation, run, pass_count == 1 ? outputs : NULL);
        if (!translator->scan)
            continue;

        SpooledGroups groups = {
            result->rows, grouping_has_slots(&aggregation.levels[aggregation.level_count - 1])};
        settle_doubts(translator, aggregation.doubts, &groups);
        foreach (cell, made)
            result->columns[(Output *)lfirst(cell) - outputs] =
                keep_column(translator, lfirst(cell), groups);
    }
}
