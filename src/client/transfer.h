/* Moves bulk data to and from the engine, through the channel of an open connection. */
#pragma once

#include "src/client/connection.h"
#include "src/client/input.h"

#define MAX_MESSAGE_SIZE (INT32_MAX / 2)

/* Uploads the input with this index of the next job. */
Status transfer_input(Input *input, int index, Place place);

/* Downloads the parts of the result in the latest reply, into the current memory context. */
Status transfer_result(JobResult *result);

/*
 * Whether the current memory context may grow by so much. A query's result is in memory whole, so
 * one that passes the host's budget is left to PostgreSQL's plan, which can spill.
 */
Status backend_has_room(size_t size);

/*
 * Sends a message and downloads the answer. Without `answer` it does not wait, and the message
 * must be for REQUEST_CACHE and fit a request's head.
 */
Status transfer_message(RequestKind kind, Place place, Part message, Part *answer);
