"""gpuagg.auto_cache loads what queries keep scanning, and nothing else."""

import pytest

from cluster import Cluster
from support import Connection, Reconfigure, engine, scalar, wait_until
from tables import accounts
from tables.cache.background import file_of, vacuum_count, wait_for_visits
from tables.observe import blocks_read
from tables.server import BACKGROUND, set_budget

LARGE = 60_000


def create_vacuumed(conn: Connection, rows: int, table: str = "accounts") -> None:
    accounts.create(conn, rows, table)
    conn.execute(f"VACUUM {table}")


@pytest.fixture
def conn(conn: Connection, reconfigure: Reconfigure) -> Connection:
    reconfigure(BACKGROUND)
    conn.execute("SET gpuagg.offload = auto")
    create_vacuumed(conn, LARGE)
    return conn


def scan_until(conn: Connection, query: str, columns: list[str]) -> None:
    cached = """
        SELECT array_agg(column_name::text ORDER BY column_name) FROM gpuagg_cache
        WHERE automatic AND coverage = 1"""
    wait_until(lambda: conn.execute(query) and scalar(conn, cached) == columns, "it is cached")


def test_columns_follow_the_queries(conn: Connection) -> None:
    """The table was never analyzed."""
    query = "SELECT sum(balance) FROM accounts"
    scan_until(conn, query, ["balance"])
    assert blocks_read(conn, query).heap == 0
    scan_until(conn, "SELECT note FROM accounts GROUP BY 1", ["balance", "note"])
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cached_tables") == 0


def test_sizes_are_loaded_alone(conn: Connection) -> None:
    conn.execute("ALTER TABLE accounts ALTER note SET STORAGE EXTERNAL")
    conn.execute("UPDATE accounts SET note = repeat('x', 5000) WHERE id = 1")
    conn.execute("VACUUM accounts")
    query = "SELECT count(note), sum(octet_length(note)) FROM accounts"
    entries = "SELECT dictionary_entries FROM gpuagg_cache"
    scan_until(conn, query, ["note"])
    assert blocks_read(conn, query).heap == 0
    assert scalar(conn, entries) is None
    texts = "SELECT note FROM accounts GROUP BY 1"
    wait_until(lambda: conn.execute(texts) and scalar(conn, entries) == 2, "the texts follow")


def test_what_stays_out(conn: Connection) -> None:
    for table, rows in [("small", 1000), ("once", LARGE), ("switched_off", LARGE)]:
        create_vacuumed(conn, rows, table)
    conn.execute("SELECT sum(id) FROM once")
    for _ in range(5):
        conn.execute("SELECT sum(id) FROM small; SET gpuagg.auto_cache = off")
        conn.execute("SELECT sum(id) FROM switched_off; RESET gpuagg.auto_cache")
    # By then, the background has seen the others too.
    scan_until(conn, "SELECT sum(balance) FROM accounts", ["balance"])
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cache") == 1


def test_nothing_is_written(conn: Connection, server: Cluster) -> None:
    """Autovacuum alone vacuums a table that nobody chose."""
    query = "SELECT sum(balance) FROM accounts"
    scan_until(conn, query, ["balance"])
    accounts.insert(conn, LARGE + 1, LARGE + LARGE // 10)
    conn.execute(f"DELETE FROM accounts WHERE id <= {LARGE // 10}")
    conn.execute(query)
    before = file_of(server, conn, "accounts").read_bytes()
    wait_for_visits(conn)
    assert file_of(server, conn, "accounts").read_bytes() == before
    assert vacuum_count(conn) == 1

    conn.execute("VACUUM accounts")
    scan_until(conn, query, ["balance"])


def test_dropped_extension(conn: Connection, server: Cluster) -> None:
    query = "SELECT sum(balance) FROM accounts"
    accounts.create_cached(conn, table="chosen")
    scan_until(conn, query, ["balance"])
    conn.execute("DROP EXTENSION gpuagg")

    def is_left_alone() -> bool:
        conn.execute(query)
        scheduled = server.data_dir / "gpuagg.databases"
        return engine(other).host_memory_used == 0 and not scheduled.exists()

    with server.connect("template1") as other:
        wait_until(is_left_alone, "the tables are released, and no worker comes")


def test_ddl_goes_ahead(conn: Connection) -> None:
    conn.execute("SET lock_timeout = '20s'")
    for change in ["ALTER balance TYPE int", "DROP note", "ALTER balance TYPE numeric"]:
        for _ in range(4):
            assert scalar(conn, "SELECT max(balance) FROM accounts") == 999
        conn.execute(f"ALTER TABLE accounts {change}")
        conn.execute("VACUUM accounts")
    scan_until(conn, "SELECT sum(balance) FROM accounts", ["balance"])
    conn.execute("DROP TABLE accounts")
    wait_until(lambda: engine(conn).host_memory_used == 0, "its memory is free")


def test_keeps_to_the_budget(conn: Connection, reconfigure: Reconfigure) -> None:
    budget = 2**20
    reconfigure({"gpuagg.segment_blocks": 32})
    conn.execute(
        "CREATE TABLE noise AS SELECT random() a, random() b FROM generate_series(1, 150000)"
    )
    conn.execute("VACUUM noise")
    set_budget(conn, "host_memory", budget)
    query = "SELECT count(*) FROM noise WHERE a < 2 AND b < 2"
    wait_until(lambda: conn.execute(query) and accounts.coverage(conn, "noise") > 0, "a part is in")
    assert accounts.coverage(conn, "noise") < 1
    assert engine(conn).host_memory_used <= budget
    assert scalar(conn, query) == 150_000
