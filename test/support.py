"""The queries, waits and types that all tests of a server share."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from cluster import Cluster, Settings

Connection = psycopg.Connection[tuple[Any, ...]]

# The fixtures of these names.
StartCluster = Callable[..., Cluster]
Connect = Callable[..., Connection]
CreateDatabase = Callable[..., str]
Reconfigure = Callable[[Settings], None]

MB = 1024 * 1024


def scalar(conn: Connection, query: str, *parameters: object) -> Any:
    """Return the only value of a query's only row."""
    ((value,),) = conn.execute(query, parameters or None).fetchall()
    return value


def engine(conn: Connection) -> Any:
    """Return the row of gpuagg_engine, which starts the engine."""
    return conn.cursor(row_factory=namedtuple_row).execute("TABLE gpuagg_engine").fetchone()


def take_stats(conn: Connection) -> list[Any]:
    """Return the rows of gpuagg_stats, and reset them."""
    rows = conn.cursor(row_factory=namedtuple_row).execute("TABLE gpuagg_stats").fetchall()
    conn.execute("SELECT gpuagg_stats_reset()")
    return rows


def calls_in(conn: Connection, process: str) -> int:
    """Return the number of calls that ran in the "engine", or in a "backend"."""
    return scalar(conn, "SELECT sum(calls) FROM gpuagg_stats WHERE process = %s", process)


def wait_until(condition: Callable[[], Any], what: str, seconds: float = 30) -> Any:
    """Return the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)
    return result


def wait_for_crash_recovery(cluster: Cluster) -> None:
    wait_until(lambda: cluster.log().count("ready to accept connections") == 2, "recovery ends")


def assert_never_crashed(cluster: Cluster, log_start: int = 0) -> None:
    assert "terminating any other active server processes" not in cluster.log()[log_start:]
