/* Common shapes of terms, in their cheapest form. */
#include "postgres.h"

#include "src/translator/terms/term.h"

/* From this many ranges, one search beats a test of each. */
#define MIN_SEARCHED_RANGES 5

/* The least operand at which a monotonic term reaches `value`; past its bounds if there is none. */
static __int128 first_reaching(const Term *term, __int128 value) {
    const Term *operand = term->operands[0], *second = term->operands[1];
    __int128 low = operand->low, high = (__int128)operand->high + 1;

    while (low < high) {
        __int128 middle = low + ((high - low) >> 1);
        if (apply_operation(term->opcode, (int64)middle, second->low, 0) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A constant less something, without wrapping. */
static bool is_distance_below(const Term *term) {
    __int128 low, high;

    if (term->opcode != OP_SUBTRACT || !is_constant(term->operands[0]))
        return false;
    exact_bounds(OP_SUBTRACT, term->operands[0], term->operands[1], &low, &high);
    return low >= INT64_MIN && high <= INT64_MAX;
}

Term *in_range(Term *term, int64 low, int64 high) {
    if (low > high || low > term->high || high < term->low)
        return constant(false);
    if (low <= term->low && term->high <= high)
        return constant(true);
    if (is_distance_below(term))
        return in_range(term->operands[1], term->operands[0]->low - Min(high, term->high),
                        term->operands[0]->low - Max(low, term->low));
    if (!term->is_monotonic)
        return term_apply(OP_IN_RANGE, term, constant(low), constant(high));

    /* This can bring the test down to a column, where it skips segments and needs no decoding. */
    __int128 first = first_reaching(term, low), end = first_reaching(term, (__int128)high + 1);
    return first < end ? in_range(term->operands[0], (int64)first, (int64)(end - 1))
                       : constant(false);
}

static int compare_ranges(const void *a, const void *b) {
    int64 first = ((const KeyRange *)a)->low, second = ((const KeyRange *)b)->low;
    return (first > second) - (first < second);
}

static Term *in_small_set(Term *term, const KeyRange *ranges, int count) {
    uint64 bits = 0;

    for (const KeyRange *range = ranges; range < ranges + count; range++)
        if (range->low <= term->high && range->high >= term->low)
            bits |= low_bits(Min(range->high, term->high) - term->low + 1) &
                    ~low_bits(Max(range->low, term->low) - term->low);
    return with_constant(OP_BIT_OF, with_constant(OP_SUBTRACT, term, term->low), (int64)bits);
}

static Term *in_any_range(Term *term, KeyRange *ranges, int count) {
    int64 *edges = palloc(sizeof *edges * 2 * count);
    int merged = 0, edge_count = 0;
    Term *any = constant(false);

    qsort(ranges, count, sizeof *ranges, compare_ranges);
    for (int next = 0; next < count; next++)
        if (merged > 0 && ranges[next].low <= (__int128)ranges[merged - 1].high + 1)
            ranges[merged - 1].high = Max(ranges[merged - 1].high, ranges[next].high);
        else
            ranges[merged++] = ranges[next];

    if (merged > 1 && (uint64)term->high - (uint64)term->low < 64)
        return in_small_set(term, ranges, merged);
    for (int range = 0; range < merged; range++) {
        if (merged < MIN_SEARCHED_RANGES)
            any = either(any, in_range(term, ranges[range].low, ranges[range].high));
        edges[edge_count++] = ranges[range].low;
        if (ranges[range].high < INT64_MAX)
            edges[edge_count++] = ranges[range].high + 1;
    }
    return merged < MIN_SEARCHED_RANGES
               ? any
               : with_constant(OP_AND, count_at_most(edges, edge_count, term), 1);
}

Term *any_of(List *conditions) {
    KeyRange *ranges = palloc(sizeof *ranges * list_length(conditions));
    Term *ranged = NULL, *others = constant(false);
    int count = 0;
    ListCell *cell;

    foreach (cell, conditions) {
        Term *condition = lfirst(cell);
        if (is_constant(condition) || condition->opcode != OP_IN_RANGE ||
            (ranged && !terms_equal(ranged, condition->operands[0]))) {
            others = either(others, condition);
            continue;
        }
        /* Equal terms may have different bounds, and the first's hold wherever the others' do. */
        ranged = ranged ? ranged : condition->operands[0];
        ranges[count++] = (KeyRange){condition->operands[1]->low, condition->operands[2]->low};
    }
    return ranged ? either(in_any_range(ranged, ranges, count), others) : others;
}

static Term *search_members(Term *term, const int64 *members, int count) {
    KeyRange *ranges = palloc(sizeof *ranges * count);
    int64 *edges = palloc(sizeof *edges * 2 * count);
    uint32 edge_count = 0;

    for (int index = 0; index < count; index++)
        ranges[index] = (KeyRange){members[index], members[index]};
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    for (int index = 0; index < count; index++)
        if (index == 0 || ranges[index].low != ranges[index - 1].low) {
            edges[edge_count++] = ranges[index].low;
            edges[edge_count++] = ranges[index].low + 1;
        }
    return with_constant(
        OP_AND,
        term_from_table(OP_SEARCH, table_of_entries(edges, edge_count), term, 0, edge_count), 1);
}

Term *opaque_membership(Term *term, const int64 *members, const uint32 *tags, int count) {
    Term *any = constant(false);
    uint64 bits = 0, tag = 0;

    if (count > 1 && (uint64)term->high - (uint64)term->low < 64) {
        for (int index = 0; index < count; index++) {
            if (may_be(term, members[index]))
                bits |= UINT64_C(1) << (members[index] - term->low);
            tag = mix_bits(tag + tags[index]);
        }
        return opaque_test(OP_BIT_OF, with_constant(OP_SUBTRACT, term, term->low), (int64)bits, 0,
                           (uint32)tag);
    }
    if (count >= MIN_SEARCHED_RANGES)
        return search_members(term, members, count);
    for (int index = 0; index < count; index++)
        any = either(any,
                     opaque_test(OP_IN_RANGE, term, members[index], members[index], tags[index]));
    return any;
}

Term *floor_divide(Term *term, int64 divisor) {
    if (term->is_monotonic && !is_constant(term) && term->opcode == OP_MULTIPLY &&
        term->operands[1]->low % divisor == 0)
        return with_constant(OP_MULTIPLY, term->operands[0], term->operands[1]->low / divisor);
    if ((divisor & (divisor - 1)) == 0)
        return with_constant(OP_SHIFT_RIGHT, term, bit_length(divisor) - 1);

    bool is_small =
        term->low > -SMALL_DIVIDEND && term->high < SMALL_DIVIDEND && divisor < SMALL_DIVIDEND;
    return with_constant(is_small ? OP_FLOOR_DIVIDE_SMALL : OP_FLOOR_DIVIDE, term, divisor);
}

Term *floor_remainder(Term *term, int64 divisor) {
    if ((divisor & (divisor - 1)) == 0)
        return with_constant(OP_AND, term, divisor - 1);
    Term *floored = with_constant(OP_MULTIPLY, floor_divide(term, divisor), divisor);
    return term_assume(binary(OP_SUBTRACT, term, floored), 0, divisor - 1);
}

Term *absolute(Term *term) {
    return term_assume(binary(OP_MAX, term, binary(OP_SUBTRACT, constant(0), term)), 0, INT64_MAX);
}

Term *distance_from_worst(Term *term, bool greater_is_better) {
    return greater_is_better ? with_constant(OP_SUBTRACT, term, term->low)
                             : binary(OP_SUBTRACT, constant(term->high), term);
}

const TermTable *table_of_entries(const int64 *entries, uint32 count) {
    TermTable *table = palloc(sizeof *table);
    *table = (TermTable){count, TABLE_OF_ENTRIES, entries};
    return table;
}

Term *look_up(const int64 *entries, uint32 count, Term *place) {
    int64 low = INT64_MAX, high = INT64_MIN;
    uint64 bits = 0;

    if (count == 0 || is_constant(place))
        return constant(count == 0 ? 0
                                   : table_lookup(&(LookupTable){entries, count, 64}, place->low));
    for (uint32 entry = 0; entry < count; entry++) {
        low = Min(low, entries[entry]);
        high = Max(high, entries[entry]);
        bits |= (uint64)(entries[entry] & 1) << entry % 64;
    }
    if (low == 0 && high == 1 && count <= 64)
        return with_constant(OP_BIT_OF, place, (int64)bits);
    return term_from_table(OP_LOOKUP, table_of_entries(entries, count), place, low, high);
}

Term *count_at_most(const int64 *entries, uint32 count, Term *term) {
    if (count == 0 || is_constant(term))
        return constant(count == 0 ? 0
                                   : table_search(&(LookupTable){entries, count, 64}, term->low));
    return term_from_table(OP_SEARCH, table_of_entries(entries, count), term, 0, count);
}
