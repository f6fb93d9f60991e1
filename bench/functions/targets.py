"""The speed and memory targets of the functions."""

import subprocess
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from bench.functions.cases import CASES
from bench.functions.values import GROUPS, Value, store
from bench.harness import report
from bench.harness.machine import CORES
from bench.harness.server import engines, hardware, on_engine, server, start_engine, where_calls_ran
from bench.harness.session import Session, run_in_parallel
from bench.harness.timing import Timing, median, repeat
from cluster import Cluster
from processes import process_memory

ELEMENTS = 10_000_000
FIRST_CALLS = 5
SHORT_ROWS = 100_000
SHORT_LENGTH = 16
CACHED_ROWS = 1_000_000
CACHED_LENGTH = 128
CAPTURE_BYTES = 256_000_000
LARGE_BYTES = 1_000_000_000
MAX_BACKEND_BYTES = 64_000_000


def run(options: Namespace) -> None:
    with server(options) as cluster:
        device = start_engine(cluster)
        report.heading(
            "Targets of the functions",
            f"{hardware(cluster, device)} Medians. The baseline is plain SQL unless the row names"
            " another.",
        )
        report.targets_header()
        for target in TARGETS:
            with report.attempt(target.__name__.strip("_")):
                target(cluster, engines(options, device), options.scale)
    if device:
        report.heading("Kernels", f"{device}.\n")
        subprocess.run(["make", "--silent", f"--jobs={CORES}", "build/bench_kernels"], check=True)
        subprocess.run(["build/bench_kernels"], check=True)


def _plain(cluster: Cluster, sql: str) -> Timing:
    with Session(cluster) as session:
        return repeat(session, sql, min_runs=2)


def _again(cluster: Cluster, engine: str, sql: str, expected: Timing | None) -> tuple[Timing, str]:
    """Time the calls after the first, and say where they ran."""
    with on_engine(cluster, engine) as session:
        session.run(sql)
        where_calls_ran(session)
        return repeat(session, sql, expected, min_runs=3), where_calls_ran(session)


def _argmin(cluster: Cluster, engines: list[str], scale: float) -> None:
    case, vals = CASES["gpu_argmin"], Value("float4[]", int(ELEMENTS * scale))
    what = f"gpu_argmin, real[] of {report.count(vals.length)}"
    (table,) = store(cluster, [{"vals": vals}])
    plain = _plain(cluster, case.plain.format(table=table))
    for engine in engines:
        with (
            report.attempt(f"{what}, first call on {engine}"),
            on_engine(cluster, engine) as session,
        ):
            copies = store(cluster, [{"vals": vals}] * (1 + FIRST_CALLS))
            warm_up, *queries = (case.gpuagg.format(table=copy) for copy in copies)
            session.run(warm_up)
            where_calls_ran(session)
            first = median([session.run_first(sql) for sql in queries], plain)
            report.speedup_row(f"{what}, first call: {where_calls_ran(session)}", first, plain, 100)
    again, ran = _again(cluster, engines[0], case.gpuagg.format(table=table), plain)
    report.speedup_row(f"{what}: {ran}", again, plain, report.gpu_goal(engines[0], 2000))


def _group_agg(cluster: Cluster, engines: list[str], scale: float) -> None:
    case, elements = CASES["gpu_group_agg"], int(ELEMENTS * scale)
    row = {"labels": Value("int4[]", elements), "vals": Value("float4[]", elements)}
    (table,) = store(cluster, [row])
    plain = _plain(cluster, case.plain.format(table=table))
    again, ran = _again(cluster, engines[0], case.gpuagg.format(table=table), plain)
    what = f"gpu_group_agg, {report.count(elements)} in {GROUPS:,} groups: {ran}"
    report.speedup_row(what, again, plain, report.gpu_goal(engines[0], 1000))


def _short_arrays(cluster: Cluster, engines: list[str], scale: float) -> None:
    rows = int(SHORT_ROWS * scale)
    with Session(cluster) as session:
        # The table's setting keeps both plans serial.
        session.run(f"""
            CREATE TABLE short WITH (parallel_workers = 0) AS
            SELECT ARRAY[{", ".join(["random()"] * SHORT_LENGTH)}]::real[] AS vals
            FROM generate_series(1, {rows})""")
        session.run("VACUUM ANALYZE short")
    plain = _plain(
        cluster,
        "SELECT sum((SELECT i FROM unnest(vals) WITH ORDINALITY AS u(v, i) ORDER BY v, i LIMIT 1))"
        " FROM short",
    )
    again, ran = _again(cluster, "auto", "SELECT sum(gpu_argmin(vals)) FROM short", plain)
    what = f"gpu_argmin, {report.count(rows)} rows of {SHORT_LENGTH} reals: {ran}"
    report.speedup_row(what, again, plain, 20)


def _cached_arrays(cluster: Cluster, engines: list[str], scale: float) -> None:
    rows, sql = int(CACHED_ROWS * scale), "SELECT sum(gpu_argmin(vals)) FROM traces"
    with Session(cluster) as session:
        session.run(f"CREATE TABLE traces (vals real[]) WITH (parallel_workers = {CORES})")
        array = f"ARRAY[{', '.join(['random()'] * CACHED_LENGTH)}]"
        insert = f"INSERT INTO traces SELECT {array} FROM generate_series(1, {rows // CORES})"
        run_in_parallel(cluster, [insert] * CORES)
        session.run("VACUUM ANALYZE traces")
        session.run("SET gpuagg.offload = off")
        by_row = repeat(session, sql, min_runs=3)
        session.run("SELECT gpu_cache_table('traces')")
    for engine in engines:
        again, ran = _again(cluster, engine, sql, by_row)
        what = (
            f"sum(gpu_argmin), {report.count(rows)} cached rows of {CACHED_LENGTH} reals: {ran},"
            " against a parallel plan"
        )
        report.speedup_row(what, again, by_row, report.gpu_goal(engine, 30))


def _crc_search(cluster: Cluster, engines: list[str], scale: float) -> None:
    data = Value("bytea", int(CAPTURE_BYTES * scale))
    baseline_sql, sql = (
        f"SELECT gpu_crc_count(data, stride => 1) FROM {table}"
        for table in store(cluster, [{"data": data}] * 2)
    )
    baseline, baseline_ran = _again(cluster, "cpu", baseline_sql, None)
    again, ran = _again(cluster, engines[0], sql, baseline)
    what = f"gpu_crc_count, stride 1, {report.size(data.length)}: {ran}, against {baseline_ran}"
    report.speedup_row(what, again, baseline, report.gpu_goal(engines[0], 10))


def _backend_memory(cluster: Cluster, engines: list[str], scale: float) -> None:
    data = Value("bytea", int(LARGE_BYTES * scale) // 4 * 4)
    calls = []
    for engine, table in zip(engines, store(cluster, [{"data": data}] * len(engines)), strict=True):
        with on_engine(cluster, engine) as session:
            call, peak = _run_watching_memory(session, CASES["gpu_crc_count"].gpuagg, table)
            calls.append(call)
            report.target_row(
                f"Backend's private memory, first call on {report.size(data.length)}:"
                f" {where_calls_ran(session)}",
                f"{report.ms(call)} ms",
                "-",
                report.size(peak),
                f"under {report.size(MAX_BACKEND_BYTES)}",
                peak < MAX_BACKEND_BYTES,
            )
    median(calls)


def _run_watching_memory(session: Session, sql: str, table: str) -> tuple[Timing, int]:
    """Sample the backend's memory, since the kernel's own peak counts shared buffers too."""
    pid = int(session.value("SELECT pg_backend_pid()"))
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(session.run, sql.format(table=table))
        while True:
            peak = max(peak, process_memory(pid, "RssAnon"))
            if call.done():
                return call.result(), peak
            time.sleep(0.001)


TARGETS = (_argmin, _group_agg, _short_arrays, _crc_search, _backend_memory, _cached_arrays)
