"""Throughput and latency of one query on lineitem under pgbench, alone and beside a long query."""

import statistics
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import report
from bench.harness.machine import CORES
from bench.harness.server import on_engine, where_calls_ran
from bench.harness.timing import Timing, median
from bench.workloads import LINEITEM
from cluster import Cluster

SHORT, LONG = "revenue_change", "distinct_parts"
CLIENTS = (1, 16, 128)
GOAL_PER_SECOND = 2000
WARM_UP_SECONDS = 1


def run(cluster: Cluster, engine: str, seconds: int, expected: Timing) -> None:
    print(f"\n{SHORT} under pgbench for {seconds} s, with planning, each answer checked.")
    report.header("Clients", "Ran on", "Per second", "Median, ms", "p99, ms", "Target", "Met")
    with on_engine(cluster, engine) as session, on_engine(cluster, engine) as other:

        def row(what: str, latencies: list[float], goal: float | None) -> None:
            rate, cuts = len(latencies) / seconds, statistics.quantiles(latencies, n=100)
            verdict = (report.number(goal), report.verdict(rate >= goal)) if goal else ("-", "-")
            numbers = map(report.number, (rate, cuts[49], cuts[98]))
            calls = int(session.value("SELECT coalesce(sum(calls), 0) FROM gpuagg_stats"))
            missed = f"; {len(latencies) - calls} NOT offloaded" if calls < len(latencies) else ""
            report.row(what, where_calls_ran(session) + missed, *numbers, *verdict)

        where_calls_ran(session)
        for clients in CLIENTS:
            goal = report.gpu_goal(engine, GOAL_PER_SECOND) if clients > 1 else None
            row(str(clients), _latencies(cluster, engine, clients, seconds, expected), goal)

        stop = threading.Event()

        def repeat_long() -> Timing:
            runs = [other.run(LINEITEM.queries[LONG])]
            while not stop.is_set():
                runs.append(other.run(LINEITEM.queries[LONG]))
            return median(runs)

        with ThreadPoolExecutor(1) as pool:
            long = pool.submit(repeat_long)
            try:
                latencies = _latencies(cluster, engine, 1, seconds, expected)
            finally:
                stop.set()
        row(f"1, beside {LONG} of {report.duration(long.result())}", latencies, None)


def _latencies(
    cluster: Cluster, engine: str, clients: int, seconds: int, expected: Timing
) -> list[float]:
    """In ms, of the queries that ended in so many seconds after the warm-up."""
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "script")
        script.write_text(
            f"{LINEITEM.queries[SHORT].rstrip(';')} \\gset\n"
            f"\\set wrong_result 1 / CASE WHEN :sum = {expected.rows[0][0]} THEN 1 ELSE 0 END\n"
        )
        cluster.run(
            "pgbench",
            f"--file={script}",
            f"--client={clients}",
            f"--jobs={min(clients, max(CORES // 4, 1))}",
            f"--time={WARM_UP_SECONDS + seconds}",
            "--no-vacuum",
            "--log",
            f"--log-prefix={directory}/log",
            f"options=-cgpuagg.engine={engine}",
        )
        logs = [log.read_text() for log in Path(directory).glob("log.*")]
    # A line has the latency in microseconds third, and the end in seconds and microseconds last.
    lines = [[int(field) for field in line.split()] for log in logs for line in log.splitlines()]
    queries = [(line[-2] + line[-1] / 1e6, line[2] / 1e3) for line in lines]
    start = min(end - latency / 1e3 for end, latency in queries) + WARM_UP_SECONDS
    return [latency for end, latency in queries if start <= end < start + seconds]
