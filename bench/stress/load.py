"""Many connections mix functions, table queries and writes, while memory is sampled."""

import subprocess
import time
from argparse import Namespace
from pathlib import Path

from bench.harness import report
from bench.harness.machine import CORES
from bench.harness.server import PRELOAD, hardware, server, start_engine
from faults.mixed_load import assert_no_memory_is_held, create_tables, mixed_load
from processes import process_memory, process_status
from support import Connection, engine, take_stats

CLIENTS = 128
ROWS_PER_CORE = 62_500
# Small enough to be reached.
BUDGET = f"{max(16 * CORES, 32)}MB"
SETTINGS = {"autovacuum": "on", "gpuagg.host_memory": BUDGET, "gpuagg.device_memory": BUDGET}
SESSION_BYTES = 64 * 1024  # Its thread's stack, which is outside the budget.
PERIODS = 5
SAMPLE_SECONDS = 0.5
MAX_GROWTH = 0.1

HOST, DEVICE = "Host, by gpuagg_engine", "Device, by gpuagg_engine"
PRIVATE, DRIVER = "Engine's private RSS", "Device, by nvidia-smi"
COUNTS = ("Engine's threads", "Engine's descriptors")

Sample = dict[str, int]


def run(options: Namespace) -> None:
    with server(options, PRELOAD | SETTINGS) as cluster, cluster.connect() as conn:
        device = start_engine(cluster)
        idle, before = _sample(conn), engine(conn)
        create_tables(conn, ROWS_PER_CORE * CORES)
        report.heading(
            "Load",
            f"{hardware(cluster, device)} {CLIENTS} connections for {options.load_seconds:g} s, on"
            f" {report.count(ROWS_PER_CORE * CORES)} rows, with every answer checked.",
        )
        periods: list[list[Sample]] = [[] for _ in range(PERIODS)]
        with mixed_load(cluster, CLIENTS) as load:
            for samples in periods:
                end = time.monotonic() + options.load_seconds / PERIODS
                while time.monotonic() < end:
                    load.run_for(SAMPLE_SECONDS)
                    samples.append(_sample(conn))
        if engine(conn).pid != before.pid:
            raise RuntimeError("the engine was replaced")

        print(f"\nNo error in {load.statements.total():,} statements.")
        report.header("Operation", "Ran on", "Fallback", "Calls")
        for row in take_stats(conn):
            place = f"{row.engine} in the {row.process}"
            report.row(row.operation, place, row.fallback_reason or "-", f"{row.calls:,}")
        host, on_device = before.host_memory_budget, before.device_memory_budget
        _report_memory(
            idle,
            periods,
            {
                HOST: host,
                PRIVATE: host + CLIENTS * SESSION_BYTES,
                DEVICE: on_device,
                DRIVER: on_device,
            },
        )
        assert_no_memory_is_held(conn)


def _sample(conn: Connection) -> Sample:
    state = engine(conn)
    backends = conn.execute("SELECT pid FROM pg_stat_activity WHERE client_port = -1").fetchall()
    sample = {
        HOST: state.host_memory_peak,
        PRIVATE: process_memory(state.pid, "RssAnon"),
        "Engine's whole RSS": process_memory(state.pid, "VmRSS"),
        "Backends' private RSS": sum(process_memory(pid, "RssAnon") for (pid,) in backends),
        COUNTS[0]: int(process_status(state.pid)["Threads"]),
        COUNTS[1]: len(list(Path(f"/proc/{state.pid}/fd").iterdir())),
    }
    if state.device:
        # Of the whole GPU: in a container, it cannot tell the processes apart.
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        mebibytes = sum(map(int, subprocess.check_output(query).split()))
        sample |= {DEVICE: state.device_memory_peak, DRIVER: mebibytes * 2**20}
    return sample


def _report_memory(idle: Sample, periods: list[list[Sample]], budgets: dict[str, int]) -> None:
    print("\nThe peak of each period. A budget is for what comes on top of an idle engine.")
    names = [f"Period {number + 1}" for number in range(PERIODS)]
    report.header("What", "Idle", *names, "Budget", "Within it", "Flat")
    for what in idle:
        peaks = [max(sample[what] for sample in samples) for samples in periods]
        show = str if what in COUNTS else report.size
        budget = budgets.get(what)
        is_flat = peaks[-1] <= max(peaks[: PERIODS // 2 + 1]) * (1 + MAX_GROWTH)
        report.row(
            what,
            *(show(value) for value in (idle[what], *peaks)),
            report.size(budget) if budget else "-",
            report.verdict(max(peaks) - idle[what] <= budget) if budget else "-",
            report.verdict(is_flat),
        )
