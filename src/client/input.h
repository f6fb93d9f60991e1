/*
 * A bytea or an array as the input of a job. A large stored value is fetched only as far as its
 * shape, because the engine may have it already, and otherwise gets it slice by slice.
 */
#pragma once

#include "src/client/toast_reader.h"

typedef struct Input {
    struct varlena *value; /* perhaps a TOAST pointer, until `data` is set */
    const char *data;      /* the whole value's, once it is loaded */
    bool is_stored;        /* large enough to stay resident, under `key` */
    ColumnShape shape;
    size_t values_offset; /* in the value's data, as is an array's bitmap of NULLs */

    Oid element_type; /* of an array */
    Oid base_type;    /* the same, without a domain */
    bool is_native;   /* whether the kernels take that type; if not, `shape.type` is unset */
    int lower_bound;

    StoreKey key;
    ValueHead head;
} Input;

void input_from_bytea(Input *input, Datum value);

/* Bytes that can only be streamed. */
static inline Input input_from_memory(const void *bytes, size_t size) {
    return (Input){.data = bytes, .shape = {ELEMENT_BYTE, size, false}};
}

static inline StoreKey input_key(const Input *input) {
    return input->is_stored ? input->key : (StoreKey){0};
}

/* Raises an error for more than one dimension. */
void input_from_array(Input *input, Datum value);

/* Fetches the whole value, and returns its data. */
const char *input_load(Input *input);

/* The input as a column in this backend's memory. */
Column input_column(Input *input);

/* Writes the input in the layout of its shape, one piece after another. */
typedef struct InputStream {
    Input *input;
    ToastReader toast; /* unless the input is loaded */
    size_t read;       /* bytes of the value's data */
    size_t written;    /* bytes of the layout */
    uint8 *validity;
} InputStream;

void input_stream_open(InputStream *stream, Input *input);
/* `room` is a multiple of 64. Returns the size of the piece, or 0 at the end. */
size_t input_stream_next(InputStream *stream, char *target, size_t room);
void input_stream_close(InputStream *stream);
