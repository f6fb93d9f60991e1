"""The lineitem table, in DuckDB and in PostgreSQL, and its queries."""

from collections.abc import Iterator
from pathlib import Path

from bench.duck import DuckDB
from bench.machine import CORES, on_all_cores
from bench.session import NO_TIMEOUT, Session, run_in_parallel, set_up
from cluster import Cluster

_WORKLOADS = Path(__file__).parent / "workloads"
_DUCKDB_ROW_GROUP = 122_880  # What one of its threads scans.

QUERIES = dict(
    line.split("\t") for line in (_WORKLOADS / "lineitem.queries.tsv").read_text().splitlines()
)
HEADLINE_QUERIES = ("pricing_summary", "revenue_change", "late_by_mode")


def generate(duck: DuckDB, rows: int) -> None:
    duck.run(f"SET VARIABLE n = {rows};\n{(_WORKLOADS / 'lineitem.duckdb.sql').read_text()}")


def load(cluster: Cluster, duck: DuckDB, rows: int) -> None:
    """Copy DuckDB's table, through the WAL, and leave it vacuumed and in shared buffers."""

    def copy(file: Path) -> None:
        set_up(cluster, f"COPY lineitem FROM '{file}'")
        file.unlink()

    with Session(cluster, NO_TIMEOUT) as session:
        session.run((_WORKLOADS / "lineitem.postgres.sql").read_text())
        session.run(f"ALTER TABLE lineitem SET (parallel_workers = {CORES})")
        on_all_cores(copy, _export(duck, rows, cluster.directory))

        # VACUUM is serial, so read the pages and set their hint bits in parallel first.
        session.run("CREATE EXTENSION pg_prewarm")
        run_in_parallel(
            cluster,
            (
                f"SELECT pg_prewarm('lineitem', 'buffer', 'main', {part.start}, {part.stop - 1});"
                f"SELECT count(*) FROM lineitem"
                f" WHERE ctid >= '({part.start},0)' AND ctid < '({part.stop},0)'"
                for part in split(blocks(session))
            ),
        )
        session.run("VACUUM (ANALYZE, TRUNCATE false) lineitem")


def heap_bytes(session: Session) -> int:
    return int(session.value("SELECT pg_relation_size('lineitem')"))


def blocks(session: Session) -> int:
    return heap_bytes(session) // int(session.value("SHOW block_size"))


def split(total: int) -> list[range]:
    """Cut range(total) into a part for each core."""
    step = -(-total // CORES)
    return [range(start, min(start + step, total)) for start in range(0, total, step)]


def _export(duck: DuckDB, rows: int, directory: Path) -> Iterator[Path]:
    """Yield files of the rows, as DuckDB writes them.

    Small batches let both systems work at once, and keep the rows nearly in order.
    """
    batch = CORES * _DUCKDB_ROW_GROUP
    for start in range(0, rows, batch):
        files = directory / f"lineitem_{start}"
        duck.run(
            f"COPY (FROM lineitem WHERE rowid >= {start} AND rowid < {start + batch}) TO '{files}'"
            " (FORMAT csv, DELIMITER '\t', HEADER false, PER_THREAD_OUTPUT)"
        )
        yield from sorted(files.iterdir())
