"""Queries on a cached lineitem table beside DuckDB, and the targets of table offload."""

import statistics
import time
from argparse import Namespace
from contextlib import ExitStack

from bench import lineitem, pgbench, report, updates
from bench.duck import DuckDB
from bench.lineitem import HEADLINE_QUERIES, QUERIES
from bench.plans import is_offloaded, what_ran
from bench.server import engines, hardware, on_engine, server, start_engine
from bench.session import NO_TIMEOUT, Session
from bench.timing import Timing, median, repeat
from cluster import Cluster

ROWS_WITH_GPU = 60_000_000
ROWS_WITHOUT_GPU = 3_000_000
MAX_CACHING_SECONDS = 10
MAX_EXTRA_MS = 5
UNSEEN_QUERY = (
    "SELECT l_linestatus, min(l_tax), sum(l_quantity * l_discount) FROM lineitem"
    " WHERE l_commitdate < date '1997-06-01' AND l_shipmode <> 'RAIL' GROUP BY 1 ORDER BY 1"
)

# By query, then by system: "DuckDB", "PostgreSQL" or an engine.
Results = dict[str, dict[str, Timing]]


def run(options: Namespace) -> None:
    use_gpuagg = "gpuagg" not in options.skip
    preload = {"shared_preload_libraries": "gpuagg"} if use_gpuagg else {}
    with server(options, preload) as cluster, DuckDB() as duck:
        device = start_engine(cluster) if use_gpuagg else ""
        measured = engines(options, device) if use_gpuagg else []
        rows = options.rows or (ROWS_WITH_GPU if device else ROWS_WITHOUT_GPU)
        report.heading(
            "Tables",
            f"{hardware(cluster, device)} DuckDB {duck.run('SELECT version()').rows[0][0]}, in"
            f" memory. lineitem has {report.count(rows)} rows. Medians in ms, with planning.",
        )
        _load(cluster, duck, rows)
        if use_gpuagg:
            with report.attempt("caching lineitem"):
                _cache(cluster)

        results = _run_queries(options, cluster, duck, measured)

        report.targets_header()
        for engine in measured[:1]:
            for name in HEADLINE_QUERIES:
                if engine in (times := results.get(name, {})):
                    what = f"{name} on {engine}, against DuckDB"
                    report.speedup_row(
                        what, times[engine], times["DuckDB"], report.gpu_goal(engine, 40)
                    )
            with report.attempt("first runs"):
                _first_runs(cluster, engine, duck.run(UNSEEN_QUERY))
        if "updates" not in options.skip:
            with report.attempt("queries after updates"):
                expected = {name: times["DuckDB"] for name, times in results.items()}
                updates.run(cluster, measured[:1], rows, options.updated, expected)
    if "pgbench" not in options.skip:
        pgbench.run(options, use_gpuagg)


def _load(cluster: Cluster, duck: DuckDB, rows: int) -> None:
    start = time.perf_counter()
    lineitem.generate(duck, rows)
    made = time.perf_counter()
    lineitem.load(cluster, duck, rows)
    print(f"\nMade in {made - start:.1f} s, loaded in {time.perf_counter() - made:.1f} s.")


def _cache(cluster: Cluster) -> None:
    memory = "SELECT host_memory_used, device_memory_used FROM gpuagg_engine"
    with Session(cluster, NO_TIMEOUT) as session:
        before = session.run(memory).rows[0]
        seconds = session.run("SELECT gpu_cache_table('lineitem')").seconds
        after = session.run(memory).rows[0]
        heap = lineitem.heap_bytes(session)
    # The host and the device may each hold a copy.
    used = max(int(new or 0) - int(old or 0) for new, old in zip(after, before, strict=True))
    took = f"{report.number(seconds)} s"
    report.targets_header()
    goal = f"{MAX_CACHING_SECONDS} s"
    report.target_row("Caching lineitem", took, "-", took, goal, seconds <= MAX_CACHING_SECONDS)
    sizes = report.size(used), report.size(heap)
    share = used / heap
    report.target_row("Its size, against the heap", *sizes, f"{share:.0%}", "50%", share <= 0.5)


def _run_queries(
    options: Namespace, cluster: Cluster, duck: DuckDB, measured: list[str]
) -> Results:
    results: Results = {}
    with ExitStack() as stack:
        sessions = {engine: stack.enter_context(on_engine(cluster, engine)) for engine in measured}
        if options.postgres:
            sessions["PostgreSQL"] = stack.enter_context(Session(cluster, updates.OWN_PLANS))
        report.header("Query", "DuckDB", *sessions, "Ran")
        for name in options.queries:
            sql, ran = QUERIES[name], []
            times = results[name] = {"DuckDB": repeat(duck, sql, min_runs=3)}
            for system, session in sessions.items():
                with report.attempt(f"{name} on {system}"):
                    if system in measured:
                        if not is_offloaded(session, sql):
                            ran.append("not offloaded")
                            continue  # That would time PostgreSQL's plan, which can take minutes.
                        ran.append(what_ran(session, sql))
                    times[system] = repeat(session, sql, times["DuckDB"])
            cells = (_cell(times, system) for system in sessions)
            report.row(name, report.ms(times["DuckDB"]), *cells, "; ".join(dict.fromkeys(ran)))
        report.row("Geometric mean", "", *(_mean(results, system) for system in sessions), "")
    return results


def _speedup(times: dict[str, Timing], system: str) -> float:
    return times["DuckDB"].seconds / times[system].seconds


def _cell(times: dict[str, Timing], system: str) -> str:
    if system not in times:
        return "-"
    return f"{report.ms(times[system])} ({report.number(_speedup(times, system))}x)"


def _mean(results: Results, system: str) -> str:
    speedups = [_speedup(times, system) for times in results.values() if system in times]
    if not speedups:
        return "-"
    return f"{report.number(statistics.geometric_mean(speedups))}x over {len(speedups)}"


def _first_runs(cluster: Cluster, engine: str, expected: Timing) -> None:
    def on_new_connection() -> Timing:
        with on_engine(cluster, engine) as session:
            return session.run(UNSEEN_QUERY)

    with on_engine(cluster, engine) as session:
        session.run(QUERIES["revenue_change"])  # So that only the query is new.
        unseen = median([session.run(UNSEEN_QUERY)], expected)
        usual = repeat(session, UNSEEN_QUERY, expected, min_runs=3)
        ran = what_ran(session, UNSEEN_QUERY)
    connected = median([on_new_connection() for _ in range(5)], expected)

    for what, first in (("A query never seen", unseen), ("A new connection", connected)):
        extra = (first.seconds - usual.seconds) * 1000
        report.target_row(
            f"{what}, against later runs: {ran}",
            f"{report.ms(first)} ms",
            f"{report.ms(usual)} ms",
            f"{extra:+.2f} ms",
            f"+{MAX_EXTRA_MS} ms",
            extra <= MAX_EXTRA_MS,
        )
