"""Each shape on a server with the library loaded and the tables cached, and on a stock server."""

from argparse import Namespace

from bench.harness import report
from bench.harness.machine import on_all_cores
from bench.harness.server import PRELOAD, hardware, server, start_engine, where_calls_ran
from bench.harness.session import NO_TIMEOUT, Session
from bench.harness.timing import in_turns
from bench.overhead.datasets import DATASETS, Dataset
from bench.overhead.shapes import SHAPES, Shape
from cluster import Cluster

MAX_RATIO, MAX_EXTRA_SECONDS = 1.1, 1e-4
SECONDS_PER_SHAPE = 1
MIN_TURNS, MAX_TURNS = 11, 2001
SETTLING_RUNS = 6  # PostgreSQL decides on a generic plan at the sixth execution.
# A scan that stops early must start at the same row on both servers.
SETTINGS = {
    "shared_buffers": "1GB",
    "max_locks_per_transaction": 256,
    "synchronize_seqscans": "off",
}
# The cache stays as a shape's change leaves it.
LOADED_SETTINGS = SETTINGS | PRELOAD | {"gpuagg.background_interval": 0}


def run(options: Namespace) -> None:
    with server(options, SETTINGS) as stock, server(options, LOADED_SETTINGS) as loaded:
        report.heading(
            "Overhead",
            f"{hardware(loaded, start_engine(loaded))} Medians in ms, from runs in turn on a stock"
            " server and on one with the library loaded and the tables cached. The target is at"
            f" most {MAX_RATIO - 1:.0%} or {MAX_EXTRA_SECONDS * 1000:g} ms more.",
        )
        report.header("Shape", "Stock", "With gpuagg", "Ratio", "Where it ran", "Met")
        ready, tables = None, ""
        for name in [name for name in SHAPES if name in options.shapes]:
            shape = SHAPES[name]
            if shape.dataset != ready:
                tables = _load(stock, loaded, DATASETS[shape.dataset](options.scale), tables)
            with report.attempt(name), Session(stock) as theirs, Session(loaded) as ours:
                _measure(name, theirs, ours)
            ready = None if shape.change else shape.dataset


def _load(stock: Cluster, loaded: Cluster, dataset: Dataset, old_tables: str) -> str:
    """Put the dataset's tables in the place of the old ones, and return their names."""
    tables = ", ".join(dataset.tables)
    removal = [f"DROP TABLE {old_tables}"] if old_tables else []
    _on_servers([stock, loaded], [*removal, *dataset.loading, f"VACUUM (ANALYZE, FREEZE) {tables}"])
    _on_servers([loaded], [f"SELECT gpu_cache_table('{table}')" for table in dataset.tables])
    return tables


def _on_servers(clusters: list[Cluster], statements: list[str]) -> None:
    def run_all(cluster: Cluster) -> None:
        with Session(cluster, NO_TIMEOUT) as session:
            for statement in statements:
                session.run(statement)

    on_all_cores(run_all, clusters)


def _measure(name: str, stock: Session, loaded: Session) -> None:
    shape = SHAPES[name]
    for session in (stock, loaded):
        _settle(session, shape)

    sql = shape.sql if shape.arguments is None else f"EXECUTE p({shape.arguments})"
    loaded.run("SELECT gpuagg_stats_reset()")
    expected = stock.run(sql)
    seconds = max(SECONDS_PER_SHAPE, 2 * MIN_TURNS * expected.seconds)
    theirs, ours = in_turns([stock, loaded], sql, expected, seconds, MAX_TURNS)
    allowed = max(theirs.seconds * MAX_RATIO, theirs.seconds + MAX_EXTRA_SECONDS)
    report.row(
        name,
        report.ms(theirs),
        report.ms(ours),
        f"{ours.seconds / theirs.seconds:.2f}",
        where_calls_ran(loaded) or "PostgreSQL's plan",
        report.verdict(ours.seconds <= allowed),
    )


def _settle(session: Session, shape: Shape) -> None:
    """Let a prepared statement arrive at the plan that it keeps, before anything changes."""
    if shape.arguments is None:
        session.run(shape.sql)
    else:
        session.run(f"PREPARE p AS {shape.sql}")
        for _ in range(SETTLING_RUNS):
            session.run(f"EXECUTE p({shape.first_arguments or shape.arguments})")
    for setting, value in shape.settings.items():
        session.run(f"SET {setting} = '{value}'")
    if shape.change:
        session.run(shape.change)
