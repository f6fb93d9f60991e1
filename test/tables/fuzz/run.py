"""Run generated statements on a server. A round is one table and its statements, from one seed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from cluster import Cluster
from support import engine, wait_until
from tables.fuzz.columns import PRELUDE
from tables.fuzz.compare import CANNOT_SCROLL, is_data_error
from tables.fuzz.expressions import Expressions
from tables.fuzz.generator import random_statement
from tables.fuzz.queries import Query
from tables.fuzz.report import Report
from tables.fuzz.reproduce import SERIAL, minimized, script
from tables.fuzz.routes import route
from tables.fuzz.sessions import ServerDied, Sessions
from tables.fuzz.statement import Statement
from tables.fuzz.table import LARGE, Table, random_size, random_table
from tables.observe import executions, outcome
from tables.server import QUIET_SERVER, set_budget

MISMATCHES_PER_ROUND = 2
# Few rounds run under gpuagg.offload = auto, since their tables must be large.
ROUNDS_PER_AUTO_ROUND = 12
COLLATION_MISMATCH = "42P21"


@dataclass(frozen=True)
class Options:
    queries: int
    seed: int
    engine: str
    largest_table: int = 200_000


def run(options: Options, job: int = 0) -> Iterator[Report]:
    """Run the statements on a new server, and yield the report of each round."""
    with Cluster({**QUIET_SERVER, **SERIAL}) as cluster:
        with cluster.connect() as conn:
            for command in ["CREATE EXTENSION gpuagg", *PRELUDE]:
                conn.execute(command)
        remaining, number = options.queries, 0
        while remaining > 0:
            mode = "auto" if number % ROUNDS_PER_AUTO_ROUND == 1 else "always"
            report = Round(cluster, options, mode, f"{options.seed}/{job}/{number}").run(remaining)
            yield report
            remaining -= report.statements
            number += 1


class Round:
    def __init__(self, cluster: Cluster, options: Options, mode: str, seed: str) -> None:
        self.cluster = cluster
        self.engine = options.engine
        self.mode = mode
        self.seed = seed
        self.rng = Random(seed)
        self.table = self._random_table(options.largest_table)
        self.statement = Statement(Query("rows", ["id"]))
        self.report = Report()
        # Drawn for either engine, so that a seed gives both the same statements.
        on_device = self.rng.random() < 0.7 and self.engine == "gpu"
        self.memory = "device_memory" if on_device else "host_memory"
        self.sessions = Sessions(cluster, mode, self.engine, on_device and bool(self.table.budget))

    def run(self, most: int) -> Report:
        starts = self._server_starts()
        try:
            self._set_budget(self.table.budget)
            self._run_statements(min(most, self._length()))
        except ServerDied:
            self._add_mismatch("the server died", self.table, self.statement)
            wait_until(lambda: self._server_starts() > starts, "the server has recovered")
        except BaseException as error:
            error.add_note(f"The server's log ends:\n{self.cluster.log()[-2000:]}")
            error.add_note(
                f"-- Round {self.seed}\n{script(self.sessions, self.table, self.statement)}"
            )
            raise
        finally:
            self.sessions.close()
        self._set_budget(None)
        return self.report

    def _random_table(self, largest: int) -> Table:
        states = ["cached", "cached", "stale", "stale", "uncached"]
        if self.mode == "auto":
            rows, state = self.rng.choice([LARGE, 33_000]), self.rng.choice(states[:3])
        else:
            rows, state = random_size(self.rng), self.rng.choice(states)
        return random_table(self.rng, min(rows, largest), state)

    def _length(self) -> int:
        rows = self.table.rows
        if self.mode == "auto":
            return 100
        return 12 if rows >= LARGE else 40 if rows < 30 or rows > 2000 else 120

    def _set_budget(self, size: int | None) -> None:
        if self.table.budget:
            with self.cluster.connect() as conn:
                set_budget(conn, self.memory, size)

    def _server_starts(self) -> int:
        return self.cluster.log().count("ready to accept connections")

    def _run_statements(self, count: int) -> None:
        self.sessions.create(self.table)
        samples = self._samples()
        restarts = engine(self.sessions.reference).restarts
        while self.report.statements < count and len(self.report.mismatches) < MISMATCHES_PER_ROUND:
            make = Expressions(self.rng, self.table.columns, samples, wide=self.rng.random() < 0.5)
            self.statement = random_statement(make, self.table)
            self.report.statements += 1
            self._check(self.statement)
        assert engine(self.sessions.reference).restarts == restarts, "the engine died"

    def _samples(self) -> dict[str, list[str]]:
        """Return some values of each column, for conditions that select some rows."""
        query = f"SELECT * FROM t WHERE id % {self.table.rows // 20 + 1} = 0 ORDER BY id"
        rows = outcome(self.sessions.reference, query).rows
        return {
            column.name: [value for row in rows if (value := row[i]) and len(value) < 100]
            for i, column in enumerate(self.table.columns)
        }

    def _check(self, statement: Statement) -> None:
        sessions = self.sessions
        expected = sessions.run(sessions.reference, statement)
        last = expected[-1]
        is_valid = last.sqlstate in (None, CANNOT_SCROLL, COLLATION_MISMATCH) or is_data_error(last)
        assert is_valid, last.message

        counts = executions(sessions.conn)
        actual = sessions.run(sessions.conn, statement)
        ran = executions(sessions.conn) - counts
        assert {execution.engine for execution in ran} <= {self.engine, "postgres"}
        if sessions.exceeds_device(actual):
            taken, reason = "over the device's budget", ""
        elif actual[-1].sqlstate or last.sqlstate:
            taken, reason = "raised an error" if actual[-1].sqlstate else "avoided an error", ""
        else:
            taken, reason = route(sessions.conn, statement, ran)
        self.report.count(self.mode, statement.shapes, taken, reason)

        if found := sessions.judge(statement, expected, actual):
            table, simplest = minimized(sessions, self.table, statement)
            self._add_mismatch(sessions.difference(simplest) or found, table, simplest)

    def _add_mismatch(self, found: str, table: Table, statement: Statement) -> None:
        title = f"-- Round {self.seed}: {' '.join(found.split())}"
        self.report.mismatches.append(f"{title}\n{script(self.sessions, table, statement)}")
