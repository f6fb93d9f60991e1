/*
 * PostgreSQL's parser resolves the operator and its casts. Where that comparison is monotonic in
 * the element, a binary search with it finds the keys that pass, so no rule of its is restated.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_collate.h"
#include "parser/parse_oper.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "src/functions/arguments.h"
#include "src/functions/comparison.h"
#include "src/settings.h"

/* Locating an operand takes about this many comparisons. */
#define SEARCH_STEPS 64

typedef enum Relationship { BELOW, AT_MOST, EQUAL, UNEQUAL, AT_LEAST, ABOVE } Relationship;
enum { ELEMENT_PARAM, OPERAND_PARAM, PARAM_COUNT };

static const char *const operator_names[] = {"<", "<=", "=", "<>", ">=", ">", "==", "!="};

struct Comparison {
    MemoryContext context;
    Relationship relationship;
    Oid element_type, operand_type, operand_base_type;
    int16 operand_length;
    bool operand_by_value;
    char *literal; /* an operand without a type, which is compiled in */
    ExprContext *evaluation;
    ParamExecData params[PARAM_COUNT];
    ExprState *test;
    ExprState *is_below, *is_at_most; /* NULL unless the comparison is monotonic */

    /* The elements equal to `ranged_operand` have the keys from `first_equal` to `first_above`. */
    bool has_range;
    Datum ranged_operand;
    const pg_tz *ranged_zone;
    int128 first_equal, first_above; /* unlike __int128, it needs no more than palloc's alignment */
};

static Relationship parse_operator(const text *name) {
    int match = match_word(name, operator_names, lengthof(operator_names));

    if (match < 0)
        raise_bad_argument(errmsg("unknown operator \"%s\"", text_to_cstring(name)),
                           errhint("Use one of <, <=, =, <>, !=, >= and >."));
    return (Relationship)(match <= ABOVE ? match : EQUAL + match - (ABOVE + 1));
}

static Node *make_param(int id, Oid type, Oid collation) {
    Param *param = makeNode(Param);

    param->paramkind = PARAM_EXEC;
    param->paramid = id;
    param->paramtype = type;
    param->paramtypmod = -1;
    param->paramcollid = type_is_collatable(type) ? collation : InvalidOid;
    param->location = -1;
    return (Node *)param;
}

/*
 * Never by the search path: whoever reads a view chooses that, and an operator of theirs would see
 * each element. It is PostgreSQL's own, unless it came with the element type's equality.
 */
static List *qualified_name(const Comparison *comparison, const char *symbol) {
    Oid equality = lookup_type_cache(comparison->element_type, TYPECACHE_EQ_OPR)->eq_opr;
    List *name = list_make2(makeString("pg_catalog"), makeString(pstrdup(symbol)));

    if (equality < FirstNormalObjectId)
        return name;

    HeapTuple row = SearchSysCache1(OPEROID, ObjectIdGetDatum(equality));
    FormData_pg_operator known = *(Form_pg_operator)GETSTRUCT(row);
    ReleaseSysCache(row);

    List *beside = list_make2(makeString(get_namespace_name(known.oprnamespace)), llast(name));
    if ((row = oper(NULL, beside, comparison->element_type, comparison->operand_type, true, -1))) {
        name = ((Form_pg_operator)GETSTRUCT(row))->oprowner == known.oprowner ? beside : name;
        ReleaseSysCache(row);
    }
    return name;
}

static OpExpr *resolve(const Comparison *comparison, const char *symbol, Oid collation) {
    List *name = qualified_name(comparison, symbol);
    ParseState *parser = make_parsestate(NULL);
    Node *operand = comparison->operand_type == UNKNOWNOID
                        ? (Node *)makeConst(UNKNOWNOID, -1, InvalidOid, -2,
                                            comparison->params[OPERAND_PARAM].value, false, false)
                        : make_param(OPERAND_PARAM, comparison->operand_type, collation);
    HeapTuple found =
        oper(parser, name, comparison->element_type, comparison->operand_type, true, -1);
    OpExpr *expression = NULL;

    if (found) {
        ReleaseSysCache(found);
        expression = (OpExpr *)make_op(
            parser, name, make_param(ELEMENT_PARAM, comparison->element_type, collation), operand,
            NULL, -1);
        assign_expr_collations(parser, (Node *)expression);
    }
    if (!expression || expression->opresulttype != BOOLOID || expression->opretset)
        raise_bad_argument(errmsg("cannot compare %s %s %s",
                                  format_type_be(comparison->element_type), symbol,
                                  format_type_be(comparison->operand_type)),
                           errhint("Cast the operand to the type of the array's elements."));
    return expression;
}

static bool is_monotonic(const Comparison *comparison, const Input *array, const OpExpr *test) {
    if (!array->is_native || test->opno >= FirstGenbkiObjectId)
        return false;
    switch (comparison->operand_base_type) {
    case TIMESTAMPTZOID: /* local times skip and repeat */
        return array->base_type != TIMESTAMPOID;
    case UNKNOWNOID:
    case BOOLOID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case FLOAT4OID:
    case FLOAT8OID:
    case NUMERICOID:
    case DATEOID:
    case TIMESTAMPOID:
        return true;
    default:
        return false;
    }
}

static Comparison *compile(FunctionCallInfo fcinfo, const Input *array, Relationship relationship) {
    MemoryContext context =
        AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "gpuagg comparison", ALLOCSET_SMALL_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context);
    Comparison *comparison = palloc0(sizeof *comparison);

    comparison->context = context;
    comparison->relationship = relationship;
    comparison->element_type = array->element_type;
    comparison->operand_type = get_fn_expr_argtype(fcinfo->flinfo, 2);
    comparison->operand_base_type = getBaseType(comparison->operand_type);
    get_typlenbyval(comparison->operand_type, &comparison->operand_length,
                    &comparison->operand_by_value);
    comparison->params[OPERAND_PARAM].value = PG_GETARG_DATUM(2);
    if (comparison->operand_type == UNKNOWNOID)
        comparison->literal = pstrdup(PG_GETARG_CSTRING(2));
    comparison->evaluation = CreateStandaloneExprContext();
    comparison->evaluation->ecxt_param_exec_vals = comparison->params;

    OpExpr *test = resolve(comparison, operator_names[relationship], PG_GET_COLLATION());
    comparison->test = ExecInitExpr((Expr *)test, NULL);
    if (is_monotonic(comparison, array, test)) {
        comparison->is_below = ExecInitExpr((Expr *)resolve(comparison, "<", InvalidOid), NULL);
        comparison->is_at_most = ExecInitExpr((Expr *)resolve(comparison, "<=", InvalidOid), NULL);
    }
    MemoryContextSwitchTo(outer);
    return comparison;
}

Comparison *comparison_prepare(FunctionCallInfo fcinfo, const Input *array) {
    Relationship relationship = parse_operator(PG_GETARG_TEXT_PP(1));
    FmgrInfo *function = fcinfo->flinfo;

    if (!function->fn_extra)
        function->fn_extra =
            MemoryContextAllocZero(function->fn_mcxt, (ABOVE + 1) * sizeof(Comparison *));
    Comparison **cached = (Comparison **)function->fn_extra + relationship;
    if (*cached &&
        ((*cached)->element_type != array->element_type ||
         ((*cached)->literal && strcmp((*cached)->literal, PG_GETARG_CSTRING(2)) != 0))) {
        MemoryContextDelete((*cached)->context);
        *cached = NULL;
    }
    if (!*cached)
        *cached = compile(fcinfo, array, relationship);

    Comparison *comparison = *cached;
    comparison->params[OPERAND_PARAM].value = PG_GETARG_DATUM(2);
    return comparison;
}

static bool evaluate(Comparison *comparison, ExprState *test, Datum element) {
    bool is_null;

    comparison->params[ELEMENT_PARAM].value = element;
    bool holds = DatumGetBool(ExecEvalExprSwitchContext(test, comparison->evaluation, &is_null));
    ResetExprContext(comparison->evaluation);
    return holds && !is_null;
}

bool comparison_holds(Comparison *comparison, Datum element) {
    return evaluate(comparison, comparison->test, element);
}

/* An element with this key. For a key that no date has, the nearest finite date. */
static Datum element_for_key(const Input *array, int64 key) {
    if (array->base_type == DATEOID && !DATE_NOT_FINITE(key))
        key = Max(DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
                  Min(key, DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1));
    return element_datum(array->shape.type, key_to_bits(array->shape.type, key));
}

static __int128 first_key_failing(Comparison *comparison, ExprState *test, const Input *array) {
    KeyRange domain = key_domain(array->shape.type);
    __int128 low = domain.low, high = (__int128)domain.high + 1;

    while (low < high) {
        __int128 middle = low + ((high - low) >> 1);
        if (evaluate(comparison, test, element_for_key(array, (int64)middle)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns false if testing each element is faster. */
static bool locate_operand(Comparison *comparison, const Input *array) {
    Datum operand = comparison->params[OPERAND_PARAM].value;
    bool by_value = comparison->operand_by_value;

    if (comparison->operand_base_type == array->base_type) {
        ElementType type = array->shape.type;
        comparison->first_equal = element_key(type, element_bits(type, &operand, 0));
        comparison->first_above = comparison->first_equal + 1;
        return true;
    }
    if (comparison->has_range && comparison->ranged_zone == session_timezone &&
        datum_image_eq(operand, comparison->ranged_operand, by_value, comparison->operand_length))
        return true;
    if (comparison->has_range && array->shape.count < SEARCH_STEPS && settings.engine != ENGINE_GPU)
        return false;
    if (comparison->has_range && !by_value)
        pfree(DatumGetPointer(comparison->ranged_operand));
    comparison->has_range = false;
    comparison->first_equal = first_key_failing(comparison, comparison->is_below, array);
    comparison->first_above = first_key_failing(comparison, comparison->is_at_most, array);

    MemoryContext outer = MemoryContextSwitchTo(comparison->context);
    comparison->ranged_operand = datumCopy(operand, by_value, comparison->operand_length);
    comparison->ranged_zone = session_timezone;
    comparison->has_range = true;
    MemoryContextSwitchTo(outer);
    return true;
}

bool comparison_as_range(Comparison *comparison, const Input *array, Job *job) {
    if (!comparison->is_below || !locate_operand(comparison, array))
        return false;

    /* The last three relationships are the negations of =, < and <=. */
    Relationship relationship = comparison->relationship;
    KeyRange domain = key_domain(array->shape.type);
    __int128 low =
        relationship == EQUAL || relationship == UNEQUAL ? comparison->first_equal : domain.low;
    __int128 end = relationship == BELOW || relationship == AT_LEAST ? comparison->first_equal
                                                                     : comparison->first_above;
    job->range.keys = low < end ? (KeyRange){(int64)low, (int64)(end - 1)} : domain;
    job->range.outside = (relationship >= UNEQUAL) == (low < end);
    return true;
}
