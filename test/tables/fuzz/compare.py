"""Whether a statement's outcome under gpuagg is that of PostgreSQL's own plan.

If that plan succeeds, gpuagg succeeds with the same rows. If it fails, gpuagg fails with the same
SQLSTATE, unless the error depends on the order of evaluation.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from support import Connection
from tables.fuzz.delivery import Cursor
from tables.fuzz.queries import Query
from tables.fuzz.rounding import magnitudes_sql, within_rounding
from tables.fuzz.statement import Statement
from tables.observe import Outcome, Row, copied_outcome

OUT_OF_RANGE = "22003"
CANNOT_SCROLL = "55000"


class Plan(NamedTuple):
    """What matters here of PostgreSQL's plan."""

    is_parallel: bool
    uses_index: bool


def is_data_error(result: Outcome) -> bool:
    # A cast of NaN to an integer is "not supported", and collations may be found to conflict.
    return result.sqlstate is not None and result.sqlstate.startswith(("22", "0A", "42P22"))


def plan_of(reference: Connection, statement: Statement) -> Plan:
    text = statement.explain(reference, "COSTS OFF")
    return Plan("Gather" in text, "Index" in text)


def difference(
    reference: Connection, statement: Statement, expected: Outcome, actual: Outcome
) -> str:
    """Describe how the actual outcome of one command is wrong, or return "" if it is right."""
    if expected.sqlstate or actual.sqlstate:
        if _errors_agree(reference, statement, expected, actual):
            return ""
        return f"expected {expected.message or 'rows'}, got {actual.message or 'rows'}"
    if expected.types != actual.types:
        return f"expected the types {expected.types}, got {actual.types}"
    if len(expected.rows) != len(actual.rows):
        return f"expected {len(expected.rows)} rows, got {len(actual.rows)}"

    found = _row_difference(reference, statement, expected.rows, actual.rows, as_values=False)
    # The first of several equal values stands for its group, and here any may come first.
    takes_any = statement.is_wrapped or statement.query.distinct_on
    if found and (takes_any or any(plan_of(reference, statement))):
        return _row_difference(reference, statement, expected.rows, actual.rows, as_values=True)
    return found


def _errors_agree(
    reference: Connection, statement: Statement, expected: Outcome, actual: Outcome
) -> bool:
    if expected.sqlstate == actual.sqlstate:
        return True
    if is_data_error(expected) and is_data_error(actual):
        return plan_of(reference, statement).is_parallel
    if actual.sqlstate:
        return False
    return expected.sqlstate == CANNOT_SCROLL or (
        is_data_error(expected) and _is_avoidable(reference, statement, expected)
    )


def _is_avoidable(reference: Connection, statement: Statement, error: Outcome) -> bool:
    """Whether another order of evaluation might not come to PostgreSQL's error."""
    query = statement.query
    if query.limit or query.having or query.distinct_on or query.source != "t":
        return True
    if statement.is_wrapped or isinstance(statement.delivery, Cursor):
        return True
    if error.sqlstate == OUT_OF_RANGE and any(a.rounds for a in query.aggregates):
        return True
    # Another condition may reject the row first.
    conditions = query.where if re.search(r" (AND|OR) ", " AND ".join(query.where)) else []
    alone = (replace(statement, query=Query("rows", ["id"], where=[c])) for c in conditions)
    return any(is_data_error(copied_outcome(reference, part.sql())) for part in alone)


def _as_value(text: str | None) -> str | None:
    """Write equal values alike: 1.0 and 1.00, 0 and -0, and text with trailing blanks."""
    if text and re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0").rstrip(".")
    return "0" if text == "-0" else text and text.rstrip(" ")


def _row_difference(
    reference: Connection,
    statement: Statement,
    expected: list[Row],
    actual: list[Row],
    as_values: bool,
) -> str:
    query = statement.query
    rounding = {len(query.values) + i: a for i, a in enumerate(query.aggregates) if a.rounds}

    def arranged(rows: list[Row]) -> list[Row]:
        keys = len(query.values) if rounding else None
        if as_values:
            rows = [tuple(map(_as_value, row)) for row in rows]
        return rows if statement.is_ordered else sorted(rows, key=lambda row: repr(row[:keys]))

    expected, actual = arranged(expected), arranged(actual)
    if expected == actual:
        return ""

    magnitudes = expected
    if rounding:
        outputs = [magnitudes_sql(a) if a.rounds else a.sql() for a in query.aggregates]
        result = copied_outcome(reference, query.sql(outputs), statement.local_setup())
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
