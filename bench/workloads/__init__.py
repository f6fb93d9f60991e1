"""The workloads: a table, and queries on it that DuckDB and PostgreSQL both understand.

Each has three files here, named after its table: NAME.duckdb.sql makes the rows,
NAME.postgres.sql declares the table, and NAME.queries.tsv holds a name and a query on each line.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    table: str
    rows_with_gpu: int
    rows_without_gpu: int

    @cached_property
    def queries(self) -> dict[str, str]:
        return dict(line.split("\t") for line in self.read("queries.tsv").splitlines())

    def default_rows(self, has_gpu: bool) -> int:
        return self.rows_with_gpu if has_gpu else self.rows_without_gpu

    def read(self, suffix: str) -> str:
        return (Path(__file__).parent / f"{self.table}.{suffix}").read_text("utf-8")


LINEITEM = Workload("lineitem", 60_000_000, 3_000_000)
WEB = Workload("web", 60_000_000, 3_000_000)
WORKLOADS = {workload.table: workload for workload in (LINEITEM, WEB)}
# It has a suite of its own, which fills in the {key} of its queries.
SCALING = Workload("scaling", 10_000_000, 10_000_000)
