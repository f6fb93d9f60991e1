"""The choice to cache a table outlasts restarts, renames and dumps; its memory ends with it."""

import os
import signal
from collections.abc import Callable

import pytest

from cluster import Cluster
from processes import end_process, engine_pids
from support import (
    Connection,
    CreateDatabase,
    Reconfigure,
    StartCluster,
    engine,
    scalar,
    wait_for_crash_recovery,
    wait_until,
)
from tables import accounts
from tables.accounts import check, wait_for_load
from tables.observe import blocks_read
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER


def test_restart_and_crashes(start_cluster: StartCluster) -> None:
    cluster = start_cluster({**QUIET_SERVER, **BACKGROUND})
    with cluster.connect() as conn:
        accounts.create_cached(conn)
    for mode in ("fast", "immediate"):
        cluster.restart(mode)
        with cluster.connect(settings=ALWAYS) as conn:
            wait_for_load(conn)
            conn.execute("UPDATE accounts SET balance = balance + 1 WHERE id % 10 = 0")

    with cluster.connect(settings=ALWAYS) as conn:
        wait_for_load(conn)
        end_process(engine(conn).pid)
        accounts.check_rows(conn)
        wait_until(lambda: accounts.coverage(conn) == 1, "the new engine has the table")
        assert check(conn).heap == 0


@pytest.mark.parametrize("fault", ["fast", "immediate", "backend"])
def test_refills_without_a_query(start_cluster: StartCluster, fault: str) -> None:
    """A connection to any database is enough."""
    cluster = start_cluster({**QUIET_SERVER, **BACKGROUND})
    with cluster.connect() as conn:
        accounts.create_cached(conn)
        conn.execute("CHECKPOINT")
        wait_until((cluster.data_dir / "gpuagg.databases").exists, "the database is noted")
        if fault == "backend":
            os.kill(conn.info.backend_pid, signal.SIGKILL)
    if fault == "backend":
        wait_for_crash_recovery(cluster)
    else:
        cluster.restart(fault)

    with cluster.connect("template1") as other:
        other.execute("SELECT")
        wait_until(lambda: engine_pids(cluster), "an engine starts")
        other.execute("CREATE EXTENSION gpuagg")
        wait_until(lambda: engine(other).host_memory_used > 0, "the load has begun")
    with cluster.connect(settings=ALWAYS) as conn:
        wait_for_load(conn)


def test_refill_does_not_wait_for_the_interval(start_cluster: StartCluster) -> None:
    """Not even for one that is longer than the machine has been up."""
    cluster = start_cluster({**QUIET_SERVER, "gpuagg.background_interval": "24d"})
    with cluster.connect() as conn:
        accounts.create_cached(conn)
        end_process(engine(conn).pid)
        wait_until(lambda: accounts.coverage(conn) == 1, "the new engine has the table")


def test_prepared_statement_refills_an_automatic_cache(start_cluster: StartCluster) -> None:
    with start_cluster({**QUIET_SERVER, **BACKGROUND}).connect() as conn:
        accounts.create(conn, 100_000)
        conn.execute("VACUUM ANALYZE accounts")
        query = "SELECT sum(balance) FROM accounts"
        wait_until(lambda: conn.execute(query) and accounts.coverage(conn) == 1, "it is cached")
        conn.execute(f"PREPARE total AS {query}")
        assert blocks_read(conn, "EXECUTE total").heap == 0

        end_process(engine(conn).pid)
        wait_until(
            lambda: conn.execute("EXECUTE total") and accounts.coverage(conn) == 1, "it is back"
        )


def test_rename(conn: Connection) -> None:
    blocks = accounts.create_cached(conn)
    conn.execute("CREATE SCHEMA archive; ALTER TABLE accounts SET SCHEMA archive")
    conn.execute("ALTER TABLE archive.accounts RENAME TO ledger")
    accounts.create(conn)
    conn.execute("VACUUM accounts")
    assert check(conn, "archive.ledger") == (blocks, 0)
    assert check(conn) == (0, blocks)
    assert scalar(conn, "SELECT DISTINCT relation::text FROM gpuagg_cache") == "archive.ledger"


def test_dump_and_restore(
    server: Cluster, conn: Connection, dump_and_restore: Callable[[], str], reconfigure: Reconfigure
) -> None:
    # The restored columns have other numbers.
    conn.execute("CREATE TABLE some_columns (gone int, a int, b int, c int)")
    conn.execute("INSERT INTO some_columns SELECT g, g, g, g FROM generate_series(1, 2000) g")
    conn.execute("SELECT gpu_cache_table('some_columns', '{b}')")
    conn.execute("ALTER TABLE some_columns DROP gone; ALTER TABLE some_columns RENAME b TO kept")
    accounts.create_cached(conn)
    accounts.create_cached(conn, table="dropped")
    conn.execute("DROP TABLE dropped")

    restored = dump_and_restore()
    reconfigure(BACKGROUND)
    with server.connect(restored, settings=ALWAYS) as copy:
        wait_for_load(copy)
        copy.execute("SELECT sum(kept) FROM some_columns")
        wait_until(lambda: accounts.coverage(copy, "some_columns") == 1, "the column is cached")
        columns = copy.execute(
            "SELECT relation::text, column_name FROM gpuagg_cache"
            " WHERE relation <> 'accounts'::regclass"
        )
        assert columns.fetchall() == [("some_columns", "kept")]


def test_copied_database(server: Cluster, create_database: CreateDatabase) -> None:
    """The copy's table has the same OID and file number, and then other rows."""
    original = create_database()
    with server.connect(original) as conn:
        accounts.create_cached(conn)
    for name in (create_database(original), original):
        with server.connect(name, settings=ALWAYS) as conn:
            accounts.check_rows(conn)
            conn.execute("UPDATE accounts SET note = current_database() WHERE id % 500 = 0")
            accounts.cache(conn)
            assert check(conn).heap == 0


def test_drop_rolled_back(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure(BACKGROUND)
    accounts.create_cached(conn)
    conn.execute("BEGIN; DROP TABLE accounts; ROLLBACK")
    wait_for_load(conn)
    assert accounts.coverage(conn) == 1


@pytest.mark.parametrize(
    "drop",
    ["DROP TABLE accounts", "DROP SCHEMA public CASCADE", "DROP EXTENSION gpuagg", "database"],
)
def test_drop_releases_memory(
    server: Cluster,
    conn: Connection,
    create_database: CreateDatabase,
    reconfigure: Reconfigure,
    drop: str,
) -> None:
    reconfigure(BACKGROUND)
    doomed = create_database()
    with server.connect(doomed) as owner:
        accounts.create_cached(owner, 50_000)
        cached = scalar(owner, "SELECT sum(host_bytes) FROM gpuagg_cache")
        used = engine(conn).host_memory_used
        if drop != "database":
            owner.execute(drop)
    if drop == "database":
        # Without FORCE: a background worker must not be in the way.
        conn.execute(f"DROP DATABASE {doomed}")
    assert cached > 0
    wait_until(lambda: engine(conn).host_memory_used <= used - cached, "the memory is free", 10)
