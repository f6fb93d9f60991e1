/*
 * An expression that looks only at a slice of a text, such as split_part(url, '/', 3), has the same
 * value for all texts with that slice. The engine picks one of them, and PostgreSQL sees only that.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "src/compat.h"
#include "src/translator/text/text.h"

static bool read_slice(const FuncExpr *call, TextFunction *function) {
    Datum fixed[2] = {0};
    ListCell *cell;

    if (list_length(call->args) < 2 || list_length(call->args) > 3 ||
        !as_dictionary_column(linitial(call->args)))
        return false;
    for_each_from (cell, call->args, 1) {
        const Const *argument = lfirst(cell);
        if (!IsA(argument, Const) || argument->constisnull)
            return false;
        fixed[foreach_current_index(cell) - 1] = argument->constvalue;
    }

    int64 first = 1, count = DatumGetInt32(fixed[0]);
    if (call->funcid == F_SUBSTRING_TEXT_INT4_INT4 || call->funcid == F_SUBSTR_TEXT_INT4_INT4) {
        first = DatumGetInt32(fixed[0]);
        count = DatumGetInt32(fixed[1]);
    } else if (call->funcid == F_SPLIT_PART) {
        const text *delimiter = DatumGetTextPP(fixed[0]);
        size_t size = VARSIZE_ANY_EXHDR(delimiter);
        if (size == 0 || size > sizeof function->literal || !is_deterministic(call->inputcollid))
            return false;
        memcpy(function->literal, VARDATA_ANY(delimiter), function->literal_length = size);
        first = DatumGetInt32(fixed[1]);
        count = 1;
    } else if (call->funcid != F_LEFT) {
        return false;
    }
    function->skipped_units = (uint32)(first - 1);
    function->taken_units = (uint32)count;
    return first >= 1 && count >= 0;
}

/* Whether the column is used other than through one slice, which goes to `found`. */
static bool sees_whole_text(Node *node, void *found) {
    FuncExpr **slice = found;

    if (!node || equal(node, *slice))
        return false;
    if (!*slice && IsA(node, FuncExpr) && read_slice((FuncExpr *)node, &(TextFunction){0})) {
        *slice = (FuncExpr *)node;
        return false;
    }
    return IsA(node, Var) || expression_tree_walker(node, sees_whole_text, found);
}

static Term *first_with_slice(Translator *translator, const Value *column,
                              const TextFunction *function) {
    int64 size = translator->facts[column->dictionary].dictionary_size;
    Term *code = map_dictionary(translator, column, function, Max(size - 1, 1));

    code->reads_codes = true;
    return code;
}

bool reduce_to_slices(Translator *translator, Expr *expr, Value *column) {
    FuncExpr *slice = NULL;

    if (!knows_characters() || sees_whole_text((Node *)expr, &slice) || !slice)
        return false;

    TextFunction *function = make_text_function(TEXT_SLICE);
    read_slice(slice, function);
    column->term = first_with_slice(translator, column, function);
    return true;
}

bool translate_stand_in(Translator *translator, Expr *expr, Value *value) {
    TextFunction *function = make_text_function(TEXT_SLICE);
    TextOperand operand = read_text_operand(expr);

    if (!knows_characters() || !IsA(expr, FuncExpr) ||
        !(operand.column || read_slice((FuncExpr *)expr, function)))
        return false;
    *value = translate_expr(translator, linitial(((FuncExpr *)expr)->args));
    if (operand.column && !folds_in_kernels(translator, operand, false))
        return false;
    if ((function->ignores_case = operand.column != NULL))
        function->taken_units = ALL_UNITS;
    value->term = first_with_slice(translator, value, function);
    return true;
}
