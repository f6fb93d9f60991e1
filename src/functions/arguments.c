#include "postgres.h"

#include "parser/scansup.h"

#include "src/functions/arguments.h"

int match_word(const text *argument, const char *const *words, int word_count) {
    const char *start = VARDATA_ANY(argument);
    size_t length = VARSIZE_ANY_EXHDR(argument);

    for (; length > 0 && scanner_isspace(*start); length--)
        start++;
    while (length > 0 && scanner_isspace(start[length - 1]))
        length--;
    for (int word = 0; word < word_count; word++)
        if (strlen(words[word]) == length && pg_strncasecmp(words[word], start, length) == 0)
            return word;
    return -1;
}
