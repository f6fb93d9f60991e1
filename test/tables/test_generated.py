"""A short run of the query generator, and proof that its comparison can fail."""

from dataclasses import replace

import pytest

from support import Connection
from tables.fuzz.compare import difference
from tables.fuzz.queries import Aggregate, Query
from tables.fuzz.report import ALL, PARTLY_OFFLOADED, Report
from tables.fuzz.run import Options, run
from tables.fuzz.statement import Statement
from tables.fuzz.variations import ENDINGS, REWRITES, SOURCES
from tables.fuzz.wrappers import WRAPPERS
from tables.observe import Outcome, outcome


def test_generated_queries(each_engine: str) -> None:
    total = Report()
    for report in run(Options(queries=2500, seed=1, engine=each_engine, largest_table=33_000)):
        total.add(report)
        assert not report.mismatches, "\n".join(report.mismatches)
    print(total.summary())
    assert total.share("always", "basic query alone") > 0.8
    assert total.share("always", "wide query alone") > 0.55
    assert total.share("auto", ALL) > 0.1
    ways = ["prepared", "cursor", "stored", "parallel"]
    for shape in [*REWRITES, *ENDINGS, *SOURCES, *WRAPPERS, *ways]:
        assert total.share("always", shape) + total.share("always", shape, PARTLY_OFFLOADED) > 0.15


@pytest.mark.parametrize(
    ("function", "base_type", "answer", "accepted"),
    [
        ("sum", "float8", "5.500000000000001", True),
        ("sum", "float8", "5.50000000001", False),
        ("sum", "float8", "NaN", False),
        ("sum", "float8", None, False),
        ("avg", "float8", "0.5500000000000002", True),
        ("avg", "float4", "0.5500001", False),
        ("var_pop", "float8", "0.08250000000000003", True),
        ("var_pop", "float8", "0.0825000001", False),
        ("max", "float8", "1.0000000000000002", False),
        ("sum", "numeric", "5.50", False),
    ],
)
def test_only_rounding_is_forgiven(
    conn: Connection, function: str, base_type: str, answer: str | None, accepted: bool
) -> None:
    conn.execute("SET gpuagg.offload = off")
    conn.execute(f"CREATE TABLE t AS SELECT (g * 0.1)::{base_type} x FROM generate_series(1, 10) g")
    query = Query("groups", [], [Aggregate(function, "x", base_type)])
    expected = outcome(conn, query.sql())
    actual = Outcome([(answer,)], expected.types)
    assert (not difference(conn, Statement(query), expected, actual)) == accepted


ROWS, FAILURE = Outcome([("1.0",), ("2",)]), Outcome(sqlstate="22012")
UNORDERED = Query("rows", ["id"], where=["1 / id = 1"])
ORDERED = replace(UNORDERED, order=[(1, "")])
LIMITED = replace(ORDERED, limit="LIMIT 2")


@pytest.mark.parametrize(
    ("query", "expected", "actual", "accepted"),
    [
        (UNORDERED, ROWS, Outcome([("2",), ("1.0",)]), True),
        (ORDERED, ROWS, Outcome([("2",), ("1.0",)]), False),
        (ORDERED, ROWS, Outcome([("1.00",), ("2",)]), False),
        (LIMITED, ROWS, FAILURE, False),
        (LIMITED, FAILURE, Outcome(sqlstate="22003"), False),
        (LIMITED, FAILURE, ROWS, True),
        (UNORDERED.filtered("id > 0"), FAILURE, ROWS, True),
        (UNORDERED, FAILURE, ROWS, False),
    ],
)
def test_order_and_errors_are_compared(
    conn: Connection, query: Query, expected: Outcome, actual: Outcome, accepted: bool
) -> None:
    conn.execute("SET gpuagg.offload = off; CREATE TABLE t AS SELECT generate_series(0, 2) id")
    assert (not difference(conn, Statement(query), expected, actual)) == accepted
