"""The resident store: reuse across connections, and its budgets."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster import Cluster
from processes import process_memory
from stored_arrays import argmin, store_arrays, was_resident
from support import MB, Connection, StartCluster, engine, scalar, take_stats, wait_until

BUDGETS = {"gpuagg.host_memory": "64MB", "gpuagg.device_memory": "64MB"}


def assert_within_budgets(conn: Connection, earlier_peak: int = 0) -> None:
    state = engine(conn)
    assert state.host_memory_used <= state.host_memory_budget == 64 * MB
    assert state.host_memory_used <= state.host_memory_peak <= max(64 * MB, earlier_peak)
    assert (state.device_memory_used or 0) <= 64 * MB


def toast_blocks_read(conn: Connection) -> int:
    """Count this transaction's reads of the TOAST table of arrays."""
    return scalar(
        conn,
        "SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class"
        " WHERE oid = 'arrays'::regclass",
    )


def test_reused_by_another_connection_and_function(cluster: Cluster, engine_setting: str) -> None:
    settings = {"gpuagg.engine": engine_setting}
    with cluster.connect(settings=settings) as first:
        store_arrays(first, megabytes=8)
        assert not was_resident(first)

    with cluster.connect(settings=settings) as second, second.transaction():
        assert was_resident(second)
        assert scalar(second, "SELECT gpu_count(arr, '>', 0) FROM arrays") == 2 * MB - 1
        assert scalar(second, "SELECT gpu_count(arr, '=', 0) FROM arrays") == 1
        assert [(row.calls, row.resident_calls) for row in take_stats(second)] == [(2, 2)]
        assert engine(second).resident_values == 1
        # The value spans over 1,000 blocks.
        assert toast_blocks_read(second) < 20


def test_each_snapshot_sees_its_own_value(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    with cluster.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert argmin(reader) == 1
        conn.execute("UPDATE arrays SET arr[7] = -1")
        conn.execute("VACUUM arrays")
        assert (argmin(conn), argmin(reader)) == (7, 1)
        reader.execute("COMMIT")
        assert argmin(reader) == 7


def test_a_copied_database_has_its_own_values(cluster: Cluster, conn: Connection) -> None:
    # A copy has the same table and value identifiers as its template.
    conn.execute("CREATE DATABASE original")
    with cluster.connect("original") as original:
        original.execute("CREATE EXTENSION gpuagg")
        store_arrays(original)
        assert not was_resident(original)
    conn.execute("CREATE DATABASE copy TEMPLATE original")
    with cluster.connect("copy") as copy:
        assert [was_resident(copy), was_resident(copy)] == [False, True]


def test_least_recently_used_leaves_first(start_cluster: StartCluster, engine_setting: str) -> None:
    cluster = start_cluster(BUDGETS)
    with cluster.connect(settings={"gpuagg.engine": engine_setting}) as conn:
        # More than the two budgets hold together.
        count = 18
        store_arrays(conn, count, megabytes=8)
        assert not was_resident(conn, 1)
        for row in range(2, count + 1):
            assert not was_resident(conn, row)
            assert was_resident(conn, 1), "the oldest value, in constant use, must stay"
            assert_within_budgets(conn)

        assert engine(conn).resident_values < count
        assert was_resident(conn, count)
        assert not was_resident(conn, 2)


def test_budgets_hold_under_concurrent_loads(start_cluster: StartCluster) -> None:
    cluster = start_cluster(BUDGETS)
    count, clients = 8, 4

    def work(client: int) -> None:
        with cluster.connect() as own:
            for step in range(20):
                row = 1 + (client * 2 + step * 3) % count
                assert argmin(own, row) == row
                assert_within_budgets(own)

    with cluster.connect() as conn:
        store_arrays(conn, count, megabytes=20)
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(work, range(clients)))
        assert engine(conn).restarts == 0
        assert any(row.process == "engine" for row in take_stats(conn))


def test_auto_falls_back_for_a_value_over_budget(start_cluster: StartCluster) -> None:
    with start_cluster(BUDGETS).connect() as conn:
        store_arrays(conn, megabytes=70)
        assert argmin(conn) == 1
        (stats,) = take_stats(conn)
        assert (stats.engine, stats.process) == ("cpu", "backend")
        assert stats.fallback_reason == "out of memory"
        assert_within_budgets(conn)


def test_gpu_refuses_a_value_over_budget(start_cluster: StartCluster, has_gpu: bool) -> None:
    if not has_gpu:
        pytest.skip("needs a GPU")
    with start_cluster(BUDGETS).connect(settings={"gpuagg.engine": "gpu"}) as conn:
        store_arrays(conn, megabytes=70)
        store_arrays(conn)
        with pytest.raises(psycopg.errors.OutOfMemory, match=r"gpuagg\.device_memory"):
            argmin(conn, 1)
        assert argmin(conn, 2) == 2


def test_a_lowered_budget_applies_on_reload(cluster: Cluster, conn: Connection) -> None:
    conn.execute("SET gpuagg.engine = cpu")
    store_arrays(conn, count=5, megabytes=20)
    assert not any(was_resident(conn, row) for row in range(1, 6))
    before = engine(conn)
    assert before.host_memory_used >= 100 * MB

    cluster.configure(BUDGETS)
    cluster.reload()
    wait_until(lambda: engine(conn).host_memory_budget == 64 * MB, "the budget changes")
    assert_within_budgets(conn, earlier_peak=before.host_memory_peak)
    assert engine(conn).pid == before.pid
    assert was_resident(conn, 5)


def test_backend_streams_a_large_value(cluster: Cluster, engine_setting: str) -> None:
    # Shared buffers count towards a backend's memory once it has touched them.
    cluster.configure({"shared_buffers": "8MB"})
    cluster.restart()
    with cluster.connect() as conn:
        store_arrays(conn, megabytes=160)

    with cluster.connect(settings={"gpuagg.engine": engine_setting}) as conn:
        assert not was_resident(conn)
        peak = process_memory(conn.info.backend_pid, "VmHWM")
    assert 0 < peak < 64 * MB
