/*
 * Terms: the integer expressions that SQL is lowered to, before they become instructions.
 *
 * Each knows bounds of its value, which drop checks, fold constants and size keys and sums. The
 * bounds hold on the rows where the value matters. On others, such as those where it stands for a
 * NULL, it may be anything, except that a truth value is always 0 or 1.
 */
#pragma once

#include "nodes/pg_list.h"

#include "src/protocol/stages.h"

/* As a TableSpec. */
typedef struct TermTable {
    uint32 count;
    TableKind kind;
    const void *contents;
    int column;
} TermTable;

typedef struct Term {
    int opcode; /* means nothing in a constant, whose bounds are equal */
    struct Term *operands[3];
    int index;
    const TermTable *table;
    int64 low, high;
    bool is_monotonic; /* it never falls as the first operand rises; the others are constant */
    bool reads_codes;  /* of a dictionary, so that dead values may have widened its bounds */
    int size;          /* in operations, roughly; 0 for a constant */
    uint32 tag;        /* of an opaque term */
    uint32 hash;
    struct Term *twin; /* one that is known to be equal */
} Term;

Term *constant(int64 value);

static inline bool is_constant(const Term *term) {
    return term->low == term->high;
}

static inline bool is_always(const Term *term, int64 value) {
    return term->low == value && term->high == value;
}

static inline bool may_be(const Term *term, int64 value) {
    return term->low <= value && value <= term->high;
}

/* A term that reads a column or a group. `operand` may be NULL. */
Term *term_input(int opcode, int index, Term *operand, int64 low, int64 high);
Term *term_from_table(int opcode, const TermTable *table, Term *place, int64 low, int64 high);

/* A pure operation. Operands that it does not take are NULL. */
Term *term_apply(int opcode, Term *a, Term *b, Term *c);

/* The same term, where it is known to lie within these bounds too. */
Term *term_assume(Term *term, int64 low, int64 high);

/*
 * A pure operation whose result is a truth value. It is never folded, so its bounds tell nothing of
 * its operands. Terms with different tags count as different, even if they compute the same.
 */
Term *opaque_test(int opcode, Term *a, int64 b, int64 c, uint32 tag);

static inline Term *opaque(Term *truth) {
    return opaque_test(OP_OR, truth, 0, 0, 0);
}

bool terms_equal(Term *a, Term *b);
bool is_commutative(int opcode);
bool is_negation(const Term *term);
/* Whether it is its first operand plus a constant, with wrapping. */
bool is_offset(const Term *term, int64 *offset);

/* The bounds of a sum, difference or product if it did not wrap. */
void exact_bounds(int opcode, const Term *a, const Term *b, __int128 *low, __int128 *high);

static inline Term *unary(int opcode, Term *a) {
    return term_apply(opcode, a, NULL, NULL);
}

static inline Term *binary(int opcode, Term *a, Term *b) {
    return term_apply(opcode, a, b, NULL);
}

static inline Term *with_constant(int opcode, Term *a, int64 b) {
    return binary(opcode, a, constant(b));
}

static inline Term *choose(Term *condition, Term *if_true, Term *if_false) {
    return term_apply(OP_SELECT, condition, if_true, if_false);
}

static inline Term *both(Term *a, Term *b) {
    return binary(OP_AND, a, b);
}

static inline Term *either(Term *a, Term *b) {
    return binary(OP_OR, a, b);
}

static inline Term *negation(Term *a) {
    return with_constant(OP_XOR, a, 1);
}

/* shapes.c: common shapes, in their cheapest form. */

Term *in_range(Term *term, int64 low, int64 high);

static inline Term *equals(Term *term, int64 value) {
    return in_range(term, value, value);
}

Term *any_of(List *conditions);
/* Whether the term is one of the members. The shape of this opaque test depends only on their count
 * and on the term's bounds. Each tag identifies what its member stands for. */
Term *opaque_membership(Term *term, const int64 *members, const uint32 *tags, int count);
/* For a positive divisor. */
Term *floor_divide(Term *term, int64 divisor);
Term *floor_remainder(Term *term, int64 divisor);
Term *absolute(Term *term);
/* From the low bound, or the high one; unsigned. */
Term *distance_from_worst(Term *term, bool greater_is_better);
const TermTable *table_of_entries(const int64 *entries, uint32 count);
/* `place` is from 0 to `count - 1`. The entries must stay. */
Term *look_up(const int64 *entries, uint32 count, Term *place);
/* How many of the ascending entries are at most the term. */
Term *count_at_most(const int64 *entries, uint32 count, Term *term);

/* A group that came back from the engine. */
typedef struct GroupRow {
    int64 slot;
    const uint64 *words;
} GroupRow;

int64 term_evaluate(const Term *term, const GroupRow *row);
