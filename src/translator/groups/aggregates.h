/* Aggregates, as accumulators and a way to finish them. */
#pragma once

#include "src/translator/groups/grouping.h"

/*
 * With a DISTINCT aggregate there are two levels. The first groups by the keys and that argument.
 * The second groups those groups by the keys: it merges the accumulators of the other aggregates,
 * and sees each distinct argument once.
 */
typedef struct Aggregation {
    Translator *translator;
    Grouping levels[2];
    int level_count;
    List *doubts; /* terms over the groups: where one holds, PostgreSQL's answer depends on order */
} Aggregation;

/* An exact sum: each limb times 2^shift. */
typedef struct Limbs {
    List *terms;
    List *shifts;
} Limbs;

typedef struct Output Output;
typedef Datum Finisher(const Output *output, const GroupRow *row);

/* A key or an aggregate, over the last level's groups. */
struct Output {
    Value value;      /* with a finisher, only its type, scales and `null` count */
    Finisher *finish; /* for what does not fit a term */
    int variant;
    Term *count;
    Limbs sum, squares;
    Term *least, *greatest;  /* of floats that are added up, where they can be special */
    Expr *function_of_value; /* of a key for which `value` is only a stand-in */
};

/* The argument, with a FILTER folded into its NULLs. For count(*), a constant. */
Value aggregate_input(Translator *translator, const Aggref *aggregate, List *group_keys,
                      Estimate estimate);
/* PostgreSQL may take a variance from the partial state of an average of the same argument. */
const Aggref *aggregate_for_state(const Aggref *aggregate, List *all);
/* Whether it matters that the input is distinct. */
bool aggregate_is_distinct(const Aggref *aggregate);
/* Whether the translator knows it, and it has the same result for any order of its rows. */
bool aggregate_ignores_order(const Aggref *aggregate);
/* `input` is over the rows of this level. */
Output aggregate_output(Aggregation *aggregation, int level, const Aggref *aggregate, Value input);

/* The one value that a term has in each group, or else a doubt. */
Term *aggregate_agreed(Aggregation *aggregation, Term *term, Term *null);

/* finishers.c */

enum { STATISTIC_SAMPLE = 1, STATISTIC_ROOT = 2 };
Finisher finish_exact_sum, finish_exact_average, finish_exact_variance;
Finisher finish_float_sum, finish_float_average, finish_float_variance;

__int128 exact_sum(const Limbs *limbs, const GroupRow *row);
Datum decimal_sum(const Output *output, const GroupRow *row);
Datum decimal_squares(const Output *output, const GroupRow *row);
double float_sum(const Output *output, const GroupRow *row);
/* The sum of the squared distances from the mean. */
double float_deviations(const Output *output, const GroupRow *row);

/* A float with nearly the order of a sum or an average that has a finisher; else NULL. */
const Value *approximate_output(const Output *output);

/* partial_states.c, for an aggregate that PostgreSQL combines with others and finishes */

bool has_partial_state(const Aggref *aggregate);
void finish_as_partial_state(Translator *translator, const Aggref *aggregate, bool is_variance,
                             Output *output);
