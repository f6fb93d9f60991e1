"""A workload's queries on each engine, beside DuckDB and PostgreSQL's own plans."""

import statistics
from argparse import Namespace
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench.harness import report
from bench.harness.duck import DuckDB
from bench.harness.plans import what_ran, why_declined
from bench.harness.server import on_engine, on_own_plans
from bench.harness.session import Session
from bench.harness.timing import Timing, once, repeat
from cluster import Cluster

DUCKDB, POSTGRES = "DuckDB", "PostgreSQL"
# Against DuckDB: the geometric mean, and the worst query.
GPU_GOALS = 50, 10
CPU_GOALS = 1, 0.5


@dataclass
class Result:
    name: str
    times: dict[str, Timing]  # By system: DUCKDB, POSTGRES or an engine.
    ran: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)  # Engines, whose time is PostgreSQL's.

    def speedup(self, system: str) -> float:
        return self.times[DUCKDB].seconds / self.times[system].seconds


def run(
    options: Namespace,
    cluster: Cluster,
    duck: DuckDB,
    engines: list[str],
    queries: Mapping[str, str],
) -> list[Result]:
    systems = [*engines, POSTGRES] if options.postgres else engines
    results = []
    with ExitStack() as stack:
        sessions = {engine: stack.enter_context(on_engine(cluster, engine)) for engine in engines}
        postgres = stack.enter_context(on_own_plans(cluster, options.postgres_timeout))
        report.header("Query", DUCKDB, *systems, "Ran")
        for name, sql in queries.items():
            result = Result(name, {DUCKDB: repeat(duck, sql, min_runs=3)})
            for engine, session in sessions.items():
                with report.attempt(f"{name} on {engine}"):
                    _measure(result, engine, session, sql)
            if options.postgres or result.declined:
                with report.attempt(f"{name} on {POSTGRES}"):
                    own = once(postgres, sql, result.times[DUCKDB], options.postgres_timeout)
                    result.times |= dict.fromkeys([POSTGRES, *result.declined], own)
            cells = (_cell(result, system) for system in systems)
            ran = "; ".join(dict.fromkeys(result.ran))
            report.row(name, report.ms(result.times[DUCKDB]), *cells, ran)
            results.append(result)
    report.row("Geometric mean", "", *(_mean_cell(results, system) for system in systems), "")
    return results


def targets(results: list[Result], engine: str) -> None:
    measured = [result for result in results if engine in result.times]
    if not measured:
        return
    mean_goal, worst_goal = CPU_GOALS if engine == "cpu" else GPU_GOALS
    # A query that failed or timed out leaves the mean unknown.
    known = len(measured) == len(results) and not _any_timed_out(measured, engine)
    report.target_row(
        f"Geometric mean on {engine}, against DuckDB",
        "-",
        "-",
        _mean_cell(results, engine),
        f"{mean_goal}x",
        known and _mean(measured, engine) >= mean_goal,
    )
    worst = min(measured, key=lambda result: result.speedup(engine))
    what = f"Worst query on {engine}, against DuckDB: {worst.name}"
    report.speedup_row(what, worst.times[engine], worst.times[DUCKDB], worst_goal)


def _measure(result: Result, engine: str, session: Session, sql: str) -> None:
    if reason := why_declined(session, sql):
        result.declined.append(engine)
        result.ran.append(f"declined, so counted at PostgreSQL's time: {reason}")
    else:
        result.ran.append(what_ran(session, sql))
        result.times[engine] = repeat(session, sql, result.times[DUCKDB])


def _cell(result: Result, system: str) -> str:
    if system not in result.times:
        return "-"
    timing = result.times[system]
    return f"{report.ms(timing)} ({report.speedup(result.speedup(system), timing.timed_out)})"


def _any_timed_out(results: list[Result], system: str) -> bool:
    return any(result.times[system].timed_out for result in results)


def _mean(results: list[Result], system: str) -> float:
    return statistics.geometric_mean(result.speedup(system) for result in results)


def _mean_cell(results: list[Result], system: str) -> str:
    measured = [result for result in results if system in result.times]
    if not measured:
        return "-"
    mean = report.speedup(_mean(measured, system), _any_timed_out(measured, system))
    declined = sum(system in result.declined for result in measured)
    return f"{mean} over {len(measured)}" + (f", {declined} declined" if declined else "")
