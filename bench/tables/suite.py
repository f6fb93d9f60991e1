"""Queries on cached tables beside DuckDB, and the targets of table offload."""

import time
from argparse import Namespace

from bench.harness import report
from bench.harness.duck import DuckDB
from bench.harness.machine import CORES
from bench.harness.server import PRELOAD, engines, hardware, server, start_engine
from bench.harness.session import NO_TIMEOUT, Session, set_up
from bench.tables import chart, comparison, heap, lineitem, pgbench
from bench.workloads import LINEITEM, WORKLOADS, Workload
from cluster import Cluster

MAX_CACHING_SECONDS = 10


def run(options: Namespace) -> None:
    use_gpuagg = "gpuagg" not in options.skip
    for name in options.workloads:
        with report.attempt(name):
            _run_workload(options, WORKLOADS[name], use_gpuagg)
    if "pgbench" not in options.skip:
        pgbench.run(options, use_gpuagg)


def _run_workload(options: Namespace, workload: Workload, use_gpuagg: bool) -> None:
    queries = {name: sql for name, sql in workload.queries.items() if name in options.queries}
    if not queries:
        return
    with server(options, PRELOAD if use_gpuagg else {}) as cluster, DuckDB() as duck:
        device = start_engine(cluster) if use_gpuagg else ""
        measured = engines(options, device) if use_gpuagg else []
        rows = options.rows or workload.default_rows(bool(device))
        title = f"{workload.table}, {report.count(rows)} rows"
        caption = [
            hardware(cluster, device),
            f"DuckDB {duck.run('SELECT version()').rows[0][0]}, in memory. Medians from the client,"
            " with planning." + (" PostgreSQL's own plans run once." if options.postgres else ""),
        ]
        report.heading(f"Table {title}", f"{' '.join(caption)} Times in ms.")
        _load(cluster, duck, workload, rows)
        if use_gpuagg:
            with report.attempt(f"caching {workload.table}"):
                _cache(cluster, workload.table)

        results = comparison.run(options, cluster, duck, measured, queries)
        with report.attempt(f"the chart of {workload.table}"):
            file = options.output / f"{workload.table}.svg"
            chart.draw(file, title, caption, measured, results)
            print(f"\nThe chart is in {file}.")

        report.targets_header()
        for engine in measured:
            comparison.targets(results, engine)
        if workload is LINEITEM:
            lineitem.targets(options, cluster, duck, measured[:1], rows, results)


def _load(cluster: Cluster, duck: DuckDB, workload: Workload, rows: int) -> None:
    start = time.perf_counter()
    heap.generate(duck, workload, rows)
    made = time.perf_counter()
    heap.load(cluster, duck, workload, rows)
    set_up(cluster, f"ALTER TABLE {workload.table} SET (parallel_workers = {CORES})")
    print(f"\nMade in {made - start:.1f} s, loaded in {time.perf_counter() - made:.1f} s.")


def _cache(cluster: Cluster, table: str) -> None:
    memory = "SELECT host_memory_used, device_memory_used FROM gpuagg_engine"
    with Session(cluster, NO_TIMEOUT) as session:
        before = session.run(memory).rows[0]
        seconds = session.run(f"SELECT gpu_cache_table('{table}')").seconds
        after = session.run(memory).rows[0]
        heap_size = heap.size(session, table)
    # The host and the device may each hold a copy.
    used = max(int(new or 0) - int(old or 0) for new, old in zip(after, before, strict=True))
    took = f"{report.number(seconds)} s"
    report.targets_header()
    goal = f"{MAX_CACHING_SECONDS} s"
    report.target_row(f"Caching {table}", took, "-", took, goal, seconds <= MAX_CACHING_SECONDS)
    sizes = report.size(used), report.size(heap_size)
    share = used / heap_size
    report.target_row("Its size, against the heap", *sizes, f"{share:.0%}", "50%", share <= 0.5)
