"""Ways to see what the background worker has done to a table."""

from pathlib import Path

from cluster import Cluster
from support import Connection, scalar, wait_until
from tables import accounts
from tables.server import BACKGROUND, alter_system


def wait_for_visits(conn: Connection, count: int = 5) -> None:
    """Wait until so many workers have visited the database. Each reloads a rewritten table."""
    conn.execute("CREATE TABLE clock AS SELECT 1 AS tick")
    accounts.cache(conn, "clock")
    for _ in range(count):
        conn.execute("VACUUM FULL clock")
        conn.execute("VACUUM clock")
        wait_until(lambda: accounts.coverage(conn, "clock") == 1, "a worker has come")
    conn.execute("DROP TABLE clock")


def vacuum_count(conn: Connection, table: str = "accounts") -> int:
    return scalar(conn, "SELECT pg_stat_get_vacuum_count(%s::regclass)", table)


def file_of(cluster: Cluster, conn: Connection, table: str) -> Path:
    """Return the table's file, with all changes so far written to it."""
    conn.execute("CHECKPOINT")
    return cluster.data_dir / scalar(conn, "SELECT pg_relation_filepath(%s)", table)


def blocks_fetched_in_background(conn: Connection, table: str) -> int:
    """Turn the background on, and count the table's blocks that it fetches in 30 transactions."""
    reads = f"SELECT pg_stat_get_blocks_fetched('{table}'::regclass)"
    visits = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
    conn.execute("SELECT pg_stat_force_next_flush()")
    alter_system(conn, BACKGROUND)
    # Within one transaction, so that only the workers commit.
    conn.execute("BEGIN; SET LOCAL stats_fetch_consistency = none")
    reads_before, visits_before = scalar(conn, reads), scalar(conn, visits)
    wait_until(lambda: scalar(conn, visits) > visits_before + 30, "the background has come by")
    fetched = scalar(conn, reads) - reads_before
    conn.execute("COMMIT")
    return fetched
