"""Timed queries on PostgreSQL."""

import sys
import time
from collections.abc import Iterable
from functools import partial

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus

from bench.harness.machine import on_all_cores
from bench.harness.timing import Timing
from cluster import Cluster, Settings

RECOVERY_SECONDS = 30
QUERY_CANCELED = b"57014"
NO_TIMEOUT = {"statement_timeout": 0}


class Session:
    """A connection that is opened again after a crash, so that later measurements go on."""

    def __init__(self, cluster: Cluster, settings: Settings | None = None) -> None:
        self._cluster = cluster
        self._settings = settings
        self._connect()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self._conn.close()

    def run(self, sql: str) -> Timing:
        if self._conn.closed:
            self._connect()
        # One call of libpq: a psycopg cursor would add as much time as a fast query takes.
        start = time.perf_counter()
        result = self._conn.pgconn.exec_(sql.encode())
        seconds = time.perf_counter() - start
        if result.status not in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
            canceled = result.error_field(DiagnosticField.SQLSTATE) == QUERY_CANCELED
            raise (TimeoutError if canceled else RuntimeError)(
                result.error_message.decode().strip()
            )
        rows = [
            tuple((result.get_value(row, field) or b"").decode() for field in range(result.nfields))
            for row in range(result.ntuples)
        ]
        return Timing(seconds, rows)

    def run_first(self, sql: str) -> Timing:
        """Run a query once, without the time of loading its tables' catalog entries."""
        self.run(f"EXPLAIN {sql}")
        return self.run(sql)

    def value(self, sql: str) -> str:
        """Return the first field of the result, as text. NULL is empty."""
        return self.run(sql).rows[0][0]

    def _connect(self) -> None:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while True:
            try:
                self._conn = self._cluster.connect(settings=self._settings)
                break
            except psycopg.OperationalError:
                if self._cluster.postmaster_pid is None or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        self._conn.add_notice_handler(lambda notice: print(notice.message_primary, file=sys.stderr))


def set_up(cluster: Cluster, sql: str) -> None:
    """Run a statement on a connection of its own, however long it takes."""
    with Session(cluster, NO_TIMEOUT) as session:
        session.run(sql)


def run_in_parallel(cluster: Cluster, statements: Iterable[str]) -> None:
    on_all_cores(partial(set_up, cluster), statements)
