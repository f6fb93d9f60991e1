"""Markdown output, a row at a time, that goes on after a failed measurement."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bench.harness.timing import Timing

failures: list[str] = []


@contextmanager
def attempt(what: str) -> Iterator[None]:
    """Report an exception in the block, and carry on after it."""
    try:
        yield
    except Exception as error:
        failures.append(what)
        print(f"FAILED: {what}: {error}", file=sys.stderr)


def heading(title: str, text: str) -> None:
    print(f"\n## {title}\n\n{text}")


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |")


def number(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def count(value: float) -> str:
    for factor, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= factor:
            return number(value / factor) + suffix
    return number(value)


def size(value: float) -> str:
    return f"{number(value / 1e9)} GB" if value >= 1e9 else f"{number(value / 1e6)} MB"


def ms(timing: Timing | None) -> str:
    if timing and timing.timed_out:
        return f"over {timing.seconds:g} s"
    return number(timing.seconds * 1000) if timing else "-"


def duration(timing: Timing) -> str:
    return ms(timing) if timing.timed_out else f"{ms(timing)} ms"


def speedup(ratio: float, is_upper_bound: bool) -> str:
    return f"{'under ' if is_upper_bound else ''}{number(ratio)}x"


def verdict(met: bool) -> str:
    return "yes" if met else "NO"


def targets_header() -> None:
    header("What", "Measured", "Baseline", "Result", "Target", "Met")


def target_row(what: str, measured: str, baseline: str, result: str, goal: str, met: bool) -> None:
    row(what, measured, baseline, result, goal, verdict(met))


def speedup_row(what: str, ours: Timing, baseline: Timing, goal: float | None) -> None:
    ratio = baseline.seconds / ours.seconds
    cells = what, duration(ours), duration(baseline), speedup(ratio, ours.timed_out)
    if goal is None:
        row(*cells, "-", "-")
    else:
        target_row(*cells, f"{number(goal)}x", ratio >= goal and not ours.timed_out)


def gpu_goal(engine: str, goal: float) -> float | None:
    """The CPU engine is measured too, but not held to a target set for the GPU."""
    return None if engine == "cpu" else goal
