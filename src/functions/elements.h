/* Arrays of types that the kernels do not take, ordered by the type's own comparison. */
#pragma once

#include "utils/sortsupport.h"

#include "src/functions/rows.h"

/* `support` starts out as zeros. Raises an error for a type without an order. */
void prepare_type_order(SortSupport support, Oid type, Oid collation, bool descending);

typedef struct Elements {
    Oid type;
    int16 length;
    bool by_value;
    char alignment;
    Datum *values;
    bool *nulls;
    int count;
} Elements;

typedef struct Order {
    const Elements *elements;
    SortSupportData support;
} Order;

/* How values of the array's type are stored, without the values. */
Elements elements_describe(Oid type);
Elements elements_unpack(Input *array);

/* Raises an error if the type has no order. */
void elements_order(Order *order, const Elements *elements, Oid collation, bool descending);

/* Sets `count_values`, `argmin` and `argmax` from a group's ascending positions. */
void elements_summarize(Order *order, Positions members, GroupSummary *summary);

/* The positions of the `limit` best elements, best first. Returns how many there are. */
int elements_find_best(const Elements *elements, Oid collation, bool greatest, bool skip_nan,
                       int limit, uint32 **positions);

/*
 * Makes `ranks` an array of integers with the same order, equality and NULLs, which the kernels
 * can group. Returns, by rank, the first position that has it.
 */
uint32 *elements_rank(const Elements *elements, Oid collation, Input *ranks);
