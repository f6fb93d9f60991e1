"""How far a float sum, average or variance may be from PostgreSQL's: its own rounding error."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from tables.fuzz.queries import Aggregate

_EPSILON = {"float4": Decimal(2) ** -23, "float8": Decimal(2) ** -52}
_SMALLEST = Decimal(2) ** -1074


def magnitudes_sql(aggregate: Aggregate) -> str:
    """Return SQL for the count, absolute sum and sum of squares of an aggregate's input."""
    value = f"({aggregate.argument})::numeric"
    parts = [("count", value), ("sum", f"abs({value})"), ("sum", f"{value} * {value}")]
    calls = (replace(aggregate, function=f, argument=a, distinct=False).sql() for f, a in parts)
    return f"concat_ws(' ', {', '.join(calls)})"


def within_rounding(aggregate: Aggregate, magnitudes: str, expected: str, actual: str) -> bool:
    theirs, ours = Decimal(expected), Decimal(actual)
    if not (theirs.is_finite() and ours.is_finite()):
        return False
    count, absolute_sum, squares = map(Decimal, magnitudes.split())
    if aggregate.function == "sum":
        return abs(theirs - ours) <= count * _EPSILON[aggregate.argument_type] * absolute_sum

    # The others are computed in float8, whatever the input.
    error = (count + 2) * _EPSILON["float8"]
    if aggregate.function == "avg":
        terms = 1 if aggregate.distinct else count
        return abs(theirs - ours) <= error * absolute_sum / terms + _SMALLEST
    if aggregate.function.startswith("stddev"):
        theirs, ours = theirs**2, ours**2
    # Chan, Golub and LeVeque's bound for the updating algorithm, which PostgreSQL uses.
    mean_square = squares if aggregate.distinct else 2 * squares / count
    bound = error * (abs(theirs) * mean_square).sqrt() + error**2 * mean_square
    return abs(theirs - ours) <= 2 * bound + count * _SMALLEST
