/* It deforms a page one attribute at a time, so that each loop has one kind of work. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/encoder.h"
#include "src/cache/values.h"

#define MEGA ((size_t)1 << 20)
/* A value takes 9 bytes even if it is NULL, and up to 8 more in the message. */
#define BYTES_PER_VALUE 17
#define OFFSET_BITS 16

typedef struct Field {
    int length;
    uintptr_t alignment;
    Values *values, *sizes; /* NULL if no column needs them */
    const char *missing;    /* for rows that are older than the attribute */
    Datum missing_value;
} Field;

struct Encoder {
    const ScanColumn *columns;
    int column_count, field_count;
    Field *fields;
    Values **sources; /* by column */
    EncoderLimits limits;
    Allowance *allowance;
    int unfit_column;
    size_t text_bytes, largest_block_text;

    uint32 rows, capacity;
    int64 *locations; /* the block, above the offset */
    OffsetNumber greatest_offset;

    /* Of the page in hand. */
    size_t detoasted_bytes;
    HeapTupleHeader tuples[MaxHeapTuplesPerPage];
    const char *next[MaxHeapTuplesPerPage], *starts[MaxHeapTuplesPerPage];
};

static size_t clamped(size_t value, size_t least, size_t most) {
    return Min(Max(value, least), most);
}

/*
 * It counts the processes that could read rather than those that do, so that a load and a query
 * find the same values too long. Each holds a segment's text twice: as entries, and as a message.
 */
EncoderLimits encoder_limits(void) {
    size_t budget = (size_t)connection.board->host_budget;
    size_t share = budget / (Min(max_parallel_workers, max_worker_processes) + 1);

    return (EncoderLimits){clamped(share / 2 / BYTES_PER_VALUE, MEGA / 2, 16 * MEGA),
                           clamped(share / 8, MEGA, 16 * MEGA),
                           clamped(share / 4, Min(budget / 8, 16 * MEGA), 256 * MEGA)};
}

/* Returns the values that the column is written from. */
static Values *want_column(Field *field, TupleDesc descriptor, ScanColumn column) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, abs(column) - 1);
    bool is_sizes = column < 0 && has_size_column(attribute), is_null;
    Values **values = is_sizes ? &field->sizes : &field->values;

    if (!*values)
        *values = values_create(attribute, is_sizes);
    field->missing_value = getmissingattr(descriptor, abs(column), &is_null);
    if (!is_null)
        field->missing = attribute->attbyval ? (const char *)&field->missing_value
                                             : DatumGetPointer(field->missing_value);
    return *values;
}

Encoder *encoder_create(Relation relation, const ScanColumn *columns, int column_count,
                        EncoderLimits limits, Allowance *allowance) {
    /* A copy, since a rebuild of the relation's entry could free the missing values. */
    TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    Encoder *encoder = palloc0(sizeof *encoder);

    encoder->columns = columns;
    encoder->column_count = column_count;
    encoder->fields = palloc0(descriptor->natts * sizeof(Field));
    encoder->allowance = allowance;
    encoder->limits = limits;
    encoder->sources = palloc0(column_count * sizeof(Values *));
    encoder->capacity = MaxHeapTuplesPerPage;
    encoder->locations = palloc(encoder->capacity * sizeof(int64));
    for (int index = LOCATION_COLUMN + 1; index < column_count; index++) {
        int number = abs(columns[index]);
        encoder->sources[index] =
            want_column(&encoder->fields[number - 1], descriptor, columns[index]);
        encoder->field_count = Max(encoder->field_count, number);
    }
    for (int index = 0; index < encoder->field_count; index++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, index);
        encoder->fields[index].length = attribute->attlen;
        encoder->fields[index].alignment = att_align_nominal(1, attribute->attalign);
    }
    return encoder;
}

static pg_attribute_always_inline void find_fields(Encoder *encoder, int index, int count,
                                                   bool is_fixed, bool has_gaps) {
    const Field field = encoder->fields[index];

    for (int row = 0; row < count; row++) {
        HeapTupleHeader tuple = encoder->tuples[row];
        const char *start = encoder->next[row];

        if (has_gaps && index >= HeapTupleHeaderGetNatts(tuple)) {
            encoder->starts[row] = field.missing;
        } else if (has_gaps && (tuple->t_infomask & HEAP_HASNULL) &&
                   att_isnull(index, tuple->t_bits)) {
            encoder->starts[row] = NULL;
        } else {
            /* A varlena with a short header is not aligned, and padding is always zero. */
            if (is_fixed || field.length != -1 || !VARATT_NOT_PAD_BYTE(start))
                start += -(uintptr_t)start & (field.alignment - 1);
            encoder->starts[row] = start;
            encoder->next[row] =
                is_fixed ? start + field.length : att_addlength_pointer(start, field.length, start);
        }
    }
}

static void note_unfit_column(Encoder *encoder) {
    for (int index = 1; !encoder->unfit_column && index < encoder->column_count; index++)
        if (encoder->sources[index]->is_unfit)
            encoder->unfit_column = index;
}

static bool may_detoast(Encoder *encoder, size_t bytes) {
    Allowance *allowance = encoder->allowance;

    if (encoder->detoasted_bytes + bytes > encoder->limits.block_text)
        return false;
    encoder->detoasted_bytes += bytes;
    allowance->is_overdrawn = (double)pg_atomic_add_fetch_u64(allowance->detoasted_bytes,
                                                              (int64)bytes) > allowance->limit;
    return !allowance->is_overdrawn;
}

/* Returns the bytes of text that it added. */
static size_t append_values(Encoder *encoder, Values *values, int count) {
    size_t toasted = values_toasted_bytes(values, encoder->starts, count);
    int before = values->entries.bytes.len;

    if (toasted > 0 && !may_detoast(encoder, toasted))
        values->is_unfit = true;
    values_append(values, encoder->starts, count);
    return values->entries.bytes.len - before;
}

static void add_fields(Encoder *encoder, int count, bool has_gaps) {
    size_t text_bytes = 0;

    encoder->detoasted_bytes = 0;
    for (int index = 0; index < encoder->field_count; index++) {
        const Field *field = &encoder->fields[index];

        if (has_gaps)
            find_fields(encoder, index, count, field->length > 0, true);
        else if (field->length > 0)
            find_fields(encoder, index, count, true, false);
        else
            find_fields(encoder, index, count, false, false);
        if (field->values)
            text_bytes += append_values(encoder, field->values, count);
        if (field->sizes)
            values_append(field->sizes, encoder->starts, count);
    }
    encoder->text_bytes += text_bytes;
    encoder->largest_block_text = Max(encoder->largest_block_text, text_bytes);
}

void encoder_add_page(Encoder *encoder, BlockNumber block, Page page, const OffsetNumber *offsets,
                      int count) {
    bool has_gaps = false;

    if (count == 0)
        return;
    if (encoder->rows + count > encoder->capacity) {
        encoder->capacity *= 2;
        encoder->locations = repalloc(encoder->locations, encoder->capacity * sizeof(int64));
    }
    for (int row = 0; row < count; row++) {
        HeapTupleHeader tuple =
            (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, offsets[row]));

        encoder->locations[encoder->rows++] = (int64)block << OFFSET_BITS | offsets[row];
        encoder->tuples[row] = tuple;
        __builtin_prefetch((const char *)tuple + 64);
    }
    encoder->greatest_offset = Max(encoder->greatest_offset, offsets[count - 1]);
    for (int row = 0; encoder->field_count > 0 && row < count; row++) {
        HeapTupleHeader tuple = encoder->tuples[row];

        encoder->next[row] = (const char *)tuple + tuple->t_hoff;
        has_gaps |= (tuple->t_infomask & HEAP_HASNULL) ||
                    HeapTupleHeaderGetNatts(tuple) < encoder->field_count;
    }
    add_fields(encoder, count, has_gaps);
    note_unfit_column(encoder);
}

int encoder_unfit_column(const Encoder *encoder) {
    return encoder->unfit_column;
}

uint32 encoder_rows(const Encoder *encoder) {
    return encoder->rows;
}

double encoder_fullness(const Encoder *encoder) {
    return Max((double)(encoder->text_bytes - encoder->largest_block_text) /
                   (double)encoder->limits.segment_text,
               (double)encoder->rows * encoder->column_count /
                   (double)encoder->limits.segment_values);
}

static void write_locations(Encoder *encoder, StringInfo message) {
    ChunkHeader header = {.stride = encoder->greatest_offset + 1, .has_values = encoder->rows > 0};
    int64 *codes = encoder->locations;
    uint32 rows = encoder->rows;

    if (rows > 0)
        header.facts = (ColumnFacts){codes[0] >> OFFSET_BITS, codes[rows - 1] >> OFFSET_BITS};
    for (uint32 row = 0; row < rows; row++)
        codes[row] = ((codes[row] >> OFFSET_BITS) - header.facts.min) * header.stride +
                     (OffsetNumber)codes[row];
    write_codes(message, header, codes, rows, 0, rows > 0 ? codes[rows - 1] : 0);
}

void encoder_write(Encoder *encoder, StringInfo message) {
    write_locations(encoder, message);
    for (int index = LOCATION_COLUMN + 1; index < encoder->column_count; index++) {
        Values *values = encoder->sources[index];

        CHECK_FOR_INTERRUPTS();
        if (encoder->columns[index] > 0 || values->is_sizes)
            values_write(values, message);
        else
            values_write_scales(values, message);
    }
    note_unfit_column(encoder);
    for (int index = LOCATION_COLUMN + 1; index < encoder->column_count; index++)
        values_clear(encoder->sources[index]);
    encoder->rows = 0;
    encoder->greatest_offset = 0;
    encoder->text_bytes = encoder->largest_block_text = 0;
}
