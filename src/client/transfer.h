/* Moves bulk data to and from the engine, through the channel of an open connection. */
#pragma once

#include "src/client/connection.h"
#include "src/client/input.h"
#include "src/client/spool.h"

#define MAX_MESSAGE_SIZE (INT32_MAX / 2)

/* Uploads the input with this index of the next job. */
Status transfer_input(Input *input, int index, Place place);

/* Downloads the parts of the result in the latest reply, into the current memory context. */
Status transfer_result(JobResult *result);

/*
 * Whether the current memory context may grow by so much. Work that would take more
 * is left to PostgreSQL's plan, which can spill.
 */
Status backend_has_room(size_t size);
/* spool_reserve, with a status. */
Status spool_has_room(Spool *spool, size_t size);

/*
 * Sends a message, and leaves the answer's first bytes in the channel's staging memory. Without
 * `reply` it does not wait, and the message must be for REQUEST_CACHE and fit a request's head.
 */
Status transfer_question(RequestKind kind, Place place, Part message, Reply *reply);
/* Downloads the answer: into the spool, or without one into the reply's PART_VALUES. */
Status transfer_answer(Reply *reply, Spool *spool);
/* Both steps. `answer` may be NULL, like `reply` above. */
Status transfer_message(RequestKind kind, Place place, Part message, Part *answer);
