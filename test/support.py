"""Queries and process helpers that the server tests share."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from cluster import Cluster

Connection = psycopg.Connection[tuple[Any, ...]]
StartCluster = Callable[..., Cluster]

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


def store_arrays(conn: Connection, count: int = 1, megabytes: int = 2) -> None:
    """Fill the table arrays (id, arr) with uncompressed values whose argmin is their id."""
    conn.execute("CREATE TABLE IF NOT EXISTS arrays (id int, arr int[])")
    conn.execute("ALTER TABLE arrays ALTER arr SET STORAGE EXTERNAL")
    conn.execute(
        """
        INSERT INTO arrays
        SELECT id, array_fill(1, ARRAY[id - 1]) || 0 || array_fill(1, ARRAY[%s - id])
        FROM (SELECT coalesce(max(id), 0) AS last FROM arrays) a,
             generate_series(last + 1, last + %s) id
        """,
        [megabytes * MB // 4, count],
    )


def argmin(conn: Connection, row: int = 1) -> int:
    return scalar(conn, "SELECT gpu_argmin(arr) FROM arrays WHERE id = %s", row)


def was_resident(conn: Connection, row: int = 1) -> bool:
    """Check the engine's answer for one of the arrays, and tell whether it held the value."""
    take_stats(conn)
    assert argmin(conn, row) == row
    (stats,) = take_stats(conn)
    assert (stats.process, stats.fallback_reason, stats.calls) == ("engine", None, 1)
    return stats.resident_calls == 1


def wait_until(condition: Callable[[], Any], what: str, seconds: float = 30) -> Any:
    """Return the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.01)
    return result


def process_status(pid: int) -> dict[str, str]:
    """Return the fields of /proc/PID/status, or none if there is no such process."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def process_memory(pid: int, field: str) -> int:
    """Return a size from /proc/PID/status in bytes, or 0 if there is no such process."""
    return int(process_status(pid).get(field, "0").split()[0]) * 1024


def is_running(pid: int) -> bool:
    return process_status(pid).get("State", "X")[0] not in "XZ"


def parent_of(pid: int) -> int:
    return int(process_status(pid).get("PPid", 0))


def engine_pids(cluster: Cluster) -> list[int]:
    """Find the cluster's engines without starting one: they are the postmaster's grandchildren."""
    parents = {int(path.name): parent_of(int(path.name)) for path in Path("/proc").glob("[0-9]*")}
    postmaster = cluster.postmaster_pid
    assert postmaster is not None
    return [pid for pid, parent in parents.items() if parents.get(parent) == postmaster]


def socket_path(cluster: Cluster) -> Path:
    return cluster.data_dir / "pg_stat_tmp" / "gpuagg.sock"


def assert_never_crashed(cluster: Cluster) -> None:
    assert "terminating any other active server processes" not in cluster.log()
