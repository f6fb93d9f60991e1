/* Walks an expression: SQL's logic, its NULLs, and the order in which PostgreSQL evaluates. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

/* No program has room for more. */
#define MAX_NODES (2 * MAX_INSTRUCTIONS)
#define MAX_DEPTH 500

Oid called_function(Expr *expr, List **args) {
    switch (nodeTag(expr)) {
    case T_FuncExpr:
        *args = ((FuncExpr *)expr)->args;
        return ((FuncExpr *)expr)->funcid;
    case T_OpExpr:
        *args = ((OpExpr *)expr)->args;
        return get_opcode(((OpExpr *)expr)->opno);
    case T_ScalarArrayOpExpr:
        *args = ((ScalarArrayOpExpr *)expr)->args;
        return get_opcode(((ScalarArrayOpExpr *)expr)->opno);
    default:
        *args = NIL;
        return InvalidOid;
    }
}

void decline_expression(Translator *translator, Expr *expr) {
    List *args;
    Oid function = called_function(expr, &args);

    if (IsA(expr, OpExpr))
        decline(translator, "operator %s is not supported here",
                format_operator(((OpExpr *)expr)->opno));
    if (OidIsValid(function))
        decline(translator, "function %s is not supported here", format_procedure(function));
    decline(translator, "an expression of type %s is of a kind that is not supported",
            format_type_be(exprType((Node *)expr)));
}

Value translate_where(Translator *translator, Term *condition, Expr *expr) {
    Term *guard = translator->guard;

    translator->guard = both(guard, condition);
    Value value = translate_expr(translator, expr);
    translator->guard = guard;
    return value;
}

/* All functions on the list are strict. */
static Value call_handler(Handler *handler, const Call *call) {
    Translator *translator = call->translator;
    Term *guard = translator->guard, *null = constant(false);

    for (int arg = 0; arg < call->arg_count; arg++)
        null = either(null, call->args[arg].null);
    if (is_always(null, true))
        return null_value(call->type);
    translator->guard = both(guard, negation(null));
    Value result = handler(call);
    translator->guard = guard;
    result.null = null;
    return result;
}

static Value translate_call(Translator *translator, Expr *expr, int decimals);

/* Only so many decimals of it matter, unless that is -1. */
static Value translate_argument(Translator *translator, Expr *expr, int decimals) {
    List *args;

    return decimals >= 0 && called_function(expr, &args) == F_NUMERIC_DIV && !is_column_free(expr)
               ? translate_call(translator, expr, decimals)
               : translate_expr(translator, expr);
}

static Value translate_duration(Translator *translator, Expr *expr) {
    Call call = {translator, .type = INTERVALOID, .arg_count = 2};
    List *args;
    Oid function = called_function(expr, &args);

    if (function != F_TIMESTAMP_MI && function != F_TIMESTAMPTZ_MI)
        decline_expression(translator, expr);
    call.args[0] = translate_expr(translator, linitial(args));
    call.args[1] = translate_expr(translator, lsecond(args));
    return call_handler(timestamp_difference, &call);
}

static Value translate_call(Translator *translator, Expr *expr, int decimals) {
    Call call = {translator, .type = exprType((Node *)expr)};
    Handler *handler;
    List *args;
    ListCell *cell;

    if (!find_handler(called_function(expr, &args), &handler, &call.variant))
        return translate_text_call(translator, expr);
    if (handler == decimal_division) {
        call.variant = decimals;
        if (decimals < 0 && !is_column_free(lsecond(args)))
            decline(translator,
                    "a numeric is divided by a column, and the quotient is not rounded");
    }
    foreach (cell, args) {
        Oid type = getBaseType(exprType(lfirst(cell)));
        bool is_null;

        if (type_encoding(type) != ENCODING_NONE && type_encoding(type) != ENCODING_DICTIONARY) {
            int wanted = decimals_that_matter(handler, args, call.arg_count);
            call.args[call.arg_count++] = translate_argument(translator, lfirst(cell), wanted);
            continue;
        }
        if (type == INTERVALOID && !is_column_free(lfirst(cell)) &&
            (handler == compare_durations || handler == duration_extract)) {
            call.args[call.arg_count++] = translate_duration(translator, lfirst(cell));
            continue;
        }
        if (!is_column_free(lfirst(cell)))
            decline_expression(translator, expr);
        call.fixed[call.arg_count] = evaluate_now(translator, lfirst(cell), &is_null);
        call.args[call.arg_count++] = is_null ? null_value(type) : plain_value(type, constant(0));
    }
    return call_handler(handler, &call);
}

static Value translate_any(Translator *translator, ScalarArrayOpExpr *expr) {
    Call call = {translator, .type = BOOLOID, .arg_count = 2};
    List *args, *matches = NIL;
    Handler *handler;

    if (!find_handler(called_function((Expr *)expr, &args), &handler, &call.variant))
        return translate_text_call(translator, (Expr *)expr);
    if (!is_column_free(lsecond(args)))
        decline(translator, "the array of an ANY or ALL varies by row");

    /* ALL is true where the opposite holds for none. */
    call.args[0] = translate_expr(translator, linitial(args));
    Candidates candidates = evaluate_candidates(translator, lsecond(args), true);
    for (int index = 0, unmerged = 0;
         index < (translator->scan ? candidates.count : Min(candidates.count, 1)); index++) {
        CHECK_FOR_INTERRUPTS();
        call.args[1] = value_from_datums(translator, candidates.type, &candidates.values[index],
                                         &(bool){false}, 1, constant(0));
        Term *holds = call_handler(handler, &call).term;
        holds = expr->useOr ? holds : negation(holds);
        if (is_always(holds, false))
            continue;
        /* any_of merges the ranges of one term. The others take instructions each. */
        unmerged +=
            matches && (holds->opcode != OP_IN_RANGE ||
                        !terms_equal(holds->operands[0], ((Term *)linitial(matches))->operands[0]));
        if (unmerged > MAX_LOOKUP_TABLES / 2)
            decline(translator, "the query is too long");
        matches = lappend(matches, holds);
    }
    Value result = any_candidate(&candidates, any_of(matches), call.args[0].null);
    result.term = expr->useOr ? result.term : negation(result.term);
    return result;
}

static Value translate_logic(Translator *translator, BoolExpr *expr) {
    bool is_and = expr->boolop == AND_EXPR;
    /* An AND is decided by a false operand, and an OR by a true one. */
    Term *undecided = constant(true), *decided = constant(false), *any_null = constant(false);
    ListCell *cell;

    if (expr->boolop == NOT_EXPR) {
        Value value = translate_expr(translator, linitial(expr->args));
        value.term = negation(value.term);
        return value;
    }
    foreach (cell, expr->args) {
        Value operand = translate_where(translator, undecided, lfirst(cell));
        any_null = either(any_null, operand.null);
        if (is_and) {
            undecided = both(undecided, either(operand.term, operand.null));
        } else {
            decided = either(decided, is_true(operand));
            undecided = negation(decided);
        }
    }
    Value result = plain_value(BOOLOID, is_and ? undecided : decided);
    result.null = both(undecided, any_null);
    return result;
}

static Value translate_boolean_test(Translator *translator, BooleanTest *test) {
    Value value = translate_expr(translator, test->arg);
    BoolTestType kind = test->booltesttype;

    if (kind == IS_FALSE || kind == IS_NOT_FALSE)
        value.term = negation(value.term);
    Term *holds = kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN ? value.null : is_true(value);
    return plain_value(BOOLOID, kind == IS_TRUE || kind == IS_FALSE || kind == IS_UNKNOWN
                                    ? holds
                                    : negation(holds));
}

void know_value(Translator *translator, Expr *expr, Value value) {
    translator->known_exprs = lappend(translator->known_exprs, expr);
    translator->known_values =
        lappend(translator->known_values, memcpy(palloc(sizeof value), &value, sizeof value));
}

static void forget_values(Translator *translator, int kept) {
    translator->known_exprs = list_truncate(translator->known_exprs, kept);
    translator->known_values = list_truncate(translator->known_values, kept);
}

/* For an operand that is used again, which nesting would make exponential. */
static Value translate_once(Translator *translator, Expr *expr) {
    Value value = translate_expr(translator, expr);
    know_value(translator, expr, value);
    return value;
}

/* NULLIF and IS DISTINCT FROM, around the `=` that they hold. */
static Value translate_around_equality(Translator *translator, OpExpr *expr) {
    OpExpr equality = *expr;

    equality.xpr.type = T_OpExpr;
    equality.opresulttype = BOOLOID;
    equality.opcollid = InvalidOid;
    if (!func_strict(get_opcode(expr->opno)))
        decline_expression(translator, (Expr *)&equality);

    int known = list_length(translator->known_exprs);
    Value first = translate_once(translator, linitial(expr->args));
    Value second = translate_once(translator, lsecond(expr->args));
    Term *are_equal = is_true(translate_expr(translator, (Expr *)&equality));
    forget_values(translator, known);
    if (IsA(expr, NullIfExpr)) {
        first.null = either(first.null, are_equal);
        return first;
    }
    return plain_value(BOOLOID, negation(either(are_equal, both(first.null, second.null))));
}

static Node *replace_case_subject(Node *node, void *subject) {
    if (!node || !has_unbound_case_subject((Expr *)node))
        return node;
    return IsA(node, CaseTestExpr) ? subject
                                   : expression_tree_mutator(node, replace_case_subject, subject);
}

static Value translate_case(Translator *translator, CaseExpr *expr) {
    int count = list_length(expr->args);
    Term **conditions = palloc(sizeof(Term *) * count), *is_open = constant(true);
    Value *results = palloc(sizeof *results * count);

    int known = list_length(translator->known_exprs);
    if (expr->arg)
        translate_once(translator, expr->arg);
    for (int branch = 0; branch < count; branch++) {
        CaseWhen *when = list_nth_node(CaseWhen, expr->args, branch);
        Expr *test =
            expr->arg ? (Expr *)replace_case_subject((Node *)when->expr, expr->arg) : when->expr;
        conditions[branch] = is_true(translate_where(translator, is_open, test));
        results[branch] =
            translate_where(translator, both(is_open, conditions[branch]), when->result);
        is_open = both(is_open, negation(conditions[branch]));
    }
    Value result = translate_where(translator, is_open, expr->defresult);
    forget_values(translator, known);
    while (count-- > 0)
        result = choose_value(translator, conditions[count], results[count], result);
    return result;
}

static Value translate_coalesce(Translator *translator, CoalesceExpr *expr) {
    Value result = translate_expr(translator, linitial(expr->args));
    ListCell *cell;

    for_each_from (cell, expr->args, 1) {
        Value next = translate_where(translator, result.null, lfirst(cell)), present = result;
        present.null = constant(false);
        result = is_always(result.null, true)
                     ? next
                     : choose_value(translator, result.null, next, present);
    }
    return result;
}

/* Among equal values the first stays, and NULLs are passed over. */
static Value translate_extreme(Translator *translator, MinMaxExpr *expr) {
    Value result = translate_expr(translator, linitial(expr->args));
    Encoding encoding = type_encoding(result.type);
    Handler *compare = encoding == ENCODING_INTEGER   ? compare_integers
                       : encoding == ENCODING_DECIMAL ? compare_decimals
                                                      : compare_floats;
    ListCell *cell;

    if (encoding == ENCODING_DICTIONARY)
        return evaluate_by_dictionary(translator, (Expr *)expr);
    for_each_from (cell, expr->args, 1) {
        Value next = translate_expr(translator, lfirst(cell));
        Call call = {
            translator, expr->op == IS_LEAST ? CMP_LT : CMP_GT, BOOLOID, {next, result}, 2};
        result = choose_value(
            translator, either(result.null, is_true(call_handler(compare, &call))), next, result);
    }
    return result;
}

static Value translate_relabel(Translator *translator, RelabelType *expr) {
    Value value = translate_expr(translator, expr->arg);
    Oid type = getBaseType(expr->resulttype);

    /* The text types share their bytes. */
    if (type != value.type &&
        (type_encoding(type) != ENCODING_DICTIONARY || get_typlen(type) != -1))
        decline_expression(translator, (Expr *)expr);
    value.type = type;
    return value;
}

static Value translate_node(Translator *translator, Expr *expr) {
    ListCell *known, *value;

    forboth (known, translator->known_exprs, value, translator->known_values)
        if (equal(lfirst(known), expr))
            return *(Value *)lfirst(value);
    if (is_column_free(expr)) {
        bool is_null;
        Datum datum = evaluate_now(translator, expr, &is_null);
        return value_from_datums(translator, exprType((Node *)expr), &datum, &is_null, 1,
                                 constant(0));
    }

    switch (nodeTag(expr)) {
    case T_Var:
        if (translator->stage.input_words > 0)
            decline_expression(translator, expr);
        return column_value(translator, ((Var *)expr)->varattno);
    case T_FuncExpr:
    case T_OpExpr:
        return translate_call(translator, expr, -1);
    case T_ScalarArrayOpExpr:
        return translate_any(translator, (ScalarArrayOpExpr *)expr);
    case T_BoolExpr:
        return translate_logic(translator, (BoolExpr *)expr);
    case T_BooleanTest:
        return translate_boolean_test(translator, (BooleanTest *)expr);
    case T_NullTest: {
        Term *null = translate_expr(translator, ((NullTest *)expr)->arg).null;
        return plain_value(BOOLOID,
                           ((NullTest *)expr)->nulltesttype == IS_NULL ? null : negation(null));
    }
    case T_DistinctExpr:
    case T_NullIfExpr:
        return translate_around_equality(translator, (OpExpr *)expr);
    case T_CaseExpr:
        return translate_case(translator, (CaseExpr *)expr);
    case T_CoalesceExpr:
        return translate_coalesce(translator, (CoalesceExpr *)expr);
    case T_MinMaxExpr:
        return translate_extreme(translator, (MinMaxExpr *)expr);
    case T_RelabelType:
        return translate_relabel(translator, (RelabelType *)expr);
    default:
        return evaluate_by_dictionary(translator, expr);
    }
}

Value translate_expr(Translator *translator, Expr *expr) {
    CHECK_FOR_INTERRUPTS();
    if (++translator->node_count > MAX_NODES || ++translator->depth > MAX_DEPTH ||
        stack_is_too_deep())
        decline(translator, "the query is too long");
    Value value = translate_node(translator, expr);
    translator->depth--;
    return value;
}

bool try_translate(Translator *translator, Expr *expr, Value *value) {
    jmp_buf *outer = translator->escape, escape;
    const Stage stage = stage_copy(&translator->stage);
    const int known = list_length(translator->known_exprs);
    Term *guard = translator->guard;

    if (setjmp(escape) != 0) {
        translator->escape = outer;
        if (translator->status != STATUS_DONE || translator->must_fall_back)
            longjmp(*outer, 1);
        forget_values(translator, known);
        translator->depth = 0;
        translator->stage = stage;
        translator->guard = guard;
        return false;
    }
    translator->escape = &escape;
    *value = translate_expr(translator, expr);
    translator->escape = outer;
    return true;
}
