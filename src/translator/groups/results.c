#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "src/client/transfer.h"
#include "src/translator/groups/results.h"
#include "src/translator/text/text.h"

/* Enough that round trips do not count, and few enough that the texts stay in the CPU's cache. */
#define DECODED_AT_ONCE 8192

static GroupRow spooled_group(const SpooledGroups *groups, uint64 index) {
    const uint64 *words = spooled_row(&groups->rows, index);
    return (GroupRow){(int64)words[0], words + groups->has_slots};
}

void settle_doubts(Translator *translator, List *doubts, const SpooledGroups *groups) {
    Term *any = any_of(doubts);

    for (uint64 group = 0; group < groups->rows.count && !is_always(any, false); group++) {
        GroupRow row = spooled_group(groups, group);
        CHECK_FOR_INTERRUPTS();
        if (term_evaluate(any, &row))
            decline(translator,
                    "equal values are written differently, like 1.0 and 1.00, or 0 and -0");
    }
}

/* A datum in a spool is its size, then what datumSerialize makes of it. */
static void write_datums(Translator *translator, Spool *spool, Oid type, const uint32 *codes,
                         const Datum *values, int count) {
    size_t size = 0;
    int16 length;
    bool by_value;

    get_typlenbyval(type, &length, &by_value);
    for (int index = 0; index < count; index++)
        size += sizeof(uint32) +
                datumEstimateSpace(values[index], codes[index] == NO_CODE, by_value, length);
    require_done(translator, spool_has_room(spool, size));

    char *bytes = MemoryContextAllocHuge(CurrentMemoryContext, size), *next = bytes;
    for (int index = 0; index < count; index++) {
        char *start = next += sizeof(uint32);
        datumSerialize(values[index], codes[index] == NO_CODE, by_value, length, &next);
        memcpy(start - sizeof(uint32), &(uint32){next - start}, sizeof(uint32));
    }
    spool_write(spool, bytes, size);
}

static void decode_batch(Translator *translator, const Output *output, ResultColumn *column,
                         uint64 first, int count) {
    uint32 *codes = palloc(sizeof *codes * count);

    for (int index = 0; index < count; index++) {
        GroupRow row = spooled_group(&column->groups, first + index);
        codes[index] = term_evaluate(output->value.null, &row)
                           ? NO_CODE
                           : (uint32)term_evaluate(output->value.term, &row);
    }
    Datum *values = decode_codes(translator, &output->value, codes, count);
    if (output->function_of_value)
        evaluate_on_values(translator, output->function_of_value, codes, count, values, NULL);
    write_datums(translator, column->decoded, output->value.type, codes, values, count);
}

static void decode_column(Translator *translator, const Output *output, ResultColumn *column) {
    const Arena arena = translator->arena;
    uint64 count = column->groups.rows.count;
    MemoryContext batch =
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg decoding", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(batch);

    column->decoded = spool_create(translator->results);
    for (uint64 first = 0; first < count; first += DECODED_AT_ONCE) {
        CHECK_FOR_INTERRUPTS();
        translator->arena = (Arena){0};
        decode_batch(translator, output, column, first, (int)Min(count - first, DECODED_AT_ONCE));
        MemoryContextReset(batch);
    }
    translator->arena = arena;
    MemoryContextDelete(MemoryContextSwitchTo(outer));
}

/* Only a code's term has a lookup table, and those are decoded instead. */
static Term *copy_term(const Term *term) {
    if (!term)
        return NULL;
    Term *copy = palloc(sizeof *copy);

    check_stack_depth();
    *copy = (Term){term->opcode, .index = term->index, .low = term->low, .high = term->high};
    for (int operand = 0; operand < 3 && !is_constant(term); operand++)
        copy->operands[operand] = copy_term(term->operands[operand]);
    return copy;
}

static Limbs copy_limbs(Limbs limbs) {
    Limbs copy = {NIL, list_copy(limbs.shifts)};
    ListCell *cell;

    foreach (cell, limbs.terms)
        copy.terms = lappend(copy.terms, copy_term(lfirst(cell)));
    return copy;
}

static Output copy_output(Output output) {
    Term **terms[] = {&output.value.term, &output.value.null, &output.value.display_scale,
                      &output.count,      &output.least,      &output.greatest};

    for (size_t index = 0; index < lengthof(terms); index++)
        *terms[index] = copy_term(*terms[index]);
    output.sum = copy_limbs(output.sum);
    output.squares = copy_limbs(output.squares);
    return output;
}

ResultColumn keep_column(Translator *translator, const Output *output, SpooledGroups groups) {
    ResultColumn column = {groups};

    if (!output->finish && type_encoding(output->value.type) == ENCODING_DICTIONARY) {
        decode_column(translator, output, &column);
        return column;
    }
    MemoryContext outer = MemoryContextSwitchTo(translator->results->context);
    column.output = copy_output(*output);
    MemoryContextSwitchTo(outer);
    return column;
}

static Datum read_decoded(ResultColumn *column, uint64 group, bool *is_null) {
    size_t offset = group == 0 ? 0 : column->next_decoded;
    uint32 size;

    memcpy(&size, spool_read(column->decoded, offset, sizeof size), sizeof size);
    column->next_decoded = offset + sizeof size + size;
    return datumRestore(&(char *){(char *)spool_read(column->decoded, offset + sizeof size, size)},
                        is_null);
}

Datum read_result_column(ResultColumn *column, uint64 group, bool *is_null) {
    if (column->decoded)
        return read_decoded(column, group, is_null);

    const Output *output = &column->output;
    GroupRow row = spooled_group(&column->groups, group);
    if ((*is_null = term_evaluate(output->value.null, &row)))
        return (Datum)0;
    return output->finish ? output->finish(output, &row) : value_datum(&output->value, &row);
}
