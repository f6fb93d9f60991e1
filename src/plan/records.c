#include "postgres.h"

#include "nodes/readfuncs.h"
#include "utils/builtins.h"

#include "src/plan/records.h"

static const RecordType *type_of(const ExtensibleNode *record) {
    return (const RecordType *)GetExtensibleNodeMethods(record->extnodename, false);
}

static Node **first_node(const ExtensibleNode *record) {
    return (Node **)(record + 1);
}

static char *plain_values(const ExtensibleNode *record, size_t *size) {
    const RecordType *type = type_of(record);

    *size = type->methods.node_size - type->first_plain;
    return (char *)record + type->first_plain;
}

static void copy_record(ExtensibleNode *copy, const ExtensibleNode *original) {
    size_t size;
    const char *plain = plain_values(original, &size);
    Node **target = first_node(copy);

    for (Node **node = first_node(original); (char *)node < plain; node++)
        *target++ = copyObject(*node);
    memcpy(target, plain, size);
}

/* PostgreSQL never compares plans. */
static bool records_equal(const ExtensibleNode *a, const ExtensibleNode *b) {
    return a == b;
}

static void write_record(StringInfo text, const ExtensibleNode *record) {
    size_t size;
    const char *plain = plain_values(record, &size);
    char *digits = palloc0(2 * size + 1);

    for (Node **node = first_node(record); (char *)node < plain; node++)
        appendStringInfo(text, " %s", nodeToString(*node));
    hex_encode(plain, size, digits);
    appendStringInfo(text, " %s", digits);
}

static void read_record(ExtensibleNode *record) {
    size_t size;
    char *plain = plain_values(record, &size);
    int length;

    for (Node **node = first_node(record); (char *)node < plain; node++)
        *node = nodeRead(NULL, 0);
    hex_decode(pg_strtok(&length), 2 * size, plain);
}

void record_register(RecordType *type) {
    type->methods.nodeCopy = copy_record;
    type->methods.nodeEqual = records_equal;
    type->methods.nodeOut = write_record;
    type->methods.nodeRead = read_record;
    RegisterExtensibleNodeMethods(&type->methods);
}

void *record_create(const char *name, size_t size) {
    ExtensibleNode *record = palloc0(size);

    *record = (ExtensibleNode){T_ExtensibleNode, name};
    return record;
}
