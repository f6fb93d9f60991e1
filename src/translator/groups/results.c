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
static void write_datum(Translator *translator, Spool *spool, StringInfo buffer, Datum value,
                        bool is_null, bool by_value, int16 length) {
    uint32 size = (uint32)datumEstimateSpace(value, is_null, by_value, length);

    require_done(translator, spool_has_room(spool, sizeof size + size));
    enlargeStringInfo(buffer, (int)(sizeof size + size));
    char *next = mempcpy(buffer->data, &size, sizeof size);
    datumSerialize(value, is_null, by_value, length, &next);
    spool_write(spool, buffer->data, sizeof size + size);
}

/* Returns how many of the codes it took. */
static uint32 decode_batch(Translator *translator, const Output *output, Spool *spool,
                           const uint32 *codes, uint32 count) {
    Datum *values = palloc(sizeof *values * count);
    StringInfo buffer = makeStringInfo();
    int16 length;
    bool by_value;

    count = decode_first_codes(translator, &output->value, codes, count, values);
    if (output->function_of_value)
        evaluate_on_values(translator, output->function_of_value, codes, count, values, NULL);
    get_typlenbyval(output->value.type, &length, &by_value);
    for (uint32 index = 0; index < count; index++)
        write_datum(translator, spool, buffer, values[index], codes[index] == NO_CODE, by_value,
                    length);
    return count;
}

static uint32 code_of_group(const Value *value, GroupRow row) {
    return term_evaluate(value->null, &row) ? NO_CODE : (uint32)term_evaluate(value->term, &row);
}

static void decode_column(Translator *translator, const Output *output, ResultColumn *column) {
    const Arena arena = translator->arena;
    uint64 count = column->groups.rows.count;
    uint32 *codes = palloc(sizeof *codes * Min(count, DECODED_AT_ONCE));
    MemoryContext batch =
        AllocSetContextCreate(CurrentMemoryContext, "gpuagg decoding", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(batch);

    column->decoded = spool_create(translator->results);
    for (uint64 first = 0; first < count; first += DECODED_AT_ONCE) {
        uint32 held = (uint32)Min(count - first, DECODED_AT_ONCE);

        for (uint32 index = 0; index < held; index++)
            codes[index] =
                code_of_group(&output->value, spooled_group(&column->groups, first + index));
        for (uint32 done = 0; done < held;) {
            CHECK_FOR_INTERRUPTS();
            translator->arena = (Arena){0};
            done += decode_batch(translator, output, column->decoded, codes + done, held - done);
            MemoryContextReset(batch);
        }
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
