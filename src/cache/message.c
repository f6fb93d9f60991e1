#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "nodes/pg_list.h"

#include "src/compat.h"
#include "src/cache/message.h"
#include "src/client/transfer.h"

void *message_extend(StringInfo message, size_t size) {
    size_t padded = padded_size(size);

    enlargeStringInfo(message, (int)Min(padded, PG_INT32_MAX));
    char *start = message->data + message->len;
    memset(start + size, 0, padded - size);
    message->len += (int)padded;
    return start;
}

void message_put(StringInfo message, const void *data, size_t size) {
    if (size > 0)
        memcpy(message_extend(message, size), data, size);
}

Status message_send(const void *data, size_t size, MessageCursor *answer) {
    Part bytes = {0};
    Status status = transfer_message(REQUEST_CACHE, PLACE_HOST, (Part){(void *)data, size}, &bytes);

    if (answer)
        *answer = (MessageCursor){bytes.data, bytes.size};
    return status;
}

void *answer_take(MessageCursor *answer, size_t size) {
    if (size > answer->left)
        elog(ERROR, "the gpuagg engine's answer is too short");
    return message_take(answer, size);
}

bool engine_is_running(void) {
    return connection.channel || access(SOCKET_PATH, F_OK) == 0;
}

typedef struct TableExchange {
    TableMessage message;
    MessageCursor *answer;
} TableExchange;

static Status send_table_message(void *context) {
    const TableExchange *exchange = context;
    return message_send(&exchange->message, sizeof exchange->message, exchange->answer);
}

Status message_about_table(Patience patience, TableMessage message, MessageCursor *answer) {
    message.database = MyDatabaseId;
    return connection_exchange(patience, send_table_message, &(TableExchange){message, answer});
}

List *list_cached_tables(Patience patience) {
    MessageCursor answer;
    List *tables = NIL;

    if (message_about_table(patience, (TableMessage){CACHE_LIST}, &answer) != STATUS_DONE)
        return NIL;
    while (answer.left > 0) {
        CachedTable *table = palloc(sizeof *table);

        table->report = ANSWER_TAKE(&answer, TableReport, 1);
        table->columns = ANSWER_TAKE(&answer, ColumnReport, table->report->column_count);
        tables = lappend(tables, table);
    }
    return tables;
}

List *add_cached_oids(List *oids, List *tables) {
    ListCell *cell;

    foreach (cell, tables)
        oids = list_append_unique_oid(oids, ((CachedTable *)lfirst(cell))->report->key.relation);
    return oids;
}

const CachedTable *find_cached_table(List *tables, Oid relation) {
    ListCell *cell;

    foreach (cell, tables)
        if (((CachedTable *)lfirst(cell))->report->key.relation == relation)
            return lfirst(cell);
    return NULL;
}
