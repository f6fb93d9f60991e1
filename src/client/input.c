#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "src/compat.h"
#include "src/client/connection.h"
#include "src/client/input.h"

/* From these sizes, a second call gains more from residency than the first one loses. */
#define MIN_RESIDENT_SIZE (1000 * 1000)
#define MIN_RESIDENT_COMPRESSED_SIZE (128 * 1000)

/* The start of the data of an array of one dimension. */
typedef struct ArrayHead {
    int32 dimensions, data_offset;
    Oid element_type;
    int32 count, lower_bound;
} ArrayHead;

StaticAssertDecl(sizeof(ArrayHead) == sizeof(ValueHead), "a value's head is that of an array");

const char *input_load(Input *input) {
    if (VARATT_IS_EXTERNAL(input->value) || VARATT_IS_COMPRESSED(input->value))
        input->value = detoast_attr(input->value);
    return input->data = VARDATA_ANY(input->value);
}

static bool is_compressed(const Input *input) {
    varatt_external pointer;
    VARATT_EXTERNAL_GET_POINTER(pointer, input->value);
    return VARATT_EXTERNAL_IS_COMPRESSED(pointer);
}

/* Decompressing even the start of a value can take all of it, so the engine remembers heads. */
static bool recall_head(Input *input) {
    Reply reply;

    if (connection_ask(PATIENCE_NORMAL, &(Request){REQUEST_DESCRIBE, .describe = input->key},
                       &reply) != STATUS_DONE)
        return false;
    input->head = reply.head;
    return true;
}

/* Identifies a value worth keeping resident. Returns whether it found its head too. */
static bool open_stored(Input *input, size_t size) {
    bool compressed = is_compressed(input);
    ToastReader reader;

    if (size < (compressed ? MIN_RESIDENT_COMPRESSED_SIZE : MIN_RESIDENT_SIZE) ||
        !toast_reader_open(&reader, input->value))
        return false;
    input->is_stored = true;
    input->key = reader.key;
    if (!compressed)
        toast_reader_read(&reader, &input->head, sizeof input->head);
    toast_reader_close(&reader);
    return !compressed || recall_head(input);
}

/* Finds the value's head, and returns the size of its data. */
static inline size_t open_value(Input *input, Datum value) {
    input->value = (struct varlena *)DatumGetPointer(value);
    input->data = NULL;
    input->is_stored = false;

    if (VARATT_IS_EXTERNAL_ONDISK(input->value)) {
        size_t size = toast_raw_datum_size(value) - VARHDRSZ;
        if (open_stored(input, size))
            return size;
    }
    const char *data = input_load(input);
    size_t size = VARSIZE_ANY_EXHDR(input->value);
    if (size >= sizeof input->head) {
        memcpy(&input->head, data, sizeof input->head);
    } else {
        input->head = (ValueHead){0};
        memcpy(&input->head, data, size);
    }
    return size;
}

void input_from_bytea(Input *input, Datum value) {
    input->shape = (ColumnShape){ELEMENT_BYTE, open_value(input, value), false};
    input->values_offset = 0;
}

static bool find_native_type(Oid type, ElementType *native) {
    switch (type) {
    case BOOLOID:
        *native = ELEMENT_BYTE;
        return true;
    case INT2OID:
        *native = ELEMENT_INT16;
        return true;
    case INT4OID:
    case DATEOID:
        *native = ELEMENT_INT32;
        return true;
    case INT8OID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        *native = ELEMENT_INT64;
        return true;
    case FLOAT4OID:
        *native = ELEMENT_FLOAT32;
        return true;
    case FLOAT8OID:
        *native = ELEMENT_FLOAT64;
        return true;
    default:
        return false;
    }
}

void input_from_array(Input *input, Datum value) {
    ArrayHead head;

    open_value(input, value);
    memcpy(&head, &input->head, sizeof head);
    if (head.dimensions > 1)
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("array has %d dimensions, but must have one", head.dimensions),
                errhint("Flatten it with ARRAY(SELECT unnest(...))."));

    input->shape.count = head.dimensions == 1 ? head.count : 0;
    input->shape.has_nulls = input->shape.count > 0 && head.data_offset != 0;
    input->lower_bound = input->shape.count > 0 ? head.lower_bound : 1;
    input->values_offset =
        (input->shape.has_nulls ? (size_t)head.data_offset : ARR_OVERHEAD_NONULLS(1)) - VARHDRSZ;
    input->element_type = head.element_type;
    input->base_type = head.element_type < FirstGenbkiObjectId ? head.element_type
                                                               : getBaseType(head.element_type);
    input->is_native = find_native_type(input->base_type, &input->shape.type);
}

Column input_column(Input *input) {
    const char *data = input_load(input);
    InputStream stream;

    if (!input->shape.has_nulls)
        return shape_column(input->shape, data + input->values_offset);

    char *layout = MemoryContextAllocHuge(CurrentMemoryContext, shape_size(input->shape));
    input_stream_open(&stream, input);
    while (input_stream_next(&stream, layout + stream.written, SLICE_SIZE) > 0)
        continue;
    input_stream_close(&stream);
    return shape_column(input->shape, layout);
}

static void read_data(InputStream *stream, void *target, size_t size) {
    if (!stream->input->data)
        toast_reader_read(&stream->toast, target, size);
    else if (target)
        memcpy(target, stream->input->data + stream->read, size);
    stream->read += size;
}

void input_stream_open(InputStream *stream, Input *input) {
    size_t count = input->shape.count;

    if (!input->data && (is_compressed(input) || !toast_reader_open(&stream->toast, input->value)))
        input_load(input);
    stream->input = input;
    stream->read = stream->written = 0;
    stream->validity = NULL;
    if (input->shape.has_nulls) {
        stream->validity = palloc0(validity_size(count));
        read_data(stream, NULL, sizeof(ArrayHead));
        read_data(stream, stream->validity, divide_up(count, 8));
        stream->validity[(count - 1) / 8] &= low_bits((count - 1) % 8 + 1);
    }
    read_data(stream, NULL, input->values_offset - stream->read);
}

/* An array leaves its NULLs out. This moves the values up to their slots, the last first. */
SHARED_INLINE void spread_values(char *slots, size_t size, size_t count, size_t present,
                                 const uint8 *validity) {
    for (size_t slot = count; slot-- > 0 && present <= slot;) {
        uint64 has_value = validity[slot / 8] >> slot % 8 & 1, bits = 0;
        present -= has_value;
        memcpy(&bits, slots + present * size, size);
        bits &= -has_value;
        memcpy(slots + slot * size, &bits, size);
    }
}

static void read_values(InputStream *stream, char *target, size_t first, size_t count) {
    ElementType type = stream->input->shape.type;

    if (!stream->validity) {
        read_data(stream, target, count * element_size(type));
        return;
    }
    const uint8 *validity = stream->validity + first / 8;
    size_t present = pg_popcount((const char *)validity, (int)divide_up(count, 8));
    read_data(stream, target, present * element_size(type));
    SPECIALIZE(type, spread_values(target, element_size(TYPE), count, present, validity));
}

size_t input_stream_next(InputStream *stream, char *target, size_t room) {
    ColumnShape shape = stream->input->shape;
    size_t values_size = shape_values_size(shape), element = element_size(shape.type), size;

    CHECK_FOR_INTERRUPTS();
    if (stream->written < values_size) {
        size_t first = stream->written / element;
        size = Min(room, values_size - stream->written);
        read_values(stream, target, first, Min(size / element, shape.count - first));
    } else {
        size = Min(room, shape_size(shape) - stream->written);
        if (size > 0)
            memcpy(target, stream->validity + (stream->written - values_size), size);
    }
    stream->written += size;
    return size;
}

void input_stream_close(InputStream *stream) {
    if (!stream->input->data)
        toast_reader_close(&stream->toast);
    if (stream->validity)
        pfree(stream->validity);
}
