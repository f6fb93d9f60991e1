/* Writes the cache's messages, and reads the engine's answers. */
#pragma once

#include "lib/stringinfo.h"

#include "src/client/connection.h"
#include "src/protocol/cache.h"

/* Appends room for `size` bytes, which stays in place until the next call. */
void *message_extend(StringInfo message, size_t size);
void message_put(StringInfo message, const void *data, size_t size);

/* Needs an open connection. The answer is in the current memory context; it may be ignored. */
Status message_send(const void *data, size_t size, MessageCursor *answer);

void *answer_take(MessageCursor *answer, size_t size);
#define ANSWER_TAKE(answer, Type, count) \
    ((Type *)answer_take(answer, sizeof(Type) * (size_t)(count)))

/* Whether connecting would find an engine, rather than start one. */
bool engine_is_running(void);

/* One whole exchange about a table of this database, or about all of them. */
Status message_about_table(Patience patience, TableMessage message, MessageCursor *answer);

typedef struct CachedTable {
    const TableReport *report;
    const ColumnReport *columns;
} CachedTable;

/* What the engine holds of this database, as CachedTable; nothing if it does not answer. */
struct List *list_cached_tables(Patience patience);
/* Adds their OIDs to a list, unless it has them. */
struct List *add_cached_oids(struct List *oids, struct List *tables);
const CachedTable *find_cached_table(struct List *tables, Oid relation);
