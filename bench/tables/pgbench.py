"""What the loaded library and cached tables cost pgbench."""

import math
import re
import statistics
import time
from argparse import Namespace

from bench.harness import report
from bench.harness.machine import CORES
from bench.harness.server import PRELOAD, server, start_engine
from bench.harness.session import Session
from cluster import Cluster

CLIENTS = max(1, CORES // 2)
SCRIPTS = ("select-only", "tpcb-like")
TABLES = ("pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history")
MAX_LOSS = 0.03
RUN_SECONDS = 0.25
TRIAL_TRANSACTIONS = 1000
MIN_PAIRS = 6  # The fewest that bound their median with 95% confidence.


def run(options: Namespace, use_gpuagg: bool) -> None:
    small = {"shared_buffers": "1GB"}
    preload = PRELOAD if use_gpuagg else {}
    with server(options, small) as stock, server(options, small | preload) as loaded:
        for cluster in (stock, loaded):
            cluster.run("pgbench", "--initialize", f"--scale={CLIENTS}", "--quiet")
        if use_gpuagg:
            start_engine(loaded)
            with Session(loaded) as session:
                for table in TABLES:
                    session.run(f"SELECT gpu_cache_table('{table}')")

        report.heading(
            "pgbench",
            f"{CLIENTS} clients, with the tables cached, against a stock server. Medians of pairs"
            f" of {RUN_SECONDS} s runs, with the 95% confidence interval of the change.",
        )
        report.targets_header()
        for script in SCRIPTS:
            _report(script, _pairs(loaded, stock, script, options.pgbench_seconds / len(SCRIPTS)))


def _pairs(loaded: Cluster, stock: Cluster, script: str, seconds: float) -> list[list[float]]:
    """Short runs in turn, with each server first half the time, so that drift cancels out."""
    deadline = time.monotonic() + seconds
    # pgbench's own time limit is in whole seconds.
    trial = max(_tps(cluster, script, TRIAL_TRANSACTIONS) for cluster in (loaded, stock))
    transactions = math.ceil(trial * RUN_SECONDS / CLIENTS)
    pairs: list[list[float]] = []
    while len(pairs) < MIN_PAIRS or time.monotonic() < deadline:
        for order in ((loaded, stock), (stock, loaded)):
            tps = {cluster: _tps(cluster, script, transactions) for cluster in order}
            pairs.append([tps[loaded], tps[stock]])
    return pairs


def _report(script: str, pairs: list[list[float]]) -> None:
    changes = [ours / baseline - 1 for ours, baseline in pairs]
    low, high = _median_interval(changes)
    report.row(
        f"{script}, {len(pairs)} pairs",
        *(f"{statistics.median(tps):,.0f} tps" for tps in zip(*pairs, strict=True)),
        f"{statistics.median(changes):+.1%} ({low:+.1%} to {high:+.1%})",
        f"{-MAX_LOSS:.0%}",
        "yes" if low >= -MAX_LOSS else "NO" if high < -MAX_LOSS else "within the noise",
    )


def _median_interval(values: list[float]) -> tuple[float, float]:
    """The sign test's 95% interval, which assumes nothing about the shape of the noise."""
    count, dropped = len(values), 0
    while sum(math.comb(count, k) for k in range(dropped + 2)) / 2**count <= 0.025:
        dropped += 1
    ordered = sorted(values)
    return ordered[dropped], ordered[-1 - dropped]


def _tps(cluster: Cluster, script: str, transactions: int) -> float:
    output = cluster.run(
        "pgbench",
        f"--builtin={script}",
        f"--client={CLIENTS}",
        f"--jobs={CLIENTS}",
        f"--transactions={transactions}",
        "--no-vacuum",
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])
