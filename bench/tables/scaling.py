"""GROUP BY from few rows and groups to many, with default settings, beside PostgreSQL's plans."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from bench.harness import report
from bench.harness.duck import DuckDB
from bench.harness.plans import what_ran, why_declined
from bench.harness.server import PRELOAD, hardware, on_own_plans, server, start_engine
from bench.harness.session import Session, set_up
from bench.harness.timing import Timing, in_turns, once, repeat
from bench.tables import heap
from bench.workloads import SCALING
from cluster import Cluster
from processes import process_memory

MIN_ROWS, STEP = 1000, 10
KEYS = {"one": "1", "hundred": "100", "hundredth": "rows / 100", "half": "rows / 2"}
MAX_GROWTH = 12
MAX_SLOWDOWN, MAX_EXTRA_SECONDS = 1.1, 0.0001
POSTGRES_TIMEOUT = 2
# A slower plan of PostgreSQL's runs once.
MAX_SECONDS_IN_TURNS = 0.1


@dataclass(frozen=True)
class Point:
    ours: Timing
    postgres: Timing | None
    ran: str


def run(options: Namespace) -> None:
    with server(options, PRELOAD) as cluster:
        device = start_engine(cluster)
        report.heading(
            "Scaling",
            f"{hardware(cluster, device)} Medians in ms, checked against DuckDB. The targets: at"
            f" most {MAX_SLOWDOWN - 1:.0%} or {MAX_EXTRA_SECONDS * 1000:g} ms slower than"
            f" PostgreSQL with offload off, and at most {MAX_GROWTH} times the time for {STEP}"
            " times the rows. In all_groups, every group goes on to an outer query.",
        )
        report.header("Rows", "Query", "Groups", "gpuagg", "PostgreSQL", "Growth", "Met", "Ran")
        smaller: dict[tuple[str, str], Point] = {}
        peaks = {}
        for rows in _sizes(options.max_rows or SCALING.default_rows(bool(device))):
            with Session(cluster) as ours:
                smaller = _run_size(cluster, ours, rows, smaller)
                peaks[rows] = _peak_memory(ours)
                ours.run(f"SELECT gpu_uncache_table('{SCALING.table}'); DROP TABLE {SCALING.table}")
        _report_memory(peaks)


def _sizes(most: int) -> Iterator[int]:
    rows = MIN_ROWS
    while rows <= most:
        yield rows
        rows *= STEP


def _run_size(
    cluster: Cluster, ours: Session, rows: int, smaller: dict[tuple[str, str], Point]
) -> dict[tuple[str, str], Point]:
    points = {}
    with (
        DuckDB() as duck,
        on_own_plans(cluster, POSTGRES_TIMEOUT) as postgres,
    ):
        heap.generate(duck, SCALING, rows)
        heap.load(cluster, duck, SCALING, rows)
        set_up(cluster, f"SELECT gpu_cache_table('{SCALING.table}')")
        for name, key in product(SCALING.queries, KEYS):
            with report.attempt(f"{name} by {key} of {rows} rows"):
                sql, before = SCALING.queries[name].format(key=key), smaller.get((name, key))
                baseline = postgres if _worth_trying(before) else None
                point = points[name, key] = _measure(ours, baseline, sql, duck.run(sql))
                report.row(report.count(rows), name, KEYS[key], *_cells(point, before))
    return points


def _worth_trying(before: Point | None) -> bool:
    """Whether PostgreSQL may finish in time, given that more rows bring it more workers."""
    return not before or bool(before.postgres and before.postgres.seconds < POSTGRES_TIMEOUT / 4)


def _measure(ours: Session, postgres: Session | None, sql: str, expected: Timing) -> Point:
    reason = why_declined(ours, sql)
    ran = f"declined: {reason}" if reason else what_ran(ours, sql)
    baseline = once(postgres, sql, expected, POSTGRES_TIMEOUT) if postgres else None
    if postgres and baseline and baseline.seconds <= MAX_SECONDS_IN_TURNS:
        timing, baseline = in_turns([ours, postgres], sql, expected)
    else:
        timing = repeat(ours, sql, expected)
    return Point(timing, baseline, ran)


def _cells(point: Point, before: Point | None) -> list[str]:
    missed = []
    if point.postgres:
        baseline = point.postgres.seconds
        if point.ours.seconds > max(baseline * MAX_SLOWDOWN, baseline + MAX_EXTRA_SECONDS):
            missed.append("may be slower" if point.postgres.timed_out else "slower")
    growth = point.ours.seconds / before.ours.seconds if before else None
    if growth and growth > MAX_GROWTH:
        missed.append("growth")
    return [
        report.ms(point.ours),
        report.ms(point.postgres),
        f"{report.number(growth)}x" if growth else "-",
        f"NO: {', '.join(missed)}" if missed else "yes",
        point.ran,
    ]


def _peak_memory(session: Session) -> list[int]:
    """The engine's on the host and on the device, and the backend's without shared pages."""
    pid = int(session.value("SELECT pg_backend_pid()"))
    shared = process_memory(pid, "RssShmem") + process_memory(pid, "RssFile")
    engine = session.run("SELECT host_memory_peak, device_memory_peak FROM gpuagg_engine").rows[0]
    return [*map(int, engine), process_memory(pid, "VmHWM") - shared]


def _report_memory(peaks: dict[int, list[int]]) -> None:
    print("\nThe most memory in use, with the cache, over all queries of each size.")
    report.header("Rows", "Engine, host", "Engine, device", "Backend", "Growth of all", "Met")
    for rows, sizes in peaks.items():
        growth = sum(sizes) / sum(peaks.get(rows // STEP, sizes))
        met = report.verdict(growth <= MAX_GROWTH)
        report.row(report.count(rows), *map(report.size, sizes), f"{report.number(growth)}x", met)
