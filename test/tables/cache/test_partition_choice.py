"""Choosing a partitioned table caches its leaves, whichever they are at the time."""

from collections.abc import Callable

import pytest

from cluster import Cluster
from support import Connection, Reconfigure, scalar, wait_until
from tables import accounts
from tables.accounts import check, check_rows, wait_for_load
from tables.observe import blocks_read, notices_of, outcome
from tables.server import BACKGROUND, alter_system, set_budget

LEAVES = ["first", "odd", "second"]


@pytest.fixture(autouse=True)
def partitions(conn: Connection) -> None:
    """Two levels. The leaf "odd" has other attribute numbers."""
    conn.execute("""
        CREATE TABLE accounts (id int, branch int, balance bigint, note text)
            PARTITION BY RANGE (id);
        CREATE TABLE first PARTITION OF accounts FOR VALUES FROM (1) TO (2001);
        CREATE TABLE rest PARTITION OF accounts FOR VALUES FROM (2001) TO (6001)
            PARTITION BY RANGE (id);
        CREATE TABLE second PARTITION OF rest FOR VALUES FROM (2001) TO (4001);
        CREATE TABLE odd (gone int, note text, balance bigint, branch int, id int);
        ALTER TABLE odd DROP gone;
        ALTER TABLE rest ATTACH PARTITION odd FOR VALUES FROM (4001) TO (6001)""")
    accounts.insert(conn, 1, 6000)


def cached(conn: Connection) -> dict[str, str]:
    query = """SELECT relation::text, string_agg(column_name, ' ' ORDER BY column_name)
               FROM gpuagg_cache GROUP BY 1 ORDER BY 1"""
    return dict(conn.execute(query).fetchall())


def test_cache_and_uncache(conn: Connection) -> None:
    assert notices_of(conn, "SELECT gpu_cache_table('accounts')") == ""
    assert list(cached(conn)) == LEAVES
    assert scalar(conn, "SELECT bool_and(coverage = 1 AND NOT automatic) FROM gpuagg_cache")
    assert [check(conn, leaf).heap for leaf in LEAVES] == [0, 0, 0]
    check_rows(conn)

    assert "stays cached" in notices_of(conn, "SELECT gpu_uncache_table('odd')")
    assert check(conn, "odd").heap == 0
    accounts.cache(conn, "second")
    conn.execute("SELECT gpu_uncache_table('accounts')")
    assert list(cached(conn)) == ["second"]
    assert [check(conn, leaf).cached > 0 for leaf in LEAVES] == [False, False, True]


def test_columns_go_by_name(conn: Connection) -> None:
    conn.execute("SELECT gpu_cache_table('accounts', '{balance,note}')")
    assert cached(conn) == dict.fromkeys(LEAVES, "balance note")
    assert blocks_read(conn, "SELECT sum(balance) FROM odd GROUP BY note").heap == 0

    conn.execute("ALTER TABLE accounts RENAME balance TO amount; ALTER TABLE accounts DROP note")
    conn.execute("SELECT gpu_cache_table('rest', '{id}')")
    assert cached(conn) == {"first": "amount", "odd": "amount id", "second": "amount id"}
    assert blocks_read(conn, "SELECT sum(amount), max(id) FROM odd").heap == 0


def test_later_partitions(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure(BACKGROUND)
    accounts.cache(conn)
    conn.execute("CREATE TABLE made PARTITION OF accounts FOR VALUES FROM (6001) TO (8001)")
    accounts.insert(conn, 6001, 8000)
    accounts.create(conn, 0, "attached")
    accounts.insert(conn, 8001, 9000, table="attached")
    conn.execute("ALTER TABLE accounts ATTACH PARTITION attached DEFAULT")
    for leaf in ("made", "attached"):
        wait_for_load(conn, leaf)


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("ALTER TABLE rest DETACH PARTITION odd", ["first", "second"]),
        ("ALTER TABLE rest DETACH PARTITION odd CONCURRENTLY", ["first", "second"]),
        ("ALTER TABLE accounts DETACH PARTITION rest", ["first"]),
        ("BEGIN; ALTER TABLE accounts DETACH PARTITION rest; ROLLBACK", LEAVES),
        ("DROP TABLE rest", ["first"]),
        ("DROP TABLE accounts", []),
    ],
)
def test_leaving(conn: Connection, change: str, left: list[str]) -> None:
    accounts.cache(conn)
    conn.execute(change)
    assert list(cached(conn)) == left
    assert all(check(conn, leaf).heap == 0 for leaf in left)
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cached_tables") == (1 if left else 0)


def test_leaf_that_cannot_be_cached(conn: Connection) -> None:
    conn.execute("ALTER TABLE second SET UNLOGGED")
    notices = notices_of(conn, "SELECT gpu_cache_table('accounts')")
    assert notices.startswith('"second" is not cached: it is unlogged')
    assert list(cached(conn)) == ["first", "odd"]

    conn.execute("CREATE TEMPORARY TABLE t (id int) PARTITION BY HASH (id)")
    assert outcome(conn, "SELECT gpu_cache_table('t')").sqlstate == "0A000"


@pytest.mark.usefixtures("reconfigure")
def test_many_leaves_in_a_transaction(conn: Connection) -> None:
    """There are too many to name to the worker, which must still vacuum only what was chosen."""
    alter_system(conn, {"gpuagg.background_vacuum": "off"})
    accounts.create_cached(conn, table="starts_the_engine")
    accounts.create(conn, 80_000, "popular")
    for _ in range(3):
        conn.execute("SELECT sum(balance) FROM popular")
    conn.execute("BEGIN")
    for start in range(7000, 7030):
        conn.execute(
            f"CREATE TABLE leaf{start} PARTITION OF accounts"
            f" FOR VALUES FROM ({start}) TO ({start + 1})"
        )
    accounts.insert(conn, 7000, 7029)
    accounts.cache(conn)
    conn.execute("COMMIT")
    loaded = (
        "SELECT count(DISTINCT relation) FROM gpuagg_cache WHERE coverage = 1 AND NOT automatic"
    )
    wait_until(lambda: scalar(conn, loaded) == 34, "the load follows the commit")
    workers = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'gpuagg cache worker'"
    wait_until(lambda: scalar(conn, workers) == 0, "the worker has ended")
    assert scalar(conn, "SELECT relallvisible FROM pg_class WHERE relname = 'popular'") == 0


@pytest.mark.usefixtures("reconfigure")
def test_leaves_that_displace_each_other(conn: Connection) -> None:
    conn.execute("CREATE TABLE big (id int, note text) PARTITION BY HASH (id)")
    for part in range(8):
        conn.execute(
            f"CREATE TABLE big{part} PARTITION OF big FOR VALUES WITH (MODULUS 8, REMAINDER {part})"
        )
    conn.execute(
        "INSERT INTO big SELECT g, repeat(md5(g::text), 8) FROM generate_series(1, 80000) g"
    )
    conn.execute("SET gpuagg.segment_blocks = 32")
    set_budget(conn, "host_memory", 16 << 20)
    try:
        assert '"big" is not wholly cached' in notices_of(conn, "SELECT gpu_cache_table('big')")
        assert 0.2 < scalar(conn, "SELECT avg(coverage) FROM gpuagg_cache") < 0.8
    finally:
        set_budget(conn, "host_memory", None)


def test_dump_and_restore(
    server: Cluster, conn: Connection, dump_and_restore: Callable[[], str]
) -> None:
    conn.execute("SELECT gpu_cache_table('accounts', '{balance}')")
    restored = dump_and_restore()
    with server.connect(restored) as copy:
        assert cached(copy) == dict.fromkeys(LEAVES, "balance")
