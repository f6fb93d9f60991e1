"""Changes to a query's own clauses, which lead PostgreSQL to other plans."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from tables.fuzz.columns import ID, SEQUENCES, Column
from tables.fuzz.expressions import COMPARISONS, NUMBERS, STRINGS, TIMES, Expressions
from tables.fuzz.queries import (
    DIRECTIONS,
    Aggregate,
    Query,
    ordered,
    random_aggregate,
    random_values,
)
from tables.fuzz.table import VIEWS, Table

# Expressions that give one value for several values of a column of these types.
_COARSENINGS = [
    (NUMBERS, ["{}::float4", "({} > 2)", "abs({})", "({} / 3)", "round({})"]),
    (TIMES, ["{}::date", "date_trunc('month', {})", "extract(year FROM {})"]),
    (STRINGS, ["lower({})", "left({}, 1)", "length({})", "{}::bpchar"]),
]


def some_ids(make: Expressions, table: Table) -> str:
    """Return a condition that an index or pruning can serve, at planning or only at run time."""
    rng = make.rng

    def bound() -> str:
        literal = f"'{rng.randint(0, table.rows + 1)}'::int4"
        return f"(SELECT {literal})" if rng.random() < 0.3 else literal

    return rng.choice(
        [
            f"id {rng.choice(COMPARISONS)} {bound()}",
            f"id BETWEEN SYMMETRIC {bound()} AND {bound()}",
            f"id IN ({', '.join(bound() for _ in range(8))})",
        ]
    )


def outer_rows(make: Expressions, table: Table) -> str:
    """Return the small relation d(k), whose values may repeat."""
    pool = ["0", "1", "1", "2", "5", "NULL::int", str(table.rows // 2), str(table.rows)]
    return f"(VALUES {', '.join(f'({k})' for k in make.rng.choices(pool, k=4))}) d(k)"


def with_total_order(make: Expressions, query: Query) -> Query:
    if query.is_ordered or not query.values:
        return query
    return ordered(make, query)


def with_few_rows(make: Expressions, table: Table, query: Query) -> Query:
    """Return a similar query that has some hundreds of rows at most."""
    if not query.values or re.fullmatch(r"LIMIT \d{1,3}( OFFSET \d+)?", query.limit):
        return query
    if query.shape == "distinct" or make.rng.random() < 0.4:
        limit = f"LIMIT {make.rng.choice([1, 10, 100])}"
        return replace(with_total_order(make, query), limit=limit)
    if query.shape == "rows":
        return query.filtered(f"id % {table.rows // 300 + 1} = 0")
    return replace(query, having=[*query.having, f"count(*) > {table.rows // 500}"])


def _coarsening(make: Expressions, column: Column) -> str:
    """Return an expression with {} in the place of the column."""
    forms = [form for types, forms in _COARSENINGS if column.base_type in types for form in forms]
    return make.rng.choice([*forms, "({} IS NULL)"])


def _fixing(make: Expressions, column: Column, form: str = "{}") -> str:
    """Return a condition that leaves one value of the column, or of an expression of it."""
    constant = make.constant(column.base_type, column.name)
    return f"{form.format(column.name)} = {form.format(constant)}"


def _view(make: Expressions, table: Table, query: Query) -> Query:
    inline = [
        "ONLY t",
        f"(SELECT * FROM t WHERE {make.condition(1)}) t",
        f"(SELECT * FROM t WHERE {make.condition(0)} OFFSET 0) t",
        f"(SELECT * FROM t ORDER BY id DESC LIMIT {table.rows // 2}) t",
        f"(WITH c AS MATERIALIZED (SELECT * FROM t WHERE {make.condition(0)}) TABLE c) t",
    ]
    return replace(query, source=make.rng.choice([*(f"{view} t" for view in VIEWS), *inline]))


def _union_all(make: Expressions, table: Table, query: Query) -> Query:
    """No two arms have the same id, so that an order by it stays total."""
    rng = make.rng
    columns = [c for c in query.used(table.columns) if c != ID]
    # These are constant in every arm, like a column that says which arm a row is from.
    tags = [c for c in columns if rng.random() < 0.15]

    def outputs(id_value: str, share_of_constants: float) -> str:
        values = [f"{id_value} AS id"]
        for c in columns:
            odds = 1 if c in tags else share_of_constants
            is_constant = c.base_type not in SEQUENCES and rng.random() < odds
            values.append(
                f"{make.constant(c.base_type, c.name) if is_constant else c.name} {c.name}"
            )
        return ", ".join(values)

    arms = [
        f"SELECT {outputs('id', 0)} FROM u",
        f"SELECT {outputs('id + 1000000', 0.3)} FROM t",
        f"SELECT {outputs('id + 2000000', 0)} FROM t WHERE {make.condition(0)}",
        f"SELECT {outputs('id - 1000000', 0.5)} FROM u",
    ]
    if all(c.base_type not in SEQUENCES for c in columns):
        arms.append(f"SELECT {outputs('0', 1)}")
    arms = [f"SELECT {outputs('id', 0)} FROM t", *rng.sample(arms, rng.choice([1, 1, 2]))]
    rng.shuffle(arms)
    return replace(query, source=f"({' UNION ALL '.join(arms)}) t")


def _joined(make: Expressions, table: Table, query: Query) -> Query:
    rng = make.rng
    other = rng.choice([outer_rows(make, table), "(SELECT -id FROM u) d(k)"])
    join = f"{rng.choice(['', '', 'LEFT ', 'RIGHT '])}JOIN {other}"
    return replace(query, source=f"t {join} ON k = {rng.choice(['id', 'id', 'id % 7'])}")


def _subquery_in_condition(make: Expressions, table: Table, query: Query) -> Query:
    negation, condition = make.rng.choice(["", "NOT "]), make.condition(0)
    forms = [
        f"id {negation}IN (SELECT -id FROM u WHERE {condition})",
        f"{negation}EXISTS (SELECT FROM u WHERE u.id = -t.id AND {condition})",
        f"{negation}EXISTS (SELECT FROM t WHERE {condition})",
        f"id > (SELECT count(*) / 2 FROM t WHERE {condition})",
    ]
    return query.filtered(make.rng.choice(forms))


def _pruned(make: Expressions, table: Table, query: Query) -> Query:
    by_key = _fixing(make, table.partition_key)
    return query.filtered(
        make.rng.choice([some_ids(make, table), by_key, *table.layout.refutations])
    )


def _indexed(make: Expressions, table: Table, query: Query) -> Query:
    """Filter, group or sort as an index does."""
    rng = make.rng
    if not table.indexes:
        return query.filtered(some_ids(make, table))
    index = rng.choice(table.indexes)
    first, names = index.columns[0], [c.name for c in index.columns]
    bound = f"{first.name} {rng.choice(COMPARISONS)} {make.constant(first.base_type, first.name)}"
    where = [c for c in (index.condition, rng.choice([bound, bound, ""])) if c]
    if rng.random() < 0.4:
        return query.filtered(*where)

    shape = rng.choice(["rows", "groups", "groups", "distinct"])
    values = list(dict.fromkeys([*names, "id"])) if shape == "rows" else names[: rng.randint(1, 3)]
    aggregates = rng.choice([[], [Aggregate("count", "*", "int8")], [random_aggregate(make)]])
    direction = rng.choice(DIRECTIONS)
    query = Query(shape, values, aggregates if shape == "groups" else [], where + query.where[:1])
    if rng.random() < 0.3:
        return query
    order = [(at, direction) for at in range(1, len(values) + 1)]
    return replace(query, order=order, limit=rng.choice(["", "LIMIT 1", "LIMIT 10"]))


def _failing_row(make: Expressions, table: Table, query: Query) -> Query:
    """One row raises an error, but an index or an early stop may keep PostgreSQL from it."""
    rng = make.rng
    bad = rng.choice([table.rows, table.rows, rng.randint(1, table.rows + 1)])
    failing = rng.choice(
        [
            f"100 / (id - {bad})",
            f"(id = {bad})::int + 2147483647",
            f"(CASE WHEN id = {bad} THEN 'oops' ELSE '1' END)::int",
        ]
    )
    ids = [some_ids(make, table)] if rng.random() < 0.6 else []
    where = [f"{failing} <> 7", *ids]
    first = [(1, rng.choice(["", "", " DESC"]))]
    return rng.choice(
        [
            query.filtered(*where),
            query.filtered(*where),
            Query("rows", ["id"], where=where, order=first, limit="LIMIT 3"),
            Query("rows", ["id", failing], where=ids, order=first, limit="LIMIT 3"),
            Query("groups", ["id"], [Aggregate("sum", failing, "int4")], ids, [], first, "LIMIT 3"),
            Query("groups", [], [Aggregate(rng.choice(["min", "max"]), "id", "int4")], where),
        ]
    )


def _failing_group(make: Expressions, table: Table, query: Query) -> Query:
    """HAVING raises an error for one group, but an early stop may keep PostgreSQL from it."""
    rng = make.rng
    key = rng.choice(["id", "id % 40", rng.choice(make.columns).name])
    bound = rng.choice(["7", "(SELECT 7)", "(SELECT count(*) FROM u)", "7 + 0 * random()"])
    having = [f"100 / (max(id) - {table.rows}) <> {bound}"]
    values = [key, "(SELECT 0)"] if rng.random() < 0.2 else [key]
    aggregates = [random_aggregate(make).exact() for _ in range(rng.randint(0, 1))]
    query = Query("groups", values, aggregates, query.where[:1], having)
    if rng.random() < 0.3:
        return query
    return replace(query, order=[(1, rng.choice(DIRECTIONS))], limit=f"LIMIT {rng.choice([1, 3])}")


def _first_of_each(make: Expressions, table: Table, query: Query) -> Query:
    """DISTINCT ON with few other columns, each of which may have one value or only seem to."""
    rng = make.rng
    key, *others = rng.sample(make.columns, rng.randint(2, 3))
    where = []
    for column in others:
        condition = _fixing(make, column, rng.choice(["{}", "{}", _coarsening(make, column)]))
        if column.base_type in [*NUMBERS, *STRINGS] and rng.random() < 0.4:
            coarser = "float8" if column.base_type in NUMBERS else "bpchar"
            condition = f"{_fixing(make, column)}::{coarser}"
        if rng.random() < 0.7:
            where.append(condition)
    values = [c.name for c in [key, *others]]
    order = [(at, rng.choice(DIRECTIONS)) for at in range(1, len(values) + 1)]
    return Query("rows", values, where=where, order=order, distinct_on=1)


def _distinct_on(make: Expressions, table: Table, query: Query) -> Query:
    query = with_total_order(make, query)
    return replace(query, distinct_on=make.rng.choice([1, 1, 2]))


def _with_ties(make: Expressions, table: Table, query: Query) -> Query:
    order = with_total_order(make, query).order[: make.rng.choice([1, 1, 2])]
    limit = f"FETCH FIRST {make.rng.choice([1, 3, 10])} ROWS WITH TIES"
    return replace(query, order=order, limit=limit) if order and not query.distinct_on else query


def _redundant_key(make: Expressions, table: Table, query: Query) -> Query:
    """PostgreSQL drops a key that follows from the primary key, or that a condition fixes."""
    rng = make.rng
    aggregates = [random_aggregate(make) for _ in range(rng.randint(0, 2))]
    others = random_values(make, rng.randint(0, 2))
    if table.has_primary_key and rng.random() < 0.6:
        values = list(dict.fromkeys(["id", *others]))
        query = Query("groups", values, aggregates, query.where, by_primary_key=rng.random() < 0.5)
    else:
        key = rng.choice(make.columns)
        fixed = [_fixing(make, key)]
        query = Query("groups", list(dict.fromkeys([key.name, *others])), aggregates, fixed)
    return ordered(make, query) if rng.random() < 0.5 else query


def _redundant_expression(make: Expressions, table: Table, query: Query) -> Query:
    """PostgreSQL drops a key that equals a constant or another key, though its columns vary."""
    rng = make.rng
    column = rng.choice(make.columns)
    form = _coarsening(make, column)
    keys, condition = [form.format(column.name)], _fixing(make, column, form)
    if rng.random() < 0.3:
        keys.append(form.format(make.of(column.base_type, make.depth())))
        condition = " = ".join(keys)
    values = list(dict.fromkeys([*keys, *random_values(make, rng.choice([0, 0, 1, 2]))]))
    rng.shuffle(values)
    if rng.random() < 0.2:
        query = Query("distinct", values, where=[condition])
    else:
        aggregates = [random_aggregate(make) for _ in range(rng.randint(0, 2))]
        query = Query("groups", values, aggregates, [condition])
    return ordered(make, query) if rng.random() < 0.5 else query


Variation = Callable[[Expressions, Table, Query], Query]

# These may replace the whole query, so they come first.
REWRITES: dict[str, Variation] = {
    "indexed": _indexed,
    "failing row": _failing_row,
    "failing group": _failing_group,
    "redundant key": _redundant_key,
    "redundant expression": _redundant_expression,
    "first of each": _first_of_each,
    "pruned": _pruned,
    "subquery in condition": _subquery_in_condition,
}
ENDINGS: dict[str, Variation] = {"distinct on": _distinct_on, "with ties": _with_ties}
SOURCES: dict[str, Variation] = {"view": _view, "union all": _union_all, "joined": _joined}
