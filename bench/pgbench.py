"""What the loaded library and cached tables cost pgbench."""

import re
import statistics
from argparse import Namespace

from bench import report
from bench.machine import CORES
from bench.server import server, start_engine
from bench.session import Session
from cluster import Cluster

CLIENTS = max(1, CORES // 2)
ROUNDS = 3
MAX_LOSS = 0.03
TABLES = ("pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history")


def run(options: Namespace, use_gpuagg: bool) -> None:
    small = {"shared_buffers": "1GB"}
    preload = {"shared_preload_libraries": "gpuagg"} if use_gpuagg else {}
    with server(options, small) as stock, server(options, small | preload) as loaded:
        for cluster in (stock, loaded):
            cluster.run("pgbench", "--initialize", f"--scale={CLIENTS}", "--quiet")
        if use_gpuagg:
            start_engine(loaded)
            with Session(loaded) as session:
                for table in TABLES:
                    session.run(f"SELECT gpu_cache_table('{table}')")

        for script in ("select-only", "tpcb-like"):
            # Taking turns spreads the machine's drift over both.
            rounds = [
                [_tps(cluster, script, options.pgbench_seconds) for cluster in (loaded, stock)]
                for _ in range(ROUNDS)
            ]
            ours, baseline = map(statistics.median, zip(*rounds, strict=True))
            change = ours / baseline - 1
            report.target_row(
                f"pgbench {script}, {CLIENTS} clients, against stock",
                f"{ours:,.0f} tps",
                f"{baseline:,.0f} tps",
                f"{change:+.1%}",
                f"{-MAX_LOSS:.0%}",
                change >= -MAX_LOSS,
            )


def _tps(cluster: Cluster, script: str, seconds: int) -> float:
    output = cluster.run(
        "pgbench",
        f"--builtin={script}",
        f"--client={CLIENTS}",
        f"--jobs={CLIENTS}",
        f"--time={seconds}",
        "--no-vacuum",
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])
