"""Queries on lineitem after random updates, while more go on, beside PostgreSQL's parallel plan."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from bench.harness import report
from bench.harness.plans import what_ran
from bench.harness.server import OWN_PLANS, on_engine
from bench.harness.session import Session, run_in_parallel
from bench.harness.timing import Timing, repeat
from bench.tables import heap
from bench.workloads import LINEITEM
from cluster import Cluster

UPDATES_PER_SECOND = 100
SMALL_PERCENT = 0.1
SPEEDUP_WHEN_SMALL = 5
SPEEDUP_ALWAYS = 1 / 1.1


def run(
    cluster: Cluster,
    engines: Sequence[str],
    rows: int,
    percents: Sequence[float],
    expected: Mapping[str, Timing],
) -> None:
    _stop_background_vacuum(cluster)
    with Session(cluster) as session:
        blocks = heap.blocks(session, LINEITEM.table)
    per_block = rows // blocks
    done = 0.0
    for percent in sorted(percents):
        share, done = (percent - done) / 100, percent
        run_in_parallel(
            cluster,
            (
                _update_sql(part, per_block, round(share * rows * len(part) / blocks))
                for part in heap.split(blocks)
            ),
        )
        with _updating(cluster, _update_sql(range(blocks), per_block, 1)):
            for name, timing in expected.items():
                with report.attempt(f"{name} with {percent}% updated"):
                    _measure(cluster, engines, name, percent, timing)


def _stop_background_vacuum(cluster: Cluster) -> None:
    """Else the updated blocks would return to the cache while they are being measured."""
    cluster.configure({"gpuagg.background_vacuum": "off"})
    cluster.reload()
    with Session(cluster) as session:
        while session.value("SELECT current_setting('gpuagg.background_vacuum', true)") != "off":
            time.sleep(0.01)


def _measure(
    cluster: Cluster, engines: Sequence[str], name: str, percent: float, expected: Timing
) -> None:
    sql = LINEITEM.queries[name]
    ours = []
    for engine in engines:
        with on_engine(cluster, engine) as session:
            ran = what_ran(session, sql)
            ours.append((ran, repeat(session, sql, expected)))
    # Last, when the updated pages have been pruned for it too.
    with Session(cluster, OWN_PLANS) as session:
        # Maps shared buffers, as EXPLAIN did above.
        session.run(LINEITEM.queries["revenue_change"])
        baseline = repeat(session, sql, expected)
    goal = SPEEDUP_WHEN_SMALL if percent <= SMALL_PERCENT else SPEEDUP_ALWAYS
    for ran, timing in ours:
        what = f"{name}, {percent:g}% updated, against PostgreSQL: {ran}"
        report.speedup_row(what, timing, baseline, goal)


def _update_sql(blocks: range, per_block: int, rows: int) -> str:
    # The new versions equal the old ones, so the known results stay right. A stale cache still
    # shows, by counting the rows that moved twice.
    return f"""
        UPDATE lineitem SET l_tax = l_tax WHERE ctid = ANY (ARRAY(
            SELECT format('(%s,%s)', {blocks.start} + floor(random() * {len(blocks)}),
                          1 + floor(random() * {per_block}))::tid
            FROM generate_series(1, {rows})))"""


@contextmanager
def _updating(cluster: Cluster, sql: str) -> Iterator[None]:
    stop = threading.Event()

    def write() -> None:
        with Session(cluster) as session:
            due = time.monotonic()
            while not stop.wait(due - time.monotonic()):
                session.run(sql)
                due += 1 / UPDATES_PER_SECOND

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
        writer.result()
