"""The targets that are set on lineitem: its headline queries, first runs and updates."""

from argparse import Namespace

from bench.harness import report
from bench.harness.duck import DuckDB
from bench.harness.plans import what_ran
from bench.harness.server import on_engine
from bench.harness.timing import Timing, median, repeat
from bench.tables import clients, updates
from bench.tables.comparison import DUCKDB, Result
from bench.workloads import LINEITEM
from cluster import Cluster

HEADLINE_QUERIES = ("pricing_summary", "revenue_change", "late_by_mode")
HEADLINE_SPEEDUP = 40
MAX_EXTRA_MS = 5
UNSEEN_QUERY = (
    "SELECT l_linestatus, min(l_tax), sum(l_quantity * l_discount) FROM lineitem"
    " WHERE l_commitdate < date '1997-06-01' AND l_shipmode <> 'RAIL' GROUP BY 1 ORDER BY 1"
)


def targets(
    options: Namespace,
    cluster: Cluster,
    duck: DuckDB,
    engines: list[str],
    rows: int,
    results: list[Result],
) -> None:
    headlines = {result.name: result.times for result in results if result.name in HEADLINE_QUERIES}
    for engine in engines:
        goal = report.gpu_goal(engine, HEADLINE_SPEEDUP)
        for name, times in headlines.items():
            if engine in times:
                what = f"{name} on {engine}, against DuckDB"
                report.speedup_row(what, times[engine], times[DUCKDB], goal)
        with report.attempt("first runs"):
            _first_runs(cluster, engine, duck.run(UNSEEN_QUERY))
    if "clients" not in options.skip and clients.SHORT in headlines:
        for engine in engines:
            with report.attempt("many clients"):
                expected_sum = headlines[clients.SHORT][DUCKDB]
                clients.run(cluster, engine, options.client_seconds, expected_sum)
    if "updates" not in options.skip:
        report.targets_header()
        with report.attempt("queries after updates"):
            expected = {name: times[DUCKDB] for name, times in headlines.items()}
            updates.run(cluster, engines, rows, options.updated, expected)


def _first_runs(cluster: Cluster, engine: str, expected: Timing) -> None:
    def on_new_connection() -> Timing:
        with on_engine(cluster, engine) as session:
            return session.run(UNSEEN_QUERY)

    with on_engine(cluster, engine) as session:
        session.run(LINEITEM.queries["revenue_change"])  # So that only the query is new.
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
