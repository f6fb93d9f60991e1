"""A random table t, and the script that leaves it cached, partly stale or uncached.

Beside it are views of it, and u: some of its rows with negated ids, in columns that have other
collations and type modifiers.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

from tables.fuzz.columns import (
    COLLATIONS,
    DECLARATIONS,
    ID,
    SEQUENCES,
    Column,
    quote,
    random_column,
)
from tables.fuzz.indexes import Index, random_index
from tables.fuzz.layouts import LAYOUTS, Definition, Layout

TIME_ZONES = ["UTC", "UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"]
TIME_ZONES += ["America/Sao_Paulo", "Europe/Dublin", "Pacific/Apia"]

LARGE = 20_000  # From about here, gpuagg.offload = auto takes a table.

VIEWS = {
    "filtered": "AS SELECT * FROM t WHERE id % 10 <> 3",
    "barrier": "WITH (security_barrier) AS SELECT * FROM t WHERE id % 10 <> 3",
    "united": "AS TABLE t UNION ALL TABLE u",
}
# The types of u, where they differ from those of t.
_OTHER_MODIFIERS = {
    "numeric(15, 2)": "numeric(18, 4)",
    "numeric(18, 6)": "numeric",
    "timestamp(0)": "timestamp",
    "varchar(90)": "varchar",
    "char(1)": "char(3)",
}


@dataclass(frozen=True)
class Table(Definition):
    layout_name: str
    collation: str
    has_primary_key: bool
    indexes: list[Index]
    state: str
    # Run once the table is cached. {insert} and {assign} stand for parts that name the columns.
    writes: list[str]
    segment_blocks: int | None
    budget: int | None
    time_zone: str

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.layout_name](self)

    def narrowed(self, names: set[str]) -> Table:
        """Return the table without the columns and indexes that these names do not need."""
        columns = [c for c in self.columns if c in (ID, self.partition_key) or c.name in names]
        indexes = [index for index in self.indexes if set(index.columns) <= set(columns)]
        return replace(self, columns=columns, indexes=indexes)

    def settings(self) -> list[str]:
        return [
            f"SET TimeZone = {quote(self.time_zone)}",
            f"SET gpuagg.segment_blocks = {self.segment_blocks or 'DEFAULT'}",
        ]

    def script(self) -> list[str]:
        values = ",\n    ".join(f"{c.value} AS {c.name}" for c in self.columns)
        # Another row's values, under the same id.
        names = ", ".join(c.name for c in self.columns)
        changed = ", ".join("t.id" if c == ID else c.name for c in self.columns)
        assign = f"({names}) = (SELECT {changed} FROM source(t.id + 7, t.id + 7))"
        insert = "INSERT INTO t SELECT * FROM source"
        cached = [] if self.state == "uncached" else [*self.layout.leaves, "u"]
        return [
            "DROP TABLE IF EXISTS t, u CASCADE",
            *self.layout.creation,
            "CREATE FUNCTION source(low int8, high int8) RETURNS SETOF t LANGUAGE sql STABLE AS $$"
            f"\n  SELECT {', '.join(f'{c.name}::{c.declaration}' for c in self.columns)}"
            f" FROM (SELECT\n    {values}\n  FROM generate_series(low, high) g) s $$",
            f"{insert}(1, {self.rows})",
            *self.layout.after_loading,
            *(["ALTER TABLE t ADD PRIMARY KEY (id)"] if self.has_primary_key else []),
            *(index.sql() for index in self.indexes),
            *self._companions(),
            # Index-only scans need the vacuum.
            f"{'VACUUM ' if self.indexes else ''}ANALYZE t, u",
            *(f"SELECT gpu_cache_table('{name}')" for name in cached),
            *(write.format(insert=insert, assign=assign) for write in self.writes),
        ]

    def _companions(self) -> list[str]:
        outputs = ", ".join(f"{self._in_u(c)} AS {c.name}" for c in self.columns)
        return [
            f"CREATE TABLE u AS SELECT {outputs} FROM t WHERE id % {self.rows // 60 + 2} = 0",
            *(f"CREATE VIEW {name} {definition}" for name, definition in VIEWS.items()),
        ]

    def _in_u(self, column: Column) -> str:
        if column == ID:
            return "-id"
        declared, _, collation = column.declaration.partition(" COLLATE ")
        value = f"{column.name}::{_OTHER_MODIFIERS.get(declared, declared)}"
        if column.base_type not in ("text", "bpchar"):
            return value
        return f"{value} COLLATE " + ('"default"' if collation else self.collation)


def random_size(rng: Random) -> int:
    if rng.random() < 0.05:
        return rng.choice([LARGE, LARGE, 33_000, 70_000, 200_000])
    return rng.choice([0, 1, 2, 33, 64, 100, 100, 257, 300, 300, 500, 700, 1025, 1500, 4100])


def random_table(rng: Random, rows: int, state: str) -> Table:
    # Mostly one a table, since an expression over two collations is an error.
    collations = rng.sample(COLLATIONS, rng.choice([1, 1, 1, 3]))
    columns = _random_columns(rng, rows, collations)
    definition = Definition(
        columns,
        rows,
        fillfactor=rng.choice([100, 100, 70, 10 if rows < 2000 else 90]),
        partition_key=rng.choice([c for c in columns if c.base_type not in SEQUENCES]),
    )
    layout_name = rng.choice(list(LAYOUTS)) if rng.random() < 0.5 else "plain"
    tiny_segments = [1, 2, 3, 7] if rows < LARGE else [7, 64]
    return Table(
        **vars(definition),
        layout_name=layout_name,
        collation=collations[0],
        has_primary_key=rng.random() < 0.4 and LAYOUTS[layout_name](definition).allows_primary_key,
        indexes=[random_index(rng, columns) for _ in range(rng.choice([0, 0, 1, 2, 4]))],
        state=state,
        writes=_random_writes(rng, rows) if state == "stale" else [],
        segment_blocks=rng.choice(tiny_segments) if rng.random() < 0.5 else None,
        budget=rng.choice([256, 1024, 4096, 16384]) * 1024 if rng.random() < 0.12 else None,
        time_zone=rng.choice(TIME_ZONES),
    )


def _random_columns(rng: Random, rows: int, collations: list[str]) -> list[Column]:
    types = ["int4", "numeric", "text", *rng.sample(sorted(DECLARATIONS), rng.randint(3, 9))]
    types += rng.sample(SEQUENCES, rng.choice([0, 0, 1, 2]))
    rng.shuffle(types)
    columns = [
        random_column(rng, f"c{i}", base_type, rows, rng.choice(collations))
        for i, base_type in enumerate(types)
    ]
    columns.insert(rng.randrange(len(columns)), ID)
    return columns


def _random_writes(rng: Random, rows: int) -> list[str]:
    writes = []
    last = rows
    for _ in range(rng.randint(1, 4)):
        start, count = rng.randint(0, rows), rng.randint(1, rows // 5 + 1)
        some = rng.choice(
            [
                f"id BETWEEN {start} AND {start + min(count, 500)}",
                f"id % {rows // 4 + 2} = 1",
                f"id > {max(rows - count, last - 500)}",
            ]
        )
        match rng.randrange(4):
            case 0:
                writes.append(f"DELETE FROM t WHERE {some}")
            case 1:
                writes.append(f"UPDATE t SET {{assign}} WHERE {some}")
            case 2:
                writes.append(f"BEGIN; UPDATE t SET {{assign}} WHERE {some}; ROLLBACK")
            case 3:
                writes.append(f"{{insert}}({last + 1}, {last + count})")
                last += count
        if rng.random() < 0.4:
            writes.append("VACUUM t")
    return writes
