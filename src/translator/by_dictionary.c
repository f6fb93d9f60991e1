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
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "src/translator/grouping.h"
#include "src/translator/text.h"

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
    translator->evaluated_columns =
        bms_add_member(translator->evaluated_columns, value->dictionary);
    return domain;
}

static AttrNumber only_column(Translator *translator, Expr *expr) {
    List *columns =
        pull_var_clause((Node *)expr, PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
    ListCell *cell;

    foreach (cell, columns)
        if (!IsA(lfirst(cell), Var) || !equal(lfirst(cell), linitial(columns)) ||
            type_encoding(exprType(lfirst(cell))) != ENCODING_DICTIONARY)
            return InvalidAttrNumber;
    return columns && translator->stage.input_words == 0 && !has_unbound_case_subject(expr)
               ? linitial_node(Var, columns)->varattno
               : InvalidAttrNumber;
}

Value evaluate_by_dictionary(Translator *translator, Expr *expr) {
    AttrNumber attribute = only_column(translator, expr);

    if (attribute == InvalidAttrNumber)
        decline_expression(translator, expr);

    Value column = column_value(translator, attribute);
    Bitmapset *evaluated = bms_copy(translator->evaluated_columns);
    bool is_reduced = reduce_to_slices(translator, expr, &column);
    Domain domain = find_domain(translator, &column, !is_reduced && !may_fail(expr));
    if (is_reduced)
        translator->evaluated_columns = evaluated; /* slices are taken to be few */
    Datum *results = palloc(sizeof *results * domain.count);
    bool *nulls = palloc(sizeof *nulls * domain.count);

    if (domain.count > 0) {
        ExprContext *context = translator->context;
        ExprState *state = ExecInitExpr(expr, NULL);
        TupleTableSlot *row = MakeSingleTupleTableSlot(
            CreateTupleDescCopy(RelationGetDescr(translator->relation)), &TTSOpsVirtual);
        int16 length;
        bool by_value;

        get_typlenbyval(exprType((Node *)expr), &length, &by_value);
        context->ecxt_scantuple = ExecStoreAllNullTuple(row);
        for (uint32 place = 0; place < domain.count; place++) {
            CHECK_FOR_INTERRUPTS();
            row->tts_values[attribute - 1] = domain.values[place];
            row->tts_isnull[attribute - 1] = domain.codes[place] == NO_CODE;
            Datum result = ExecEvalExprSwitchContext(state, context, &nulls[place]);
            results[place] = nulls[place] ? (Datum)0 : datumCopy(result, by_value, length);
            ResetExprContext(context);
        }
        context->ecxt_scantuple = NULL;
    }
    return value_from_datums(translator, exprType((Node *)expr), results, nulls, domain.count,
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

Term *rank_codes(Translator *translator, const Value *value, Oid collation, const int64 **codes) {
    Domain domain = find_domain(translator, value, true);
    Ranking ranking = {domain.values,
                       {.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation}};
    uint32 count = domain.count - (domain.count > 0 && domain.codes[domain.count - 1] == NO_CODE);
    int64 *sorted = palloc0(sizeof *sorted * (count + 1)),
          *ranks = palloc0(sizeof *ranks * domain.count);

    for (uint32 place = 0; place < count; place++)
        sorted[place] = place;
    if (count > 1) {
        PrepareSortSupportFromOrderingOp(lookup_type_cache(value->type, TYPECACHE_LT_OPR)->lt_opr,
                                         &ranking.support);
        qsort_arg(sorted, count, sizeof *sorted, compare_places, &ranking);
    }
    for (uint32 rank = 0; rank < count; rank++) {
        ranks[sorted[rank]] = rank;
        sorted[rank] = domain.codes[sorted[rank]];
    }
    *codes = sorted;
    return look_up(ranks, domain.count, domain.place);
}
