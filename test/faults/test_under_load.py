"""Faults strike while clients read, write and load. None loses its connection or an answer.

Injected faults need the engine in faulty_engine/, which simulates a GPU where there is none.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from checkout import build
from cluster import Cluster, pg_config
from faults.drill import Drill
from faults.mixed_load import assert_no_memory_is_held, create_tables, mixed_load
from processes import is_running, parent_of, process_status
from support import MB, StartCluster, assert_never_crashed, engine, scalar, wait_until
from tables import accounts
from tables.observe import offloaded_node
from tables.server import ALWAYS, set_budget

CLIENTS = 5
PATIENCE_SECONDS = 10  # The supervisor's, with a silent engine.
SETTINGS = {
    "shared_preload_libraries": "gpuagg",
    "gpuagg.background_interval": 200,
    "gpuagg.segment_blocks": 64,
    "jit": "off",
    "max_connections": 150,
    "statement_timeout": "60s",
}


@pytest.fixture
def long_run(request: pytest.FixtureRequest) -> None:
    if not request.config.getoption("long"):
        pytest.skip("takes over 10 s; give --long")


@pytest.fixture(scope="module")
def stocked() -> Iterator[Cluster]:
    with Cluster(SETTINGS) as cluster:
        with cluster.connect() as conn:
            conn.execute("CREATE EXTENSION gpuagg")
            create_tables(conn, 30_000)
        yield cluster


@pytest.fixture(scope="module")
def faulty_library_path(stocked: Cluster, has_gpu: bool) -> str:
    """The supervisor starts the engine that lies beside the library."""
    program = build("faulty_engine_real" if has_gpu else "faulty_engine_simulated")
    shutil.copy(program, stocked.directory / "gpuagg_engine")
    (stocked.directory / "gpuagg.so").symlink_to(Path(pg_config("--pkglibdir"), "gpuagg.so"))
    return f"{stocked.directory}:$libdir"


def _drill(cluster: Cluster, library_path: str, best_engine: str) -> Iterator[Drill]:
    faults = cluster.data_dir / "faults"
    shutil.rmtree(faults, ignore_errors=True)
    faults.mkdir()
    faults.chmod(0o777)
    cluster.configure({"dynamic_library_path": library_path})
    cluster.stop()
    cluster.log_file.unlink()
    cluster.start()
    try:
        with cluster.connect(settings=ALWAYS) as conn:
            with mixed_load(cluster, CLIENTS) as load:
                drill = Drill(cluster, conn, load, best_engine)
                load.wait_for_a_round()
                yield drill
            assert_no_memory_is_held(conn)
        assert_never_crashed(cluster)
    finally:
        print(cluster.log())  # pytest shows this only for a test that fails.


@pytest.fixture
def drill(stocked: Cluster, has_gpu: bool) -> Iterator[Drill]:
    yield from _drill(stocked, "$libdir", "gpu" if has_gpu else "cpu")


@pytest.fixture
def faulty(stocked: Cluster, faulty_library_path: str) -> Iterator[Drill]:
    yield from _drill(stocked, faulty_library_path, "gpu")


def test_killed_and_stopped_engines(drill: Drill, request: pytest.FixtureRequest) -> None:
    count = 100 if request.config.getoption("long") else 4
    for number in range(count):
        drill.engine_pid()
        drill.load.run_for(number * 0.037 % 0.2)
        drill.end_engine(signal.SIGKILL)
    drill.end_engine(signal.SIGSTOP)
    drill.assert_runs_on(drill.best_engine)
    assert engine(drill.conn).restarts == count + 1


def test_killed_clients(drill: Drill) -> None:
    pid = drill.engine_pid()
    drill.conn.execute("CREATE TABLE IF NOT EXISTS victims AS TABLE events")
    statements = [
        "SELECT count(DISTINCT page || 'x'), count(DISTINCT id) FROM victims",
        "SELECT gpu_cache_table('victims'), gpu_uncache_table('victims')",
        "SELECT count(*) FROM arrays, gpu_group_by(arr || id)",
    ]
    for number, statement in enumerate(statements * 2):
        victim = drill.cluster.connect(settings={**ALWAYS, "client_connection_check_interval": 5})
        backend = victim.info.backend_pid
        victim.pgconn.send_query(f"{statement};".encode() * 1000)
        drill.load.run_for(0.02 + 0.013 * number)
        if number % 2:
            assert scalar(drill.conn, "SELECT pg_terminate_backend(%s)", backend)
        else:
            victim.pgconn.finish()
        wait_until(lambda b=backend: not is_running(b), "the backend exits")
        victim.close()
    drill.assert_runs_on(drill.best_engine)
    assert drill.engine_pid() == pid


def test_many_connections_share_the_threads(drill: Drill) -> None:
    pid = drill.engine_pid()
    with mixed_load(drill.cluster, 128 - CLIENTS, first_number=CLIENTS) as more:
        more.wait_for_a_round()
        # One for each connection and core. The rest are the driver's, or serve parallel workers.
        assert int(process_status(pid)["Threads"]) < 128 + len(os.sched_getaffinity(0)) + 64
    assert "engine unavailable" not in drill.fallbacks()
    drill.assert_runs_on(drill.best_engine)
    assert drill.engine_pid() == pid


def test_small_budgets(drill: Drill) -> None:
    """The tables and arrays do not fit together, and keep displacing one another."""
    budget = 3 * MB
    for memory in ("host_memory", "device_memory"):
        set_budget(drill.conn, memory, budget)

    drill.load.wait_for_a_round()
    for _ in range(50):
        drill.load.run_for(0.01)
        state = engine(drill.conn)
        assert max(state.host_memory_used, state.device_memory_used) <= budget
    wait_until(lambda: "out of memory" in drill.fallbacks(), "some work does not fit")
    wait_until(lambda: None in drill.fallbacks(), "other work does")


@pytest.mark.parametrize("fault", ["host_allocations", "device_allocations"])
def test_failed_allocations(faulty: Drill, fault: str) -> None:
    pid = faulty.engine_pid()
    with faulty.fault(fault):
        wait_until(lambda: "out of memory" in faulty.fallbacks(), "a query goes short")
        faulty.load.wait_for_a_round()
    assert faulty.engine_pid() == pid
    accounts.cache(faulty.conn, "events")  # The background would wait 10 s after an eviction.
    faulty.assert_runs_on("gpu")


def test_errors_that_end_the_engine(faulty: Drill) -> None:
    for fault in ("kernel_error", "sticky_error", "upload_error", "bookkeeping"):
        pid = faulty.engine_pid()
        faulty.switch(fault).touch()
        wait_until(lambda p=pid: not is_running(p), f"the engine ends of {fault}")
        assert not faulty.switch(fault).exists()
    faulty.assert_runs_on("gpu")
    assert faulty.cluster.log().count("the GPU failed:") >= 3


@pytest.mark.usefixtures("long_run")
def test_hung_kernel(faulty: Drill) -> None:
    faulty.switch("hung_kernel").touch()
    wait_until(lambda: "does not respond" in faulty.cluster.log(), "the supervisor steps in")
    faulty.assert_runs_on("gpu")


def test_engine_that_is_stuck_in_the_driver(faulty: Drill) -> None:
    """Killing it has no effect, yet its clients go on, and so does a new engine."""
    pid = faulty.engine_pid()
    with faulty.fault("stuck_driver"):
        faulty.switch("gets_stuck").touch()
        wait_until(lambda: "does not respond" in faulty.cluster.log(), "the supervisor steps in")
        faulty.assert_runs_on("gpu")
        assert faulty.engine_pid() != pid
    wait_until(lambda: not process_status(pid), "it is reaped after all")


@pytest.mark.usefixtures("long_run")
def test_busy_gpu_is_not_hung(faulty: Drill) -> None:
    """The engine's probe waits behind the kernels of all connections."""
    pid = faulty.engine_pid()
    with faulty.fault("long_queue"):
        faulty.load.run_for(PATIENCE_SECONDS + 2)
    assert faulty.engine_pid() == pid


@pytest.mark.parametrize("fault", ["kernel_errors", "driver_crashes"])
def test_gpu_that_keeps_failing_gets_a_rest(faulty: Drill, fault: str) -> None:
    with faulty.fault(fault):
        if fault == "driver_crashes":
            faulty.end_engine()
        faulty.wait_for_reason("the GPU keeps failing")
    faulty.assert_runs_on("gpu")


@pytest.mark.usefixtures("long_run")
def test_paused_machine_keeps_its_engine(
    start_cluster: StartCluster, faulty_library_path: str
) -> None:
    """The clock has run on, and the supervisor is the first to wake."""
    cluster = start_cluster({"dynamic_library_path": faulty_library_path})
    with cluster.connect() as conn:
        supervisor = parent_of(pid := engine(conn).pid)
        (faults := cluster.data_dir / "faults").mkdir()
        (faults / "long_queue").touch()
        time.sleep(1.5)  # So that it has seen the last heartbeat.
        os.kill(supervisor, signal.SIGSTOP)
        time.sleep(PATIENCE_SECONDS)
        os.kill(supervisor, signal.SIGCONT)
        time.sleep(0.5)
        (faults / "long_queue").unlink()
        assert engine(conn).pid == pid


def test_long_stage_runs_in_batches(faulty: Drill) -> None:
    """It has more segments than one kernel takes, and some of them are unused."""
    conn = faulty.conn
    conn.execute("SET gpuagg.segment_blocks = 1; SET gpuagg.engine = gpu")
    conn.execute("CREATE TABLE accounts (id int, branch int, balance bigint, note text)")
    conn.execute("ALTER TABLE accounts SET (fillfactor = 10)")
    accounts.insert(conn, 1, 70_000)
    accounts.cache(conn)
    wait_until(lambda: accounts.coverage(conn) == 1, "the table is cached")
    conn.execute("BEGIN; UPDATE accounts SET balance = -1 WHERE id % 1000 = 0")
    assert accounts.check(conn).cached > 4096
    conn.execute("ROLLBACK; DROP TABLE accounts")


def test_failed_self_test(faulty: Drill) -> None:
    with faulty.fault("wrong_results"):
        faulty.end_engine()
        faulty.wait_for_reason("the GPU failed its self-test: wrong result")
        faulty.assert_runs_on("cpu")


def test_integrated_gpu_shares_the_host_budget(faulty: Drill) -> None:
    share = engine(faulty.conn).host_memory_budget
    with faulty.fault("integrated"):
        faulty.end_engine()
        faulty.assert_runs_on("gpu")
        report = engine(faulty.conn)
    assert 0 < report.device_memory_budget <= report.host_memory_budget
    assert report.host_memory_budget + report.device_memory_budget == share


@contextmanager
def _filled_device() -> Iterator[None]:
    command = [sys.executable, Path(__file__).parent / "faulty_engine" / "fill_device.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as filler:
        assert filler.stdout.readline() == b"full\n"
        yield


def test_device_filled_by_another_process(faulty: Drill, has_gpu: bool) -> None:
    pid, budget = faulty.engine_pid(), engine(faulty.conn).device_memory_budget
    with _filled_device() if has_gpu else faulty.fault("device_full"):
        faulty.load.wait_for_a_round()
        assert faulty.engine_pid() == pid

        def starts_without_device() -> bool:
            faulty.end_engine()
            faulty.engine_pid()
            return engine(faulty.conn).device is None

        wait_until(starts_without_device, "a new engine finds no room")
        assert "other processes" in engine(faulty.conn).reason
        faulty.assert_runs_on("cpu")
        pid = faulty.engine_pid()
    faulty.assert_runs_on("gpu")
    wait_until(lambda: engine(faulty.conn).device_memory_budget > budget / 2, "the budget is back")
    assert faulty.engine_pid() == pid


def test_engine_that_cannot_start(faulty: Drill) -> None:
    program = faulty.cluster.directory / "gpuagg_engine"

    def tries() -> int:
        return faulty.cluster.log().count("gpuagg: the engine could not be started")

    program.chmod(0o644)
    try:
        start = time.monotonic()
        faulty.end_engine()
        faulty.wait_for_reason("could not be started")
        faulty.load.wait_for_a_round()
        assert "engine unavailable" in faulty.fallbacks()
        # Four at once, and then after 0.2 s, 0.4 s and so on.
        wait_until(lambda: tries() >= 6, "it has tried again")
        assert 0.2 * 2 ** (tries() - 5) < time.monotonic() - start
    finally:
        program.chmod(0o755)
    faulty.assert_runs_on("gpu")


def test_limit_of_the_backend_is_no_failure_of_the_gpu(faulty: Drill) -> None:
    conn = faulty.conn
    conn.execute("BEGIN; CREATE TABLE sorted AS SELECT generate_series(1, 30000) AS id")
    # PostgreSQL's plan reads the groups from the index, with no file at all.
    conn.execute("CREATE INDEX ON sorted (id); SET LOCAL enable_seqscan = off")
    conn.execute("SET LOCAL work_mem = '64kB'; SET LOCAL temp_file_limit = '1MB'")
    conn.execute("SET LOCAL gpuagg.engine = gpu")
    node = offloaded_node(conn, "SELECT id, count(*) FROM sorted GROUP BY id")
    conn.execute("ROLLBACK")
    assert node["Fallback Reason"] == "out of memory: the result is too large for temp_file_limit"
