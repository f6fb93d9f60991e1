/* This backend's connection to the engine. Every wait can be cancelled. */
#pragma once

#include "src/protocol/requests.h"

typedef struct Connection {
    int socket;       /* -1 when closed */
    Channel *channel; /* while open */
    Board *board;     /* stays after closing */
    int engine_pid;
    bool has_no_device;       /* learnt from a reply */
    char detail[DETAIL_SIZE]; /* of the latest failure */
} Connection;

extern Connection connection;

typedef enum Patience {
    PATIENCE_BRIEF,  /* for bookkeeping: hardly waits */
    PATIENCE_NORMAL, /* waits for an engine to start, unless one just failed to */
    PATIENCE_FULL,
} Patience;

/* Connects if need be, and starts the engine if need be. */
bool connection_open(Patience patience);
void connection_close(void);

/* These close the connection when the engine has gone. */
bool connection_send(const Request *request);
Status connection_receive(Reply *reply);
Status connection_call(const Request *request, Reply *reply);

/*
 * Opens the connection and runs `exchange`, again if the engine has just been replaced. An error
 * on the way closes the connection, so that the engine drops the work.
 */
Status connection_exchange(Patience patience, Status (*exchange)(void *context), void *context);

/* An exchange of one request. */
Status connection_ask(Patience patience, const Request *request, Reply *reply);

/* Raises the error for a failed exchange. */
void connection_raise(Status status) __attribute__((noreturn));
