r"""How the manual's SQL is written, so that it can be both pasted into psql and tested.

A page's ```sql blocks run in order, in one session of a superuser, on a new server with default
settings. The extension is there already, unless the page creates it. A block that opens with
```sql other-servers is left out: it needs servers that a test of its own must start.

    -- A comment has one space.
    SELECT 1 AS a, 'x' AS b;      A statement ends with the line that ends in a semicolon.
    --  a | b                     Its result has two spaces. The column names are optional,
    --  1 | x                     and so is the result itself: then it only has to succeed.

In a result, spacing does not matter, NULL is empty, and `...` stands for any text, or alone on a
line for any rows. An error is shown as `ERROR: message`. The word `gpu` stands for `cpu` on a host
without a GPU.

A statement under a comment that starts with "After a while" is repeated until it gives its result.
One that ends in `\watch SECONDS` repeats in a second session for the rest of the page.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from checkout import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^ *```sql(?P<mark>.*)\n(?P<text>(?s:.*?))^ *```$", re.M | re.I)
_STATEMENT = re.compile(
    r"""
    (?P<comments> (?: \s* --.*\n )* ) \s*
    (?P<sql> (?> --.*\n | '[^']*' | (?P<tag>\$\w*\$) (?s:.*?) (?P=tag) | [^'] )+? )
    (?: ; | \\watch\ (?P<watch>[\d.]+) ) \ * (?:--.*)? \n
    (?P<result> (?: \ *--\ \ .*\n )* )
    """,
    re.X,
)


@dataclass(frozen=True)
class Statement:
    place: str
    sql: str
    result: list[str]
    is_awaited: bool
    watch_seconds: float | None


def name_of(page: Path) -> str:
    return os.path.relpath(page, ROOT)


def read_statements(page: Path) -> Iterator[Statement]:
    text = page.read_text()

    def place(position: int) -> str:
        line = text.count("\n", 0, position) + 1
        return f"{name_of(page)}:{line}"

    for block in _BLOCK.finditer(text):
        if block["mark"] == " other-servers":
            continue
        if block["mark"]:
            raise ValueError(f"{place(block.start())}: the only mark is other-servers")
        position, end = block.span("text")
        while re.sub("--.*", "", text[position:end]).strip():
            if not (found := _STATEMENT.match(text, position, end)):
                raise ValueError(f"{place(position)}: the statement has no end")
            yield Statement(
                place(found.start("sql")),
                found["sql"],
                [line.strip().removeprefix("--") for line in found["result"].splitlines()],
                is_awaited="-- After a while" in found["comments"],
                watch_seconds=float(found["watch"]) if found["watch"] else None,
            )
            position = found.end()
            if re.match(r"(\s*--.*\n)*\s*--  ", text[position:end]):
                raise ValueError(f"{place(position)}: a result must follow its statement")


def shows(shown: list[str], printed: list[str]) -> bool:
    """Tell whether the lines on a page stand for the lines that a statement printed."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in map(_squeeze, shown)
    )
    return re.fullmatch(pattern, "".join(_squeeze(line) + "\n" for line in printed)) is not None


def _squeeze(line: str) -> str:
    return " ".join(line.split())
