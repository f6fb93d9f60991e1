"""An engine that dies, hangs or cannot start costs no answer and no connection."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from cluster import Cluster
from processes import engine_pids, is_running, parent_of, process_status
from stored_arrays import argmin, store_arrays, was_resident
from support import (
    Connection,
    StartCluster,
    assert_never_crashed,
    engine,
    scalar,
    take_stats,
    wait_until,
)


@contextmanager
def hung_engine(conn: Connection) -> Iterator[int]:
    """Stop the engine, and first its supervisor, which would replace it. Yields the engine's id."""
    pid = engine(conn).pid
    processes = [parent_of(pid), pid]
    try:
        for process in processes:
            os.kill(process, signal.SIGSTOP)
            wait_until(lambda p=process: process_status(p)["State"][0] == "T", "it stops")
        yield pid
    finally:
        for process in reversed(processes):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGCONT)


def wait_until_blocked(observer: Connection, backend: int) -> None:
    query = "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: scalar(observer, query, backend), "the backend waits for the engine")


def wait_for_new_engine(conn: Connection, old_pid: int) -> None:
    wait_until(lambda: engine(conn).pid not in (None, old_pid), "a new engine runs")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_engine_is_replaced(cluster: Cluster, conn: Connection, fault: signal.Signals) -> None:
    store_arrays(conn, count=2)
    assert not was_resident(conn)
    pid = engine(conn).pid

    os.kill(pid, fault)
    assert argmin(conn) == 1

    wait_for_new_engine(conn, pid)
    assert not is_running(pid)
    assert engine(conn).restarts == 1
    assert [was_resident(conn, 2), was_resident(conn, 2)] == [False, True]
    assert_never_crashed(cluster)


@pytest.mark.parametrize("resident", [False, True], ids=["loading", "resident"])
def test_engine_dies_during_a_call(cluster: Cluster, conn: Connection, resident: bool) -> None:
    store_arrays(conn, megabytes=16)
    if resident:
        assert not was_resident(conn)

    with cluster.connect() as observer, ThreadPoolExecutor(1) as pool:
        backend = conn.info.backend_pid
        with hung_engine(conn) as pid:
            answer = pool.submit(argmin, conn)
            wait_until_blocked(observer, backend)
            os.kill(pid, signal.SIGKILL)
        assert answer.result() == 1
    assert_never_crashed(cluster)


def test_answers_stay_right_while_engines_are_killed(cluster: Cluster, conn: Connection) -> None:
    count = 4
    store_arrays(conn, count, megabytes=8)
    query = """
        SELECT gpu_argmin(arr), gpu_sum(arr), (SELECT array_agg(idx) FROM gpu_filter(arr, '<', 1)),
               (SELECT array_agg(count) FROM gpu_group_agg(arr, arr))
        FROM arrays ORDER BY id
    """
    ones = 2 * 1024 * 1024 - 1
    expected = [(row, ones, [row], [1, ones]) for row in range(1, count + 1)]
    killing = True

    def work() -> None:
        with cluster.connect() as own:
            while True:
                assert own.execute(query).fetchall() == expected
                if not killing:
                    return

    with ThreadPoolExecutor(2) as pool:
        workers = [pool.submit(work) for _ in range(2)]
        try:
            # The delays spread the kills over loading, computing and returning rows.
            for delay in (0, 0.01, 0.04, 0.15):
                pid = wait_until(lambda: engine(conn).pid, "an engine runs")
                time.sleep(delay)
                os.kill(pid, signal.SIGKILL)
                wait_for_new_engine(conn, pid)
        finally:
            killing = False
        for worker in workers:
            worker.result()
    assert_never_crashed(cluster)


def test_no_free_worker_slot(start_cluster: StartCluster) -> None:
    cluster = start_cluster({"max_worker_processes": 0})
    with cluster.connect() as conn:
        store_arrays(conn)
        assert argmin(conn) == 1
        (stats,) = take_stats(conn)
        assert (stats.engine, stats.process) == ("cpu", "backend")
        assert stats.fallback_reason == "engine unavailable"

        state = engine(conn)
        assert state.pid is None
        assert "worker" in state.reason
        assert engine_pids(cluster) == []

        conn.execute("SET gpuagg.engine = gpu")
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            argmin(conn)


def test_gpu_setting_without_a_gpu(conn: Connection, has_gpu: bool) -> None:
    if has_gpu:
        pytest.skip("needs a host without a GPU")
    assert engine(conn).reason

    conn.execute("SET gpuagg.engine = gpu")
    for call in ("gpu_argmin('{1}'::int[])", "gpu_sum('{}'::int[])", "gpu_crc_count('')"):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="GPU") as error:
            conn.execute(f"SELECT {call}")
        assert "gpuagg.engine" in error.value.diag.message_hint

    conn.execute("RESET gpuagg.engine")
    assert scalar(conn, "SELECT gpu_argmin('{1}'::int[])") == 1


def test_old_driver(cluster: Cluster, monkeypatch: pytest.MonkeyPatch) -> None:
    source = Path(__file__).parent / "faulty_engine" / "old_driver.c"
    library = cluster.directory / "libcuda.so.1"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(cluster.directory), prepend=":")
    cluster.restart()
    with cluster.connect() as conn:
        state = engine(conn)
        if "without CUDA" in state.reason:
            pytest.skip("needs a build with CUDA")
        assert "driver is too old: it runs CUDA 11.4" in state.reason
        store_arrays(conn)
        assert [was_resident(conn), was_resident(conn)] == [False, True]


def test_small_values_do_not_depend_on_the_engine(cluster: Cluster, conn: Connection) -> None:
    query = "SELECT gpu_argmin('{2,1}'::int[])"
    with cluster.connect() as fresh, ThreadPoolExecutor(1) as pool, hung_engine(conn):
        for session in (conn, fresh):
            assert pool.submit(scalar, session, query).result(timeout=30) == 2


def test_planner_waits_for_a_slow_engine(cluster: Cluster, conn: Connection) -> None:
    """Under load, plans without it would scan the heap, and so make it slower still."""
    conn.execute("CREATE TABLE ids AS SELECT generate_series(1, 100000) id")
    conn.execute("SELECT gpu_cache_table('ids')")
    with cluster.connect() as fresh, ThreadPoolExecutor(1) as pool:
        fresh.execute("LOAD 'gpuagg'")
        with hung_engine(conn):
            plan = pool.submit(scalar, fresh, "EXPLAIN (FORMAT JSON) SELECT sum(id) FROM ids")
            time.sleep(0.3)
        assert plan.result()[0]["Plan"]["Custom Plan Provider"] == "GpuAgg"


def test_cancel_during_a_wait(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn, count=2)
    assert not was_resident(conn, 1)

    with cluster.connect() as observer, ThreadPoolExecutor(1) as pool:
        backend = conn.info.backend_pid
        with hung_engine(conn):
            answer = pool.submit(argmin, conn, 1)
            wait_until_blocked(observer, backend)
            observer.execute("SELECT pg_cancel_backend(%s)", [backend])
            with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
                answer.result(timeout=30)

    # A late reply to the cancelled call must not pass for this one's.
    assert argmin(conn, 2) == 2


def test_statement_timeout_during_a_wait(conn: Connection) -> None:
    store_arrays(conn, count=2)
    with ThreadPoolExecutor(1) as pool, hung_engine(conn):
        conn.execute("SET statement_timeout = '200ms'")
        with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
            pool.submit(argmin, conn, 1).result(timeout=30)
        conn.execute("RESET statement_timeout")
    assert (argmin(conn, 2), argmin(conn, 1)) == (2, 1)


def test_terminate_during_a_wait(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    with cluster.connect() as victim, ThreadPoolExecutor(1) as pool:
        backend = victim.info.backend_pid
        with hung_engine(victim):
            answer = pool.submit(argmin, victim)
            wait_until_blocked(conn, backend)
            conn.execute("SELECT pg_terminate_backend(%s)", [backend])
            with pytest.raises(psycopg.OperationalError, match="administrator command"):
                answer.result(timeout=30)
            wait_until(lambda: not is_running(backend), "the backend exits")
    assert argmin(conn) == 1
    assert_never_crashed(cluster)


def test_an_interrupted_load_is_never_served(conn: Connection) -> None:
    store_arrays(conn, megabytes=64)
    # Only a whole upload holds the last element.
    conn.execute("UPDATE arrays SET arr = arr || -1")
    last = 16 * 1024 * 1024 + 1
    pid = engine(conn).pid

    interruptions = 0
    for milliseconds in (2, 5, 10, 20):
        try:
            with conn.transaction():
                conn.execute(f"SET LOCAL statement_timeout = {milliseconds}")
                assert argmin(conn) == last
        except psycopg.errors.QueryCanceled:
            interruptions += 1

    assert interruptions > 0
    assert argmin(conn) == last
    assert (engine(conn).pid, engine(conn).resident_values) == (pid, 1)
