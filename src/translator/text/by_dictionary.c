/*
 * Lets PostgreSQL evaluate an expression once for each value of a dictionary.
 *
 * Only a built-in condition that cannot fail may see the dead values too. For all else, a first
 * pass finds the values on which PostgreSQL would evaluate it, and the order in which it would.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/client/transfer.h"
#include "src/translator/text/text.h"

/* At most so many values are in memory at once. They share a round trip and a subtransaction. */
#define BATCH_VALUES 1024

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

typedef struct Batch {
    Translator *translator;
    Expr *expr;
    const uint32 *codes;
    size_t count;
    Datum *values;
    bool *nulls;
    Status status; /* not done if the results ran out of room */
} Batch;

static void evaluate_batch(void *argument) {
    Batch *batch = argument;
    Translator *translator = batch->translator;
    ExprContext *context = translator->context;
    ExprState *state = ExecInitExpr(batch->expr, NULL);
    TupleTableSlot *row = MakeSingleTupleTableSlot(
        CreateTupleDescCopy(RelationGetDescr(translator->relation)), &TTSOpsVirtual);
    int column = only_column(batch->expr) - 1;
    int16 length;
    bool by_value, is_null;

    get_typlenbyval(exprType((Node *)batch->expr), &length, &by_value);
    context->ecxt_scantuple = ExecStoreAllNullTuple(row);
    for (size_t index = 0; index < batch->count && batch->status == STATUS_DONE; index++) {
        CHECK_FOR_INTERRUPTS();
        row->tts_values[column] = batch->values[index];
        row->tts_isnull[column] = batch->codes[index] == NO_CODE;
        Datum result = ExecEvalExprSwitchContext(state, context, &is_null);
        batch->values[index] =
            is_null ? (Datum)0 : arena_datum(&translator->arena, result, by_value, length);
        if (batch->nulls)
            batch->nulls[index] = is_null;
        ResetExprContext(context);
        if (!by_value)
            batch->status = backend_has_room(0);
    }
    context->ecxt_scantuple = NULL;
}

void evaluate_on_values(Translator *translator, Expr *expr, const uint32 *codes, size_t count,
                        Datum *values, bool *nulls) {
    Batch batch = {translator, expr, codes, count, values, nulls, STATUS_DONE};

    if (count > 0)
        trap_errors(translator, expr, evaluate_batch, &batch);
    require_done(translator, batch.status);
}

/* Lowers `count` if the values are long. The results last until `memory` is reset. */
static Datum *evaluate_codes(Translator *translator, Expr *expr, const Value *column,
                             const uint32 *codes, uint32 *count, bool *nulls,
                             MemoryContext memory) {
    MemoryContext outer = MemoryContextSwitchTo(memory);
    const Arena arena = translator->arena;

    translator->arena = (Arena){0};
    Datum *values = palloc(sizeof *values * *count);
    *count = decode_first_codes(translator, column, codes, *count, values);
    evaluate_on_values(translator, expr, codes, *count, values, nulls);
    translator->arena = arena;
    MemoryContextSwitchTo(outer);
    return values;
}

/* By place in a domain. */
typedef struct Results {
    Datum *values;
    bool *nulls;
} Results;

static Results evaluate_domain(Translator *translator, Expr *expr, const Value *column,
                               const Domain *domain) {
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg values", ALLOCSET_DEFAULT_SIZES);
    Results results = {palloc_extended(sizeof(Datum) * domain->count, MCXT_ALLOC_HUGE),
                       palloc_extended(sizeof(bool) * domain->count, MCXT_ALLOC_HUGE)};
    uint32 *codes = palloc(sizeof *codes * BATCH_VALUES);
    bool nulls[BATCH_VALUES], by_value;
    Oid type = getBaseType(exprType((Node *)expr));
    bool gives_labels = type_encoding(type) == ENCODING_DICTIONARY;
    int16 length;

    get_typlenbyval(type, &length, &by_value);
    for (uint32 first = 0, count; first < domain->count; first += count) {
        count = Min(domain->count - first, BATCH_VALUES);
        for (uint32 index = 0; index < count; index++)
            codes[index] = domain->codes[place_in_order(domain, first + index)];
        const Datum *values =
            evaluate_codes(translator, expr, column, codes, &count, nulls, memory);
        for (uint32 index = 0; index < count; index++) {
            uint32 place = place_in_order(domain, first + index);
            results.nulls[place] = nulls[index];
            results.values[place] =
                nulls[index]   ? (Datum)0
                : gives_labels ? keep_as_label(translator, values[index], type)
                               : arena_datum(&translator->arena, values[index], by_value, length);
        }
        MemoryContextReset(memory);
        require_done(translator, backend_has_room(0));
    }
    MemoryContextDelete(memory);
    return results;
}

/* Its terms have the same bounds and the same shape, whatever the results are. */
static Value opaque_condition(Results results, const Domain *domain) {
    enum { FAILS, HOLDS, UNKNOWN };
    uint32 count = Max(domain->count, 1);
    int64 *states = palloc_extended(sizeof *states * count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

    for (uint32 place = 0; place < domain->count; place++)
        states[place] = results.nulls[place]                  ? UNKNOWN
                        : DatumGetBool(results.values[place]) ? HOLDS
                                                              : FAILS;

    Term *state =
        term_from_table(OP_LOOKUP, table_of_entries(states, count), domain->place, FAILS, UNKNOWN);
    Value condition = plain_value(BOOLOID, equals(state, HOLDS));
    condition.null = equals(state, UNKNOWN);
    return condition;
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

Value evaluate_by_dictionary(Translator *translator, Expr *expr) {
    AttrNumber attribute = only_column(expr);

    if (attribute == InvalidAttrNumber || translator->stage.input_words > 0)
        decline_expression(translator, expr);
    if (sees_storage((Node *)expr, NULL))
        decline(translator, "the query asks how values are stored");

    Value column = column_value(translator, attribute);
    bool is_reduced = reduce_to_slices(translator, expr, &column);
    bool may_see_all = exprType((Node *)expr) == BOOLOID && !may_fail(expr);
    Domain domain = may_see_all && has_small_dictionary(translator, &column)
                        ? all_codes(translator, &column)
                        : guarded_codes(translator, &column, !may_see_all);

    if (!is_reduced) /* slices are taken to be few */
        note_evaluation(translator, &column);
    Results results = evaluate_domain(translator, expr, &column, &domain);
    return may_see_all ? opaque_condition(results, &domain)
                       : value_from_datums(translator, exprType((Node *)expr), results.values,
                                           results.nulls, domain.count, domain.place);
}
