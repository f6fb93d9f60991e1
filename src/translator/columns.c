/* Which columns a scan must have for a query's expressions. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "src/translator/scalars/scalars.h"
#include "src/translator/text/text.h"

bool is_octet_length(Oid function) {
    return function == F_OCTET_LENGTH_TEXT || function == F_OCTET_LENGTH_BPCHAR ||
           function == F_OCTET_LENGTH_BYTEA;
}

/* Whether the node needs to know of a column only where it is NULL, and how long it is. */
static bool needs_only_size(Node *node) {
    const Aggref *aggregate = (Aggref *)node;
    List *args;

    if (IsA(node, NullTest))
        return as_dictionary_column(((NullTest *)node)->arg);
    if (IsA(node, Aggref))
        return aggregate->aggfnoid == F_COUNT_ANY && !aggregate->aggdistinct &&
               as_dictionary_column(linitial_node(TargetEntry, aggregate->args)->expr);
    return is_octet_length(called_function((Expr *)node, &args)) &&
           as_dictionary_column(linitial(args));
}

/* Whether the translator takes its operands one by one. PostgreSQL evaluates any other node as a
 * whole, on the column's values. */
static bool is_taken_apart(Node *node) {
    List *args;
    Handler *handler;

    switch (nodeTag(node)) {
    case T_List:
    case T_TargetEntry:
    case T_Aggref:
    case T_BoolExpr:
    case T_BooleanTest:
    case T_NullTest:
    case T_CaseWhen:
    case T_CoalesceExpr:
        return true;
    case T_CaseExpr: /* a subject goes to any operator */
        return !((CaseExpr *)node)->arg;
    case T_MinMaxExpr:
        return type_encoding(exprType(node)) != ENCODING_DICTIONARY;
    default:
        return find_handler(called_function((Expr *)node, &args), &handler, &(int){0});
    }
}

/* Adds to a list the columns whose values are needed. */
static bool find_value_uses(Node *node, void *context) {
    List **uses = context;

    if (!node)
        return false;
    if (needs_only_size(node))
        return IsA(node, Aggref) && find_value_uses((Node *)((Aggref *)node)->aggfilter, uses);
    if (is_taken_apart(node))
        return expression_tree_walker(node, find_value_uses, uses);
    *uses = list_concat(*uses,
                        pull_var_clause(node, PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS));
    return false;
}

static bool has_attribute(List *vars, AttrNumber attribute) {
    ListCell *cell;

    foreach (cell, vars)
        if (IsA(lfirst(cell), Var) && ((Var *)lfirst(cell))->varattno == attribute)
            return true;
    return false;
}

const char *find_columns(List *exprs, Relation relation, ScanColumn *columns, int *count) {
    Bitmapset *seen = NULL;
    List *value_uses = NIL;
    ListCell *cell;

    find_value_uses((Node *)exprs, &value_uses);
    columns[LOCATION_COLUMN] = 0;
    *count = 1;
    foreach (cell,
             pull_var_clause((Node *)exprs, PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS)) {
        const Var *var = lfirst(cell);
        if (!IsA(var, Var) || var->varattno <= 0)
            return "the query uses a system column, a whole row or a placeholder";
        if (bms_is_member(var->varattno, seen))
            continue;
        seen = bms_add_member(seen, var->varattno);

        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), var->varattno - 1);
        if (type_encoding(attribute->atttypid) == ENCODING_NONE)
            return psprintf("column \"%s\" has type %s, which is not supported",
                            NameStr(attribute->attname), format_type_be(attribute->atttypid));
        if (*count + 2 > MAX_SCAN_COLUMNS)
            return "the query uses too many columns";
        bool is_size_enough = has_size_column(attribute) &&
                              !has_attribute(value_uses, var->varattno) &&
                              toast_block_count(relation) > 0;
        if (!is_size_enough)
            columns[(*count)++] = var->varattno;
        if (is_size_enough || scale_varies(attribute))
            columns[(*count)++] = (ScanColumn)-var->varattno;
    }
    return NULL;
}
