#include "postgres.h"

#include "src/translator/groups/key_packing.h"

/* Of a word with several fields. One field alone can take all 64. */
#define SHARED_WORD_BITS 63

/* A key, or half of one that can have any value, as a digit of a mixed-radix number. */
typedef struct Field {
    Term *term;

    int64 weight;
    Term *unpacked;
} Field;

static uint64 span_of(const Term *term) {
    return (uint64)term->high - (uint64)term->low;
}

static Field *find_field(List *fields, Term *term) {
    ListCell *cell;

    foreach (cell, fields)
        if (terms_equal(((Field *)lfirst(cell))->term, term))
            return lfirst(cell);
    return NULL;
}

static List *parts_of(Term *key) {
    return span_of(key) < UINT64_MAX ? list_make1(key)
                                     : list_make2(with_constant(OP_SHIFT_RIGHT, key, 32),
                                                  with_constant(OP_AND, key, PG_UINT32_MAX));
}

/* Constants and repeated keys need none. */
static List *split_into_fields(List *keys) {
    List *fields = NIL;
    ListCell *key, *part;

    foreach (key, keys)
        foreach (part, parts_of(lfirst(key)))
            if (!is_constant(lfirst(part)) && !find_field(fields, lfirst(part))) {
                fields = lappend(fields, palloc0(sizeof(Field)));
                ((Field *)llast(fields))->term = lfirst(part);
            }
    return fields;
}

double key_space(List *keys) {
    double combinations = 1;
    ListCell *cell;

    foreach (cell, split_into_fields(keys))
        combinations *= (double)span_of(((Field *)lfirst(cell))->term) + 1;
    return combinations;
}

bool keys_read_codes(List *keys) {
    ListCell *cell;

    foreach (cell, keys)
        if (((Term *)lfirst(cell))->reads_codes)
            return true;
    return false;
}

/* Powers of two unpack faster, where empty slots do not cost. */
static int64 radix_of(const Field *field, bool is_dense) {
    uint64 span = span_of(field->term);
    return (int64)(is_dense ? span : low_bits(bit_length(span))) + 1;
}

/* Adds a word of these fields, and finds how they unpack. */
static void pack_word(List *fields, bool is_dense, PackedKeys *packed) {
    int64 weight = 1, first = !is_dense, offset = first, greatest = 0;
    Term *stored = is_dense ? group_slot() : group_word(list_length(packed->words));
    ListCell *cell;

    for (int index = list_length(fields); index-- > 0;) {
        Field *field = list_nth(fields, index);
        field->weight = weight;
        offset = WRAPPING(offset, -, WRAPPING(field->term->low, *, weight));
        greatest = WRAPPING(greatest, +, WRAPPING(span_of(field->term), *, weight));
        weight *= index > 0 ? radix_of(field, is_dense) : 1;
    }

    Term *word = constant(offset), *number = with_constant(OP_SUBTRACT, stored, first);
    if (greatest >= 0)
        number = term_assume(number, 0, greatest);
    foreach (cell, fields) {
        Field *field = lfirst(cell);
        Term *digit = floor_divide(number, field->weight);
        if (foreach_current_index(cell) > 0)
            digit = floor_remainder(digit, radix_of(field, is_dense));
        field->unpacked = term_assume(with_constant(OP_ADD, digit, field->term->low),
                                      field->term->low, field->term->high);
        word = field->weight == 1
                   ? binary(OP_ADD, field->term, word)
                   : term_apply(OP_MULTIPLY_ADD, field->term, constant(field->weight), word);
    }
    packed->words = lappend(packed->words, is_dense ? term_assume(word, 0, greatest) : word);
}

static Term *unpack_key(List *fields, Term *key) {
    List *parts = parts_of(key);

    if (is_constant(key))
        return key;
    Term *unpacked = find_field(fields, linitial(parts))->unpacked;
    if (list_length(parts) == 2)
        unpacked = term_apply(OP_MULTIPLY_ADD, unpacked, constant(INT64_C(1) << 32),
                              find_field(fields, lsecond(parts))->unpacked);
    return term_assume(unpacked, key->low, key->high);
}

PackedKeys pack_keys(List *keys, bool is_dense) {
    List *fields = split_into_fields(keys), *in_word = NIL;
    PackedKeys packed = {0};
    ListCell *cell;
    int bits = 0;

    foreach (cell, fields) {
        int more = is_dense ? 0 : bit_length(span_of(((Field *)lfirst(cell))->term));
        if (in_word && bits + more > SHARED_WORD_BITS) {
            pack_word(in_word, is_dense, &packed);
            in_word = NIL;
            bits = 0;
        }
        in_word = lappend(in_word, lfirst(cell));
        bits += more;
    }
    pack_word(in_word, is_dense, &packed);
    foreach (cell, keys)
        packed.keys = lappend(packed.keys, unpack_key(fields, lfirst(cell)));
    return packed;
}
