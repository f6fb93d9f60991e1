/* Sums and averages as SQL values. */
#pragma once

#include "src/functions/elements.h"

bool is_number_type(Oid type);

/* Checks that `sum_datum` gives the type that the function was declared with. */
void require_sum_type(const Input *array, Oid declared);

/* A numeric for integers, and a float8 for floats. */
Datum sum_datum(const Sum *sum, ElementType type);

/* The sum of the numerics at these positions, of which at least one is not NULL. */
Datum sum_numerics(const Elements *elements, Positions positions);

Datum average_datum(Datum sum, bool is_float, int64 count);
