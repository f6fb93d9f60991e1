#include "postgres.h"

#include "miscadmin.h"

#include "src/translator/terms/term.h"

static Term *make_term(Term term) {
    Term *made = palloc(sizeof *made);
    uint64 hash = term.low;

    term.size = !is_constant(&term);
    if (!is_constant(&term)) {
        hash = mix_bits((uint64)term.opcode << 32 | term.index) + (uintptr_t)term.table + term.tag;
        for (int operand = 0; operand < 3 && term.operands[operand]; operand++) {
            hash = mix_bits(hash) + term.operands[operand]->hash;
            term.reads_codes |= term.operands[operand]->reads_codes;
            term.size = Min(term.size + term.operands[operand]->size, MAX_INSTRUCTIONS);
        }
    }
    *made = term;
    made->hash = (uint32)(mix_bits(hash) >> 32);
    return made;
}

Term *constant(int64 value) {
    static Term truth_values[2];

    if (value != 0 && value != 1)
        return make_term((Term){.low = value, .high = value});
    if (truth_values[1].low == 0)
        for (int truth = 0; truth < 2; truth++)
            truth_values[truth] = *make_term((Term){.low = truth, .high = truth});
    return &truth_values[value];
}

Term *term_input(int opcode, int index, Term *operand, int64 low, int64 high) {
    return make_term((Term){opcode, {operand}, index, .low = low, .high = high});
}

Term *term_from_table(int opcode, const TermTable *table, Term *place, int64 low, int64 high) {
    return make_term((Term){opcode, {place}, .table = table, .low = low, .high = high});
}

Term *term_assume(Term *term, int64 low, int64 high) {
    Term narrower = *term;

    if (low <= term->low && term->high <= high)
        return term;
    narrower.low = Max(low, term->low);
    narrower.high = Min(high, term->high);
    /* Without a possible value, no row can depend on it. */
    if (narrower.low >= narrower.high)
        return constant(Min(narrower.low, high));
    narrower.twin = term;
    return make_term(narrower);
}

Term *opaque_test(int opcode, Term *a, int64 b, int64 c, uint32 tag) {
    return make_term((Term){opcode, {a, constant(b), constant(c)}, .high = 1, .tag = tag});
}

bool terms_equal(Term *a, Term *b) {
    if (!a || !b || a->hash != b->hash)
        return a == b;
    if (is_constant(a) || is_constant(b))
        return a->low == b->low && a->high == b->high;
    while (a->twin)
        a = a->twin;
    while (b->twin)
        b = b->twin;
    if (a == b)
        return true;

    if (stack_is_too_deep() || a->opcode != b->opcode || a->index != b->index ||
        a->table != b->table || a->tag != b->tag)
        return false;
    for (int operand = 0; operand < 3; operand++)
        if (!terms_equal(a->operands[operand], b->operands[operand]))
            return false;
    b->twin = a; /* or shared operands would be compared again and again */
    return true;
}

void exact_bounds(int opcode, const Term *a, const Term *b, __int128 *low, __int128 *high) {
    for (int corner = 0; corner < 4; corner++) {
        __int128 x = corner & 1 ? a->high : a->low, y = corner & 2 ? b->high : b->low;
        __int128 value = opcode == OP_ADD ? x + y : opcode == OP_SUBTRACT ? x - y : x * y;
        *low = corner == 0 ? value : Min(*low, value);
        *high = corner == 0 ? value : Max(*high, value);
    }
}

static bool is_truth_value(const Term *term) {
    return term->low >= 0 && term->high <= 1;
}

static void set_bounds(Term *term, int64 low, int64 high) {
    term->low = low;
    term->high = high;
}

static bool rises_with_operand(const Term *term) {
    const Term *a = term->operands[0], *b = term->operands[1];

    switch (term->opcode) {
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
    case OP_FLOOR_DIVIDE_SMALL:
    case OP_SHIFT_RIGHT:
        return is_constant(b) && b->low > 0;
    case OP_MONTH_OF_DAY:
        return a->low >= FIRST_ORDINARY_DAY && a->high <= LAST_ORDINARY_DAY;
    case OP_FIRST_DAY_OF_MONTH:
        return a->low >= month_of_day(FIRST_ORDINARY_DAY) &&
               a->high <= month_of_day(LAST_ORDINARY_DAY);
    case OP_INTEGER_TO_FLOAT:
    case OP_INTEGER_TO_REAL:
        return true;
    case OP_WIDEN_REAL: /* but not among the NaNs that no value has */
        return a->low >= float32_to_ordered(-INFINITY) && a->high <= ORDERED_NAN32;
    default:
        return false;
    }
}

static void find_bounds(Term *term) {
    const Term *a = term->operands[0], *b = term->operands[1], *c = term->operands[2];
    __int128 low, high;

    set_bounds(term, INT64_MIN, INT64_MAX);
    if (rises_with_operand(term)) {
        term->is_monotonic = true;
        set_bounds(term, apply_operation(term->opcode, a->low, b->low, 0),
                   apply_operation(term->opcode, a->high, b->low, 0));
        return;
    }
    switch (term->opcode) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        exact_bounds(term->opcode, a, b, &low, &high);
        if (low >= INT64_MIN && high <= INT64_MAX) {
            set_bounds(term, (int64)low, (int64)high);
            term->is_monotonic = is_constant(b) && (term->opcode != OP_MULTIPLY || b->low > 0);
        }
        break;
    case OP_DIVIDE:
        if (a->low >= 0 && b->low >= 0)
            set_bounds(term, 0, a->high);
        else if (a->low > INT64_MIN)
            set_bounds(term, Min(a->low, -a->high), Max(-a->low, a->high));
        break;
    case OP_AND:
        if (a->low >= 0 || b->low >= 0)
            set_bounds(term, 0,
                       Min(a->low >= 0 ? a->high : INT64_MAX, b->low >= 0 ? b->high : INT64_MAX));
        break;
    case OP_OR:
    case OP_XOR:
        if (a->low >= 0 && b->low >= 0)
            set_bounds(term, 0, (int64)low_bits(bit_length(a->high | b->high)));
        break;
    case OP_MIN:
        set_bounds(term, Min(a->low, b->low), Min(a->high, b->high));
        break;
    case OP_MAX:
        set_bounds(term, Max(a->low, b->low), Max(a->high, b->high));
        break;
    case OP_SELECT:
        set_bounds(term, Min(b->low, c->low), Max(b->high, c->high));
        break;
    case OP_LESS:
        set_bounds(term, a->high < b->low, a->low < b->high);
        break;
    case OP_EQUAL:
        set_bounds(term, 0, a->low <= b->high && b->low <= a->high);
        break;
    case OP_BIT_OF:
    case OP_IN_RANGE:
    case OP_ADD_OVERFLOWS:
    case OP_SUBTRACT_OVERFLOWS:
    case OP_MULTIPLY_OVERFLOWS:
        set_bounds(term, 0, 1);
        break;
    default:
        break;
    }
}

bool is_negation(const Term *term) {
    return !is_constant(term) && term->opcode == OP_XOR && is_always(term->operands[1], 1) &&
           is_truth_value(term->operands[0]);
}

/* Something simpler with the same value, or NULL. */
static Term *simplify(int opcode, Term *a, Term *b, Term *c) {
    switch (opcode) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_SHIFT_RIGHT:
        return is_always(b, 0) ? a : NULL;
    case OP_MULTIPLY:
    case OP_DIVIDE:
        return is_always(b, 1) ? a : NULL;
    case OP_AND:
        return (is_always(b, 1) && is_truth_value(a)) || terms_equal(a, b) ? a : NULL;
    case OP_OR:
        return is_always(b, 1) && is_truth_value(a)   ? b
               : is_always(b, 0) || terms_equal(a, b) ? a
                                                      : NULL;
    case OP_XOR:
        return !is_constant(a) && a->opcode == OP_XOR && terms_equal(a->operands[1], b)
                   ? a->operands[0]
                   : NULL;
    case OP_MIN:
        return a->high <= b->low ? a : b->high <= a->low ? b : NULL;
    case OP_MAX:
        return a->low >= b->high ? a : b->low >= a->high ? b : NULL;
    case OP_SELECT:
        if (is_constant(a))
            return a->low ? b : c;
        if (is_negation(a))
            return choose(a->operands[0], c, b);
        return is_always(b, 1) && is_always(c, 0) ? a : NULL;
    default:
        return NULL;
    }
}

bool is_offset(const Term *term, int64 *offset) {
    if (is_constant(term) || (term->opcode != OP_ADD && term->opcode != OP_SUBTRACT) ||
        !is_constant(term->operands[1]))
        return false;
    *offset = apply_operation(term->opcode, 0, term->operands[1]->low, 0);
    return true;
}

bool is_commutative(int opcode) {
    return opcode == OP_ADD || opcode == OP_MULTIPLY || opcode == OP_AND || opcode == OP_OR ||
           opcode == OP_MIN || opcode == OP_MAX || opcode == OP_EQUAL;
}

Term *term_apply(int opcode, Term *a, Term *b, Term *c) {
    b = b ? b : constant(0);
    c = c ? c : constant(0);
    if (is_constant(a) && is_constant(b) && is_constant(c))
        return constant(apply_operation(opcode, a->low, b->low, c->low));
    if (is_constant(a) && is_commutative(opcode))
        return term_apply(opcode, b, a, NULL);

    Term *simpler = simplify(opcode, a, b, c);
    if (simpler)
        return simpler;
    Term term = {opcode, {a, b, c}};
    int64 inner, outer;
    find_bounds(&term);
    if (is_offset(&term, &outer) && is_offset(a, &inner))
        return term_assume(with_constant(OP_ADD, a->operands[0], WRAPPING(inner, +, outer)),
                           term.low, term.high);
    return make_term(term);
}

int64 term_evaluate(const Term *term, const GroupRow *row) {
    int64 operands[3] = {0};

    if (is_constant(term))
        return term->low;
    if (term->opcode == OP_LOAD_WORD)
        return (int64)row->words[term->index];
    if (term->opcode == OP_ROW_NUMBER)
        return row->slot;
    check_stack_depth();
    for (int operand = 0; operand < 3 && term->operands[operand]; operand++)
        operands[operand] = term_evaluate(term->operands[operand], row);
    if (term->opcode == OP_LOOKUP)
        return table_lookup(&(LookupTable){term->table->contents, term->table->count, 64},
                            operands[0]);
    return apply_operation(term->opcode, operands[0], operands[1], operands[2]);
}
