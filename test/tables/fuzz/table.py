"""A random table, and the script that leaves it cached, partly stale or uncached."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from tables.fuzz.columns import DECLARATIONS, SEQUENCES, Column, quote, random_column

TIME_ZONES = ["UTC", "UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"]
TIME_ZONES += ["America/Sao_Paulo", "Europe/Dublin", "Pacific/Apia"]

ID = Column("id", "int4", "int4", "g")

# The tables that hold the rows of t, by its layout.
LEAVES = {
    "plain": ["t"],
    "ranges": ["t1", "t3", "t4"],
    "hashes": ["t1", "t2"],
    "children": ["t", "t1"],
}


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: int
    fillfactor: int
    state: str
    # Run once the table is cached. {insert} and {assign} stand for parts that name the columns.
    writes: list[str]
    segment_blocks: int | None
    budget: int | None
    time_zone: str
    layout: str
    partitionwise: bool

    def settings(self) -> list[str]:
        return [
            f"SET TimeZone = {quote(self.time_zone)}",
            f"SET gpuagg.segment_blocks = {self.segment_blocks or 'DEFAULT'}",
            f"SET enable_partitionwise_aggregate = {self.partitionwise}",
        ]

    def _creation(self) -> list[str]:
        def table(name: str, columns: list[Column], ending: str) -> str:
            definitions = ", ".join(f"{c.name} {c.declaration}" for c in columns)
            return f"CREATE TABLE {name} ({definitions}) {ending}"

        storage = f"WITH (fillfactor = {self.fillfactor})"
        # Its columns are not where the parent has them.
        mirrored = table("t1", self.columns[::-1], storage)
        if self.layout == "plain":
            return [table("t", self.columns, storage)]
        if self.layout == "children":
            return [table("t", self.columns, storage), mirrored, "ALTER TABLE t1 INHERIT t"]
        if self.layout == "hashes":
            return [
                table("t", self.columns, "PARTITION BY HASH (id)"),
                mirrored,
                "ALTER TABLE t ATTACH PARTITION t1 FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
                "CREATE TABLE t2 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
            ]
        return [
            table("t", self.columns, "PARTITION BY RANGE (id)"),
            mirrored,
            f"ALTER TABLE t ATTACH PARTITION t1 FOR VALUES FROM (0) TO ({self.rows // 3 + 1})",
            "CREATE TABLE t2 PARTITION OF t DEFAULT PARTITION BY RANGE (id)",
            f"CREATE TABLE t3 PARTITION OF t2 DEFAULT {storage}",
            # Empty until rows are appended.
            f"CREATE TABLE t4 PARTITION OF t2 FOR VALUES FROM ({self.rows + 1}) TO (MAXVALUE)",
        ]

    def script(self) -> list[str]:
        values = ",\n    ".join(f"{c.value} AS {c.name}" for c in self.columns)
        # Another row's values, under the same id.
        names = ", ".join(c.name for c in self.columns)
        changed = ", ".join("t.id" if c == ID else c.name for c in self.columns)
        assign = f"({names}) = (SELECT {changed} FROM source(t.id + 7, t.id + 7))"
        insert = "INSERT INTO t SELECT * FROM source"
        moved = f"WITH m AS (DELETE FROM t WHERE id % 3 = 0 RETURNING *) INSERT INTO t1 ({names})"
        cached = [] if self.state == "uncached" else LEAVES[self.layout]
        return [
            "DROP TABLE IF EXISTS t CASCADE",
            *self._creation(),
            "CREATE FUNCTION source(low int8, high int8) RETURNS SETOF t LANGUAGE sql STABLE AS $$"
            f"\n  SELECT {', '.join(f'{c.name}::{c.declaration}' for c in self.columns)}"
            f" FROM (SELECT\n    {values}\n  FROM generate_series(low, high) g) s $$",
            f"{insert}(1, {self.rows})",
            *([f"{moved} TABLE m"] if self.layout == "children" else []),
            "ANALYZE t",
            *(f"SELECT gpu_cache_table('{name}')" for name in cached),
            *(write.format(insert=insert, assign=assign) for write in self.writes),
        ]


def random_table(rng: Random, largest: int) -> Table:
    if rng.random() < 0.06:
        rows = min(largest, rng.choice([20_000, 20_000, 33_000, 70_000, 200_000]))
    else:
        rows = rng.choice([0, 1, 2, 33, 64, 100, 100, 257, 300, 300, 500, 700, 1025, 1500, 4100])
    # One a table, since an expression over two collations is an error.
    collation = rng.choice(['"C"', '"C.utf8"', "english", "turkish"])
    types = ["int4", "numeric", "text", *rng.sample(sorted(DECLARATIONS), rng.randint(3, 9))]
    types += rng.sample(SEQUENCES, rng.choice([0, 0, 1, 2]))
    rng.shuffle(types)
    columns = [random_column(rng, f"c{i}", t, rows, collation) for i, t in enumerate(types)]
    columns.insert(rng.randrange(len(columns)), ID)

    state = rng.choice(["cached", "cached", "stale", "stale", "uncached"])
    tiny_segments = [1, 2, 3, 7] if rows < 20_000 else [7, 64]
    return Table(
        columns,
        rows,
        fillfactor=rng.choice([100, 100, 70, 10 if rows < 2000 else 90]),
        state=state,
        writes=_random_writes(rng, rows) if state == "stale" else [],
        segment_blocks=rng.choice(tiny_segments) if rng.random() < 0.5 else None,
        budget=rng.choice([256, 1024, 4096, 16384]) * 1024 if rng.random() < 0.12 else None,
        time_zone=rng.choice(TIME_ZONES),
        layout=rng.choice(list(LEAVES)) if rng.random() < 0.25 else "plain",
        partitionwise=rng.random() < 0.5,
    )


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
