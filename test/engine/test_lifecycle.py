"""The engine starts on first use, once, and ends with the server."""

import os
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from cluster import Cluster, StopMode
from processes import engine_pids, is_running, parent_of, socket_path
from stored_arrays import argmin, store_arrays, was_resident
from support import (
    Connection,
    StartCluster,
    assert_never_crashed,
    engine,
    scalar,
    wait_for_crash_recovery,
    wait_until,
)


def test_starts_on_first_use_without_preloading(cluster: Cluster, conn: Connection) -> None:
    assert scalar(conn, "SHOW shared_preload_libraries") == ""
    store_arrays(conn)
    assert engine_pids(cluster) == []

    assert argmin(conn) == 1
    assert engine_pids(cluster) == [engine(conn).pid]
    assert engine(conn).restarts == 0


@pytest.mark.parametrize("setting", ["shared_preload_libraries", "session_preload_libraries"])
def test_works_when_preloaded(start_cluster: StartCluster, setting: str) -> None:
    with start_cluster({setting: "gpuagg"}).connect() as conn:
        store_arrays(conn)
        assert [was_resident(conn), was_resident(conn)] == [False, True]


def test_simultaneous_first_calls_share_one_engine(cluster: Cluster, conn: Connection) -> None:
    clients = 12
    store_arrays(conn, count=3)
    barrier = threading.Barrier(clients, timeout=60)

    def first_call(client: int) -> int:
        with cluster.connect() as own:
            barrier.wait()
            row = 1 + client % 3
            assert argmin(own, row) == row
            return engine(own).pid

    with ThreadPoolExecutor(clients) as pool:
        pids = set(pool.map(first_call, range(clients)))

    assert list(pids) == engine_pids(cluster)
    assert (engine(conn).restarts, engine(conn).resident_values) == (0, 3)


def test_outlives_the_connection_that_started_it(cluster: Cluster, conn: Connection) -> None:
    with cluster.connect() as first:
        pid, backend = engine(first).pid, first.info.backend_pid
    wait_until(lambda: not is_running(backend), "the backend exits")
    assert engine(conn).pid == pid


def test_does_not_keep_its_first_database_in_use(cluster: Cluster, conn: Connection) -> None:
    conn.execute("CREATE DATABASE first")
    with cluster.connect("first") as first:
        first.execute("CREATE EXTENSION gpuagg")
        pid = engine(first).pid
    conn.execute("DROP DATABASE first")
    assert engine(conn).pid == pid


def test_socket_is_private(cluster: Cluster, conn: Connection) -> None:
    engine(conn)
    status = socket_path(cluster).stat()
    assert stat.S_ISSOCK(status.st_mode)
    assert status.st_uid == cluster.data_dir.stat().st_uid
    assert stat.S_IMODE(status.st_mode) & 0o077 == 0


@pytest.mark.parametrize("mode", ["smart", "fast", "immediate"])
def test_stops_with_the_server(cluster: Cluster, mode: StopMode) -> None:
    with cluster.connect() as conn:
        store_arrays(conn)
        assert not was_resident(conn)
        pid = engine(conn).pid
    supervisor = parent_of(pid)

    cluster.stop(mode)
    wait_until(lambda: not is_running(pid) and not is_running(supervisor), "both processes end")
    assert not socket_path(cluster).exists()

    cluster.start()
    assert engine_pids(cluster) == []
    with cluster.connect() as conn:
        assert [was_resident(conn), was_resident(conn)] == [False, True]


def test_a_stopped_engine_does_not_hold_up_shutdown(cluster: Cluster, conn: Connection) -> None:
    pid = engine(conn).pid
    os.kill(pid, signal.SIGSTOP)
    cluster.stop("fast")
    assert not is_running(pid)
    assert_never_crashed(cluster)


@pytest.mark.parametrize("victim", ["backend", "supervisor"])
def test_does_not_survive_a_crash_of_the_server(cluster: Cluster, victim: str) -> None:
    with cluster.connect() as conn:
        store_arrays(conn)
        assert not was_resident(conn)
        pid = engine(conn).pid
        os.kill(conn.info.backend_pid if victim == "backend" else parent_of(pid), signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the engine ends")

    wait_for_crash_recovery(cluster)
    assert not socket_path(cluster).exists()
    with cluster.connect() as conn:
        assert not was_resident(conn)
        assert engine_pids(cluster) == [engine(conn).pid]


def test_nothing_outlasts_a_killed_postmaster(cluster: Cluster, conn: Connection) -> None:
    """The shared memory has no name, so it goes with the last process that maps it."""
    store_arrays(conn)
    assert not was_resident(conn)
    pid = engine(conn).pid
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    shared = [line for line in maps if line.split()[1] == "rw-s" and "gpuagg" in line]
    assert shared and all("memfd:" in line for line in shared)

    processes = [pid, parent_of(pid), conn.info.backend_pid]
    os.kill(cluster.postmaster_pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, processes)), "all processes end")
    assert not socket_path(cluster).exists()

    def restarts() -> bool:
        with suppress(RuntimeError):
            cluster.start()
            return True
        return False

    wait_until(restarts, "a new server has removed PostgreSQL's own shared memory")


def test_starts_again_after_its_supervisor_is_terminated(
    cluster: Cluster, conn: Connection
) -> None:
    store_arrays(conn)
    pid = engine(conn).pid
    supervisor = parent_of(pid)
    os.kill(supervisor, signal.SIGTERM)
    wait_until(lambda: not is_running(pid) and not is_running(supervisor), "both processes end")

    assert argmin(conn) == 1
    assert wait_until(lambda: engine(conn).pid, "an engine runs") != pid
    assert_never_crashed(cluster)
