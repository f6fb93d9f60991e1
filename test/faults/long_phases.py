"""Statements that each spend most of their time in one phase of gpuagg's work."""

from __future__ import annotations

import threading
import time

from support import MB, Connection
from tables.observe import outcome

QUERY_CANCELED = "57014"

PHASES = {
    "engine stages": "SELECT count(DISTINCT noise), count(DISTINCT id) FROM cached",
    "heap encoding": "SELECT count(DISTINCT id % 5), sum(length(word)) FROM uncached",
    "dictionary function": "SELECT count(DISTINCT md5(word)) FROM cached",
    "dictionary order": "SELECT min(word) FROM cached",
    "emitting groups": "SELECT count(s) FROM (SELECT word, sum(id) s FROM cached GROUP BY 1) g",
    "fetching rows": "SELECT count(*) FROM (SELECT * FROM cached WHERE noise > 0 OFFSET 0) r",
    "cache load": "SELECT gpu_cache_table('uncached')",
    "array function": "SELECT count(*) FROM blob, gpu_group_agg(numbers, numbers)",
    "CRC search": "SELECT gpu_crc_count(data, 188, 'CRC-32', stride => 1) FROM blob",
    "gpu_crc": "SELECT gpu_crc(data, 'CRC-32') FROM blob",
}


def create_tables(conn: Connection, rows: int) -> None:
    conn.execute(f"""
        CREATE TABLE cached AS
        SELECT g AS id, hashint8extended(g, 0) AS noise, md5(g::text) AS word
        FROM generate_series(1, {rows}) g;
        CREATE TABLE uncached AS TABLE cached;
        CREATE TABLE blob (data bytea, numbers int[]);
        ALTER TABLE blob ALTER data SET STORAGE EXTERNAL, ALTER numbers SET STORAGE EXTERNAL;
        INSERT INTO blob SELECT repeat('data', {min(16 * rows, 64 * MB)})::bytea,
                                ARRAY(SELECT hashint4(id) FROM cached)""")
    conn.execute("VACUUM ANALYZE cached, uncached")
    conn.execute("SELECT gpu_cache_table('cached')")


def run_whole(conn: Connection, phase: str) -> tuple[object, float]:
    """Return the statement's rows, and its seconds."""
    start = time.perf_counter()
    result = outcome(conn, PHASES[phase])
    seconds = time.perf_counter() - start
    assert result.sqlstate is None, result.message
    conn.execute("SELECT gpu_uncache_table('uncached')")
    return result.rows, seconds


def interrupt(conn: Connection, phase: str, after: float, by_timeout: bool) -> float | None:
    """Return the seconds from the interrupt to the statement's end; None if that came first."""
    due = time.perf_counter() + after

    def cancel() -> None:
        nonlocal due
        due = time.perf_counter()
        conn.cancel()

    canceller = threading.Timer(after, cancel)
    if by_timeout:
        conn.execute(f"SET statement_timeout = {max(round(after * 1000), 1)}")
        due = time.perf_counter() + after
    else:
        canceller.start()
    result = outcome(conn, PHASES[phase])
    ended = time.perf_counter()
    canceller.cancel()
    if not by_timeout:
        canceller.join()
    assert result.sqlstate in (None, QUERY_CANCELED), result.message
    # An interrupt that comes too late may hit this instead.
    while outcome(conn, "RESET statement_timeout").sqlstate == QUERY_CANCELED:
        continue
    conn.execute("SELECT gpu_uncache_table('uncached')")
    return ended - due if result.sqlstate or ended > due else None
