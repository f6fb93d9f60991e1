"""Each function at each size, on each engine, beside plain SQL and DuckDB."""

from argparse import Namespace
from contextlib import ExitStack

from bench.functions.cases import CASES, SETUP, Case
from bench.functions.values import GROUPS, Value, store
from bench.harness import report
from bench.harness.duck import DuckDB
from bench.harness.server import engines, hardware, on_engine, server, start_engine
from bench.harness.session import Session
from bench.harness.timing import Timing, median, repeat
from cluster import Cluster

# Above this many elements, functions share their stored values, to save loading time and memory.
MAX_PRIVATE_COPY = 10_000_000


def run(options: Namespace) -> None:
    with server(options) as cluster, ExitStack() as stack:
        device = start_engine(cluster)
        sessions = {e: stack.enter_context(on_engine(cluster, e)) for e in engines(options, device)}
        plain = stack.enter_context(Session(cluster))
        plain.run(SETUP)
        suite = _Suite(options, cluster, sessions, plain, stack.enter_context(DuckDB()))

        report.heading(
            "Functions",
            f"{hardware(cluster, device)} Times in ms. An element is a float8, an int label (of"
            f" {GROUPS:,}), a boolean, or 8 bytes of records. 'First' is the first call on a stored"
            " value in shared buffers, and 'again' the median of the next ones: from 1 MB on, the"
            " value is then resident.",
        )
        suite.warm_up()
        calls = [f"{engine} {call}" for engine in sessions for call in ("first", "again")]
        report.header("Function", "Elements", "Plain SQL", "DuckDB", *calls)
        for elements in options.elements:
            with report.attempt(f"functions on {elements} elements"):
                suite.measure_size(elements)
        for reason, calls_made in plain.run(
            "SELECT fallback_reason, sum(calls) FROM gpuagg_stats"
            " WHERE fallback_reason IS NOT NULL AND calls > 0 GROUP BY 1"
        ).rows:
            print(f"\n{calls_made} calls fell back: {reason}.")


def _row(columns: tuple[str, ...], elements: int) -> dict[str, Value]:
    values = {
        "vals": Value("float8[]", elements),
        "labels": Value("int4[]", elements),
        "mask": Value("bool[]", elements),
        "data": Value("bytea", 8 * elements),
    }
    return {column: values[column] for column in columns}


class _Suite:
    def __init__(
        self,
        options: Namespace,
        cluster: Cluster,
        sessions: dict[str, Session],
        plain: Session,
        duck: DuckDB,
    ) -> None:
        self._cases = {name: CASES[name] for name in options.functions}
        self._max_baseline = options.max_baseline
        self._cluster = cluster
        self._sessions = sessions
        self._plain = plain
        self._duck = duck
        self._version = int(plain.value("SHOW server_version_num")) // 10_000
        self._tables_read: set[str] = set()

    def warm_up(self) -> None:
        """Keep the loading of catalogs and kernels out of the first calls."""
        (table,) = store(self._cluster, [_row(("vals", "labels", "mask", "data"), 200_000)])
        for name, case in self._cases.items():
            for engine, session in self._sessions.items():
                with report.attempt(f"warming up {name} on {engine}"):
                    session.run(case.gpuagg.format(table=table))

    def measure_size(self, elements: int) -> None:
        def copy(name: str, engine: str) -> tuple[str, str, tuple[str, ...]]:
            return name if elements <= MAX_PRIVATE_COPY else "", engine, self._cases[name].columns

        copies = sorted({copy(name, engine) for name in self._cases for engine in self._sessions})
        rows = [_row(columns, elements) for _, _, columns in copies]
        tables = dict(zip(copies, store(self._cluster, rows), strict=True))
        self._duck.run("DROP TABLE IF EXISTS arrays")

        for name, case in self._cases.items():
            what = f"{name} on {elements} elements"
            own = {engine: tables[copy(name, engine)] for engine in self._sessions}
            plain = duck = None
            # The baselines come last: they would bring the values into the processor's caches.
            calls = [call for engine in own for call in self._call(what, case, engine, own[engine])]
            if elements <= self._max_baseline:
                table = next(iter(own.values()))
                with report.attempt(f"{what}, baselines"):
                    if self._version >= case.plain_since:
                        plain = repeat(self._plain, case.plain.format(table=table))
                    if case.duckdb:
                        self._copy_to_duckdb(table)
                        duck = repeat(self._duck, case.duckdb.format(table="arrays"))
            timings = [plain, duck, *calls]
            with report.attempt(what):
                median([timing for timing in timings if timing])
            report.row(name, report.count(elements), *map(report.ms, timings))
        self._plain.run(f"DROP TABLE {', '.join(tables.values())}")

    def _call(self, what: str, case: Case, engine: str, table: str) -> list[Timing | None]:
        """Time the first call, unless another function has made it, and the next ones."""
        first = again = None
        sql = case.gpuagg.format(table=table)
        with report.attempt(f"{what}, {engine}"):
            if table not in self._tables_read:
                self._tables_read.add(table)
                first = self._sessions[engine].run_first(sql)
            again = repeat(self._sessions[engine], sql)
        return [first, again]

    def _copy_to_duckdb(self, table: str) -> None:
        if self._duck.run("FROM duckdb_tables() WHERE table_name = 'arrays'").rows:
            return
        file = self._cluster.directory / "vals.csv"
        self._plain.run(
            f"COPY (SELECT i, v FROM {table}, unnest(vals) WITH ORDINALITY AS u(v, i))"
            f" TO '{file}' (FORMAT csv)"
        )
        self._duck.run(
            "CREATE TABLE arrays AS SELECT list(v ORDER BY i) AS vals"
            f" FROM read_csv('{file}', columns = {{i: 'INT', v: 'DOUBLE'}}, header = false)"
        )
