#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "src/compat.h"
#include "src/translator/text/text.h"

/* Long values leave most codes of a request unanswered, and those are sent again. */
#define MAX_REQUESTED_CODES 8192

typedef struct Label {
    Part entry;
    uint32 number : 31, status : 1;
    uint32 hash;
} Label;

/* Growing a large index is long work, and this is called for each label that moves. */
static inline uint32 *stored_hash(Label *label) {
    CHECK_FOR_INTERRUPTS();
    return &label->hash;
}

#define SH_PREFIX label_index
#define SH_ELEMENT_TYPE Label
#define SH_KEY_TYPE Part
#define SH_KEY entry
#define SH_HASH_KEY(table, key) hash_bytes((key).data, (int)(key).size)
#define SH_EQUAL(table, a, b) ((a).size == (b).size && memcmp((a).data, (b).data, (a).size) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, label) (*stored_hash(label))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct Labels {
    label_index_hash *index;
    List *entries; /* by number: a varlena of the label's bytes */
};

static Part entry_of(const Datum *value, int16 length) {
    if (length > 0)
        return (Part){length <= (int)sizeof *value ? (void *)value : DatumGetPointer(*value),
                      length};
    struct varlena *whole = PG_DETOAST_DATUM_PACKED(*value);
    return (Part){VARDATA_ANY(whole), VARSIZE_ANY_EXHDR(whole)};
}

Part dictionary_entry(const Datum *value, Oid type) {
    return entry_of(value, get_typlen(type));
}

static Datum label_value(const Translator *translator, uint32 number, int16 length) {
    struct varlena *entry = list_nth(translator->labels->entries, (int)number);
    Datum value = 0;

    CHECK_FOR_INTERRUPTS();
    if (length < 0 || length > (int)sizeof value)
        return PointerGetDatum(length < 0 ? (char *)entry : VARDATA(entry));
    memcpy(&value, VARDATA(entry), length);
    return value;
}

uint32 label_of(Translator *translator, Datum value, Oid type) {
    Part entry = dictionary_entry(&value, type);
    bool is_known;

    if (!translator->labels) {
        translator->labels = palloc0(sizeof(Labels));
        translator->labels->index = label_index_create(CurrentMemoryContext, 16, NULL);
    }
    Labels *labels = translator->labels;
    Label *label = label_index_insert(labels->index, entry, &is_known);
    if (!is_known) {
        struct varlena *copy = arena_varlena(&translator->arena, entry.data, entry.size);
        label->entry.data = VARDATA(copy);
        label->number = list_length(labels->entries);
        labels->entries = lappend(labels->entries, copy);
    }
    return label->number;
}

Datum keep_as_label(Translator *translator, Datum value, Oid type) {
    return label_value(translator, label_of(translator, value, type), get_typlen(type));
}

uint32 *find_codes(Translator *translator, int column, const Datum *values, int count, Oid type) {
    uint32 *codes = palloc(sizeof *codes * count), size = translator->facts[column].dictionary_size;
    Part *entries = palloc(sizeof *entries * count);
    int16 length = get_typlen(type);

    for (int index = 0; index < count; index++)
        entries[index] = entry_of(&values[index], length);
    if (size > 0 && count > 0)
        require_done(translator,
                     table_scan_find_codes(translator->scan, column, entries, count, codes));
    /* The dictionary may have grown since the scan began. */
    for (int index = 0; index < count; index++)
        if (size == 0 || codes[index] >= size)
            codes[index] = NO_CODE;
    return codes;
}

Value recode(Translator *translator, Value value, int column) {
    if (value.dictionary != column && value.dictionary != 0)
        decline(translator, "an expression mixes text of two columns");
    if (value.dictionary == column || is_always(value.null, true)) {
        value.dictionary = column;
        return value;
    }

    int first = (int)value.term->low, count = (int)value.term->high - first + 1;
    Datum *values = palloc(sizeof *values * count);
    int64 *recoded = palloc(sizeof *recoded * count);
    int16 length = get_typlen(value.type);
    for (int index = 0; index < count; index++)
        values[index] = label_value(translator, first + index, length);
    const uint32 *codes = find_codes(translator, column, values, count, value.type);
    int64 size = translator->facts[column].dictionary_size;
    for (int index = 0; index < count; index++)
        recoded[index] = codes[index] != NO_CODE ? codes[index] : size + first + index;
    /* The bounds must not tell which of the labels the dictionary has. */
    value.term = term_from_table(OP_LOOKUP, table_of_entries(recoded, count),
                                 with_constant(OP_SUBTRACT, value.term, first), 0,
                                 Max(size + value.term->high, 1));
    value.term->reads_codes = true;
    value.has_labels = true;
    value.dictionary = column;
    return value;
}

uint32 decode_first_codes(Translator *translator, const Value *value, const uint32 *codes,
                          uint32 count, Datum *values) {
    uint32 size = value->dictionary ? translator->facts[value->dictionary].dictionary_size : 0;
    uint32 *stored = palloc(sizeof *stored * (count = Min(count, MAX_REQUESTED_CODES)));
    uint32 stored_count = 0;
    int16 length = get_typlen(value->type);

    for (uint32 index = 0; index < count; index++)
        if (codes[index] < size)
            stored[stored_count++] = codes[index];
    uint32 fetched = stored_count;
    if (stored_count > 0)
        require_done(translator,
                     table_scan_fetch_values(translator->scan, value->dictionary, value->type,
                                             stored, &fetched, &translator->arena, values));
    while (stored_count > fetched)
        stored_count -= codes[--count] < size;
    /* Backwards, so that the fetched values can move up in place. */
    for (uint32 index = count; index-- > 0;)
        values[index] = codes[index] < size ? values[--stored_count]
                        : codes[index] == NO_CODE
                            ? (Datum)0
                            : label_value(translator, codes[index] - size, length);
    pfree(stored);
    return count;
}
