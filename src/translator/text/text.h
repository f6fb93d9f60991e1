/*
 * Values that the kernels know only by their dictionary codes: text, uuid, enums, bytea and arrays.
 *
 * A dictionary also holds dead values: those of rows that were deleted or are not yet committed.
 * They take part in its size and in the numbering of its codes. So those may choose a faster way,
 * but must never reach a result, a call of a function or a reason to decline:
 *
 * - A truth value that comes from codes is opaque. Its bounds are 0 and 1 even if no code passes,
 *   and its instructions are the same for any values.
 * - Numbers and labels come only from the values of guarded rows, or have fixed bounds.
 * - Where a small dictionary saves a pass, `run_checks` fails as that pass would have.
 */
#pragma once

#include "lib/stringinfo.h"

#include "src/translator/text/collations.h"
#include "src/translator/groups/grouping.h"

/* labels.c. A label is such a value that the query made, rather than read from a column. */

/* The bytes by which a dictionary knows the value. */
Part dictionary_entry(const Datum *value, Oid type);
uint32 label_of(Translator *translator, Datum value, Oid type);
/* A copy that lasts as long as the labels, and that equal values share. */
Datum keep_as_label(Translator *translator, Datum value, Oid type);
/* The codes of values in a column's dictionary, or NO_CODE. */
uint32 *find_codes(Translator *translator, int column, const Datum *values, int count, Oid type);
/* The same value, in the codes of a column's dictionary. */
Value recode(Translator *translator, Value value, int column);
/*
 * Gives the values of the first codes, as many as one answer of the engine holds, and returns how
 * many those are: at least one. NO_CODE gives 0.
 */
uint32 decode_first_codes(Translator *translator, const Value *value, const uint32 *codes,
                          uint32 count, Datum *values);

/* text.c */

/* Whether equal values of this expression have equal bytes. The second declines if not. */
bool has_plain_equality(Expr *expr, Oid collation);
void require_plain_equality(Translator *translator, Expr *expr, Oid collation);

/* A function or operator of one such column, by the kernels or once for each value. */
Value translate_text_call(Translator *translator, Expr *call);

/* The column that the expression merely reads, or NULL. */
Var *as_dictionary_column(Expr *expr);

/* A column, or lower() or upper() of one. */
typedef struct TextOperand {
    Var *column; /* NULL if the expression is something else */
    CaseFolding folding;
    Oid collation; /* of that */
} TextOperand;

TextOperand read_text_operand(Expr *expr);
bool folds_in_kernels(Translator *translator, TextOperand operand, bool only_ascii_matters);
/* Whether the kernels can tell the characters of the database's encoding apart. */
bool knows_characters(void);
TextFunction *make_text_function(TextFunctionKind kind);
/* In a table with an entry for each value of the dictionary. */
Term *look_up_code(const TermTable *table, const Value *column, int64 low, int64 high);
/* The function of the column's value, from 0 to `high`. */
Term *map_dictionary(Translator *translator, const Value *column, const TextFunction *function,
                     int64 high);

/* patterns.c. Returns false, with nothing done, for what the kernels cannot match. */

typedef enum PatternKind { PATTERN_LIKE, PATTERN_PREFIX, PATTERN_WHOLE } PatternKind;

bool translate_pattern(Translator *translator, TextOperand operand, PatternKind kind, Expr *pattern,
                       Value *result);

/* order.c */

bool has_order_keys(const Value *value, Oid collation);
/* As kernels/table/text.h defines them. Without `prefix.data`, so many bytes are passed over. */
Term *order_keys(Translator *translator, const Value *value, Part prefix);
/* How many of the text's bytes a key holds. */
int order_key_length(int64 key);
/* Appends the bytes of a key. Returns false if the text ends within them. */
bool extend_prefix(StringInfo prefix, int64 key);
/* `column < other` and its kin. Returns false for any other function. */
bool translate_ordering(Translator *translator, Expr *column, Oid function, Oid collation,
                        Expr *other, Value *result);

/* extremes.c */

/* Makes most values NULL that are not their group's least or greatest. It needs order keys. */
void drop_losing_texts(Translator *translator, Value *value, bool wants_greatest, List *group_keys,
                       Estimate estimate);

/* slices.c */

/* Makes `column` a value with fewer codes, for which the expression is the same. */
bool reduce_to_slices(Translator *translator, Expr *expr, Value *column);
/*
 * For a slice of a column, or its lower or upper case: some value of the column for which the
 * expression is the same, and only one for each result. Returns false if it finds none.
 */
bool translate_stand_in(Translator *translator, Expr *expr, Value *value);

/* arrays.c. Returns false unless it is one of gpuagg's functions, of such a column. */

bool translate_own_function(Translator *translator, FuncExpr *expr, Value *result);

/* domain.c */

/* Above this, a pass over the rows is cheaper than values that no row may need. */
#define MAX_CODES_WITHOUT_PASS 16384

/* Some of a value's codes. */
typedef struct Domain {
    uint32 count;
    uint32 *codes; /* ascending; NO_CODE stands for NULL */
    uint32 *order; /* their places, in the order of their first rows; or NULL */
    Term *place;   /* of a row's code among them */
} Domain;

static inline uint32 place_in_order(const Domain *domain, uint32 index) {
    return domain->order ? domain->order[index] : index;
}

bool has_small_dictionary(const Translator *translator, const Value *value);
/* Of a small dictionary, with the dead values. */
Domain all_codes(Translator *translator, const Value *value);
/* A pass of its own. It declines if there are more than `max_evaluated_values`. */
Domain guarded_codes(Translator *translator, const Value *value, bool wants_order);

/* by_dictionary.c */

/* Tells the planner that PostgreSQL goes through the value's dictionary. */
void note_evaluation(Translator *translator, const Value *value);
Value evaluate_by_dictionary(Translator *translator, Expr *expr);

/* Replaces each value of the expression's one column by the result. `nulls` may be NULL. */
void evaluate_on_values(Translator *translator, Expr *expr, const uint32 *codes, size_t count,
                        Datum *values, bool *nulls);

/* ranks.c */

typedef struct Ranks {
    Term *of_row;       /* an integer with the value's order */
    const int64 *codes; /* by rank, if all were wanted */
    bool are_distinct;  /* if not, those that were not wanted share one */
} Ranks;

/* Of at least the first `wanted` values; the last, if that is negative; or all, if it is 0. */
Ranks rank_codes(Translator *translator, const Value *value, Oid collation, int64 wanted);
