/* Questions about the shape of an expression. */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "src/translator/text/collations.h"
#include "src/translator/translator.h"

static bool finds_case_subject(Node *node, void *unused) {
    if (!node)
        return false;
    /* A CASE with a subject binds those within it, as does the cast of an array's elements. */
    if (IsA(node, CaseExpr) && ((CaseExpr *)node)->arg)
        return finds_case_subject((Node *)((CaseExpr *)node)->arg, NULL);
    if (IsA(node, ArrayCoerceExpr))
        return finds_case_subject((Node *)((ArrayCoerceExpr *)node)->arg, NULL);
    return IsA(node, CaseTestExpr) || expression_tree_walker(node, finds_case_subject, NULL);
}

bool has_unbound_case_subject(Expr *expr) {
    return finds_case_subject((Node *)expr, NULL);
}

static bool finds_column(Node *node, void *unused) {
    return node && (IsA(node, Var) || IsA(node, Aggref) || IsA(node, PlaceHolderVar) ||
                    IsA(node, GroupingFunc) || IsA(node, WindowFunc) ||
                    expression_tree_walker(node, finds_column, NULL));
}

bool is_column_free(Expr *expr) {
    return !finds_column((Node *)expr, NULL) && !has_unbound_case_subject(expr);
}

static bool function_may_fail(Oid function, void *unused) {
    switch (function) {
    case F_NOW:
    case F_LOWER_TEXT:
    case F_UPPER_TEXT:
    case F_LENGTH_TEXT:
    case F_LENGTH_BPCHAR:
    case F_OCTET_LENGTH_TEXT:
    case F_OCTET_LENGTH_BPCHAR:
    case F_TEXT_BPCHAR:
        return false;
    default:
        return function >= FirstGenbkiObjectId || !get_func_leakproof(function);
    }
}

/* Even equality fails without a collation, and a search for a prefix under some. */
static bool collation_may_fail(Node *node) {
    List *args;
    ListCell *cell;

    called_function((Expr *)node, &args);
    foreach (cell, args)
        if (type_is_collatable(exprType(lfirst(cell))))
            return !is_deterministic(exprInputCollation(node));
    return false;
}

static bool finds_failure(Node *node, void *unused) {
    if (!node || IsA(node, Var) || IsA(node, Const) || IsA(node, SQLValueFunction) ||
        (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXTERN))
        return false;
    if (!IsA(node, List) && !IsA(node, RelabelType) && !IsA(node, FuncExpr) && !IsA(node, OpExpr) &&
        !IsA(node, ScalarArrayOpExpr))
        return true;
    return check_functions_in_node(node, function_may_fail, NULL) || collation_may_fail(node) ||
           expression_tree_walker(node, finds_failure, NULL);
}

Expr *unrelabeled(Expr *expr) {
    while (IsA(expr, RelabelType))
        expr = ((RelabelType *)expr)->arg;
    return expr;
}

bool may_fail(Expr *expr) {
    return finds_failure((Node *)expr, NULL);
}
