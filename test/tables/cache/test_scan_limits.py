"""A scan that would cost more than PostgreSQL's plan leaves the query to that plan."""

import pytest

from support import Connection, scalar
from tables import accounts
from tables.observe import blocks_read, offloaded_node


@pytest.fixture
def conn(conn: Connection) -> Connection:
    conn.execute("SET gpuagg.offload = auto; SET gpuagg.engine = cpu")
    conn.execute("SET max_parallel_workers_per_gather = 0")
    return conn


def test_renewal(conn: Connection) -> None:
    conn.execute("CREATE TABLE t (id int PRIMARY KEY, v int) WITH (fillfactor = 10)")
    conn.execute("INSERT INTO t SELECT g, g FROM generate_series(1, 200000) g")
    conn.execute("VACUUM (FREEZE, ANALYZE) t")
    accounts.cache(conn, "t")
    few, most = "SELECT sum(v) FROM t WHERE id < 5000", "SELECT sum(v) FROM t"
    assert blocks_read(conn, few).heap == 0

    # So much WAL that the new stamp calls for a sweep of all blocks.
    conn.execute("SELECT pg_logical_emit_message(false, 'filler', repeat('x', 8000000))")
    conn.execute("UPDATE t SET v = 0 WHERE id = 1")
    conn.execute("VACUUM t")
    assert "from the heap" in offloaded_node(conn, few)["Fallback Reason"]
    assert blocks_read(conn, most).heap == 1
    assert blocks_read(conn, f"{few} AND id > 0").heap == 1


def test_detoasting(conn: Connection) -> None:
    accounts.create_cached(conn, 60_000)
    conn.execute("ALTER TABLE accounts ALTER note SET STORAGE EXTERNAL")
    conn.execute("UPDATE accounts SET note = repeat('x', 5000) WHERE id = 1")
    accounts.cache(conn)
    conn.execute("UPDATE accounts SET note = repeat('x', 200000) WHERE id BETWEEN 1 AND 50")
    toast_reads = """
        SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class
        WHERE relname = 'accounts'"""
    conn.execute("BEGIN")
    before = scalar(conn, toast_reads)
    node = offloaded_node(conn, "SELECT count(*) FROM accounts WHERE id > 50 AND note LIKE 'o%'")
    assert node["Fallback Reason"] == "too much of the table would be detoasted"
    assert blocks_read(conn, "SELECT count(note), sum(octet_length(note)) FROM accounts").heap > 0
    assert scalar(conn, toast_reads) == before


def test_deleted_text_of_a_wider_alphabet(conn: Connection) -> None:
    """The kernels can raise the case of ASCII. Otherwise PostgreSQL goes through each value."""
    conn.execute("""CREATE TABLE t AS SELECT g::text COLLATE "C.utf8" AS v
                    FROM generate_series(1, 100000) g UNION ALL SELECT 'é'""")
    conn.execute("VACUUM (FREEZE, ANALYZE) t")
    accounts.cache(conn, "t")
    query = "SELECT count(*) FROM t WHERE upper(v) LIKE '{}%'"
    assert "distinct values" in offloaded_node(conn, query.format(1))["Fallback Reason"]
    conn.execute("DELETE FROM t WHERE v = 'é'")
    assert blocks_read(conn, query.format(2)).heap > 0
