"""Whether a query falls back depends on its visible rows, though the cache also holds others."""

from typing import NamedTuple

import pytest

from support import Connect, Connection, scalar
from tables import accounts
from tables.accounts import compare
from tables.observe import blocks_read, offloaded_node

ROWS = 4000


class Case(NamedTuple):
    """One odd value among the usual ones makes the query fall back."""

    type: str
    usual: str
    odd: str
    query: str


CASES = {
    "nan": Case("numeric(9, 2)", "g / 7.0", "'NaN'", "sum(v)"),
    "long numeric": Case("numeric", "g", "1e30", "sum(v)"),
    "toasted numeric": Case("numeric", "g", "repeat('7', 9000)::numeric", "sum(v)"),
    "many decimals": Case("numeric", "g", "0.123456789012", "sum(v * v)"),
    "decimals that overflow others": Case("numeric", "g * 1e9", "0.123456789012", "max(v)"),
    "huge integer": Case("bigint", "g", "9e18", "variance(v)"),
    "huge negative integer": Case("bigint", "nullif(g % 9, 0)", "-9e18", "variance(v)"),
    "tiny float": Case("float8", "0.5", "1e-300", "variance(v)"),
    "huge real": Case("real", "g", "1e38", "sum(v)"),
}


@pytest.fixture
def conn(conn: Connection, each_engine: str) -> Connection:
    conn.execute(f"SET gpuagg.engine = {each_engine}; SET gpuagg.segment_blocks = 4")
    return conn


def create(conn: Connection, case: Case, odd_id: int) -> str:
    """Cache a table with the odd value, and return its query."""
    conn.execute(f"CREATE TABLE t (id int, v {case.type}) WITH (fillfactor = 50)")
    conn.execute(
        f"INSERT INTO t SELECT g, CASE g WHEN {odd_id} THEN ({case.odd})::{case.type}"
        f" ELSE {case.usual} END FROM generate_series(1, {ROWS}) g"
    )
    conn.execute("VACUUM (FREEZE, ANALYZE) t")
    accounts.cache(conn, "t")
    return f"SELECT {case.query} FROM t"


def delete_beside(conn: Connection, row_id: int) -> None:
    """Delete a row from another block of this row's segment."""
    block = scalar(conn, f"SELECT (ctid::text::point)[0]::int FROM t WHERE id = {row_id}")
    conn.execute(f"DELETE FROM t WHERE ctid = '({block ^ 1}, 1)'")


def fallback(conn: Connection, query: str) -> str | None:
    compare(conn, query)
    return offloaded_node(conn, query).get("Fallback Reason")


@pytest.mark.parametrize("name", CASES)
def test_deleted_value(conn: Connection, name: str) -> None:
    query = create(conn, CASES[name], odd_id=1000)
    reason = fallback(conn, query)
    assert reason

    delete_beside(conn, 1000)
    assert fallback(conn, query) == reason

    conn.execute("DELETE FROM t WHERE id = 1000")
    assert not fallback(conn, query)
    # Even if the rest of the segment had to be read as well.
    assert blocks_read(conn, query) == (accounts.length(conn, "t") - 2, 2)


@pytest.mark.parametrize("name", ["nan", "many decimals", "huge integer"])
def test_segment_that_serves_nothing(conn: Connection, name: str) -> None:
    query = create(conn, CASES[name], odd_id=1)
    conn.execute("DELETE FROM t WHERE ctid < '(4, 0)'")
    assert not fallback(conn, query)
    assert blocks_read(conn, query).heap == 4


@pytest.mark.parametrize("name", ["nan", "many decimals", "huge integer"])
def test_value_cut_off_with_the_end(conn: Connection, name: str) -> None:
    """The last segment is served in part, though no block is left to read from the heap."""
    query = create(conn, CASES[name], odd_id=ROWS)
    last = accounts.length(conn, "t") - 1
    assert last % 4 > 0
    conn.execute(f"DELETE FROM t WHERE ctid > '({last}, 0)'")
    conn.execute("VACUUM t")
    assert not fallback(conn, query)
    assert blocks_read(conn, query) == (last, 0)


@pytest.mark.parametrize(
    "case",
    [
        Case("bigint", "g % 9", "-1e12", "min(v), sum(v)"),
        Case("int", "g", "NULL", "count(v)"),
        Case("numeric", "g", "0.125", "sum(v)"),
        Case("float8", "g", "0.125", "sum(v)"),
        Case("text", "'a' || g", "'é'", "sum(length(v))"),
        Case(
            "text",
            "'é' || g",
            "U&'\\212A'",
            """count(*) FILTER (WHERE v COLLATE "C.utf8" ILIKE 'k')""",
        ),
    ],
    ids=lambda case: case.odd,
)
def test_visible_value_in_a_partial_segment(conn: Connection, case: Case) -> None:
    query = create(conn, case, odd_id=1000)
    delete_beside(conn, 1000)
    assert not fallback(conn, query)
    assert blocks_read(conn, query).heap == 1


def test_each_snapshot_has_its_own_facts(conn: Connection, connect: Connect) -> None:
    query = create(conn, CASES["nan"], odd_id=1000)
    writer = connect()
    writer.execute("BEGIN; UPDATE t SET v = 1 WHERE id = 1000")
    assert fallback(conn, query) == 'column "v" has a NaN, an infinity or over 18 digits'
    assert not fallback(writer, query)
    writer.execute("COMMIT; BEGIN; INSERT INTO t VALUES (0, 'NaN')")
    assert not fallback(conn, query)
    assert fallback(writer, query)


def test_unfit_value_ends_the_reading(conn: Connection) -> None:
    conn.execute("CREATE TABLE t (v numeric)")
    conn.execute("INSERT INTO t SELECT 'NaN' FROM generate_series(1, 20000)")
    fetched = "SELECT pg_stat_get_xact_blocks_fetched('t'::regclass)"
    conn.execute("BEGIN")
    before = scalar(conn, fetched)
    assert "NaN" in offloaded_node(conn, "SELECT sum(v) FROM t")["Fallback Reason"]
    # PostgreSQL's plan reads each block once.
    assert scalar(conn, fetched) - before < 1.1 * accounts.length(conn, "t")


def test_statistics_count_the_visible_rows(conn: Connection) -> None:
    accounts.create_cached(conn)
    conn.execute("DELETE FROM accounts WHERE id % 500 = 1 OR id BETWEEN 900 AND 1300")
    visible = scalar(conn, "SELECT count(*) FROM accounts")
    counts = (
        "SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'accounts'"
    )
    conn.execute("BEGIN")
    [(scans, rows)] = conn.execute(counts)
    blocks = blocks_read(conn, "SELECT sum(balance) FROM accounts WHERE branch = 1")
    assert blocks.cached > 0 and blocks.heap > 0
    assert conn.execute(counts).fetchall() == [(scans + 1, rows + visible)]
