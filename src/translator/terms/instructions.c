/* Turns a stage's terms into instructions, gives them registers, and writes the message. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/client/transfer.h"
#include "src/translator/translator.h"

#define BUCKETS 64
#define MAX_TERM_SIZE_OVER_REGISTERS 4

/* An instruction whose register operands are still the numbers of other drafts. */
typedef struct Draft {
    Instruction instruction;
    Term *term;
    int number, last_use; /* of its register; 0 if it needs none */
    struct Draft *next_in_bucket;
} Draft;

typedef struct Compiler {
    Translator *translator;
    const Stage *stage;
    List *drafts, *tables;
    List *filters;        /* the statements of that kind so far */
    Bitmapset *on_demand; /* of the tables */
    Draft *buckets[BUCKETS];
} Compiler;

static Draft *add_draft(Compiler *compiler, int opcode, Term *const *operands, int index);

/* The same operation on its two operands in the other order, or -1. */
static int swapped_opcode(int opcode) {
    return opcode == OP_SUBTRACT        ? OP_SUBTRACT_FROM
           : opcode == OP_SUBTRACT_FROM ? OP_SUBTRACT
           : is_commutative(opcode)     ? opcode
                                        : -1;
}

static int table_index(Compiler *compiler, const TermTable *table) {
    ListCell *cell;

    foreach (cell, compiler->tables)
        if (lfirst(cell) == table)
            return foreach_current_index(cell);
    if (is_cheaper_on_demand(compiler->translator, compiler->stage, compiler->filters, table))
        compiler->on_demand = bms_add_member(compiler->on_demand, list_length(compiler->tables));
    compiler->tables = lappend(compiler->tables, (void *)table);
    return list_length(compiler->tables) - 1;
}

static Draft *find_draft(Compiler *compiler, Term *term) {
    Draft *draft = compiler->buckets[term->hash % BUCKETS];

    while (draft && !terms_equal(draft->term, term))
        draft = draft->next_in_bucket;
    return draft;
}

static Draft *draft_of(Compiler *compiler, Term *term) {
    Draft *draft = find_draft(compiler, term), **bucket = &compiler->buckets[term->hash % BUCKETS];
    Term *a = term->operands[0], *b = term->operands[1], *c = term->operands[2];

    if (draft)
        return draft;
    /* The first operand is the cheap one if it is the latest result. */
    if (swapped_opcode(term->opcode) >= 0 && !is_constant(b) &&
        (is_constant(a) || find_draft(compiler, a) || a->size < b->size))
        draft = add_draft(compiler, swapped_opcode(term->opcode), (Term *[3]){b, a}, 0);
    else if (term->opcode == OP_SELECT && !is_constant(c) && !find_draft(compiler, c) &&
             (is_constant(b) || find_draft(compiler, b)))
        draft = add_draft(compiler, OP_UNLESS, (Term *[3]){c, a, b}, 0);
    else
        draft = add_draft(compiler, term->opcode, term->operands, term->index);
    if (term->table) {
        draft->instruction.index = table_index(compiler, term->table);
        if (bms_is_member(draft->instruction.index, compiler->on_demand))
            draft->instruction.opcode = OP_TEXT;
    }
    draft->term = term;
    draft->next_in_bucket = *bucket;
    return *bucket = draft;
}

static Draft *add_draft(Compiler *compiler, int opcode, Term *const *operands, int index) {
    Draft *draft = palloc0(sizeof *draft), *inputs[3] = {0};
    Instruction *instruction = &draft->instruction;

    if (stack_is_too_deep())
        decline(compiler->translator, "the query is too long");
    *instruction = (Instruction){.opcode = opcode, .target = NO_REGISTER, .index = index};
    /* The first comes last, unless it is long: the others' registers would be held meanwhile. */
    if (operands[0] && operands[0]->size > MAX_TERM_SIZE_OVER_REGISTERS)
        draft_of(compiler, operands[0]);
    for (int operand = 3; operand-- > 0;)
        if (operands[operand] && is_constant(operands[operand]))
            instruction->operands[operand] = operands[operand]->low;
        else if (operands[operand])
            inputs[operand] = draft_of(compiler, operands[operand]);

    draft->number = list_length(compiler->drafts);
    if (inputs[1] && inputs[1]->number == draft->number - 1 && swapped_opcode(opcode) >= 0) {
        Draft *latest = inputs[1];
        instruction->opcode = swapped_opcode(opcode);
        instruction->operands[1] = instruction->operands[0];
        inputs[1] = inputs[0];
        inputs[0] = latest;
    }
    for (int operand = 0; operand < 3; operand++) {
        if (!inputs[operand])
            continue;
        bool is_latest = operand == 0 && inputs[0]->number == draft->number - 1;
        instruction->kinds[operand] = is_latest ? OPERAND_PREVIOUS : OPERAND_REGISTER;
        instruction->operands[operand] = inputs[operand]->number;
        if (!is_latest)
            inputs[operand]->last_use = draft->number;
    }
    if (draft->number == MAX_INSTRUCTIONS)
        decline(compiler->translator, "the query is too long");
    compiler->drafts = lappend(compiler->drafts, draft);
    return draft;
}

static void add_statement(Compiler *compiler, const Statement *statement) {
    Term *term = statement->term;

    if (statement->opcode == OP_FILTER_RANGE) {
        Term *operands[3] = {constant(statement->range.low), constant(statement->range.high),
                             constant(statement->is_outside)};
        add_draft(compiler, OP_FILTER_RANGE, operands, statement->index);
    } else if (statement->opcode == OP_KEY_WORD) {
        Draft *draft = is_constant(term) ? NULL : draft_of(compiler, term);
        if (!draft || draft->instruction.target != NO_REGISTER)
            draft = add_draft(compiler, OP_OR, (Term *[3]){term}, 0);
        draft->instruction.target = statement->index;
    } else {
        bool has_bound = statement->opcode == OP_WRITE && term->low >= 0;
        add_draft(compiler, statement->opcode,
                  (Term *[3]){term, constant(has_bound ? term->high : 0)}, statement->index);
    }
    if (statement->opcode == OP_FILTER || statement->opcode == OP_FILTER_RANGE)
        compiler->filters = lappend(compiler->filters, (void *)statement);
}

/* Ranges of columns are the cheapest filters. No filter may pass a check, and hide its error. */
static void add_statements(Compiler *compiler, List *statements) {
    List *postponed = NIL;
    ListCell *cell, *filter;

    foreach (cell, statements) {
        Statement *statement = lfirst(cell);
        if (statement->opcode == OP_FILTER) {
            postponed = lappend(postponed, statement);
            continue;
        }
        if (statement->opcode != OP_FILTER_RANGE) {
            foreach (filter, postponed)
                add_statement(compiler, lfirst(filter));
            postponed = NIL;
        }
        add_statement(compiler, statement);
    }
}

/* Returns the number of registers. The first `reserved` are a hash sink's key. */
static uint32 assign_registers(Compiler *compiler, uint32 reserved) {
    int busy_until[MAX_REGISTERS];
    uint32 count = reserved;
    ListCell *cell;

    foreach (cell, compiler->drafts) {
        Draft *draft = lfirst(cell);
        Instruction *instruction = &draft->instruction;
        uint32 chosen = reserved;

        for (int operand = 0; operand < 3; operand++)
            if (instruction->kinds[operand] == OPERAND_REGISTER)
                instruction->operands[operand] =
                    ((Draft *)list_nth(compiler->drafts, (int)instruction->operands[operand]))
                        ->instruction.target;
        if (draft->last_use == 0 || instruction->target != NO_REGISTER)
            continue;
        while (chosen < count && busy_until[chosen] > draft->number)
            chosen++;
        if (chosen >= MAX_REGISTERS)
            decline(compiler->translator, "the query is too long");
        count = Max(count, chosen + 1);
        busy_until[chosen] = draft->last_use;
        instruction->target = chosen;
    }
    return count;
}

static Part table_contents(const TermTable *table) {
    return (Part){(void *)table->contents, table_contents_size(table->kind, table->count)};
}

Part compile_stage(Translator *translator, const Stage *stage, StageHeader header) {
    Compiler compiler = {translator, stage};
    ListCell *cell;

    add_statements(&compiler, stage->statements);
    header.registers =
        assign_registers(&compiler, header.sink.kind == SINK_HASH ? header.sink.key_words : 0);
    header.length = list_length(compiler.drafts);
    header.table_count = list_length(compiler.tables);

    size_t offset = sizeof header + header.length * sizeof(Instruction) +
                    header.table_count * sizeof(TableSpec);
    size_t size = offset;
    foreach (cell, compiler.tables)
        size += round_up(table_contents(lfirst(cell)).size, 8);
    if (size > MAX_MESSAGE_SIZE / 2 || header.table_count > MAX_LOOKUP_TABLES)
        decline(translator, "the query's lookup tables are too large");

    char *message = palloc0(size), *next = mempcpy(message, &header, sizeof header);
    foreach (cell, compiler.drafts)
        next = mempcpy(next, &((Draft *)lfirst(cell))->instruction, sizeof(Instruction));
    foreach (cell, compiler.tables) {
        const TermTable *table = lfirst(cell);
        Part contents = table_contents(table);
        TableSpec spec =
            specify_table(translator, table,
                          bms_is_member(foreach_current_index(cell), compiler.on_demand), offset);
        next = mempcpy(next, &spec, sizeof spec);
        memcpy(message + offset, contents.data, contents.size);
        offset += round_up(contents.size, 8);
    }
    return (Part){message, size};
}
