/* Values that the kernels know only by their dictionary codes: text, uuid, enums, bytea and arrays.
 */
#pragma once

#include "src/translator/translator.h"

/* labels.c. A label is such a value that the query made, rather than read from a column. */

uint32 label_of(Translator *translator, Datum value, Oid type);
/* The codes of values in a column's dictionary, or NO_CODE. */
uint32 *find_codes(Translator *translator, int column, const Datum *values, int count, Oid type);
/* The same value, in the codes of a column's dictionary. */
Value recode(Translator *translator, Value value, int column);
/* NO_CODE gives 0. */
Datum *decode_codes(Translator *translator, const Value *value, const uint32 *codes, size_t count);

/* text.c */

/* Declines unless equal values of this expression have equal bytes. */
void require_plain_equality(Translator *translator, Expr *expr, Oid collation);

/* A function or operator of one such column, by the kernels or once for each value. */
Value translate_text_call(Translator *translator, Expr *call);

/* The column that the expression merely reads, or NULL. */
Var *as_dictionary_column(Expr *expr);

bool is_deterministic(Oid collation);
/* Whether the kernels can tell the characters of the database's encoding apart. */
bool knows_characters(void);
TextFunction *make_text_function(TextFunctionKind kind);
/* The function of the column's value, from 0 to `high`. */
Term *map_dictionary(Translator *translator, const Value *column, const TextFunction *function,
                     int64 high);

/* slices.c. Makes `column` a value with fewer codes, for which the expression is the same. */

bool reduce_to_slices(Translator *translator, Expr *expr, Value *column);

/* arrays.c. Returns false unless it is one of gpuagg's functions, of such a column. */

bool translate_own_function(Translator *translator, FuncExpr *expr, Value *result);

/* by_dictionary.c */

Value evaluate_by_dictionary(Translator *translator, Expr *expr);

/* An integer with the value's order. `codes` gets the code of each rank. */
Term *rank_codes(Translator *translator, const Value *value, Oid collation, const int64 **codes);
