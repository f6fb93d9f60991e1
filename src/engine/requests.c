/* Carries out a backend's requests. It trusts none of their sizes. */
#include <stdio.h>

#include "src/engine/prefault.h"
#include "src/engine/scan.h"
#include "src/engine/stages.h"

void session_end_job(Session *session) {
    CudaStream *stream = session->scratch.workspace.stream;

    if (session->scratch.place == PLACE_DEVICE)
        cuda_finish(stream);
    cache_end_job(session);
    prefault_stop();
    scratch_clear(&session->scratch);
    for (int input = 0; input < JOB_MAX_INPUTS; input++) {
        if (session->inputs[input])
            store_release(session->inputs[input], stream);
        session->inputs[input] = NULL;
    }
    session->upload = NULL;
    session->has_result = false;
}

static void use_place(Session *session, const Request *request) {
    const char *reason;

    if (request->place == PLACE_HOST) {
        scratch_use_host(&session->scratch, request->threads);
        return;
    }
    const CudaDevice *device = engine_device(&reason);
    if (!device)
        scratch_fail(&session->scratch, STATUS_NO_DEVICE, reason);
    scratch_use_device(&session->scratch, device);
}

static void report(Reply *reply) {
    const char *reason;
    const CudaDevice *device = engine_device(&reason);

    snprintf(reply->detail, sizeof reply->detail, "%s", reason);
    if (device)
        memcpy(reply->report.device, device->name, sizeof device->name);
    store_report(&reply->report);
}

static void describe(const StoreKey *key, Reply *reply) {
    for (Place place = 0; place < PLACE_COUNT; place++) {
        Buffer *buffer = store_find(place, key);
        if (buffer) {
            reply->head = buffer->head;
            store_release(buffer, NULL);
            return;
        }
    }
    reply->status = STATUS_NOT_RESIDENT;
}

static void require_shape(Session *session, ColumnShape shape) {
    require(session, (unsigned)shape.type < ELEMENT_TYPE_COUNT && shape.count <= INT32_MAX / 2 &&
                         flag_is_sound(&shape.has_nulls));
}

static void finish_upload(Session *session) {
    if (session->uploaded < session->upload->size)
        return;
    prefault_stop();
    /* Eviction would never get to an empty one. */
    if (store_key_is_set(&session->upload_key) && session->upload->size > 0)
        store_publish(session->upload, &session->upload_key);
    session->upload = NULL;
}

static void start_upload(Session *session, const Request *request) {
    uint32_t input = request->upload.input;

    require(session, input < JOB_MAX_INPUTS && !session->inputs[input] && !session->upload);
    require_shape(session, request->upload.shape);
    use_place(session, request);

    Buffer *buffer = scratch_create_buffer(&session->scratch, shape_size(request->upload.shape));
    buffer->head = request->upload.head;
    session->inputs[input] = session->upload = buffer;
    session->upload_key = request->upload.key;
    session->uploaded = 0;
    /* Page faults would make the copy slower than TOAST. */
    if (buffer->place == PLACE_HOST)
        prefault_start(buffer->data, buffer->size, session->scratch.workspace.threads - 1);
    finish_upload(session);
}

static void copy_slice(Session *session, uint32_t index, size_t size) {
    Workspace *workspace = &session->scratch.workspace;
    Buffer *buffer = session->upload;

    require(session, buffer && buffer->place == session->scratch.place && index < SLICE_COUNT &&
                         size <= LESSER(SLICE_SIZE, buffer->size - session->uploaded));
    workspace->primitives->copy(workspace, (char *)buffer->data + session->uploaded,
                                session->channel->staging + index * SLICE_SIZE, size);
    session->uploaded += size;
    finish_upload(session);
}

static void stage_result(Session *session) {
    Workspace *workspace = &session->scratch.workspace;
    Part piece;
    size_t offset;

    require(session, session->has_result);
    session->sent.staged = 0;
    while (next_piece(&session->result, &session->sent, &piece, &offset))
        workspace->primitives->copy(workspace, session->channel->staging + offset, piece.data,
                                    piece.size);
    if (session->sent.part == PART_COUNT)
        session_end_job(session);
}

static void start_result(Session *session, Reply *reply) {
    reply->result = session->result;
    session->sent = (PartCursor){0};
    session->has_result = true;
    stage_result(session);
}

static void run(Session *session, const Request *request, Reply *reply) {
    int count = request->run.input_count;
    Column columns[JOB_MAX_INPUTS];

    require(session, count >= 1 && count <= JOB_MAX_INPUTS && !session->upload);
    use_place(session, request);
    for (int input = 0; input < count; input++) {
        ColumnShape shape = request->run.shapes[input];
        Buffer **buffer = &session->inputs[input];

        require_shape(session, shape);
        if (!*buffer)
            *buffer = store_find(request->place, &request->run.keys[input]);
        if (!*buffer) {
            reply->missing |= 1U << input;
            continue;
        }
        require(session,
                (*buffer)->place == request->place && (*buffer)->size == shape_size(shape));
        columns[input] = shape_column(shape, (*buffer)->data);
    }
    if (reply->missing) {
        reply->status = STATUS_NOT_RESIDENT;
        return;
    }

    require(session, job_is_sound(&request->run.job, columns, count));
    job_run(&session->scratch.workspace, &request->run.job, columns, count, &session->result);
    start_result(session, reply);
    if (request->place == PLACE_DEVICE)
        device_note_progress();
}

static void pass_message(Session *session, const Request *request, Reply *reply) {
    Part message = {session->channel->staging, request->message.size};

    if (message.size <= sizeof request->message.head) {
        message.data = (void *)request->message.head;
    } else if (message.size > STAGING_SIZE) {
        const Buffer *uploaded = session->inputs[0];
        require(session, uploaded && !session->upload && uploaded->place == PLACE_HOST &&
                             uploaded->size >= message.size);
        message.data = uploaded->data;
    }
    use_place(session, request);
    Part answer = (request->kind == REQUEST_CACHE ? cache_handle : stages_run)(session, message);
    session->result = (JobResult){.parts[PART_VALUES] = answer};
    start_result(session, reply);
    if (request->place == PLACE_DEVICE && message.size > 0)
        device_note_progress();
}

void session_handle(Session *session, const Request *request, Reply *reply) {
    require(session, (unsigned)request->place < PLACE_COUNT &&
                         session->has_result == (request->kind == REQUEST_MORE));
    switch (request->kind) {
    case REQUEST_REPORT:
        report(reply);
        break;
    case REQUEST_DESCRIBE:
        describe(&request->describe, reply);
        break;
    case REQUEST_RUN:
        run(session, request, reply);
        break;
    case REQUEST_UPLOAD:
        start_upload(session, request);
        break;
    case REQUEST_SLICE:
        copy_slice(session, request->slice.index, request->slice.size);
        break;
    case REQUEST_MORE:
        stage_result(session);
        break;
    case REQUEST_CACHE:
    case REQUEST_STAGES:
        pass_message(session, request, reply);
        break;
    default:
        require(session, false);
    }
}
