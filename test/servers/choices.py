"""A database with every kind of choice, and a check that a copy of it caches the same columns."""

from __future__ import annotations

from support import Connection, scalar, wait_until
from tables import accounts

ODD_TABLE = '"Odd.schema"."it\'s ""odd"""'

CACHED = {
    "accounts": "balance,branch,id,note",
    "renamed": "kept",
    ODD_TABLE: "A.b",
    "low": "value",
    "high": "value",
    "totals": "branch,total",
}


def create_and_choose(conn: Connection) -> None:
    conn.execute(f"""
        -- A copy's columns have other numbers.
        CREATE TABLE some_columns (gone, a, b) AS SELECT g, g, g FROM generate_series(1, 900) g;
        CREATE SCHEMA "Odd.schema";
        CREATE TABLE {ODD_TABLE} AS SELECT 1 AS "A.b", 2 AS other;
        CREATE TABLE parent (id int, value int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parent FOR VALUES FROM (0) TO (500);
        CREATE TABLE high PARTITION OF parent DEFAULT;
        INSERT INTO parent SELECT g, g FROM generate_series(1, 900) g;
        CREATE TABLE dropped AS SELECT 1 AS a;
    """)
    accounts.create_cached(conn)
    conn.execute(
        "CREATE MATERIALIZED VIEW totals AS"
        " SELECT branch, sum(id) AS total FROM accounts GROUP BY 1"
    )
    for table, columns in [
        ("some_columns", ["gone", "b"]),
        (ODD_TABLE, ["A.b"]),
        ("parent", ["value"]),
        ("totals", None),
        ("dropped", None),
    ]:
        conn.execute("SELECT gpu_cache_table(%s, %s)", [table, columns])
    conn.execute("""
        ALTER TABLE some_columns DROP gone;
        ALTER TABLE some_columns RENAME b TO kept;
        ALTER TABLE some_columns RENAME TO renamed;
        DROP TABLE dropped;
    """)
    # Its file's number is then not its OID.
    conn.execute("VACUUM FULL accounts")
    conn.execute("VACUUM accounts")


def cached_columns(conn: Connection, coverage: float = 1) -> dict[str, str]:
    query = """SELECT relation::text, string_agg(column_name, ',' ORDER BY column_name)
               FROM gpuagg_cache WHERE coverage >= %s GROUP BY 1"""
    return dict(conn.execute(query, [coverage]).fetchall())


def assert_loads_the_same(copy: Connection) -> None:
    """The server's background must be on."""
    assert cached_columns(copy, 0) == CACHED
    accounts.wait_for_load(copy)
    wait_until(lambda: cached_columns(copy) == CACHED, "all that was chosen is loaded")
    assert scalar(copy, "SELECT sum(balance) FROM accounts") == 2_997_000
