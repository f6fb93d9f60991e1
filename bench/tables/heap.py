"""A workload's table: made in DuckDB, and copied to PostgreSQL's heap."""

from collections.abc import Iterator
from pathlib import Path

from bench.harness.duck import DuckDB
from bench.harness.machine import CORES, on_all_cores
from bench.harness.session import NO_TIMEOUT, Session, run_in_parallel, set_up
from bench.workloads import Workload
from cluster import Cluster

_DUCKDB_ROW_GROUP = 122_880  # What one of its threads scans.


def generate(duck: DuckDB, workload: Workload, rows: int) -> None:
    duck.run(f"SET VARIABLE n = {rows};\n{workload.read('duckdb.sql')}")


def load(cluster: Cluster, duck: DuckDB, workload: Workload, rows: int) -> None:
    """Copy DuckDB's table, through the WAL, and leave it vacuumed and in shared buffers."""
    table = workload.table

    def copy(file: Path) -> None:
        set_up(cluster, f"COPY {table} FROM '{file}'")
        file.unlink()

    with Session(cluster, NO_TIMEOUT) as session:
        session.run(workload.read("postgres.sql"))
        on_all_cores(copy, _export(duck, table, rows, cluster.directory))

        # VACUUM is serial, so read the pages and set their hint bits in parallel first.
        session.run("SET client_min_messages = warning")
        session.run("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        run_in_parallel(
            cluster,
            (
                f"SELECT pg_prewarm('{table}', 'buffer', 'main', {part.start}, {part.stop - 1});"
                f"SELECT count(*) FROM {table}"
                f" WHERE ctid >= '({part.start},0)' AND ctid < '({part.stop},0)'"
                for part in split(blocks(session, table))
            ),
        )
        session.run(f"VACUUM (ANALYZE, TRUNCATE false) {table}")


def size(session: Session, table: str) -> int:
    return int(session.value(f"SELECT pg_relation_size('{table}')"))


def blocks(session: Session, table: str) -> int:
    return size(session, table) // int(session.value("SHOW block_size"))


def split(total: int) -> list[range]:
    """Cut range(total) into a part for each core."""
    step = -(-total // CORES)
    return [range(start, min(start + step, total)) for start in range(0, total, step)]


def _export(duck: DuckDB, table: str, rows: int, directory: Path) -> Iterator[Path]:
    """Yield files of the rows, as DuckDB writes them.

    Small batches let both systems work at once, and keep the rows nearly in order.
    """
    batch = CORES * _DUCKDB_ROW_GROUP
    for start in range(0, rows, batch):
        files = directory / f"{table}_{start}"
        duck.run(
            f"COPY (FROM {table} WHERE rowid >= {start} AND rowid < {start + batch}) TO '{files}'"
            " (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '', NULLSTR '\\N',"
            " PER_THREAD_OUTPUT)"
        )
        yield from sorted(files.iterdir())
