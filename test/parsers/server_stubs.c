#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"

#include "src/compat.h"
#include "test/parsers/fuzzer.h"
#include "test/parsers/server_stubs.h"

jmp_buf on_error;
static void *allocations[4096];
static size_t allocation_count;

void *palloc0(Size size) {
    EXPECT(allocation_count < lengthof(allocations));
    return allocations[allocation_count++] = calloc(1, size);
}

void *MemoryContextAlloc(MemoryContext context, Size size) {
    return palloc0(size);
}

void free_all_memory(void) {
    while (allocation_count > 0)
        free(allocations[--allocation_count]);
}

char *pstrdup(const char *string) {
    return memcpy(palloc0(strlen(string) + 1), string, strlen(string));
}

text *cstring_to_text_with_len(const char *string, int length) {
    text *value = palloc0(VARHDRSZ + length);

    SET_VARSIZE(value, VARHDRSZ + length);
    memcpy(VARDATA(value), string, length);
    return value;
}

text *cstring_to_text(const char *string) {
    return cstring_to_text_with_len(string, (int)strlen(string));
}

char *text_to_cstring(const text *value) {
    return memcpy(palloc0(VARSIZE(value) - VARHDRSZ + 1), VARDATA(value),
                  VARSIZE(value) - VARHDRSZ);
}

struct varlena *pg_detoast_datum_packed(struct varlena *value) {
    return value;
}

bool scanner_isspace(char character) {
    return character == ' ';
}

bool parse_bool(const char *word, bool *result) {
    *result = strcmp(word, "true") == 0;
    return *result || strcmp(word, "false") == 0;
}

bool errstart(int level, const char *domain) {
    return true;
}

bool errstart_cold(int level, const char *domain) {
    return true;
}

int errcode(int code) {
    EXPECT(code == ERRCODE_INVALID_PARAMETER_VALUE);
    return 0;
}

/* Formatting reads the arguments. */
int errmsg(const char *format, ...) {
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return 0;
}

int errhint(const char *format, ...) __attribute__((alias("errmsg")));

void errfinish(const char *file, int line, const char *function) {
    longjmp(on_error, 1);
}
