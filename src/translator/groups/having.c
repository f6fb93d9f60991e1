/* HAVING, ORDER BY and LIMIT in the engine, as far as they are terms over the groups. */
#include "postgres.h"

#include "src/translator/offload.h"
#include "src/translator/scalars/scalars.h"

/* The output for one of the offload's keys or aggregates, or NULL. */
static const Output *find_output(const Offload *offload, const Output *outputs, const Expr *expr) {
    ListCell *cell;

    foreach (cell, list_concat_copy(offload->keys, offload->aggregates))
        if (equal(lfirst(cell), expr))
            return &outputs[foreach_current_index(cell)];
    return NULL;
}

/*
 * For `average > constant` and its kin, where the average is known only nearly: keeps the groups
 * that may pass, and returns those that surely do. NULL for another condition.
 */
static Term *keep_nearly(Translator *translator, const Offload *offload, const Output *outputs,
                         Expr *condition) {
    List *args;
    Handler *handler;
    int comparator;

    if (!IsA(condition, OpExpr) ||
        !find_handler(called_function(condition, &args), &handler, &comparator) ||
        (handler != compare_floats && handler != compare_decimals) || comparator < CMP_LT)
        return NULL;
    const Output *output = find_output(offload, outputs, linitial(args));
    const Value *nearly = output ? approximate_output(output) : NULL;
    Value bound;
    if (!nearly || !try_translate(translator, lsecond(args), &bound) || !is_constant(bound.term) ||
        !is_always(bound.null, false))
        return NULL;

    double number = handler == compare_floats
                        ? ordered_to_float64(bound.term->low)
                        : (double)bound.term->low * pow(10, output->value.scale - bound.scale);
    /* A numeric average is rounded, though not to fewer digits than this allows for. */
    int64 below = float64_to_ordered(number) - APPROXIMATION_SLACK,
          above = float64_to_ordered(number) + APPROXIMATION_SLACK;
    bool wants_less = comparator == CMP_LT || comparator == CMP_LE;
    Term *is_less = in_range(nearly->term, INT64_MIN, below),
         *is_more = in_range(nearly->term, above, INT64_MAX);

    keep_rows(translator, negation(either(nearly->null, wants_less ? is_more : is_less)));
    translator->stage.is_lenient = true;
    return wants_less ? is_less : is_more;
}

bool has_expressions_on_groups(const Offload *offload, int64 limit) {
    List *outputs = list_concat_copy(offload->keys, offload->aggregates);
    ListCell *cell;

    foreach (cell, offload_sort_keys(offload))
        if (limit > 0 && !list_member(outputs, ((SortKey *)lfirst(cell))->expr))
            return true;
    return offload->having != NIL;
}

void drop_unwanted_groups(Translator *translator, const Offload *offload, int64 limit,
                          const Output *outputs) {
    List *sort_keys = offload_sort_keys(offload);
    Term *is_wanted = constant(true);
    ListCell *cell;
    Value condition;

    foreach (cell, list_concat_copy(offload->keys, offload->aggregates)) {
        const Output *output = &outputs[foreach_current_index(cell)];
        if (!output->finish && type_encoding(output->value.type) != ENCODING_DICTIONARY)
            know_value(translator, lfirst(cell), output->value);
    }
    foreach (cell, offload->having) {
        Term *surely_passes = keep_nearly(translator, offload, outputs, lfirst(cell));
        if (surely_passes)
            is_wanted = both(is_wanted, surely_passes);
        else if (try_translate(translator, lfirst(cell), &condition))
            keep_rows(translator, is_true(condition));
        else
            return;
    }
    foreach (cell, sort_keys) {
        SortKey *key = lfirst(cell);
        const Output *output = find_output(offload, outputs, key->expr);
        key->is_approximate = output && output->finish;
        key->value = !output || output->function_of_value ? NULL
                     : output->finish                     ? approximate_output(output)
                                                          : &output->value;
    }
    keep_best_rows(translator, sort_keys, limit, is_wanted);
}
