/* Reading the SQL functions' arguments, and refusing bad ones. */
#pragma once

#include "src/compat.h"

/* Which of `words`, ignoring letter case and surrounding spaces; or -1. */
int match_word(const text *argument, const char *const *words, int word_count);

#define raise_bad_argument(...) \
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)
