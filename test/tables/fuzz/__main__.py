"""Compare offload with PostgreSQL on many generated queries.

    scripts/fuzz-queries --queries 100000 --jobs 2

The same options give the same queries. A mismatch is printed as a script for psql.
"""

from __future__ import annotations

import argparse
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tables.fuzz.report import Report
from tables.fuzz.run import Options, run


def run_job(options: Options, most_mismatches: int, job: int) -> Report:
    total = Report()
    for report in run(options, job):
        total.add(report)
        for mismatch in report.mismatches:
            print(mismatch, flush=True)
        if len(total.mismatches) >= most_mismatches:
            break
    return total


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tables.fuzz", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="each has its own server")
    parser.add_argument("--engine", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--mismatches", type=int, default=10, help="stop a job after this many")
    arguments = parser.parse_args()

    options = Options(-(-arguments.queries // arguments.jobs), arguments.seed, arguments.engine)
    # So that the servers stop, too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    started = time.monotonic()
    total = Report()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        jobs = range(arguments.jobs)
        for report in pool.map(partial(run_job, options, arguments.mismatches), jobs):
            total.add(report)
    print(total.summary())
    print(f"{time.monotonic() - started:.0f} s")
    return 1 if total.mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
