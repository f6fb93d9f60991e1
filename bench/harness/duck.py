"""Timed queries on an in-memory DuckDB, through its shell."""

import os
import re
import subprocess
import time

from bench.harness.timing import Timing

_END = "-- end of result"
_ERROR = re.compile(r"[A-Za-z ]*Error: ")


class DuckDB:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            ["duckdb", "-batch", "-init", os.devnull, "-list", "-noheader", "-nullvalue", ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.run("SET TimeZone = 'UTC'")  # Also skips any greeting.

    def __enter__(self) -> "DuckDB":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.communicate()

    def run(self, sql: str) -> Timing:
        assert self._process.stdin and self._process.stdout
        lines = []
        start = time.perf_counter()
        print(f"{sql};\n.print {_END}", file=self._process.stdin, flush=True)
        while (line := self._process.stdout.readline()) not in (f"{_END}\n", ""):
            lines.append(line)
        seconds = time.perf_counter() - start
        if not line or any(map(_ERROR.match, lines)):
            raise RuntimeError(f"DuckDB failed: {''.join(lines).strip()}")
        return Timing(seconds, [tuple(line.rstrip("\n").split("|")) for line in lines])
