/* What the kernels do with a dictionary themselves, however large: equality, LIKE and length. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "src/compat.h"
#include "src/translator/text.h"

bool is_deterministic(Oid collation) {
    return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

bool knows_characters(void) {
    return GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1;
}

static int32 base_typmod(Expr *expr) {
    int32 typmod = exprTypmod((Node *)expr);
    getBaseTypeAndTypmod(exprType((Node *)expr), &typmod);
    return typmod;
}

static bool has_plain_equality(Expr *expr, Oid collation) {
    Oid type = getBaseType(exprType((Node *)expr));

    /* Blanks at the end of a char do not count, but with a length they are always the same. Arrays
     * can hold -0. */
    return !type_is_array(type) && (!type_is_collatable(type) || is_deterministic(collation)) &&
           (type != BPCHAROID || base_typmod(expr) >= 0);
}

void require_plain_equality(Translator *translator, Expr *expr, Oid collation) {
    if (!has_plain_equality(expr, collation))
        decline(translator,
                "values that differ can be equal, as by a collation or by trailing blanks");
}

Var *as_dictionary_column(Expr *expr) {
    while (IsA(expr, RelabelType))
        expr = ((RelabelType *)expr)->arg;
    return IsA(expr, Var) && type_encoding(((Var *)expr)->vartype) == ENCODING_DICTIONARY
               ? (Var *)expr
               : NULL;
}

/* Pads a char as the column's are. One that is too long only loses its blanks, and equals none. */
static Datum padded(Datum value, int32 typmod) {
    BpChar *chars = DatumGetBpCharPP(value);
    int size = bpchartruelen(VARDATA_ANY(chars), (int)VARSIZE_ANY_EXHDR(chars));

    if (pg_mbstrlen_with_len(VARDATA_ANY(chars), size) > typmod - VARHDRSZ)
        return value;
    return DirectFunctionCall3(bpchar, value, Int32GetDatum(typmod), BoolGetDatum(true));
}

/* `column = ANY (candidates)` */
static Value equals_any(Translator *translator, Var *var, Candidates candidates) {
    Value column = translate_expr(translator, (Expr *)var);
    List *matches = NIL;

    for (int index = 0; index < candidates.count && column.type == BPCHAROID; index++)
        candidates.values[index] = padded(candidates.values[index], base_typmod((Expr *)var));
    const uint32 *codes =
        find_codes(translator, column.dictionary, candidates.values, candidates.count, column.type);
    for (int index = 0; index < candidates.count; index++)
        if (codes[index] != NO_CODE)
            matches = lappend(matches, equals(column.term, codes[index]));
    return any_candidate(&candidates, any_of(matches), column.null);
}

Term *map_dictionary(Translator *translator, const Value *column, const TextFunction *function,
                     int64 high) {
    TermTable *table = palloc(sizeof *table);

    *table = (TermTable){translator->facts[column->dictionary].dictionary_size, TABLE_OF_TEXT,
                         function, column->dictionary};
    return table->count > 0 ? term_from_table(OP_LOOKUP, table, column->term, 0, high)
                            : constant(0);
}

static void add_step(TextFunction *function, int byte, bool folds) {
    uint64 step = (uint64)1 << ++function->steps;
    bool is_utf8 = function->is_utf8;

    if (byte >= 0) {
        function->reached_by[folds ? pg_ascii_tolower(byte) : byte] |= step;
        function->reached_by[folds ? pg_ascii_toupper(byte) : byte] |= step;
        return;
    }
    for (byte = 0; byte <= PG_UINT8_MAX; byte++)
        function->reached_by[byte] |= is_utf8 && is_trailing_byte(byte) ? 0 : step;
    function->stay_on_trailing |= is_utf8 ? step : 0;
}

/* Returns false for a pattern that is too long, or that may raise an error. */
static bool read_pattern(TextFunction *function, const text *pattern, bool is_prefix, bool folds) {
    const uint8 *next = (const uint8 *)VARDATA_ANY(pattern),
                *end = next + VARSIZE_ANY_EXHDR(pattern);
    uint8 literal[MAX_PATTERN_STEPS];
    uint32 length = 0;

    while (next < end) {
        bool is_escaped = !is_prefix && *next == '\\';
        if ((is_escaped && ++next == end) || function->steps == MAX_PATTERN_STEPS)
            return false;
        uint8 byte = *next++;
        bool is_literal = is_prefix || is_escaped || (byte != '%' && byte != '_');

        if (is_literal || byte == '_')
            add_step(function, is_literal ? byte : -1, folds);
        else
            function->stay_on_any |= (uint64)1 << function->steps;
        literal[length] = byte;
        length = is_literal && !folds ? length + 1 : 0;
        if (length > function->literal_length)
            memcpy(function->literal, literal, function->literal_length = length);
    }
    function->stay_on_any |= (uint64)is_prefix << function->steps;
    function->stay_on_trailing |= function->stay_on_any;
    return true;
}

TextFunction *make_text_function(TextFunctionKind kind) {
    TextFunction *function = palloc0(sizeof *function);
    function->kind = kind;
    function->is_utf8 = GetDatabaseEncoding() == PG_UTF8;
    return function;
}

static bool translate_like(Translator *translator, Var *var, Expr *pattern, Oid function_oid,
                           Oid collation, bool folds, Value *result) {
    TextFunction *function = make_text_function(TEXT_LIKE);
    bool is_null;

    if (!is_deterministic(collation) || (folds && !collation_has_c_ctype(collation)))
        return false;

    Datum source = evaluate_now(translator, pattern, &is_null);
    if (!is_null &&
        !read_pattern(function, DatumGetTextPP(source), function_oid == F_STARTS_WITH, folds))
        return false;

    Value column = translate_expr(translator, (Expr *)var);
    *result = plain_value(BOOLOID, is_null ? constant(false)
                                           : map_dictionary(translator, &column, function, 1));
    result->null = either(column.null, constant(is_null));
    return true;
}

static Value translate_length(Translator *translator, Var *var, bool counts_characters) {
    Value column = translate_expr(translator, (Expr *)var);
    Value length = plain_value(
        INT4OID,
        map_dictionary(translator, &column,
                       make_text_function(counts_characters && GetDatabaseEncoding() == PG_UTF8
                                              ? TEXT_CHARACTERS
                                              : TEXT_BYTES),
                       PG_INT32_MAX / 2));
    length.null = column.null;
    return length;
}

static bool translate_equality(Translator *translator, Expr *call, Var *var, Oid function,
                               Oid collation, bool is_negated, Expr *other, Value *result) {
    bool is_of_chars = function == F_BPCHAREQ || function == F_BPCHARNE;
    bool is_list = IsA(call, ScalarArrayOpExpr);

    /* The only lists that are of use are IN and NOT IN. */
    if ((is_list && ((ScalarArrayOpExpr *)call)->useOr == is_negated) ||
        is_of_chars != (getBaseType(var->vartype) == BPCHAROID) ||
        !has_plain_equality((Expr *)var, collation))
        return false;
    *result = equals_any(translator, var, evaluate_candidates(translator, other, is_list));
    return true;
}

static bool translate_in_kernels(Translator *translator, Expr *call, Value *result) {
    List *args;
    Oid function = called_function(call, &args), collation = exprInputCollation((Node *)call);
    Var *var = args ? as_dictionary_column(linitial(args)) : NULL;
    Expr *other = list_length(args) == 2 ? lsecond(args) : NULL;
    bool is_negated = function == F_TEXTNE || function == F_BPCHARNE || function == F_UUID_NE ||
                      function == F_ENUM_NE || function == F_TEXTNLIKE ||
                      function == F_BPCHARNLIKE || function == F_TEXTICNLIKE ||
                      function == F_BPCHARICNLIKE;

    bool is_done = false, folds = false;

    if (!var || translator->stage.input_words > 0 || (other && !is_column_free(other)))
        return false;
    switch (function) {
    case F_TEXTEQ:
    case F_TEXTNE:
    case F_BPCHAREQ:
    case F_BPCHARNE:
    case F_UUID_EQ:
    case F_UUID_NE:
    case F_ENUM_EQ:
    case F_ENUM_NE:
        is_done = translate_equality(translator, call, var, function, collation, is_negated, other,
                                     result);
        break;
    case F_TEXTICLIKE:
    case F_TEXTICNLIKE:
    case F_BPCHARICLIKE:
    case F_BPCHARICNLIKE:
        folds = true;
        /* FALLTHROUGH */
    case F_TEXTLIKE:
    case F_TEXTNLIKE:
    case F_BPCHARLIKE:
    case F_BPCHARNLIKE:
    case F_STARTS_WITH:
        is_done = knows_characters() && !IsA(call, ScalarArrayOpExpr) &&
                  translate_like(translator, var, other, function, collation, folds, result);
        break;
    case F_LENGTH_TEXT:
    case F_CHAR_LENGTH_TEXT:
    case F_OCTET_LENGTH_TEXT:
        if ((is_done = knows_characters()))
            *result = translate_length(translator, var, function != F_OCTET_LENGTH_TEXT);
        break;
    default:
        break;
    }
    if (is_done && is_negated)
        result->term = negation(result->term);
    return is_done;
}

Value translate_text_call(Translator *translator, Expr *call) {
    Value result;
    bool is_done =
        translate_in_kernels(translator, call, &result) ||
        (IsA(call, FuncExpr) && translate_own_function(translator, (FuncExpr *)call, &result));
    return is_done ? result : evaluate_by_dictionary(translator, call);
}
