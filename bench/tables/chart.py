"""An SVG chart of each query's time on each system, on a logarithmic scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from bench.tables.comparison import DUCKDB, POSTGRES, Result

WIDTH, MARGIN = 880, 20
LEFT, RIGHT, TOP = 150, 790, 100  # Of the plot.
ROW, LINE, LEGEND_ENTRY = 26, 18, 150
INK, FAINT_INK, GRID, STRIPE = "#1f2328", "#59636e", "#d1d9e0", "#f6f8fa"


@dataclass(frozen=True)
class Series:
    label: str
    color: str
    shape: str  # A path from the marker's center, so that color is not all that tells them apart.


_CIRCLE = "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"
SERIES = {
    "gpu": Series("gpuagg, GPU", "#009e73", _CIRCLE),
    "cpu": Series("gpuagg, CPU", "#0072b2", "m0-7 7 7-7 7-7-7z"),
    "auto": Series("gpuagg, auto", "#cc79a7", "m0 7 7-12h-14z"),
    DUCKDB: Series(DUCKDB, "#e69f00", "m-5-5h10v10h-10z"),
    POSTGRES: Series(POSTGRES, "#6e7781", "m0-7 7 12h-14z"),
}


@dataclass(frozen=True)
class Scale:
    decades: range  # Powers of ten, of seconds.

    def x(self, seconds: float) -> int:
        share = (math.log10(seconds) - self.decades[0]) / (len(self.decades) - 1)
        return round(LEFT + share * (RIGHT - LEFT))


def draw(
    file: Path, title: str, caption: Sequence[str], engines: Sequence[str], results: list[Result]
) -> None:
    systems = [*engines, DUCKDB]
    if any(POSTGRES in result.times for result in results):
        systems.append(POSTGRES)
    if any(result.declined for result in results):
        caption = [*caption, "* Not offloaded: gpuagg's time is that of PostgreSQL's own plan."]
    powers = [math.log10(timing.seconds) for result in results for timing in result.times.values()]
    scale = Scale(range(math.floor(min(powers)), math.floor(max(powers)) + 2))
    bottom = TOP + ROW * len(results)
    height = bottom + LINE * (len(caption) + 1) + MARGIN // 2

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        f' height="{height}" font-family="Helvetica, Arial, sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        # Its own background keeps the chart readable on a dark page.
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
        f'<g font-size="16" font-weight="bold">{_text(MARGIN, 26, title)}</g>',
        _text(WIDTH - MARGIN, 26, "Time per query, log scale: left is faster", "end", FAINT_INK),
        *_legend(systems),
        *_grid(scale, bottom),
    ]
    for index, result in enumerate(results):
        parts += _row(scale, TOP + ROW * index + ROW // 2, systems, result)
    for index, line in enumerate(caption, 1):
        parts.append(_text(MARGIN, bottom + LINE * index + 4, line, color=FAINT_INK))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([*parts, "</svg>\n"]), "utf-8")


def _legend(systems: list[str]) -> Iterator[str]:
    for index, system in enumerate(systems):
        x = LEFT + LEGEND_ENTRY * index
        yield _marker(x, 56, system) + _text(x + 13, 56, SERIES[system].label)


def _grid(scale: Scale, bottom: int) -> Iterator[str]:
    for y in range(TOP, bottom, 2 * ROW):
        yield f'<path d="M{MARGIN} {y}H{WIDTH - MARGIN}v{ROW}H{MARGIN}z" fill="{STRIPE}"/>'
    for decade in scale.decades:
        seconds = 10.0**decade
        label = f"{seconds:g} s" if decade >= 0 else f"{seconds * 1000:g} ms"
        yield f'<path d="M{scale.x(seconds)} {TOP}V{bottom}" stroke="{GRID}"/>'
        yield _text(scale.x(seconds), TOP - 12, label, "middle", FAINT_INK)


def _row(scale: Scale, y: int, systems: list[str], result: Result) -> Iterator[str]:
    yield _text(MARGIN + 4, y, result.name + (" *" if result.declined else ""))
    for index, system in enumerate(systems):
        if system in result.times and system not in result.declined:
            timing = result.times[system]
            x = scale.x(timing.seconds)
            # Staggered, so that equal times do not hide each other.
            yield _marker(x, y + 2 * (2 * index + 1 - len(systems)), system)
            if timing.timed_out:
                yield _text(x + 12, y, f"over {timing.seconds:g} s", color=FAINT_INK)


def _marker(x: int, y: int, system: str) -> str:
    series = SERIES[system]
    return f'<path d="M{x} {y}{series.shape}" fill="{series.color}" stroke="#fff"/>'


def _text(x: int, middle: int, text: str, anchor: str = "start", color: str = INK) -> str:
    position = f'x="{x}" y="{middle + 4}" text-anchor="{anchor}"'
    return f'<text {position} fill="{color}">{escape(text)}</text>'
