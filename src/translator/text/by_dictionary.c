/*
 * Lets PostgreSQL evaluate an expression, or sort, once for each value of a dictionary.
 *
 * A dictionary also holds values that are deleted or hidden. So only built-in functions that cannot
 * fail see all of it. For others, a first pass finds the codes on which PostgreSQL would call them.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/sortsupport.h"

#include "src/compat.h"
#include "src/client/transfer.h"
#include "src/functions/elements.h"
#include "src/translator/groups/grouping.h"
#include "src/translator/text/text.h"

/* Above this, a pass over the rows is cheaper than values that no row may need. */
#define MAX_CODES_WITHOUT_PASS 16384

/* Some of a value's codes. */
typedef struct Domain {
    uint32 count;
    uint32 *codes; /* ascending; NO_CODE stands for NULL */
    Datum *values;
    Term *place; /* of a row's code among them */
} Domain;

static Domain find_domain(Translator *translator, const Value *value, bool may_see_all) {
    int64 null_code = value->term->high + 1;
    Term *code = choose(value->null, constant(null_code), value->term);
    uint64 span = code->high - code->low + 1;
    /* Codes of labels can have gaps, and an empty dictionary has no code 0. */
    bool is_whole = may_see_all && span <= MAX_CODES_WITHOUT_PASS && value->dictionary != 0 &&
                    value->term->high < translator->facts[value->dictionary].dictionary_size;
    Answer used = is_whole ? (Answer){span} : distinct_terms(translator, code);
    Domain domain = {used.count, palloc(sizeof(uint32) * used.count)};
    int64 *places = !is_whole && span <= 8 * used.count + 64
                        ? palloc_extended(sizeof(int64) * span, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO)
                        : NULL;

    for (uint32 place = 0; place < domain.count; place++) {
        int64 found = is_whole ? code->low + place : (int64)used.words[place];
        CHECK_FOR_INTERRUPTS();
        domain.codes[place] = found == null_code ? NO_CODE : (uint32)found;
        if (places)
            places[found - code->low] = place;
    }
    domain.values = decode_codes(translator, value, domain.codes, domain.count);
    domain.place = with_constant(OP_SUBTRACT, code, code->low);
    if (places)
        domain.place = look_up(places, span, domain.place);
    else if (!is_whole)
        domain.place =
            with_constant(OP_SUBTRACT, count_at_most((int64 *)used.words, used.count, code), 1);
    return domain;
}

void note_evaluation(Translator *translator, const Value *value) {
    translator->evaluated_columns =
        bms_add_member(translator->evaluated_columns, value->dictionary);
}

static AttrNumber only_column(Expr *expr) {
    List *columns =
        pull_var_clause((Node *)expr, PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
    ListCell *cell;

    foreach (cell, columns)
        if (!IsA(lfirst(cell), Var) || !equal(lfirst(cell), linitial(columns)) ||
            type_encoding(exprType(lfirst(cell))) != ENCODING_DICTIONARY)
            return InvalidAttrNumber;
    return columns && !has_unbound_case_subject(expr) ? linitial_node(Var, columns)->varattno
                                                      : InvalidAttrNumber;
}

void evaluate_on_values(Translator *translator, Expr *expr, const uint32 *codes, size_t count,
                        Datum *values, bool *nulls) {
    if (count == 0)
        return;

    ExprContext *context = translator->context;
    ExprState *state = ExecInitExpr(expr, NULL);
    TupleTableSlot *row = MakeSingleTupleTableSlot(
        CreateTupleDescCopy(RelationGetDescr(translator->relation)), &TTSOpsVirtual);
    int column = only_column(expr) - 1;
    int16 length;
    bool by_value, is_null;

    get_typlenbyval(exprType((Node *)expr), &length, &by_value);
    context->ecxt_scantuple = ExecStoreAllNullTuple(row);
    for (size_t index = 0; index < count; index++) {
        CHECK_FOR_INTERRUPTS();
        row->tts_values[column] = values[index];
        row->tts_isnull[column] = codes[index] == NO_CODE;
        Datum result = ExecEvalExprSwitchContext(state, context, &is_null);
        values[index] =
            is_null ? (Datum)0 : arena_datum(&translator->arena, result, by_value, length);
        if (nulls)
            nulls[index] = is_null;
        ResetExprContext(context);
        if (!by_value)
            require_done(translator, backend_has_room(0));
    }
    context->ecxt_scantuple = NULL;
}

static bool function_sees_storage(Oid function, void *unused) {
    return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION ||
           is_toast_chunk_id_function(function);
}

/* A dictionary holds values, and not the way that each row stores its own. */
static bool sees_storage(Node *node, void *unused) {
    return node && (check_functions_in_node(node, function_sees_storage, NULL) ||
                    expression_tree_walker(node, sees_storage, NULL));
}

/* clang-format off */
/* A match fails by its pattern, which is the same for all values. */
static bool may_fail_by_value(Expr *expr) {
    List *args;

    switch (called_function(expr, &args)) {
    case F_TEXTLIKE: case F_TEXTNLIKE: case F_TEXTICLIKE: case F_TEXTICNLIKE:
    case F_TEXTREGEXEQ: case F_TEXTREGEXNE: case F_TEXTICREGEXEQ: case F_TEXTICREGEXNE:
        return may_fail(linitial(args)) || !is_column_free(lsecond(args));
    default:
        return may_fail(expr);
    }
}
/* clang-format on */

Value evaluate_by_dictionary(Translator *translator, Expr *expr) {
    AttrNumber attribute = only_column(expr);

    if (attribute == InvalidAttrNumber || translator->stage.input_words > 0)
        decline_expression(translator, expr);
    if (sees_storage((Node *)expr, NULL))
        decline(translator, "the query asks how values are stored");

    Value column = column_value(translator, attribute);
    bool is_reduced = reduce_to_slices(translator, expr, &column);
    Domain domain = find_domain(translator, &column, !is_reduced && !may_fail(expr));
    bool *nulls = palloc(sizeof *nulls * domain.count);

    translator->may_raise |= may_fail_by_value(expr);
    if (!is_reduced) /* slices are taken to be few */
        note_evaluation(translator, &column);
    evaluate_on_values(translator, expr, domain.codes, domain.count, domain.values, nulls);
    return value_from_datums(translator, exprType((Node *)expr), domain.values, nulls, domain.count,
                             domain.place);
}

typedef struct Ranking {
    const Datum *values;
    SortSupportData support;
} Ranking;

static int compare_places(const void *a, const void *b, void *context) {
    Ranking *ranking = context;

    CHECK_FOR_INTERRUPTS();
    return ApplySortComparator(ranking->values[*(const int64 *)a], false,
                               ranking->values[*(const int64 *)b], false, &ranking->support);
}

/* Sorts the places, or just the first `wanted`, at one comparison for most others. */
static uint32 sort_places(int64 *places, uint32 count, uint32 wanted, Ranking *ranking) {
    uint32 held = 0;

    for (int64 place = 0, cut = -1; place < count; place++) {
        if (cut < 0 || compare_places(&place, &cut, ranking) < 0)
            places[held++] = place;
        if (held == 2 * (uint64)wanted || place == count - 1) {
            qsort_arg(places, held, sizeof *places, compare_places, ranking);
            held = Min(held, wanted);
            cut = places[held - 1];
        }
    }
    return held;
}

static Domain find_present_values(Translator *translator, Value value) {
    Term *const guard = translator->guard;

    translator->guard = both(guard, negation(value.null));
    value.null = constant(false);
    Domain domain = find_domain(translator, &value, true);
    translator->guard = guard;
    return domain;
}

Ranks rank_codes(Translator *translator, const Value *value, Oid collation, int64 wanted) {
    Domain domain = find_present_values(translator, *value);
    uint32 count = domain.count;
    bool ranks_all = wanted == 0 || count <= MAX_CODES_WITHOUT_PASS,
         is_reversed = !ranks_all && wanted < 0;
    Ranking ranking = {domain.values};
    int64 *sorted = palloc0(sizeof *sorted * (count + 1)), *ranks = palloc(sizeof *ranks * count);

    if (!has_order_keys(translator, value, collation))
        note_evaluation(translator, value);
    if (count > 1)
        prepare_type_order(&ranking.support, value->type, collation, is_reversed);
    uint32 ranked =
        sort_places(sorted, count, ranks_all ? count : (uint32)Max(wanted, -wanted), &ranking);
    for (uint32 place = 0; place < count; place++)
        ranks[place] = is_reversed ? -(int64)ranked : ranked;
    for (uint32 rank = 0; rank < ranked; rank++) {
        CHECK_FOR_INTERRUPTS();
        ranks[sorted[rank]] = is_reversed ? -(int64)rank : rank;
        sorted[rank] = domain.codes[sorted[rank]];
    }
    return (Ranks){look_up(ranks, count, domain.place), sorted, ranked == count};
}
