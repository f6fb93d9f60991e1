"""Two sessions that run the same statements: one on PostgreSQL's own plans, and one with gpuagg."""

from __future__ import annotations

from psycopg.pq import TransactionStatus

from cluster import Cluster
from support import Connection
from tables.fuzz.compare import difference, is_data_error, plan_of
from tables.fuzz.statement import Statement
from tables.fuzz.table import Table
from tables.observe import Outcome, copied_outcome, outcome

OUT_OF_MEMORY = "53200"
RACE_REPEATS = 5


class ServerDied(Exception):
    pass


class Sessions:
    def __init__(self, cluster: Cluster, offload: str, engine: str, limits_device: bool) -> None:
        self.settings = {"gpuagg.offload": offload, "gpuagg.engine": engine}
        self.reference = cluster.connect(settings={"gpuagg.offload": "off"})
        self.conn = cluster.connect(settings=self.settings)
        self.limits_device = limits_device
        self.copies = False

    def close(self) -> None:
        self.conn.close()
        self.reference.close()

    def create(self, table: Table) -> None:
        self.copies = table.rows > 500
        for command in table.settings():
            self.conn.execute(command)
        for command in table.settings() + table.script():
            self.reference.execute(command)

    def run(self, conn: Connection, statement: Statement) -> list[Outcome]:
        """Return the outcomes of the statement's commands, up to the first error."""
        if statement.settings:
            conn.execute("; ".join(statement.setup()))
        outcomes = []
        for command in statement.commands():
            is_select = command.startswith(("SELECT", "WITH", "("))
            outcomes.append(
                (copied_outcome if self.copies and is_select else outcome)(conn, command)
            )
            if outcomes[-1].sqlstate:
                break
        if conn.closed:
            raise ServerDied
        if conn.pgconn.transaction_status != TransactionStatus.IDLE:
            conn.execute("ROLLBACK")
        if statement.settings or len(outcomes) > 1:
            conn.execute("; ".join(statement.cleanup()))
        return outcomes

    def exceeds_device(self, actual: list[Outcome]) -> bool:
        """Whether this is the error by which the engine "gpu" refuses to run elsewhere."""
        return self.limits_device and actual[-1].sqlstate == OUT_OF_MEMORY

    def judge(self, statement: Statement, expected: list[Outcome], actual: list[Outcome]) -> str:
        """Describe the first wrong outcome, or return "" if there is none."""
        if self.exceeds_device(actual):
            return ""
        for command, theirs, ours in zip(statement.commands(), expected, actual, strict=False):
            if found := difference(self.reference, statement, theirs, ours):
                return "" if self._is_race(statement, theirs, ours) else f"{command:.20}: {found}"
        return ""

    def difference(self, statement: Statement) -> str:
        expected = self.run(self.reference, statement)
        return self.judge(statement, expected, self.run(self.conn, statement))

    def _is_race(self, statement: Statement, expected: Outcome, actual: Outcome) -> bool:
        """Whether the parallel plan itself fails only at times, by which rows its workers reach."""
        fails = is_data_error(expected) or is_data_error(actual)
        if not (fails and plan_of(self.reference, statement).is_parallel):
            return False
        return any(
            bool(self.run(conn, statement)[-1].sqlstate) != bool(first.sqlstate)
            for _ in range(RACE_REPEATS)
            for conn, first in [(self.reference, expected), (self.conn, actual)]
        )
