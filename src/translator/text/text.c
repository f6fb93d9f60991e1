/* Which calls the kernels run on a dictionary themselves, however large it is. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "src/compat.h"
#include "src/translator/text/text.h"

bool knows_characters(void) {
    return GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1;
}

static int32 base_typmod(Expr *expr) {
    int32 typmod = exprTypmod((Node *)expr);
    getBaseTypeAndTypmod(exprType((Node *)expr), &typmod);
    return typmod;
}

bool has_plain_equality(Expr *expr, Oid collation) {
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
    expr = unrelabeled(expr);
    return IsA(expr, Var) && type_encoding(((Var *)expr)->vartype) == ENCODING_DICTIONARY
               ? (Var *)expr
               : NULL;
}

TextOperand read_text_operand(Expr *expr) {
    const FuncExpr *call = (FuncExpr *)expr;

    if (!IsA(expr, FuncExpr) || (call->funcid != F_LOWER_TEXT && call->funcid != F_UPPER_TEXT))
        return (TextOperand){as_dictionary_column(expr)};
    return (TextOperand){as_dictionary_column(linitial(call->args)),
                         call->funcid == F_LOWER_TEXT ? CASE_LOWERED : CASE_RAISED,
                         call->inputcollid};
}

bool folds_in_kernels(Translator *translator, TextOperand operand, bool only_ascii_matters) {
    const ColumnFacts *facts =
        &translator->facts[column_index(translator, operand.column->varattno)];

    return operand.folding == CASE_KEPT ||
           collation_folds_like_ascii(operand.collation, operand.folding, facts->alphabet,
                                      only_ascii_matters);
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
    int64 *members = palloc(sizeof *members * candidates.count);
    uint32 *tags = palloc(sizeof *tags * candidates.count);

    for (int index = 0; index < candidates.count && column.type == BPCHAROID; index++)
        candidates.values[index] = padded(candidates.values[index], base_typmod((Expr *)var));
    const uint32 *codes =
        find_codes(translator, column.dictionary, candidates.values, candidates.count, column.type);
    for (int index = 0; index < candidates.count; index++) {
        Part entry = dictionary_entry(&candidates.values[index], column.type);
        tags[index] = hash_bytes(entry.data, (int)entry.size);
        /* No row has the code after the last. */
        members[index] = Min(codes[index], translator->facts[column.dictionary].dictionary_size);
    }
    return any_candidate(
        &candidates, opaque_membership(column.term, members, tags, candidates.count), column.null);
}

Term *look_up_code(const TermTable *table, const Value *column, int64 low, int64 high) {
    static const int64 nothing;

    /* The engine takes no empty table. */
    return term_from_table(OP_LOOKUP, table->count > 0 ? table : table_of_entries(&nothing, 1),
                           column->term, low, high);
}

Term *map_dictionary(Translator *translator, const Value *column, const TextFunction *function,
                     int64 high) {
    TermTable *table = palloc(sizeof *table);
    Bitmapset **noted =
        function->kind == TEXT_SLICE ? &translator->sliced_columns : &translator->mapped_columns;

    *noted = bms_add_member(*noted, column->dictionary);
    *table = (TermTable){translator->facts[column->dictionary].dictionary_size, TABLE_OF_TEXT,
                         function, column->dictionary};
    return look_up_code(table, column, 0, high);
}

TextFunction *make_text_function(TextFunctionKind kind) {
    TextFunction *function = palloc0(sizeof *function);
    function->kind = kind;
    function->is_utf8 = GetDatabaseEncoding() == PG_UTF8;
    return function;
}

static Value translate_length(Translator *translator, Var *var, bool counts_characters) {
    Value column = translate_expr(translator, (Expr *)var);
    bool has_long_characters = GetDatabaseEncoding() == PG_UTF8 &&
                               translator->facts[column.dictionary].alphabet != ALPHABET_ASCII;
    TextFunctionKind kind = counts_characters && has_long_characters ? TEXT_CHARACTERS : TEXT_BYTES;
    /* Without a dictionary, the scan has the sizes themselves. */
    Value length =
        plain_value(INT4OID, column.dictionary == 0
                                 ? column.term
                                 : map_dictionary(translator, &column, make_text_function(kind),
                                                  PG_INT32_MAX / 2));

    length.null = column.null;
    return length;
}

/* clang-format off */
static bool is_negated(Oid function) {
    switch (function) {
    case F_TEXTNE: case F_BPCHARNE: case F_UUID_NE: case F_ENUM_NE:
    case F_TEXTNLIKE: case F_BPCHARNLIKE: case F_TEXTICNLIKE: case F_BPCHARICNLIKE:
        return true;
    default:
        return false;
    }
}
/* clang-format on */

static bool translate_equality(Translator *translator, Expr *call, Var *var, Oid function,
                               Oid collation, Expr *other, Value *result) {
    bool is_of_chars = function == F_BPCHAREQ || function == F_BPCHARNE;
    bool is_list = IsA(call, ScalarArrayOpExpr);

    /* The only lists that are of use are IN and NOT IN. */
    if ((is_list && ((ScalarArrayOpExpr *)call)->useOr == is_negated(function)) ||
        is_of_chars != (getBaseType(var->vartype) == BPCHAROID) ||
        !has_plain_equality((Expr *)var, collation))
        return false;
    *result = equals_any(translator, var, evaluate_candidates(translator, other, is_list));
    return true;
}

/* clang-format off */
/* Gives the result before any negation. */
static bool translate_in_kernels(Translator *translator, Expr *call, Value *result) {
    List *args;
    Oid function = called_function(call, &args), collation = exprInputCollation((Node *)call);
    TextOperand text = args ? read_text_operand(linitial(args)) : (TextOperand){0};
    Expr *other = list_length(args) == 2 ? lsecond(args) : NULL;
    bool is_plain = text.folding == CASE_KEPT, is_list = IsA(call, ScalarArrayOpExpr);
    PatternKind kind;

    if (!text.column || translator->stage.input_words > 0 || (other && !is_column_free(other)))
        return false;
    if (is_plain && is_octet_length(function)) {
        *result = translate_length(translator, text.column, false);
        return true;
    }
    switch (function) {
    case F_TEXTEQ: case F_TEXTNE: case F_BPCHAREQ: case F_BPCHARNE:
    case F_UUID_EQ: case F_UUID_NE: case F_ENUM_EQ: case F_ENUM_NE:
        if (is_plain)
            return translate_equality(translator, call, text.column, function, collation, other, result);
        kind = PATTERN_WHOLE;
        break;
    case F_TEXTICLIKE: case F_TEXTICNLIKE: case F_BPCHARICLIKE: case F_BPCHARICNLIKE:
        if (!is_plain)
            return false;
        text = (TextOperand){text.column, CASE_IGNORED, collation};
        /* FALLTHROUGH */
    case F_TEXTLIKE: case F_TEXTNLIKE: case F_BPCHARLIKE: case F_BPCHARNLIKE:
        kind = PATTERN_LIKE;
        break;
    case F_STARTS_WITH:
        kind = PATTERN_PREFIX;
        break;
    case F_LENGTH_TEXT: case F_CHAR_LENGTH_TEXT:
        if (is_plain && knows_characters())
            *result = translate_length(translator, text.column, true);
        return is_plain && knows_characters();
    default:
        return is_plain && !is_list &&
               translate_ordering(translator, linitial(args), function, collation, other, result);
    }
    return !is_list && is_deterministic(collation) && translate_pattern(translator, text, kind, other, result);
}
/* clang-format on */

static Expr *with_column_first(Expr *call) {
    OpExpr *operation = (OpExpr *)call;

    if (!IsA(call, OpExpr) || list_length(operation->args) != 2 ||
        !is_column_free(linitial(operation->args)) || !OidIsValid(get_commutator(operation->opno)))
        return call;
    OpExpr *commuted = copyObject(operation);
    CommuteOpExpr(commuted);
    return (Expr *)commuted;
}

Value translate_text_call(Translator *translator, Expr *call) {
    Expr *commuted = with_column_first(call);
    Value result;
    List *args;

    if (translate_in_kernels(translator, commuted, &result)) {
        if (is_negated(called_function(commuted, &args)))
            result.term = negation(result.term);
        return result;
    }
    return IsA(call, FuncExpr) && translate_own_function(translator, (FuncExpr *)call, &result)
               ? result
               : evaluate_by_dictionary(translator, call);
}
