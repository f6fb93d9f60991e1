/* It deforms a page one attribute at a time, so that each loop has one kind of work. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "src/compat.h"
#include "src/cache/encoder.h"

#define MAX_TEXT_BYTES ((size_t)512 << 20)
#define LARGE_TEXT_BYTES ((size_t)16 << 20)
#define OFFSET_BITS 16

typedef struct Field {
    int length;
    uintptr_t alignment;
    Values *values;      /* NULL if no column needs it */
    const char *missing; /* for rows that are older than the attribute */
    Datum missing_value;
} Field;

struct Encoder {
    const ScanColumn *columns;
    int column_count, field_count;
    Field *fields;
    Allowance *allowance;
    int unfit_column;

    uint32 rows, capacity;
    int64 *locations; /* the block, above the offset */
    OffsetNumber greatest_offset;

    /* Of the page in hand. */
    HeapTupleHeader tuples[MaxHeapTuplesPerPage];
    const char *next[MaxHeapTuplesPerPage], *starts[MaxHeapTuplesPerPage];
};

static void want_field(Field *field, TupleDesc descriptor, int number) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, number - 1);
    bool is_null;

    field->values = values_create(attribute);
    field->missing_value = getmissingattr(descriptor, number, &is_null);
    if (!is_null)
        field->missing = attribute->attbyval ? (const char *)&field->missing_value
                                             : DatumGetPointer(field->missing_value);
}

Encoder *encoder_create(Relation relation, const ScanColumn *columns, int column_count,
                        Allowance *allowance) {
    /* A copy, since a rebuild of the relation's entry could free the missing values. */
    TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(relation));
    Encoder *encoder = palloc0(sizeof *encoder);

    encoder->columns = columns;
    encoder->column_count = column_count;
    encoder->fields = palloc0(descriptor->natts * sizeof(Field));
    encoder->allowance = allowance;
    allowance->text_room = MAX_TEXT_BYTES;
    encoder->capacity = MaxHeapTuplesPerPage;
    encoder->locations = palloc(encoder->capacity * sizeof(int64));
    for (int index = 0; index < column_count; index++) {
        int number = abs(columns[index]);
        if (number > 0 && !encoder->fields[number - 1].values)
            want_field(&encoder->fields[number - 1], descriptor, number);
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
        if (encoder->fields[abs(encoder->columns[index]) - 1].values->is_unfit)
            encoder->unfit_column = index;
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

    for (int index = 0; index < encoder->field_count; index++) {
        const Field *field = &encoder->fields[index];

        if (has_gaps)
            find_fields(encoder, index, count, field->length > 0, true);
        else if (field->length > 0)
            find_fields(encoder, index, count, true, false);
        else
            find_fields(encoder, index, count, false, false);
        if (field->values)
            values_append(field->values, encoder->starts, count, encoder->allowance);
    }
    note_unfit_column(encoder);
}

int encoder_unfit_column(const Encoder *encoder) {
    return encoder->unfit_column;
}

uint32 encoder_rows(const Encoder *encoder) {
    return encoder->rows;
}

bool encoder_is_large(const Encoder *encoder) {
    return MAX_TEXT_BYTES - encoder->allowance->text_room > LARGE_TEXT_BYTES;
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
        ScanColumn column = encoder->columns[index];
        Values *values = encoder->fields[abs(column) - 1].values;

        CHECK_FOR_INTERRUPTS();
        if (column > 0)
            values_write(values, message);
        else
            values_write_scales(values, message);
    }
    note_unfit_column(encoder);
    for (int index = 0; index < encoder->field_count; index++)
        if (encoder->fields[index].values)
            values_clear(encoder->fields[index].values);
    encoder->rows = 0;
    encoder->greatest_offset = 0;
    encoder->allowance->text_room = MAX_TEXT_BYTES;
}
