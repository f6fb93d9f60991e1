/* A thread that serves one backend at a time. Its channel and stream go on to the next. */
#pragma once

#include "src/engine/scratch.h"

typedef struct Session {
    Scratch scratch;
    Channel *channel;
    int channel_fd;

    /* The job in progress. */
    Buffer *inputs[JOB_MAX_INPUTS];
    Buffer *upload; /* the input that slices are filling */
    StoreKey upload_key;
    size_t uploaded;
    bool has_result; /* and some of it is still to be sent */
    JobResult result;
    PartCursor sent;

    struct JobHoldings *holdings; /* of the cache */
} Session;

/* Serves backends on the inherited socket, in threads of its own. */
void sessions_start(void);

/* Fails through the session's scratch. */
void session_handle(Session *session, const Request *request, Reply *reply);

/* Lets go of everything that the job in progress holds. */
void session_end_job(Session *session);

static inline void require(Session *session, bool condition) {
    if (!condition)
        scratch_fail(&session->scratch, STATUS_BAD_REQUEST, "the request is malformed");
}
