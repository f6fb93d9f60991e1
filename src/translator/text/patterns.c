/* Makes the kernels' automaton from a LIKE pattern, a prefix or a whole text. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/string.h"
#include "utils/builtins.h"

#include "src/compat.h"
#include "src/translator/text/text.h"

static void add_wildcard(TextFunction *function) {
    uint64 step = (uint64)1 << ++function->steps;

    for (int byte = 0; byte <= PG_UINT8_MAX; byte++)
        function->reached_by[byte] |= function->is_utf8 && is_trailing_byte(byte) ? 0 : step;
    function->stay_on_trailing |= function->is_utf8 ? step : 0;
}

static void add_literal(TextFunction *function, uint8 byte, CaseFolding folding) {
    uint64 step = (uint64)1 << ++function->steps;
    uint8 lower = pg_ascii_tolower(byte), upper = pg_ascii_toupper(byte);

    if (folding == CASE_KEPT) {
        function->reached_by[byte] |= step;
    } else if (folding == CASE_IGNORED || byte == (folding == CASE_LOWERED ? lower : upper)) {
        function->reached_by[lower] |= step;
        function->reached_by[upper] |= step;
    }
}

/* Returns false for a pattern that is too long, or that may raise an error. */
static bool read_pattern(TextFunction *function, const char *pattern, PatternKind kind,
                         CaseFolding folding) {
    uint8 literal[MAX_PATTERN_STEPS];
    uint32 length = 0;

    while (*pattern) {
        bool is_escaped = kind == PATTERN_LIKE && *pattern == '\\';
        if ((is_escaped && !*++pattern) || function->steps == MAX_PATTERN_STEPS)
            return false;
        uint8 byte = *pattern++;
        bool is_literal = kind != PATTERN_LIKE || is_escaped || (byte != '%' && byte != '_');

        if (is_literal)
            add_literal(function, byte, folding);
        else if (byte == '_')
            add_wildcard(function);
        else
            function->stay_on_any |= (uint64)1 << function->steps;
        literal[length] = byte;
        length = is_literal ? length + 1 : 0;
        if (length > function->literal_length)
            memcpy(function->literal, literal, function->literal_length = length);
    }
    function->stay_on_any |= (uint64)(kind == PATTERN_PREFIX) << function->steps;
    function->stay_on_trailing |= function->stay_on_any;
    function->ignores_case = folding != CASE_KEPT;
    return true;
}

bool translate_pattern(Translator *translator, TextOperand operand, PatternKind kind, Expr *pattern,
                       Value *result) {
    TextFunction *function = make_text_function(TEXT_LIKE);
    bool is_null;

    if (!knows_characters())
        return false;
    Datum source = evaluate_now(translator, pattern, &is_null);
    const char *typed = is_null ? "" : TextDatumGetCString(source);
    if (!folds_in_kernels(translator, operand, pg_is_ascii(typed)) ||
        !read_pattern(function, typed, kind, operand.folding))
        return false;

    Value column = translate_expr(translator, (Expr *)operand.column);
    *result = plain_value(BOOLOID, is_null ? constant(false)
                                           : map_dictionary(translator, &column, function, 1));
    result->null = either(column.null, constant(is_null));
    return true;
}
