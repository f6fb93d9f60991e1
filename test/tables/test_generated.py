"""A short run of the query generator, and proof that its comparison can fail."""

import pytest

from support import Connection
from tables.fuzz.compare import difference
from tables.fuzz.queries import Aggregate, Query
from tables.fuzz.report import Report
from tables.fuzz.run import Options, run
from tables.observe import Outcome, outcome


def test_generated_queries(each_engine: str) -> None:
    total = Report()
    for report in run(Options(queries=4000, seed=1, engine=each_engine, largest_table=33_000)):
        total.add(report)
        assert not report.mismatches, "\n".join(report.mismatches)
    print(total.summary())
    assert total.share("basic") > 0.85
    assert total.share("wide") > 0.6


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
    assert (not difference(conn, query, expected, Outcome([(answer,)], expected.types))) == accepted
