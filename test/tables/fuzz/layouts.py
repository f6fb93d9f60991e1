"""The ways to store the table t: whole, in partitions, or with inheritance."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tables.fuzz.columns import Column


@dataclass(frozen=True)
class Layout:
    creation: list[str]
    leaves: list[str]  # The tables that hold rows.
    after_loading: list[str] = field(default_factory=list)
    refutations: list[str] = field(default_factory=list)  # Each contradicts a constraint.
    allows_primary_key: bool = True  # On id.


@dataclass(frozen=True)
class Definition:
    columns: list[Column]
    rows: int
    fillfactor: int
    partition_key: Column  # For the layout that does not split by id.

    def parent(self, method: str) -> str:
        return f"{_create('t', self.columns)} PARTITION BY {method}"

    def whole(self) -> str:
        return f"{_create('t', self.columns)} WITH (fillfactor = {self.fillfactor})"

    def mirrored(self) -> str:
        """Return the table t1, whose columns are not where the parent has them."""
        return f"{_create('t1', self.columns[::-1])} WITH (fillfactor = {self.fillfactor})"


def _create(name: str, columns: list[Column]) -> str:
    definitions = (f"{c.name} {c.declaration}{' NOT NULL' * (c.name == 'id')}" for c in columns)
    return f"CREATE TABLE {name} ({', '.join(definitions)})"


def _plain(table: Definition) -> Layout:
    return Layout([table.whole()], ["t"])


def _children(table: Definition) -> Layout:
    def move(condition: str, child: str) -> str:
        names = ", ".join(c.name for c in table.columns)
        removal = f"DELETE FROM ONLY t WHERE {condition} RETURNING *"
        return f"WITH m AS ({removal}) INSERT INTO {child} ({names}) TABLE m"

    creation = [
        table.whole(),
        table.mirrored(),
        "ALTER TABLE t1 INHERIT t, ADD CHECK (id % 3 = 0)",
        "CREATE TABLE t2 (extra text, CHECK (id % 2 = 0)) INHERITS (t1)",
    ]
    moves = [move("id % 6 = 0", "t2"), move("id % 3 = 0", "t1")]
    return Layout(creation, ["t", "t1", "t2"], moves, ["id % 3 = 1", "id % 2 = 1"])


def _hashes(table: Definition, key: str = "id") -> Layout:
    creation = [
        table.parent(f"HASH ({key})"),
        table.mirrored(),
        "ALTER TABLE t ATTACH PARTITION t1 FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        "CREATE TABLE t2 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
    ]
    return Layout(creation, ["t1", "t2"], allows_primary_key=key == "id")


def _ranges(table: Definition) -> Layout:
    creation = [
        table.parent("RANGE (id)"),
        table.mirrored(),
        f"ALTER TABLE t ATTACH PARTITION t1 FOR VALUES FROM (0) TO ({table.rows // 3 + 1})",
        "CREATE TABLE t2 PARTITION OF t DEFAULT PARTITION BY RANGE (id)",
        "CREATE TABLE t3 PARTITION OF t2 DEFAULT",
        # Empty until rows are appended.
        f"CREATE TABLE t4 PARTITION OF t2 FOR VALUES FROM ({table.rows + 1}) TO (MAXVALUE)",
    ]
    return Layout(creation, ["t1", "t3", "t4"])


def _constrained_tree(table: Definition) -> Layout:
    """The constraints are not on the partition keys, so they exclude what pruning leaves."""
    low, high = table.rows // 6 + 1, table.rows // 3 + 2
    creation = [
        table.parent("RANGE (id)"),
        table.mirrored(),
        f"ALTER TABLE t1 ADD CHECK (id / 2 < {low})",
        f"ALTER TABLE t ATTACH PARTITION t1 FOR VALUES FROM (0) TO ({2 * low})",
        f"CREATE TABLE t2 PARTITION OF t (CHECK (id / 2 BETWEEN {low} AND {high - 1}))"
        f" FOR VALUES FROM ({2 * low}) TO ({2 * high}) PARTITION BY LIST ((id % 3))",
        "CREATE TABLE t3 PARTITION OF t2 FOR VALUES IN (0)",
        "CREATE TABLE t4 PARTITION OF t2 DEFAULT",
        f"CREATE TABLE t5 PARTITION OF t FOR VALUES FROM ({2 * high}) TO (MAXVALUE)",
    ]
    refutations = [f"id / 2 < {low}", f"id / 2 >= {low}", f"id / 2 >= {high}", "id % 3 = 0"]
    return Layout(creation, ["t1", "t3", "t4", "t5"], [], refutations, allows_primary_key=False)


LAYOUTS: dict[str, Callable[[Definition], Layout]] = {
    "plain": _plain,
    "children": _children,
    "hashes": _hashes,
    "hashes of a column": lambda table: _hashes(table, table.partition_key.name),
    "ranges": _ranges,
    "constrained tree": _constrained_tree,
}
