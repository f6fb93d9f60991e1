"""How soon the engine and its cache are back after a fault, and how soon a cancel takes effect."""

import os
import signal
import statistics
import time
from argparse import Namespace
from collections.abc import Callable

from bench.harness import report
from bench.harness.server import PRELOAD, engines, hardware, server, start_engine
from cluster import Cluster
from faults import long_phases
from faults.mixed_load import create_tables, mixed_load
from support import Connection, assert_never_crashed, engine, wait_until
from tables.accounts import coverage

CLIENTS = 8
LOAD_ROWS = 200_000
REFILLS = 3
MAX_RECOVERY_MS = 2000
PHASE_ROWS = 3_000_000
INTERRUPTS = 6
MAX_CANCEL_MS = 100


def run(options: Namespace) -> None:
    with server(options, PRELOAD) as cluster:
        device = start_engine(cluster)
        report.heading(
            "Faults",
            f"{hardware(cluster, device)} {CLIENTS} clients mix functions, table queries and"
            " writes while the engine is ended, and check every answer.",
        )
        report.header("What", "Times", "Median", "Worst", "Target", "Met")
        with report.attempt("recovery"):
            _recovery(cluster, options.kills)
        _cancels(cluster, engines(options, device)[0], int(PHASE_ROWS * options.scale))
        assert_never_crashed(cluster)


def _row(what: str, seconds: list[float], goal_ms: int | None) -> None:
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    verdict = (f"{goal_ms} ms", report.verdict(worst <= goal_ms)) if goal_ms else ("-", "-")
    times = (f"{report.number(value)} ms" for value in (median, worst))
    report.row(what, str(len(seconds)), *times, *verdict)


def _time_after(conn: Connection, how: signal.Signals, is_back: Callable[[], bool]) -> float:
    old = engine(conn)
    start = time.perf_counter()
    os.kill(old.pid, how)
    wait_until(
        lambda: (
            (new := engine(conn)).pid not in (None, old.pid)
            and new.device == old.device
            and is_back()
        ),
        "it is back",
    )
    return time.perf_counter() - start


def _recovery(cluster: Cluster, kills: int) -> None:
    with cluster.connect() as conn:
        create_tables(conn, LOAD_ROWS)
        with mixed_load(cluster, CLIENTS) as load:

            def measure(how: signal.Signals, count: int, back: Callable[[], bool]) -> list[float]:
                seconds = []
                for number in range(count):
                    load.run_for(number * 0.037 % 0.2)  # So that it strikes at any point.
                    seconds.append(_time_after(conn, how, back))
                return seconds

            load.wait_for_a_round()
            stops = measure(signal.SIGSTOP, REFILLS, lambda: True)
            _row("Engine back after SIGSTOP", stops, MAX_RECOVERY_MS)
            in_a_row = measure(signal.SIGKILL, kills, lambda: True)
            _row("Engine back after SIGKILL, again and again", in_a_row, MAX_RECOVERY_MS)
            refills = measure(signal.SIGKILL, REFILLS, lambda: coverage(conn, "events") == 1)
            _row(f"Cache of {report.count(LOAD_ROWS)} rows full after SIGKILL", refills, None)
            load.wait_for_a_round()


def _cancels(cluster: Cluster, engine_name: str, rows: int) -> None:
    """Cancels and timeouts in turn, spread over each statement's duration."""
    settings = {
        "gpuagg.offload": "always",
        "gpuagg.engine": engine_name,
        "gpuagg.auto_cache": "off",
    }
    with cluster.connect(settings=settings) as conn:
        long_phases.create_tables(conn, rows)
        for phase in long_phases.PHASES:
            _, seconds = long_phases.run_whole(conn, phase)
            delays = [
                long_phases.interrupt(conn, phase, seconds * step / (INTERRUPTS + 1), step % 2 == 0)
                for step in range(1, INTERRUPTS + 1)
            ]
            what = f"Cancel in {phase} ({report.number(seconds * 1000)} ms in all)"
            _row(what, [delay for delay in delays if delay is not None] or [0], MAX_CANCEL_MS)
