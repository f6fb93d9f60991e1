/* Where a collation does what the kernels do with bytes. */
#pragma once

#include "src/protocol/column_facts.h"

bool is_deterministic(Oid collation);
bool collation_sorts_by_bytes(Oid collation);

typedef enum CaseFolding { CASE_KEPT, CASE_IGNORED, CASE_LOWERED, CASE_RAISED } CaseFolding;

/*
 * Whether changing the case of ASCII letters alone does as well as the collation, for such text.
 * `only_ascii_matters` says that the result is only searched for ASCII.
 */
bool collation_folds_like_ascii(Oid collation, CaseFolding folding, Alphabet alphabet,
                                bool only_ascii_matters);
