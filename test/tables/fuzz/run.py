"""Run generated queries on a server. A round is one table and its queries, from one seed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from cluster import Cluster
from support import engine
from tables.fuzz.columns import PRELUDE
from tables.fuzz.compare import difference, is_data_error
from tables.fuzz.expressions import Expressions
from tables.fuzz.queries import Query, random_query
from tables.fuzz.report import OFFLOADED, Report
from tables.fuzz.table import ID, Table, random_table
from tables.observe import (
    Execution,
    Outcome,
    copied_outcome,
    executions,
    explain,
    offloaded_nodes,
    outcome,
    walk,
)
from tables.server import QUIET_SERVER, set_budget

# One process reads the rows in order, so that PostgreSQL's own answer is the same every time.
SERIAL = {"max_parallel_workers_per_gather": 0, "synchronize_seqscans": "off"}
MISMATCHES_PER_ROUND = 2
OUT_OF_MEMORY = "53200"


@dataclass(frozen=True)
class Options:
    queries: int
    seed: int
    engine: str
    largest_table: int = 200_000


def run(options: Options, job: int = 0) -> Iterator[Report]:
    """Run the queries on a new server, and yield the report of each round."""
    with Cluster({**QUIET_SERVER, **SERIAL}) as cluster:
        with cluster.connect() as conn:
            for statement in ["CREATE EXTENSION gpuagg", *PRELUDE]:
                conn.execute(statement)
        remaining, number = options.queries, 0
        while remaining > 0:
            with Round(cluster, options, f"{options.seed}/{job}/{number}") as current:
                report = current.run(remaining)
            yield report
            remaining -= report.routes.total()
            number += 1


class Round:
    def __init__(self, cluster: Cluster, options: Options, seed: str) -> None:
        self.cluster = cluster
        self.engine = options.engine
        self.seed = seed
        self.rng = Random(seed)
        self.table = random_table(self.rng, options.largest_table)
        self.fetch = copied_outcome if self.table.rows > 500 else outcome
        self.query = Query("rows", ["id"])
        self.report = Report()
        self.reference = cluster.connect(settings={"gpuagg.offload": "off"})
        self.conn = cluster.connect(
            settings={"gpuagg.offload": "always", "gpuagg.engine": self.engine}
        )
        # Drawn for either engine, so that a seed gives both the same queries.
        limit_device = self.rng.random() < 0.7 and self.engine == "gpu"
        self.memory = "device_memory" if limit_device else "host_memory"

    def __enter__(self) -> Round:
        if self.table.budget:
            set_budget(self.reference, self.memory, self.table.budget)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            error.add_note(f"The server's log ends:\n{self.cluster.log()[-2000:]}")
            error.add_note(f"-- Round {self.seed}\n{self._script(self.table, self.query)}")
        elif self.table.budget:
            set_budget(self.reference, self.memory, None)
        self.conn.close()
        self.reference.close()

    def run(self, most: int) -> Report:
        self._create(self.table)
        samples = self._samples()
        restarts = engine(self.reference).restarts
        rows = self.table.rows
        for _ in range(
            min(most, 12 if rows >= 20_000 else 40 if rows < 30 or rows > 2000 else 120)
        ):
            wide = self.rng.random() < 0.5
            query = self.query = random_query(
                Expressions(self.rng, self.table.columns, samples, wide)
            )
            expected = self.fetch(self.reference, query.sql())
            assert not expected.sqlstate or is_data_error(expected), (query.sql(), expected.message)
            counts = executions(self.conn)
            actual = self.fetch(self.conn, query.sql())
            assert not self.conn.closed, "the server died"

            ran = executions(self.conn) - counts
            self.report.routes["wide" if wide else "basic", self._route(query, actual, ran)] += 1
            if not self._exceeds_device(actual) and difference(
                self.reference, query, expected, actual
            ):
                self.report.mismatches.append(self._reproduction(query))
                if len(self.report.mismatches) == MISMATCHES_PER_ROUND:
                    break
        assert engine(self.reference).restarts == restarts, "the engine died"
        return self.report

    def _create(self, table: Table) -> None:
        for statement in table.settings():
            self.conn.execute(statement)
        for statement in table.settings() + table.script():
            self.reference.execute(statement)

    def _samples(self) -> dict[str, list[str]]:
        """Return some values of each column, for conditions that select some rows."""
        query = f"SELECT * FROM t WHERE id % {self.table.rows // 20 + 1} = 0 ORDER BY id"
        rows = outcome(self.reference, query).rows
        return {
            column.name: [value for row in rows if (value := row[i]) and len(value) < 100]
            for i, column in enumerate(self.table.columns)
        }

    def _exceeds_device(self, actual: Outcome) -> bool:
        """Whether this is the error by which the engine "gpu" refuses to run elsewhere."""
        is_limited = bool(self.table.budget) and self.memory == "device_memory"
        return is_limited and actual.sqlstate == OUT_OF_MEMORY

    def _route(self, query: Query, actual: Outcome, ran: Counter[Execution]) -> str:
        if actual.sqlstate:
            return "over the device's budget" if self._exceeds_device(actual) else "raised an error"
        assert {execution.engine for execution in ran} <= {self.engine, "postgres"}
        if reasons := [e.fallback_reason for e in ran if e.fallback_reason]:
            # EXPLAIN adds the cause to the counters' category.
            nodes = offloaded_nodes(explain(self.conn, query.sql()))
            causes = [node["Fallback Reason"] for node in nodes if "Fallback Reason" in node]
            self._count_reason("fell back", (causes or reasons)[0])
            return "fell back"
        wanted = "GpuScan" if query.shape == "rows" else "GpuAgg"
        if any(execution.operation == wanted for execution in ran):
            return OFFLOADED
        explanation = explain(self.conn, query.sql(), "COSTS OFF")
        scans = [node for node in walk(explanation["Plan"]) if "Scan" in node["Node Type"]]
        if not scans or query.limit.startswith("LIMIT 0"):
            return "needed no rows"
        self._count_reason("declined", explanation.get("Not Offloaded", "no reason given"))
        return "only the scan offloaded" if ran else "declined"

    def _count_reason(self, route: str, reason: str) -> None:
        general = re.sub(r"\bc\d+\b", "c", re.sub(r"^t\d?: |; t\d?: .*", "", reason))
        self.report.reasons[f"{route}: {general}"] += 1

    def _difference(self, query: Query) -> str:
        expected, actual = (
            self.fetch(self.reference, query.sql()),
            self.fetch(self.conn, query.sql()),
        )
        if self._exceeds_device(actual):
            return ""
        return difference(self.reference, query, expected, actual)

    def _reproduction(self, query: Query) -> str:
        """Return a script that shows the mismatch, with as little of the query as needed."""
        found = self._difference(query) or "it did not happen again"
        while simpler := next(filter(self._difference, query.simplifications()), None):
            query = simpler
        found = self._difference(query) or found

        words = set(re.findall(r"\w+", query.sql()))
        table = replace(
            self.table, columns=[c for c in self.table.columns if c == ID or c.name in words]
        )
        self._create(table)
        if narrow := self._difference(query):
            found = narrow
        else:
            table = self.table
        self._create(self.table)
        return f"-- Round {self.seed}: {' '.join(found.split())}\n{self._script(table, query)}"

    def _script(self, table: Table, query: Query) -> str:
        script = "\n".join([*table.script(), query.sql()])
        statements = ["CREATE EXTENSION IF NOT EXISTS gpuagg", "LOAD 'gpuagg'"]
        statements += [
            s for s in PRELUDE if re.search(rf"\b{s.split()[2].split('(')[0]}\b", script)
        ]
        if table.budget:
            statements.append(f"ALTER SYSTEM SET gpuagg.{self.memory} = {table.budget // 1024}")
            statements.append("SELECT pg_reload_conf()")
        statements += [f"SET {name} = {value}" for name, value in SERIAL.items()]
        statements += ["SET gpuagg.offload = off", *table.settings(), *table.script(), query.sql()]
        statements += ["SET gpuagg.offload = always", f"SET gpuagg.engine = {self.engine}"]
        return "".join(f"{statement};\n" for statement in [*statements, query.sql()])
