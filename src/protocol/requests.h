/*
 * What backends and the engine say to each other.
 *
 * The engine greets each connection with the descriptors of the board and of a channel. After
 * that, each Request gets one Reply, in order. Bulk data crosses in the channel's staging memory.
 * A backend that gives up mid-way sets `cancelled` and hangs up, which frees all that it held.
 */
#pragma once

#include "kernels/job.h"
#include "src/protocol/board.h"
#include "src/protocol/build_id.h"

/* Relative to the data directory. Base backups leave this folder's contents out. */
#define RUNTIME_DIRECTORY "pg_stat_tmp"
#define SOCKET_PATH RUNTIME_DIRECTORY "/gpuagg.sock"

/* The descriptors that the engine inherits. */
#define ENGINE_LISTENER_FD 3
#define ENGINE_BOARD_FD 4

/* The engine's exit status after an error of the GPU. */
#define EXIT_DEVICE_FAILED 3

/* Slices fit the processor's cache, and the backend fills one while the engine copies another. */
#define SLICE_SIZE ((size_t)512 * 1024)
#define SLICE_COUNT 4
#define STAGING_SIZE (SLICE_COUNT * SLICE_SIZE)

typedef struct Channel {
    char staging[STAGING_SIZE];
    volatile sig_atomic_t cancelled;
} Channel;

typedef enum Status {
    STATUS_DONE,
    STATUS_NOT_RESIDENT,
    STATUS_NO_DEVICE,
    STATUS_OUT_OF_MEMORY,
    STATUS_UNAVAILABLE,   /* no engine */
    STATUS_DEVICE_FAILED, /* the engine exits, to get a new CUDA context */
    STATUS_BAD_REQUEST,
    STATUS_BACKEND_FULL, /* at a limit of the backend's own, which no other engine would avoid */
} Status;

#define DETAIL_SIZE 160

typedef struct Greeting {
    uint64_t build_id; /* first in every build */
    Status status;
    int32_t engine_pid, supervisor_pid;
    uint64_t restarts; /* the board's, which rises when this engine is replaced */
    char detail[DETAIL_SIZE];
} Greeting;

/* Names immutable contents. All zero is the key of nothing. */
typedef struct StoreKey {
    uint32_t words[12];
} StoreKey;

/* A stored value's first bytes, which tell an array's shape. */
typedef struct ValueHead {
    char bytes[20];
} ValueHead;

/* A column, laid out as its values and then, if it has NULLs, its validity bits. */
typedef struct ColumnShape {
    ElementType type;
    uint32_t count;
    bool has_nulls;
} ColumnShape;

typedef enum RequestKind {
    REQUEST_REPORT,   /* -> report */
    REQUEST_DESCRIBE, /* -> head, or STATUS_NOT_RESIDENT */
    REQUEST_RUN,      /* -> result and its first bytes; or STATUS_NOT_RESIDENT and `missing` */
    REQUEST_UPLOAD,   /* starts on a missing input */
    REQUEST_SLICE,    /* its next bytes */
    REQUEST_MORE,     /* -> the result's next bytes */
    /* These take a message and give an answer, as the result's PART_VALUES. */
    REQUEST_CACHE,
    REQUEST_STAGES,
} RequestKind;

typedef struct Request {
    RequestKind kind;
    Place place;
    int32_t threads;
    union {
        StoreKey describe;
        struct {
            Job job;
            int32_t input_count;
            ColumnShape shapes[JOB_MAX_INPUTS];
            StoreKey keys[JOB_MAX_INPUTS];
        } run;
        struct {
            uint32_t input;
            ColumnShape shape;
            StoreKey key;
            ValueHead head;
        } upload;
        struct {
            uint32_t index, size;
        } slice;
        struct {
            uint32_t size;   /* in staging if it fits, and otherwise uploaded first as input 0 */
            bool unanswered; /* the engine sends no reply */
            _Alignas(8) char head[64]; /* the place of a message that fits here */
        } message;
    };
} Request;

typedef struct EngineReport {
    char device[128]; /* empty without one: the reply's detail says why */
    int64_t used[PLACE_COUNT], peaks[PLACE_COUNT], budgets[PLACE_COUNT];
    int64_t resident_values;
} EngineReport;

typedef struct Reply {
    Status status;
    char detail[DETAIL_SIZE];
    union {
        EngineReport report;
        ValueHead head;
        uint32_t missing; /* a bit for each input */
        JobResult result; /* with the sizes of its parts, which follow one another in staging */
    };
} Reply;

static inline bool store_key_is_set(const StoreKey *key) {
    return memcmp(key, &(StoreKey){0}, sizeof *key) != 0;
}

static inline size_t shape_values_size(ColumnShape shape) {
    return round_up(shape.count * element_size(shape.type), sizeof(uint64_t));
}

static inline size_t shape_size(ColumnShape shape) {
    return shape_values_size(shape) + (shape.has_nulls ? validity_size(shape.count) : 0);
}

static inline Column shape_column(ColumnShape shape, const char *data) {
    return (Column){data,
                    shape.has_nulls ? (const uint64_t *)(data + shape_values_size(shape)) : NULL,
                    shape.count, shape.type};
}

/* Steps through a result's parts, one staging buffer's worth at a time. */
typedef struct PartCursor {
    int part;
    size_t offset;
    size_t staged; /* set it to 0 for each new buffer */
} PartCursor;

/* Gives the next piece and its place in staging. Returns false at the end of either. */
static inline bool next_piece(const JobResult *result, PartCursor *cursor, Part *piece,
                              size_t *staging_offset) {
    for (; cursor->part < PART_COUNT && cursor->offset == result->parts[cursor->part].size;
         cursor->offset = 0)
        cursor->part++;
    if (cursor->part == PART_COUNT || cursor->staged == STAGING_SIZE)
        return false;

    const Part *part = &result->parts[cursor->part];
    *piece = (Part){(char *)part->data + cursor->offset,
                    LESSER(part->size - cursor->offset, STAGING_SIZE - cursor->staged)};
    *staging_offset = cursor->staged;
    cursor->offset += piece->size;
    cursor->staged += piece->size;
    return true;
}
