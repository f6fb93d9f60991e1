"""Arrays that are large enough to stay in the engine, and calls that show whether they did."""

from support import MB, Connection, scalar, take_stats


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
