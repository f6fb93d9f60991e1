"""The ways in which a client runs a statement: directly, prepared, by cursor or into a table."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from random import Random

from tables.fuzz.expressions import Expressions
from tables.fuzz.queries import Query

_LITERAL = re.compile(r"'(?:[^']|'')*'(?:::(\w+))?")
_FORWARD = ["1", "1", "3", "40"]
_ANYWHERE = [*_FORWARD, "BACKWARD 2", "PRIOR", "FIRST", "LAST", "ABSOLUTE 5", "RELATIVE -1", "ALL"]


@dataclass(frozen=True)
class Direct:
    def commands(self, sql: str, is_ordered: bool, begin: list[str]) -> list[str]:
        """Return the commands that run the SQL. `begin` starts a transaction, if one is wanted."""
        return [*begin, sql]

    def inlined(self, sql: str) -> str:
        """Return the SQL with values in place of its parameters."""
        return sql


@dataclass(frozen=True)
class Prepared(Direct):
    plan_cache_mode: str
    types: list[str]
    executions: list[list[str]]  # The arguments of each.

    def commands(self, sql: str, is_ordered: bool, begin: list[str]) -> list[str]:
        def listed(items: list[str]) -> str:
            return f"({', '.join(items)})" if items else ""

        *earlier, last = (f"EXECUTE p{listed(arguments)}" for arguments in self.executions)
        # The plan is older than the transaction.
        return [f"PREPARE p{listed(self.types)} AS {sql}", *earlier, *begin, last]

    def inlined(self, sql: str) -> str:
        return re.sub(r"\$(\d+)", lambda match: self.executions[-1][int(match[1]) - 1], sql)


@dataclass(frozen=True)
class Cursor(Direct):
    scroll: str
    is_held: bool
    moves: list[str]

    def commands(self, sql: str, is_ordered: bool, begin: list[str]) -> list[str]:
        declare = f"DECLARE c {self.scroll} CURSOR{' WITH HOLD' * self.is_held} FOR {sql}"
        if is_ordered:
            moves = [f"FETCH {move} c" for move in self.moves]
        elif self.scroll == "NO SCROLL":
            moves = ["FETCH ALL c" if "ALL" in self.moves else "MOVE 3 c"]
        else:
            # Without an order, only all rows together can be compared.
            moves = [f"MOVE {move} c" for move in [*self.moves, "ABSOLUTE 0"]] + ["FETCH ALL c"]
        if self.is_held:
            moves.insert(len(moves) // 2, "COMMIT")
        return [*(begin or ["BEGIN"]), declare, *moves]


@dataclass(frozen=True)
class Stored(Direct):
    columns: list[str]
    inserts: bool  # Otherwise CREATE TABLE AS.

    def commands(self, sql: str, is_ordered: bool, begin: list[str]) -> list[str]:
        columns = ", ".join(self.columns)
        create = f"CREATE TABLE stored ({columns}) AS {sql}"
        if not self.inserts:
            return [*(begin or ["BEGIN"]), create, "TABLE stored"]
        return [
            *(begin or ["BEGIN"]),
            f"{create} WITH NO DATA",
            # The plan must have a null constant for each of these.
            "ALTER TABLE stored ADD gone int, ADD one int GENERATED ALWAYS AS (1) STORED",
            "ALTER TABLE stored DROP gone",
            f"INSERT INTO stored {sql} RETURNING {columns}",
        ]


def random_cursor(rng: Random) -> Cursor:
    # With neither word, a cursor can go back if its plan can.
    scroll = rng.choice(["SCROLL", "SCROLL", "NO SCROLL", "NO SCROLL", ""])
    pool = [*_FORWARD, "ALL"] if scroll == "NO SCROLL" else _ANYWHERE
    return Cursor(scroll, rng.random() < 0.15, rng.choices(pool, k=rng.randint(1, 5)))


def parameterized(make: Expressions, query: Query) -> tuple[Query, Prepared]:
    """Turn some constants of the conditions and of the limit into parameters."""
    rng = make.rng
    types: list[str] = []
    original: list[str] = []
    other: list[str] = []

    def parameter(base_type: str, value: str, other_value: str) -> str:
        types.append(base_type)
        original.append(value)
        other.append(other_value if rng.random() < 0.6 else value)
        return f"${len(types)}"

    def for_literal(match: re.Match[str]) -> str:
        if not match[1] or rng.random() < 0.3:
            return match[0]
        return parameter(match[1], match[0], make.literal(match[1]))

    def for_count(match: re.Match[str]) -> str:
        return parameter("int8", match[0], rng.choice(["1", "2", "20"]))

    where = [_LITERAL.sub(for_literal, condition) for condition in query.where]
    limit = re.sub(r"\d+", for_count, query.limit) if rng.random() < 0.6 else query.limit
    mode = rng.choice(["force_generic_plan"] * 6 + ["force_custom_plan"] * 3 + ["auto"])
    # Under "auto", the sixth execution is the first that may take the generic plan.
    executions = [other, original] * (3 if mode == "auto" else 1)
    return replace(query, where=where, limit=limit), Prepared(mode, types, executions)
