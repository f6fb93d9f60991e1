"""Repeated, checked timings of a query."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import zip_longest
from typing import Protocol

Rows = list[tuple[str, ...]]

MAX_RUNS = 21
MIN_TURNS, MAX_TURNS = 3, 51
REPEAT_SECONDS = 0.25
# No exact result of the workloads has more decimal places: longer numbers are rounded ones.
EXACT_PLACES = 6


@dataclass(frozen=True)
class Timing:
    seconds: float
    rows: Rows
    timed_out: bool = False  # Then the query takes longer than this, and there are no rows.


class Client(Protocol):
    def run(self, sql: str) -> Timing:
        """Run a statement, timed from sending its text to having its whole result."""


def repeat(client: Client, sql: str, expected: Timing | None = None, min_runs: int = 1) -> Timing:
    """Return the median of several runs. A slow query gets only min_runs."""
    runs = [client.run(sql) for _ in range(min_runs)]
    while len(runs) < MAX_RUNS and sum(run.seconds for run in runs) < REPEAT_SECONDS:
        runs.append(client.run(sql))
    return median(runs, expected)


def in_turns(
    clients: Sequence[Client],
    sql: str,
    expected: Timing,
    seconds: float = REPEAT_SECONDS,
    max_turns: int = MAX_TURNS,
) -> list[Timing]:
    """Return each client's median, from runs in turn, so that drift is the same for all."""
    rounds: list[list[Timing]] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < MIN_TURNS or (len(rounds) < max_turns and time.perf_counter() < deadline):
        rounds.append([client.run(sql) for client in clients])
    return [median(runs, expected) for runs in zip(*rounds, strict=True)]


def once(client: Client, sql: str, expected: Timing, timeout: float) -> Timing:
    """Run a query that may pass the client's timeout."""
    try:
        return median([client.run(sql)], expected)
    except TimeoutError:
        return Timing(timeout, [], timed_out=True)


def median(runs: Sequence[Timing], expected: Timing | None = None) -> Timing:
    """Return the median of runs that must agree with each other, and with the expected rows."""
    for run in runs:
        _check(run.rows, (expected or runs[0]).rows)
    return Timing(statistics.median(run.seconds for run in runs), runs[0].rows)


def _check(rows: Rows, expected: Rows) -> None:
    for row, wanted in zip_longest(rows, expected, fillvalue=()):
        if row != wanted and (len(row) != len(wanted) or not all(map(_same, row, wanted))):
            raise ValueError(f"wrong result: {row} in place of {wanted}")


def _same(left: str, right: str) -> bool:
    try:
        a, b = Decimal(left), Decimal(right)
    except InvalidOperation:
        return left.rstrip() == right.rstrip()  # Only PostgreSQL pads char(n).
    rounded = any(len(text.partition(".")[2]) > EXACT_PLACES for text in (left, right))
    return math.isclose(a, b, rel_tol=1e-9) if rounded else a == b
