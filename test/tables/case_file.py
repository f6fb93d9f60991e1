"""The format of the files in cases/.

A file has one statement a line and runs in autocommit, as a superuser, in a fresh database.

    -- @since 18                     the file is skipped on older versions of PostgreSQL
    -- @cache t                      SELECT gpu_cache_table('t')
    -- must raise SQLSTATE 22012     what PostgreSQL answers to the next check
    -- @check [MARK]                 the next statement must give PostgreSQL's rows or SQLSTATE

The mark is the least that offload "always" must do with the statement:

    (none)      a GpuAgg runs, and nothing falls back
    scan        a GpuScan or GpuAgg runs, and nothing falls back
    fallback    one of them starts, and may hand over to PostgreSQL
    declined    nothing

With the mark `postgres`, no engine may answer any part of the statement.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

SINCE = re.compile(r"^-- @since (\d+)$", re.MULTILINE)


class Offload(IntEnum):
    POSTGRES = -1
    DECLINED = 0
    FALLBACK = 1
    SCAN = 2
    AGGREGATE = 3


@dataclass(frozen=True)
class Step:
    line: int
    sql: str
    needs_gpuagg: bool = False
    check: Offload | None = None
    sqlstate: str | None = None


def oldest_version(path: Path) -> int:
    match = SINCE.search(path.read_text())
    return int(match[1]) if match else 0


def read_case(path: Path) -> list[Step]:
    steps = []
    check = sqlstate = None
    for line, text in enumerate(path.read_text().splitlines(), 1):
        if match := re.fullmatch(r"-- @cache (\S+)", text):
            steps.append(Step(line, f"SELECT gpu_cache_table('{match[1]}')", needs_gpuagg=True))
        elif match := re.fullmatch(r"-- @check(?: (\w+))?", text):
            check = Offload[(match[1] or "aggregate").upper()]
        elif match := re.fullmatch(r"-- must raise SQLSTATE (\w{5})", text):
            sqlstate = match[1]
        elif text.startswith("-- @") and not SINCE.fullmatch(text):
            raise ValueError(f"{path}:{line}: unknown directive")
        elif text and not text.startswith("--"):
            steps.append(Step(line, text, check=check, sqlstate=sqlstate))
            check = sqlstate = None
    return steps
