"""Who may read gpuagg_engine and gpuagg_stats, and whose calls they count."""

import psycopg
import pytest

from cluster import Cluster
from stored_arrays import argmin, store_arrays
from support import Connection, calls_in, scalar, take_stats, wait_until

MONITORING = [
    "TABLE gpuagg_engine",
    "TABLE gpuagg_stats",
    "SELECT gpuagg_engine()",
    "SELECT gpuagg_stats()",
]
SUPERUSER_ONLY = ["SELECT gpuagg_stats_reset()", "SET gpuagg.threads = 1"]


def assert_denied(conn: Connection, statements: list[str]) -> None:
    for statement in statements:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            conn.execute(statement)


def test_ordinary_user(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    conn.execute("CREATE ROLE visitor LOGIN; GRANT SELECT ON arrays TO visitor")
    with cluster.connect(user="visitor") as visitor:
        assert argmin(visitor) == 1
        assert scalar(visitor, "SELECT count(*) FROM gpuagg_crc_algorithms") > 0
        visitor.execute("SET gpuagg.engine = cpu")
        assert_denied(visitor, MONITORING + SUPERUSER_ONLY)
    # That user's call started the engine.
    wait_until(lambda: calls_in(conn, "engine") == 1, "the call is counted")


def test_monitoring_user(cluster: Cluster, conn: Connection) -> None:
    conn.execute("CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
    with cluster.connect(user="watcher") as watcher:
        assert scalar(watcher, "SELECT gpu_argmin('{1}'::int[])") == 1
        for statement in MONITORING:
            assert len(watcher.execute(statement).fetchall()) == 1
        assert_denied(watcher, SUPERUSER_ONLY)


def test_counters_include_other_sessions(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    take_stats(conn)
    small_calls = "SELECT count(gpu_argmin(ARRAY[i])) FROM generate_series(1, 5) i"

    with cluster.connect() as connected:
        argmin(connected)
        connected.execute(small_calls)
        wait_until(lambda: calls_in(conn, "backend") == 5, "an open session's calls are counted")

    with cluster.connect() as never_connected:
        never_connected.execute(small_calls)
    wait_until(lambda: calls_in(conn, "backend") == 10, "an ended session's calls are counted")
    assert calls_in(conn, "engine") == 1
