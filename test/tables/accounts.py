"""A table to write to, and a check of its offloaded queries against a sequential scan."""

from __future__ import annotations

from support import Connection, scalar, wait_until
from tables.observe import Blocks, blocks_read, outcome

ROWS = 6000

AGGREGATE = """
    SELECT branch, note, count(*), sum(balance), min(id), max(id) FROM {}
    GROUP BY branch, note ORDER BY branch, note"""
SCAN = "SELECT id, balance, note FROM {} WHERE balance % 7 < 2 ORDER BY id"


def create(conn: Connection, rows: int = ROWS, table: str = "accounts") -> None:
    """Make and fill the table. Its pages are half empty, so an update changes only its own."""
    conn.execute(
        f"CREATE TABLE {table} (id int, branch int, balance bigint, note text)"
        " WITH (fillfactor = 50)"
    )
    insert(conn, 1, rows, table=table)


def insert(
    conn: Connection, first: int, last: int, note: str = "old", table: str = "accounts"
) -> None:
    conn.execute(
        f"INSERT INTO {table} SELECT g, g % 5, g % 1000, '{note}'"
        f" FROM generate_series({first}, {last}) g"
    )


def cache(conn: Connection, table: str = "accounts") -> None:
    conn.execute("SELECT gpu_cache_table(%s)", [table])


def create_cached(conn: Connection, rows: int = ROWS, table: str = "accounts") -> int:
    """Make the table, cache it and return its number of blocks."""
    create(conn, rows, table)
    # Frozen, so that a later VACUUM has no reason to touch a page that the test left alone.
    conn.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
    cache(conn, table)
    return length(conn, table)


def length(conn: Connection, table: str = "accounts") -> int:
    return scalar(conn, "SELECT pg_relation_size(%s) / current_setting('block_size')::int", table)


def coverage(conn: Connection, table: str = "accounts") -> float:
    """Return the share of the table's blocks that all its cached columns cover."""
    query = "SELECT coalesce(min(coverage), 0) FROM gpuagg_cache WHERE relation = %s::regclass"
    return scalar(conn, query, table)


def compare(conn: Connection, query: str) -> None:
    """Compare a query with offload always and off, which must see the same rows."""
    offloaded = outcome(conn, query)
    assert offloaded.sqlstate is None, offloaded.message
    conn.execute("SET gpuagg.offload = off")
    expected = outcome(conn, query)
    conn.execute("SET gpuagg.offload = always")
    assert offloaded == expected


def check_rows(conn: Connection, table: str = "accounts") -> None:
    compare(conn, AGGREGATE.format(table))
    compare(conn, SCAN.format(table))


def check(conn: Connection, table: str = "accounts") -> Blocks:
    """Check a GpuAgg and a GpuScan, and return where they found the blocks."""
    check_rows(conn, table)
    # A vacuum in the background may shorten the table meanwhile.
    before = length(conn, table)
    blocks = blocks_read(conn, AGGREGATE.format(table))
    assert before >= sum(blocks) >= length(conn, table)
    return blocks


def wait_for_load(conn: Connection, table: str = "accounts") -> None:
    wait_until(lambda: check(conn, table).heap == 0, "the table is cached")
