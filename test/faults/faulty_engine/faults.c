/* The linker's --wrap puts these between the engine and its device or its allocator. */
#include "test/faults/faulty_engine/faults.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* A prime, so that the failures come at all places of a query in turn. */
#define CALLS_PER_FAILURE 13

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(Result, name, parameters) \
    Result __real_##name parameters;   \
    Result __wrap_##name parameters

static const Primitives *real;
static atomic_bool is_stuck;
static bool computes_wrongly; /* from the start: nothing could notice it later */

static int on_file(int (*action)(const char *), const char *name) {
    char path[NAME_MAX];

    snprintf(path, sizeof path, "faults/%s", name);
    return action(path);
}

static int exists(const char *path) {
    return access(path, F_OK);
}

bool fault_is_on(const char *name) {
    return on_file(exists, name) == 0;
}

static bool strikes_once(const char *name) {
    return on_file(unlink, name) == 0;
}

static bool strikes_often(const char *name) {
    static atomic_uint calls;
    return fault_is_on(name) && ++calls % CALLS_PER_FAILURE == 0;
}

static void wait_while_on(const char *name) {
    while (fault_is_on(name))
        usleep(10000);
}

/* A process that sleeps in a driver outlasts SIGKILL: its sockets stay, and none can reap it. */
static void become_unkillable(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() != 0)
        return;
    ptrace(PTRACE_SEIZE, getppid(), NULL, NULL);
    wait_while_on("stuck_driver");
    _exit(EXIT_SUCCESS);
}

WRAP(const char *, cuda_probe, (void)) {
    wait_while_on("long_queue");
    if (strikes_once("gets_stuck")) {
        become_unkillable();
        is_stuck = true;
        wait_while_on("stuck_driver");
    }
    return __real_cuda_probe();
}

WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t size)) {
    return strikes_often("host_allocations") ? ENOMEM
                                             : __real_posix_memalign(memory, alignment, size);
}

WRAP(void *, realloc, (void *memory, size_t size)) {
    return strikes_once("bookkeeping") ? NULL : __real_realloc(memory, size);
}

WRAP(void *, cuda_allocate, (CudaStream * stream, size_t size)) {
    if (strikes_once("sticky_error"))
        break_context();
    if (strikes_once("hung_kernel"))
        hang_device();
    if (is_stuck)
        wait_while_on("stuck_driver");
    return strikes_often("device_allocations") ? NULL : __real_cuda_allocate(stream, size);
}

WRAP(void *, cuda_pin, (void *memory, size_t size)) {
    return strikes_often("device_allocations") ? NULL : __real_cuda_pin(memory, size);
}

WRAP(const char *, cuda_upload,
     (CudaStream * stream, void *target, const void *source, size_t size)) {
    return strikes_once("upload_error") ? "injected error"
                                        : __real_cuda_upload(stream, target, source, size);
}

static void run_program(Workspace *workspace, const Program *program, const struct Source *source) {
    if (strikes_once("kernel_error") || fault_is_on("kernel_errors"))
        workspace->fail(workspace, FAILURE_DEVICE, "injected error");
    real->run_program(workspace, program, source);
}

static Extreme extreme(Workspace *workspace, const Column *column, bool greatest, bool skip_nan) {
    return real->extreme(workspace, column, greatest != computes_wrongly, skip_nan);
}

WRAP(const char *, cuda_open, (CudaDevice * device)) {
    static Primitives faulty;

    if (fault_is_on("driver_crashes"))
        abort();
    const char *reason = __real_cuda_open(device);
    if (reason)
        return reason;
    computes_wrongly = fault_is_on("wrong_results");
    device->is_integrated = fault_is_on("integrated");
    real = device->primitives;
    faulty = *real;
    faulty.run_program = run_program;
    faulty.extreme = extreme;
    device->primitives = &faulty;
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
