#include "postgres.h"

#include "miscadmin.h"

#include "src/client/dispatch.h"
#include "src/client/transfer.h"
#include "src/settings.h"

/* What it costs to hand a job to the engine. */
#define HAND_OVER_NS 200000
#define HAND_OVER_NS_PER_BYTE 0.3

typedef struct Call {
    const Job *job;
    Input *inputs;
    int input_count;
    JobResult *result;
    Place place;
    bool resident;
} Call;

static void *allocate(Workspace *workspace, size_t size) {
    return MemoryContextAllocHuge(CurrentMemoryContext, size);
}

static void release(Workspace *workspace, void *memory) {
    pfree(memory);
}

static void handle_interrupt(Workspace *workspace) {
    CHECK_FOR_INTERRUPTS();
}

static void run_in_backend(const Call *call) {
    static Workspace workspace = {.primitives = &cpu_primitives,
                                  .allocate = allocate,
                                  .release = release,
                                  .interrupted = &InterruptPending,
                                  .handle_interrupt = handle_interrupt,
                                  .threads = 1};
    Column columns[JOB_MAX_INPUTS];

    for (int input = 0; input < call->input_count; input++)
        columns[input] = input_column(&call->inputs[input]);
    job_run(&workspace, call->job, columns, call->input_count, call->result);
}

static Status run_in_engine(void *context) {
    Call *call = context;
    Request request = {REQUEST_RUN, call->place, settings.threads,
                       .run = {*call->job, call->input_count}};
    Reply reply = {0};

    for (int input = 0; input < call->input_count; input++) {
        request.run.shapes[input] = call->inputs[input].shape;
        request.run.keys[input] = input_key(&call->inputs[input]);
    }
    Status status = connection_call(&request, &reply);
    call->resident = status == STATUS_DONE;
    if (status == STATUS_NOT_RESIDENT) {
        for (int input = 0; input < call->input_count; input++)
            if (reply.missing >> input & 1 &&
                (status = transfer_input(&call->inputs[input], input, call->place)) != STATUS_DONE)
                return status;
        status = connection_call(&request, &reply);
    }
    if (status != STATUS_DONE)
        return status;
    *call->result = reply.result;
    return transfer_result(call->result);
}

static bool gains_from_engine(const Call *call, double backend_ns) {
    double hand_over_ns = HAND_OVER_NS;

    for (int input = 0; input < call->input_count; input++) {
        if (call->inputs[input].is_stored)
            return true;
        if (backend_ns > hand_over_ns)
            hand_over_ns += HAND_OVER_NS_PER_BYTE * (double)shape_size(call->inputs[input].shape);
    }
    return backend_ns > hand_over_ns;
}

static Status run_at_place(Place place, Patience patience, void *context) {
    ((Call *)context)->place = place;
    return connection_exchange(patience, run_in_engine, context);
}

Outcome dispatch_to_engine(Status (*attempt)(Place, Patience, void *), void *context) {
    Outcome outcome = {SITE_BACKEND, FALLBACK_NONE};

    if (settings.engine == ENGINE_GPU) {
        Status status = attempt(PLACE_DEVICE, PATIENCE_FULL, context);
        if (status == STATUS_BACKEND_FULL)
            return (Outcome){SITE_BACKEND, FALLBACK_OUT_OF_MEMORY};
        if (status != STATUS_DONE)
            connection_raise(status);
        return (Outcome){SITE_ENGINE_GPU};
    }
    bool tries_device =
        settings.engine == ENGINE_AUTO &&
        (!connection.has_no_device || (connection.board && connection.board->has_device));
    for (int place = tries_device ? PLACE_DEVICE : PLACE_HOST; place >= PLACE_HOST; place--) {
        Status status = attempt(place, PATIENCE_NORMAL, context);
        if (status == STATUS_DONE) {
            outcome.site = place == PLACE_DEVICE ? SITE_ENGINE_GPU : SITE_ENGINE_CPU;
            break;
        }
        if (status == STATUS_BACKEND_FULL)
            return (Outcome){SITE_BACKEND, FALLBACK_OUT_OF_MEMORY};
        if (status != STATUS_NO_DEVICE)
            outcome.fallback =
                status == STATUS_OUT_OF_MEMORY ? FALLBACK_OUT_OF_MEMORY : FALLBACK_UNAVAILABLE;
    }
    return outcome;
}

void dispatch_job(Operation operation, const Job *job, Input *inputs, int input_count,
                  double backend_ns, JobResult *result) {
    Call call = {job, inputs, input_count, result};
    Outcome outcome = {SITE_BACKEND};
    bool scans_windows = job->kind == JOB_CRC_COUNT || job->kind == JOB_CRC_FILTER;
    uint64 rows = scans_windows ? crc_window_count(&job->crc.search, inputs->shape.count)
                                : inputs->shape.count;
    Stopwatch stopwatch = stats_start(inputs->shape.count);

    if (settings.engine == ENGINE_GPU || gains_from_engine(&call, backend_ns))
        outcome = dispatch_to_engine(run_at_place, &call);
    if (outcome.site == SITE_BACKEND)
        run_in_backend(&call);
    else
        outcome.resident = call.resident;
    stats_record(operation, outcome, rows, stopwatch);
}
