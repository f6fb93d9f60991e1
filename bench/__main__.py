"""Benchmarks of gpuagg, timed from the client, with checked results, as Markdown."""

import argparse
import io
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from bench.functions import sizes, targets
from bench.functions.cases import CASES
from bench.harness import report
from bench.harness.machine import MEMORY
from bench.overhead import suite as overhead_suite
from bench.overhead.shapes import SHAPES
from bench.stress import faults, load
from bench.tables import scaling
from bench.tables import suite as table_suite
from bench.workloads import WORKLOADS

SUITES = {
    "functions": sizes.run,
    "targets": targets.run,
    "tables": table_suite.run,
    "scaling": scaling.run,
    "overhead": overhead_suite.run,
    "load": load.run,
    "faults": faults.run,
}
ELEMENTS = (10, 10_000, 1_000_000, 10_000_000, 125_000_000)
QUERIES = [name for workload in WORKLOADS.values() for name in workload.queries]
MEMORY_PER_ELEMENT = 128  # All copies of the largest values, with those in transit.
RAM_DISK = "/dev/shm"
RAM_DISK_BYTES = 48 * 2**30


def quantity(text: str) -> int:
    """Read a number such as 500, 10k or 1.5M."""
    return int(float(text.replace("k", "e3").replace("M", "e6")))


def suite(text: str) -> str:
    # Before Python 3.12, "choices" rejects an empty list of positional arguments.
    if text not in SUITES:
        raise ValueError(text)
    return text


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", type=suite, help=f"any of {', '.join(SUITES)}; default: all")
    add("--engines", nargs="+", choices=["gpu", "cpu", "auto"], help="targets use the first")
    add("--set", action="append", default=[], type=setting, metavar="NAME=VALUE", help="a setting")
    add("--timeout", type=int, default=60, metavar="SECONDS", help="of a query; default: 60")

    add = parser.add_argument_group("functions").add_argument
    add("--functions", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    add(
        "--elements",
        nargs="+",
        type=quantity,
        default=[n for n in ELEMENTS if n * MEMORY_PER_ELEMENT <= MEMORY],
        metavar="N",
        help="default: 10 10k 1M 10M 125M (1 GB), as far as memory allows",
    )
    add(
        "--max-baseline",
        type=quantity,
        default="1M",
        metavar="N",
        help="most elements for plain SQL and DuckDB; above, the engines check each other",
    )

    add = parser.add_argument_group("targets, overhead and faults").add_argument
    add("--scale", type=float, default=1, help="factor on all sizes")

    add = parser.add_argument_group("tables").add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--rows", type=quantity, metavar="N", help="default: 60M with a GPU, else 3M")
    add("--queries", nargs="+", choices=QUERIES, default=QUERIES, metavar="NAME")
    add("--postgres", action="store_true", help="also run PostgreSQL's own plans, which are slow")
    add("--postgres-timeout", type=float, default=8, metavar="SECONDS", help="default: 8")
    add("--output", type=Path, default="build/bench", help="for charts; default: build/bench")
    add("--updated", nargs="+", type=float, default=[0.1, 10], metavar="PERCENT")
    add("--pgbench-seconds", type=float, default=26, metavar="SECONDS", help="of all its runs")
    add(
        "--client-seconds", type=int, default=3, metavar="SECONDS", help="of each number of clients"
    )
    add("--skip", nargs="+", choices=["gpuagg", "clients", "updates", "pgbench"], default=[])

    add = parser.add_argument_group("scaling").add_argument
    add("--max-rows", type=quantity, metavar="N", help="default: 10M; the targets go to 100M")

    add = parser.add_argument_group("overhead").add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="NAME")

    add = parser.add_argument_group("load and faults").add_argument
    add("--load-seconds", type=float, default=300, metavar="SECONDS", help="default: 300")
    add("--kills", type=int, default=100, metavar="N", help="default: 100")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)
    # Where there is room, keep the disk out of loading, and its write-back out of the timings.
    if "TMPDIR" not in os.environ and shutil.disk_usage(RAM_DISK).free >= RAM_DISK_BYTES:
        tempfile.tempdir = RAM_DISK

    for name in options.suites or SUITES:
        start = time.perf_counter()
        with report.attempt(name):
            SUITES[name](options)
        print(f"\nThis suite took {time.perf_counter() - start:.0f} s.")
    if report.failures:
        sys.exit(f"{len(report.failures)} measurements failed: see FAILED above.")


if __name__ == "__main__":
    main()
