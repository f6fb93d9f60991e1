#include "postgres.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/memutils.h"

#include "src/compat.h"
#include "src/client/connection.h"
#include "src/client/supervisor.h"
#include "src/polling.h"

#define START_TIMEOUT_MS 15000
/* Time enough for a supervisor that another backend launched to start listening. */
#define BRIEF_TIMEOUT_MS 100
#define RETRY_AFTER_MS 1000
#define LOOK_FOR_SUCCESSOR_MS 500
#define NO_DEADLINE INT64_MAX

Connection connection = {.socket = -1};
static WaitEventSet *events;
static int64 polls_until;
static uint64 restarts_at_greeting;

static bool fail(const char *detail) {
    strlcpy(connection.detail, detail, sizeof connection.detail);
    return false;
}

/* An engine that is stuck in the GPU's driver cannot be killed, so it never hangs up. */
static bool engine_was_given_up(void) {
    return connection.channel &&
           (connection.board->restarts != restarts_at_greeting || connection.board->abandoned);
}

/* Making the set anew for each wait would take five system calls. */
static WaitEventSet *socket_events(void) {
    if (!events) {
        WaitEventSet *set = create_lasting_wait_set(3);

        AddWaitEventToSet(set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
        AddWaitEventToSet(set, WL_SOCKET_READABLE, connection.socket, NULL, NULL);
        if (IsUnderPostmaster)
            AddWaitEventToSet(set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL, NULL);
        events = set;
    }
    /* A process changes its latch as it exits. */
    ModifyWaitEvent(events, 0, WL_LATCH_SET, MyLatch);
    return events;
}

/* Waits until the socket, if open, is readable. Returns false once waiting is of no use. */
static bool wait_until(int64 deadline) {
    static uint32 wait_event;
    int64 timeout = deadline - clock_ms();

    if (timeout < 0 || engine_was_given_up())
        return false;
    if (wait_event == 0)
        wait_event = named_wait_event("GpuaggEngine");
    timeout = Min(timeout, LOOK_FOR_SUCCESSOR_MS);
    if (connection.socket >= 0)
        WaitEventSetWait(socket_events(), timeout, &(WaitEvent){0}, 1, wait_event);
    else
        WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | WL_TIMEOUT, timeout, wait_event);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    return true;
}

static ssize_t receive(struct msghdr *message, int64 deadline) {
    ssize_t size;

    while ((size = recvmsg(connection.socket, message, MSG_CMSG_CLOEXEC)) < 0 && errno == EAGAIN &&
           wait_until(deadline))
        continue;
    return size;
}

void connection_close(void) {
    if (events)
        FreeWaitEventSet(events);
    events = NULL;
    if (connection.channel) {
        connection.channel->cancelled = true;
        munmap(connection.channel, sizeof(Channel));
        connection.channel = NULL;
    }
    if (connection.socket >= 0) {
        close(connection.socket);
        ReleaseExternalFD();
        connection.socket = -1;
    }
}

static void close_at_exit(int code, Datum unused) {
    connection_close();
}

static bool try_to_connect(void) {
    struct sockaddr_un address = {AF_UNIX, SOCKET_PATH};

    ReserveExternalFD();
    connection.socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection.socket < 0)
        ReleaseExternalFD();
    else if (connect(connection.socket, (struct sockaddr *)&address, sizeof address) != 0)
        connection_close();
    return connection.socket >= 0;
}

static bool launch_and_connect(int64 deadline) {
    BackgroundWorkerHandle *supervisor = supervisor_launch();
    pid_t pid;

    while (!try_to_connect()) {
        if (!supervisor || GetBackgroundWorkerPid(supervisor, &pid) == BGWH_STOPPED)
            deadline = Min(deadline, clock_ms() + BRIEF_TIMEOUT_MS);
        if (clock_ms() > deadline)
            return fail(supervisor ? "the supervisor did not start; see the server's log"
                                   : "no background worker is free; raise max_worker_processes");
        wait_until(clock_ms() + 1);
    }
    return true;
}

static void *map_and_close(int descriptor, size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool receive_greeting(int64 deadline) {
    Greeting greeting = {0};
    int descriptors[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)];
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};

    if (receive(&message, deadline) <= 0)
        return fail("the engine did not answer");
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_len != CMSG_LEN(sizeof descriptors))
        return fail(greeting.status != STATUS_DONE ? greeting.detail : "too many files are open");

    memcpy(descriptors, CMSG_DATA(header), sizeof descriptors);
    if (connection.board)
        munmap(connection.board, sizeof(Board));
    connection.board = map_and_close(descriptors[0], sizeof(Board));
    connection.channel = map_and_close(descriptors[1], sizeof(Channel));
    if (greeting.build_id != build_id) {
        munmap(connection.board, sizeof(Board));
        munmap(connection.channel, sizeof(Channel));
        connection.board = NULL;
        connection.channel = NULL;
        return fail("the engine " OTHER_BUILD ": " OTHER_BUILD_ADVICE);
    }
    if (!connection.board || !connection.channel)
        return fail("the engine's memory could not be mapped");
    if (kill(greeting.supervisor_pid, 0) != 0)
        return fail("the engine has lost its supervisor");
    connection.engine_pid = greeting.engine_pid;
    connection.has_no_device = false;
    restarts_at_greeting = greeting.restarts;
    return true;
}

bool connection_open(Patience patience) {
    static int64 retry_at[PATIENCE_FULL + 1];
    static bool closes_at_exit;

    if (connection.channel)
        return true;
    if (patience != PATIENCE_FULL && clock_ms() < retry_at[patience])
        return false;
    if (!closes_at_exit)
        on_proc_exit(close_at_exit, 0);
    closes_at_exit = true;

    connection_close(); /* an error may have cut the last attempt short */
    int64 deadline =
        clock_ms() + (patience == PATIENCE_BRIEF ? BRIEF_TIMEOUT_MS : START_TIMEOUT_MS);
    if ((try_to_connect() || launch_and_connect(deadline)) && receive_greeting(deadline))
        return true;
    connection_close();
    retry_at[patience] = clock_ms() + RETRY_AFTER_MS;
    return false;
}

static void lose_engine(void) {
    connection_close();
    fail("the engine ended during the call");
}

bool connection_send(const Request *request) {
    /* The CPU's kernels need this core. */
    polls_until = clock_ns() + (request->place == PLACE_DEVICE   ? DEVICE_POLLING_NS
                                : request->kind == REQUEST_CACHE ? BRIEF_POLLING_NS
                                                                 : 0);
    /* So few messages are ever in flight that the socket always has room. */
    if (send(connection.socket, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        lose_engine();
    return connection.socket >= 0;
}

static ssize_t receive_reply(struct msghdr *message) {
    CHECK_FOR_INTERRUPTS(); /* quick replies need no wait, which would check */
    poll_socket(connection.socket, polls_until);
    return receive(message, NO_DEADLINE);
}

Status connection_receive(Reply *reply) {
    struct msghdr message = {.msg_iov = &(struct iovec){reply, sizeof *reply}, .msg_iovlen = 1};

    if (receive_reply(&message) != sizeof *reply) {
        lose_engine();
        return STATUS_UNAVAILABLE;
    }
    if (reply->status != STATUS_DONE)
        fail(reply->detail);
    connection.has_no_device |= reply->status == STATUS_NO_DEVICE;
    return reply->status;
}

Status connection_call(const Request *request, Reply *reply) {
    return connection_send(request) ? connection_receive(reply) : STATUS_UNAVAILABLE;
}

Status connection_exchange(Patience patience, Status (*exchange)(void *context), void *context) {
    volatile Status status = STATUS_UNAVAILABLE;

    PG_TRY();
    {
        for (int attempt = 0; attempt < 2 && status == STATUS_UNAVAILABLE; attempt++)
            if (connection_open(patience))
                status = exchange(context);
            else
                break;
    }
    PG_CATCH();
    {
        connection_close();
        PG_RE_THROW();
    }
    PG_END_TRY();
    if (status == STATUS_DEVICE_FAILED)
        connection_close();
    if (status == STATUS_BAD_REQUEST)
        elog(ERROR, "the gpuagg engine refused a request");
    return status;
}

typedef struct Question {
    const Request *request;
    Reply *reply;
} Question;

static Status ask(void *context) {
    const Question *question = context;
    return connection_call(question->request, question->reply);
}

Status connection_ask(Patience patience, const Request *request, Reply *reply) {
    return connection_exchange(patience, ask, &(Question){request, reply});
}

void connection_raise(Status status) {
    ereport(ERROR,
            errcode(status == STATUS_OUT_OF_MEMORY ? ERRCODE_OUT_OF_MEMORY
                                                   : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot run on the GPU: %s", connection.detail),
            errhint("Set gpuagg.engine to \"auto\" to let the CPU step in."));
}
