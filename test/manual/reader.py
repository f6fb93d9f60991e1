"""Follows a page of the manual as its reader would, and checks the results that it shows."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from cluster import Cluster
from manual.page import Statement, read_statements, shows
from support import Connection

PATIENCE_SECONDS = 90


def follow(page: Path, cluster: Cluster, has_gpu: bool) -> None:
    statements = list(read_statements(page))
    with cluster.connect() as conn:
        if any(re.match("CREATE EXTENSION gpuagg", s.sql, re.I) for s in statements):
            conn.execute("DROP EXTENSION gpuagg")
    # A new session, in which nothing has loaded the library.
    with cluster.connect() as conn, ExitStack() as watches:
        for statement in statements:
            if statement.watch_seconds:
                watches.enter_context(_watching(cluster, statement))
            else:
                _check(conn, statement, has_gpu)


def _check(conn: Connection, statement: Statement, has_gpu: bool) -> None:
    shown = [line if has_gpu else re.sub(r"\bgpu\b", "cpu", line) for line in statement.result]
    deadline = time.monotonic() + PATIENCE_SECONDS * statement.is_awaited
    while True:
        try:
            header, *rows = _run(conn, statement.sql)
            if not shown or shows(shown, rows) or shows(shown, [header, *rows]):
                return
        except psycopg.Error as error:
            rows = [f"ERROR: {error.diag.message_primary}"]
            if shown and "ERROR:" in shown[0] and shows(shown, rows):
                return
        assert time.monotonic() < deadline, "\n".join(
            [f"{statement.place}: {statement.sql}", "The page shows:", *shown, "It gave:", *rows]
        )
        time.sleep(0.2)


def _run(conn: Connection, sql: str) -> list[str]:
    """Return the column names and the rows, with values as psql prints them."""
    result = conn.execute(sql).pgresult
    columns = range(result.nfields)
    lines = [[result.fname(column) for column in columns]]
    lines += [
        [result.get_value(row, column) for column in columns] for row in range(result.ntuples)
    ]
    return [" | ".join((value or b"").decode() for value in line) for line in lines]


@contextmanager
def _watching(cluster: Cluster, statement: Statement) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(statement.watch_seconds):
            conn.execute(statement.sql)

    with cluster.connect() as conn, ThreadPoolExecutor(1) as pool:
        conn.execute(statement.sql)
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
            repeating.result()
