/*
 * Structs that travel with a plan: PostgreSQL copies them into its plan cache, and writes them out
 * for parallel workers. Such a record is an ExtensibleNode, then pointers to nodes, then plain
 * values.
 */
#pragma once

#include "nodes/extensible.h"

typedef struct RecordType {
    ExtensibleNodeMethods methods;
    size_t first_plain; /* the offset of the first field that is not a node */
} RecordType;

#define RECORD_NAME(Type) "Gpuagg" #Type
#define RECORD_TYPE(Type, first_plain_field) \
    { {RECORD_NAME(Type), sizeof(Type)}, offsetof(Type, first_plain_field) }

/* The type must stay in place. */
void record_register(RecordType *type);

void *record_create(const char *name, size_t size);
#define MAKE_RECORD(Type) ((Type *)record_create(RECORD_NAME(Type), sizeof(Type)))

/* A copy that shares the original's nodes. */
#define FLAT_COPY(record) memcpy(palloc(sizeof *(record)), record, sizeof *(record))
