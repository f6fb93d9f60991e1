"""Random queries on the table t, and simpler versions of a query."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tables.fuzz.columns import ID, Column
from tables.fuzz.expressions import (
    COMPARISONS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    STRINGS,
    TIMES,
    Expressions,
)

VARIANCES = ["var_samp", "var_pop", "variance", "stddev", "stddev_samp", "stddev_pop"]
BY_KEY = ["gpu_min_by", "gpu_max_by"]
# From a row a group to many, dense and sparse.
MANY_GROUPS = ["id", "id / 3", "id % 1500", "id::int8 * id * 7919 % 1000003", "id % 97 * id % 9973"]
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]


@dataclass(frozen=True)
class Aggregate:
    function: str
    argument: str
    argument_type: str
    distinct: bool = False
    filter: str | None = None
    is_exact: bool = False  # Its floats add up without rounding, in any order.

    @property
    def rounds(self) -> bool:
        """Whether the result depends on the order of the rows."""
        adds_up = self.function in ("sum", "avg", *VARIANCES)
        return adds_up and self.argument_type in FLOATS and not self.is_exact

    def exact(self) -> Aggregate:
        return replace(self, function="max") if self.rounds else self

    def sql(self) -> str:
        call = f"{self.function}({'DISTINCT ' if self.distinct else ''}{self.argument})"
        return f"{call} FILTER (WHERE {self.filter})" if self.filter else call


@dataclass(frozen=True)
class Query:
    """Its outputs are the values, then the aggregates."""

    shape: str  # "rows", "groups" or "distinct"
    values: list[str]
    aggregates: list[Aggregate] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    having: list[str] = field(default_factory=list)
    order: list[tuple[int, str]] = field(default_factory=list)  # Output positions and directions.
    limit: str = ""
    source: str = "t"
    by_primary_key: bool = False  # Groups by id alone, whatever the values.
    distinct_on: int = 0  # So many of the order's first terms.

    @property
    def is_ordered(self) -> bool:
        """Whether the order is total. Every order is, but one that asks for ties."""
        return bool(self.order) and not self.limit.endswith("WITH TIES")

    @property
    def output_names(self) -> list[str]:
        """The names by which the SQL around the query knows its outputs."""
        return [f"o{at}" for at in range(1, len(self.values) + len(self.aggregates) + 1)]

    def exact(self) -> Query:
        """Return a similar query, whose result does not depend on the order of the rows."""
        return replace(self, aggregates=[a.exact() for a in self.aggregates])

    def used(self, columns: list[Column]) -> list[Column]:
        """Return id, and those of the columns that the query takes from its source."""
        words = set(re.findall(r"\w+", replace(self, source="t").sql()))
        return [c for c in columns if c == ID or c.name in words]

    def filtered(self, *conditions: str) -> Query:
        return replace(self, where=[*self.where, *conditions])

    def sql(self, aggregates: list[str] | None = None) -> str:
        """Return the query's text, optionally with other outputs in place of its aggregates."""
        outputs = self.values + (aggregates or [a.sql() for a in self.aggregates])
        select = "SELECT DISTINCT" if self.shape == "distinct" else "SELECT"
        if leading := [str(at) for at, _ in self.order[: self.distinct_on]]:
            select = f"SELECT DISTINCT ON ({', '.join(leading)})"
        keys = "id" if self.by_primary_key and self.source == "t" else ", ".join(self.values)
        clauses = {
            select: ", ".join(outputs),
            "FROM": self.source,
            "WHERE": " AND ".join(self.where),
            "GROUP BY": keys if self.shape == "groups" else "",
            "HAVING": " AND ".join(self.having),
        }
        text = " ".join(f"{keyword} {clause}" for keyword, clause in clauses.items() if clause)
        if self.order:
            text += " ORDER BY " + ", ".join(f"{at}{direction}" for at, direction in self.order)
        return f"{text} {self.limit}".strip()

    def simplifications(self) -> Iterator[Query]:
        if self.order:
            yield replace(self, order=[], limit="")
        if self.source != "t":
            yield replace(self, source="t")
        # An order needs the outputs where they are.
        for name in ("where", "having", *([] if self.order else ["aggregates", "values"])):
            parts = getattr(self, name)
            for i in range(len(parts)):
                simpler = replace(self, **{name: parts[:i] + parts[i + 1 :]})
                if simpler.values or simpler.aggregates:
                    yield simpler
        for i, aggregate in enumerate(self.aggregates):
            if aggregate.filter:
                aggregates = list(self.aggregates)
                aggregates[i] = replace(aggregate, filter=None)
                yield replace(self, aggregates=aggregates)


def random_query(make: Expressions) -> Query:
    rng = make.rng
    where = [make.condition(make.depth()) for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3]))]
    chance = rng.random()
    if chance > 0.9 and make.wide:
        return _ranked_groups(make, where)
    if chance > 0.84 and make.wide:
        return _best_rows(make, where)
    if chance < 0.17:
        values = ["id", *random_values(make, rng.randint(0, 3))]
        query = Query("rows", values, where=where or [make.condition(make.depth())])
    elif chance < 0.24 and make.wide:
        query = Query("distinct", random_values(make, rng.randint(1, 3)) or ["id"], where=where)
    else:
        keys = random_values(make, rng.choice([0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 5, 9]))
        count = rng.choice([0 if keys else 1, 1, 1, 2, 2, 3, 4, 8])
        having = [_having(make)] if rng.random() < 0.15 else []
        query = Query("groups", keys, [random_aggregate(make) for _ in range(count)], where, having)
    if query.values and rng.random() < (0.45 if make.wide else 0.15):
        return ordered(make, query)
    return query


def random_values(make: Expressions, count: int) -> list[str]:
    values = (make.of(make.some_type(), make.depth()) for _ in range(count))
    return list(dict.fromkeys(values))


def random_aggregate(make: Expressions) -> Aggregate:
    rng = make.rng
    functions = ["count", "count", "sum", "sum", "sum", "avg", "avg", "min", "max", "bool"]
    wider = [rng.choice(VARIANCES)] * 2 + BY_KEY if make.wide else []
    function = rng.choice(functions + wider)
    condition = make.condition(make.depth()) if rng.random() < 0.2 else None
    if function == "count" and rng.random() < 0.5:
        return Aggregate("count", "*", "int8", filter=condition)
    if function == "bool":
        function = rng.choice(["bool_and", "bool_or", "every"])
        return Aggregate(function, make.condition(make.depth()), "bool", filter=condition)

    if function in BY_KEY:
        base_type = make.some_type()
        value, key = make.of(base_type, make.depth()), make.of(make.some_type(), make.depth())
        return Aggregate(function, f"{value}, {key}", base_type, filter=condition)

    if function == "count":
        base_type = make.some_type()
    elif function in ("min", "max"):
        base_type = make.some_type(NUMBERS + TIMES + ([*STRINGS, "mood"] if make.wide else []))
    else:
        base_type = make.some_type(NUMBERS)
    distinct = make.wide and rng.random() < (0.6 if function == "count" else 0.1)
    return Aggregate(function, make.of(base_type, make.depth()), base_type, distinct, condition)


def _exact_total(make: Expressions, key: str) -> Aggregate:
    """Return a sum or an average by which groups can be ordered, since it has one right value."""
    rng = make.rng
    function, base_type = rng.choice(["sum", "avg"]), rng.choice([*FLOATS, "float8", "numeric"])
    condition = make.condition(0) if rng.random() < 0.2 else None
    if base_type == "numeric":
        base_type = make.some_type([*INTEGERS, "numeric"])
        return Aggregate(function, make.of(base_type, make.depth()), base_type, filter=condition)

    # Small integers, times a power of two that is the same throughout a group.
    whole = f"({make.of(make.some_type(INTEGERS), make.depth())} % 41 - {rng.choice([0, 20])})"
    exponents = [-60, -2, 0, 0, 40, 90] + ([-140, 200] if base_type == "float8" else [])
    rare, usual = (f"'{2.0 ** rng.choice(exponents)!r}'::{base_type}" for _ in range(2))
    unit = f"CASE WHEN ({key}) % 17 = 1 THEN {rare} ELSE {usual} END"
    argument = f"{whole}::{base_type} * {unit}"
    return Aggregate(function, argument, base_type, filter=condition, is_exact=True)


def _ranked_groups(make: Expressions, where: list[str]) -> Query:
    """Return a query that picks from many groups by their sums or averages."""
    rng = make.rng
    key = rng.choice(MANY_GROUPS)
    totals = [_exact_total(make, key) for _ in range(rng.choice([1, 1, 2]))]
    having = []
    if rng.random() < 0.4:
        total = rng.choice([*totals, _exact_total(make, key)])
        having = [f"{total.sql()} {rng.choice(COMPARISONS)} {rng.choice(['0', '-3', '2.5'])}"]
    order = [(at, rng.choice(DIRECTIONS)) for at in [*range(2, len(totals) + 2), 1]]
    limit = f"LIMIT {rng.choice([1, 3, 3, 10, 100, 'ALL'])}"
    return Query("groups", [key], totals, where, having, order, limit)


def _best_rows(make: Expressions, where: list[str]) -> Query:
    """Return the first rows or groups by plain columns, whose ties call for the later ones."""
    rng = make.rng
    types = [make.some_type(rng.choice([None, STRINGS])) for _ in range(rng.randint(1, 3))]
    values = [*dict.fromkeys([*(make.of(base_type, 0) for base_type in types), "id"])]
    order = [(at, rng.choice(DIRECTIONS)) for at in range(1, len(values) + 1)]
    limit = f"LIMIT {rng.choice([1, 3, 10, 100])}"
    return Query(rng.choice(["rows", "groups"]), values, where=where[:1], order=order, limit=limit)


def _having(make: Expressions) -> str:
    aggregate = random_aggregate(make).exact()
    if aggregate.function == "count":
        bound = str(make.rng.choice([0, 1, 2, 10]))
    else:
        bound = make.constant(aggregate.argument_type, aggregate.argument)
    return f"{aggregate.sql()} {make.rng.choice(COMPARISONS)} {bound}"


def ordered(make: Expressions, query: Query) -> Query:
    """Return the query with a total order, and perhaps a limit."""
    rng = make.rng
    count = len(query.values)
    terms = rng.sample(range(1, count + 1), count)
    exact = [at for at, a in enumerate(query.aggregates, count + 1) if not a.rounds]
    if exact and rng.random() < 0.7:
        terms.insert(0, rng.choice(exact))
    limit = ""
    if make.wide and rng.random() < 0.85:
        limit = f"LIMIT {rng.choice([0, 1, 1, 3, 10, 10, 10, 100, 5000, 'ALL'])}"
        if rng.random() < 0.3:
            limit += f" OFFSET {rng.choice([1, 5, 50, 1000])}"
    return replace(query, order=[(term, rng.choice(DIRECTIONS)) for term in terms], limit=limit)
