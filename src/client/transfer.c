#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/client/transfer.h"
#include "src/settings.h"

#define SMALL_ANSWER_SIZE 65536
/* For what cannot spill, however small work_mem is. Each backend may take it. */
#define MAX_WORKING_MEMORY ((size_t)64 << 20)

/* Fills one slice while the engine copies those before it. */
static Status send_slices(InputStream *stream) {
    Request request = {REQUEST_SLICE};
    Reply reply;
    Status status = STATUS_DONE;
    int in_flight = 0;

    while (status == STATUS_DONE) {
        request.slice.size = input_stream_next(
            stream, connection.channel->staging + request.slice.index * SLICE_SIZE, SLICE_SIZE);
        if (request.slice.size == 0)
            break;
        if (!connection_send(&request))
            return STATUS_UNAVAILABLE;
        request.slice.index = (request.slice.index + 1) % SLICE_COUNT;
        if (++in_flight == SLICE_COUNT) {
            status = connection_receive(&reply);
            in_flight--;
        }
    }
    for (; status == STATUS_DONE && in_flight > 0; in_flight--)
        status = connection_receive(&reply);
    if (status != STATUS_DONE)
        connection_close(); /* replies are still on their way */
    return status;
}

Status transfer_input(Input *input, int index, Place place) {
    Request request = {REQUEST_UPLOAD, place, settings.threads,
                       .upload = {index, input->shape, input_key(input), input->head}};
    Reply reply;
    InputStream stream;
    Status status = connection_call(&request, &reply);

    if (status != STATUS_DONE)
        return status;
    input_stream_open(&stream, input);
    status = send_slices(&stream);
    input_stream_close(&stream);
    return status;
}

/* Without a spool, the pieces go where the result's parts point. */
static Status download(const JobResult *result, Spool *spool) {
    PartCursor cursor = {0};
    Reply reply;
    Part piece;
    size_t offset;

    for (;; cursor.staged = 0) {
        while (next_piece(result, &cursor, &piece, &offset))
            if (spool)
                spool_write(spool, connection.channel->staging + offset, piece.size);
            else
                memcpy(piece.data, connection.channel->staging + offset, piece.size);
        if (cursor.part == PART_COUNT)
            return STATUS_DONE;
        Status status = connection_call(&(Request){REQUEST_MORE}, &reply);
        if (status != STATUS_DONE)
            return status;
    }
}

Status transfer_result(JobResult *result) {
    for (int part = 0; part < PART_COUNT; part++)
        result->parts[part].data =
            result->parts[part].size > 0
                ? MemoryContextAllocHuge(CurrentMemoryContext, result->parts[part].size)
                : NULL;
    return download(result, NULL);
}

static Status lack_room(const char *detail) {
    strlcpy(connection.detail, detail, sizeof connection.detail);
    return STATUS_BACKEND_FULL;
}

Status spool_has_room(Spool *spool, size_t size) {
    return spool_reserve(spool, size) ? STATUS_DONE
                                      : lack_room("the result is too large for temp_file_limit");
}

Status backend_has_room(size_t size) {
    size_t budget = settings.host_memory_kb == AUTOMATIC_BUDGET
                        ? (size_t)connection.board->host_budget
                        : (size_t)settings.host_memory_kb * 1024;
    if (MemoryContextMemAllocated(CurrentMemoryContext, false) + size <=
        Max(Min(budget, MAX_WORKING_MEMORY), get_hash_memory_limit()))
        return STATUS_DONE;
    return lack_room("the query needs more than work_mem allows");
}

Status transfer_question(RequestKind kind, Place place, Part message, Reply *reply) {
    Request request = {kind, place, settings.threads, .message = {message.size, !reply}};
    Status status;

    if (!connection.channel)
        return STATUS_UNAVAILABLE;
    if (message.size <= sizeof request.message.head) {
        memcpy(request.message.head, message.data, message.size);
    } else if (message.size <= STAGING_SIZE) {
        memmove(connection.channel->staging, message.data, message.size);
    } else if (message.size > MAX_MESSAGE_SIZE) {
        return STATUS_OUT_OF_MEMORY;
    } else {
        Input bytes = input_from_memory(message.data, message.size);
        if ((status = transfer_input(&bytes, 0, PLACE_HOST)) != STATUS_DONE)
            return status;
    }
    if (!reply)
        return connection_send(&request) ? STATUS_DONE : STATUS_UNAVAILABLE;
    return connection_call(&request, reply);
}

Status transfer_answer(Reply *reply, Spool *spool) {
    size_t size = reply->result.parts[PART_VALUES].size;
    Status status = spool                      ? spool_has_room(spool, size)
                    : size > SMALL_ANSWER_SIZE ? backend_has_room(size)
                                               : STATUS_DONE;

    if (status == STATUS_DONE)
        return spool ? download(&reply->result, spool) : transfer_result(&reply->result);
    connection_close(); /* the engine still holds the rest */
    return status;
}

Status transfer_message(RequestKind kind, Place place, Part message, Part *answer) {
    Reply reply;
    Status status = transfer_question(kind, place, message, answer ? &reply : NULL);

    if (answer && status == STATUS_DONE && (status = transfer_answer(&reply, NULL)) == STATUS_DONE)
        *answer = reply.result.parts[PART_VALUES];
    return status;
}
