"""Whether an offloaded query's outcome is one that PostgreSQL could have given."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from support import Connection
from tables.fuzz.queries import Query
from tables.fuzz.rounding import magnitudes_sql, within_rounding
from tables.observe import Outcome, Row, copied_outcome, outcome

OUT_OF_RANGE = "22003"
# Which of several equal values (1.0 and 1.00, or 0 and -0) stands for a group depends on the plan.
OTHER_PLANS = [
    "SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off",
    "SET LOCAL enable_hashagg = off",
]


def is_data_error(result: Outcome) -> bool:
    # A cast of NaN to an integer, for one, is "not supported".
    return result.sqlstate is not None and result.sqlstate.startswith(("22", "0A"))


def difference(reference: Connection, query: Query, expected: Outcome, actual: Outcome) -> str:
    """Describe how the actual outcome is wrong, or return "" if it is right."""
    if expected.sqlstate or actual.sqlstate:
        if _errors_agree(reference, query, expected, actual):
            return ""
        return f"expected {expected.message or 'rows'}, got {actual.message or 'rows'}"
    if expected.types != actual.types:
        return f"expected the types {expected.types}, got {actual.types}"

    found = _row_difference(reference, query, "", expected.rows, actual.rows)
    for plan, outside in product(OTHER_PLANS, (False, True)) if found else []:
        same = replace(query, sorts_outside=outside)
        other = copied_outcome(reference, same.sql(), plan)
        if not (other.sqlstate or _row_difference(reference, same, plan, other.rows, actual.rows)):
            return ""
    return found


def _errors_agree(reference: Connection, query: Query, expected: Outcome, actual: Outcome) -> bool:
    if expected.sqlstate == actual.sqlstate:
        return True
    if is_data_error(expected) and is_data_error(actual):
        # Either of two errors may come first, so look for ours in a part of the query.
        return _part_raises(reference, replace(query, order=[], limit=""), actual.sqlstate)
    if actual.sqlstate == OUT_OF_RANGE and _finite_floats_overflow(reference, query):
        return True
    # A limit may end the query before the row that fails.
    error = expected if expected.sqlstate else actual
    if (expected.sqlstate and actual.sqlstate) or not (query.limit and is_data_error(error)):
        return False
    return is_data_error(outcome(reference, replace(query, limit="").sql()))


def _part_raises(reference: Connection, query: Query, sqlstate: str | None) -> bool:
    parts = [query, *query.simplifications()]
    parts += [
        replace(query, shape="rows", values=[v], aggregates=[], having=[]) for v in query.values
    ]
    parts += [replace(query, values=[], aggregates=[a], having=[]) for a in query.aggregates]
    return any(outcome(reference, part.sql()).sqlstate == sqlstate for part in parts) or any(
        copied_outcome(reference, query.sql(), plan).sqlstate == sqlstate for plan in OTHER_PLANS
    )


def _finite_floats_overflow(reference: Connection, query: Query) -> bool:
    """A NaN or an infinity that comes first hides that, but not from another partition."""
    finite = [
        replace(a, filter=f"({a.filter or 'true'}) AND abs({a.argument}) < 'infinity'")
        for a in query.aggregates
        if a.rounds
    ]
    part = replace(query, aggregates=finite, order=[], limit="")
    return bool(finite) and outcome(reference, part.sql()).sqlstate == OUT_OF_RANGE


def _row_difference(
    reference: Connection, query: Query, plan: str, expected: list[Row], actual: list[Row]
) -> str:
    def arranged(rows: list[Row]) -> list[Row]:
        return rows if query.order else sorted(rows, key=lambda row: repr(row[: len(query.values)]))

    if len(expected) != len(actual):
        return f"expected {len(expected)} rows, got {len(actual)}"
    expected, actual = arranged(expected), arranged(actual)
    if expected == actual:
        return ""

    rounding = {len(query.values) + i: a for i, a in enumerate(query.aggregates) if a.rounds}
    magnitudes = expected
    if rounding:
        outputs = [magnitudes_sql(a) if a.rounds else a.sql() for a in query.aggregates]
        result = copied_outcome(reference, query.sql(outputs), plan)
        assert result.sqlstate is None, result.message
        magnitudes = arranged(result.rows)
    for theirs, ours, sizes in zip(expected, actual, magnitudes, strict=True):
        for i, (their, our, size) in enumerate(zip(theirs, ours, sizes, strict=True)):
            if their != our and not (
                i in rounding
                and (their and our and size)
                and within_rounding(rounding[i], size, their, our)
            ):
                return f"expected {theirs!s:.400}, got {ours!s:.400}"
    return ""
