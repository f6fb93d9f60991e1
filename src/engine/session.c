/* Accepts backends and passes their messages. There is always an idle thread in accept(). */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/engine/scan.h"
#include "src/polling.h"

#define MAX_SESSIONS_AT_ONCE 16

static atomic_int idle_sessions, session_count;

static bool greet(const Session *session, int socket) {
    Greeting greeting = {build_id, STATUS_DONE, getpid(), getppid(), board->restarts};
    int descriptors[] = {ENGINE_BOARD_FD, session->channel_fd};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    *header = (struct cmsghdr){CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof greeting;
}

static void answer(Session *session, const Request *request, bool is_whole, Reply *reply) {
    memset(reply, 0, sizeof *reply);
    if (setjmp(session->scratch.on_failure) == 0) {
        require(session, is_whole);
        session_handle(session, request, reply);
        return;
    }
    reply->status = session->scratch.status;
    memcpy(reply->detail, session->scratch.detail, sizeof reply->detail);
    session_end_job(session);
}

/* Returns only once the backend has hung up, and so can no longer write to the channel. */
static void serve(Session *session, int socket) {
    Request request;
    Reply reply;
    ssize_t size;

    while ((size = recv(socket, &request, sizeof request, MSG_TRUNC)) > 0) {
        answer(session, &request, size == sizeof request, &reply);
        if (request.kind != REQUEST_CACHE || !request.message.unanswered)
            send(socket, &reply, sizeof reply, MSG_NOSIGNAL);
        if (reply.status == STATUS_DEVICE_FAILED)
            device_abandon(reply.detail);
        /* A scan's next request follows at once. */
        if (request.kind >= REQUEST_CACHE && !request.message.unanswered)
            poll_socket(socket, clock_ns() + BRIEF_POLLING_NS);
    }
    session_end_job(session);
    cache_end_connection(session);
}

static void *run_session(void *unused) {
    Session session = {.channel_fd = memfd_create("gpuagg channel", MFD_CLOEXEC)};

    if (ftruncate(session.channel_fd, sizeof(Channel)) != 0 ||
        (session.channel = mmap(NULL, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED,
                                session.channel_fd, 0)) == MAP_FAILED)
        err(EXIT_FAILURE, "could not create a channel");
    scratch_init(&session.scratch, &session.channel->cancelled);
    session.scratch.staging = session.channel->staging;
    session.scratch.staging_size = STAGING_SIZE;

    for (;;) {
        int socket = accept4(ENGINE_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
        if (socket < 0)
            err(EXIT_FAILURE, "could not accept a connection");
        if (--idle_sessions == 0)
            sessions_start();
        session.channel->cancelled = false;
        if (greet(&session, socket))
            serve(&session, socket);
        idle_sessions++;
        close(socket);
    }
}

/* One by one, a burst of connections would wait for each thread in turn to get a core. */
void sessions_start(void) {
    int wanted = 1 + session_count / 2, count = LESSER(wanted, MAX_SESSIONS_AT_ONCE);
    pthread_t thread;

    session_count += count;
    idle_sessions += count;
    while (count-- > 0)
        if (pthread_create(&thread, NULL, run_session, NULL) != 0)
            errx(EXIT_FAILURE, "could not start a thread");
}
