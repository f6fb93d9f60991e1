"""gpuagg.auto_cache loads what queries keep scanning, and nothing else."""

import pytest

from support import Connection, Reconfigure, engine, scalar, wait_until
from tables import accounts
from tables.observe import blocks_read
from tables.server import BACKGROUND, set_budget

LARGE = 60_000


@pytest.fixture
def conn(conn: Connection, reconfigure: Reconfigure) -> Connection:
    reconfigure(BACKGROUND)
    conn.execute("SET gpuagg.offload = auto")
    accounts.create(conn, LARGE)
    return conn


def scan_until(conn: Connection, query: str, columns: list[str]) -> None:
    cached = """
        SELECT array_agg(column_name::text ORDER BY column_name) FROM gpuagg_cache
        WHERE automatic AND coverage = 1"""
    wait_until(lambda: conn.execute(query) and scalar(conn, cached) == columns, "it is cached")


def test_columns_follow_the_queries(conn: Connection) -> None:
    """The table was never vacuumed or analyzed."""
    query = "SELECT sum(balance) FROM accounts"
    scan_until(conn, query, ["balance"])
    assert blocks_read(conn, query).heap == 0
    scan_until(conn, "SELECT note FROM accounts GROUP BY 1", ["balance", "note"])
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cached_tables") == 0


def test_what_stays_out(conn: Connection) -> None:
    for table, rows in [("small", 1000), ("once", LARGE), ("switched_off", LARGE)]:
        accounts.create(conn, rows, table)
    conn.execute("SELECT sum(id) FROM once")
    for _ in range(5):
        conn.execute("SELECT sum(id) FROM small; SET gpuagg.auto_cache = off")
        conn.execute("SELECT sum(id) FROM switched_off; RESET gpuagg.auto_cache")
    # By then, the background has seen the others too.
    scan_until(conn, "SELECT sum(balance) FROM accounts", ["balance"])
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cache") == 1


def test_ddl_goes_ahead(conn: Connection) -> None:
    conn.execute("SET lock_timeout = '20s'")
    for change in ["ALTER balance TYPE int", "DROP note", "ALTER balance TYPE numeric"]:
        for _ in range(4):
            assert scalar(conn, "SELECT max(balance) FROM accounts") == 999
        conn.execute(f"ALTER TABLE accounts {change}")
    scan_until(conn, "SELECT sum(balance) FROM accounts", ["balance"])
    conn.execute("DROP TABLE accounts")
    wait_until(lambda: engine(conn).host_memory_used == 0, "its memory is free")


def test_keeps_to_the_budget(conn: Connection, reconfigure: Reconfigure) -> None:
    budget = 2**20
    reconfigure({"gpuagg.segment_blocks": 32})
    conn.execute(
        "CREATE TABLE noise AS SELECT random() a, random() b FROM generate_series(1, 150000)"
    )
    set_budget(conn, "host_memory", budget)
    query = "SELECT count(*) FROM noise WHERE a < 2 AND b < 2"
    wait_until(lambda: conn.execute(query) and accounts.coverage(conn, "noise") > 0, "a part is in")
    assert accounts.coverage(conn, "noise") < 1
    assert engine(conn).host_memory_used <= budget
    assert scalar(conn, query) == 150_000
