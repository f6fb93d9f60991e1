"""Statements that have a generated query as a part. Its outputs are named o1, o2 and so on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tables.fuzz.expressions import Expressions
from tables.fuzz.queries import DIRECTIONS, Query, random_aggregate
from tables.fuzz.statement import QUERY, Statement
from tables.fuzz.table import Table
from tables.fuzz.variations import outer_rows, with_total_order

JOIN_METHODS = ["hashjoin", "mergejoin", "nestloop"]


def _named(query: Query, alias: str, sql: str = QUERY) -> str:
    return f"({sql}) {alias}({', '.join(query.output_names)})"


def _sibling(make: Expressions, query: Query) -> str:
    """Return a query with the same outputs, over other rows."""
    return replace(query, where=[*query.where[1:], make.condition(0)]).sql()


def _first_rows(make: Expressions, query: Query) -> Query:
    return replace(with_total_order(make, query), limit="LIMIT 10") if query.values else query


def _only(method: str) -> dict[str, str]:
    return {f"enable_{other}": "off" for other in JOIN_METHODS if other != method}


def _correlated(make: Expressions, query: Query) -> Query:
    forms = ["id % 5 = outside.k", "id <= outside.k", "id > outside.k", "id = outside.k"]
    return query.filtered(make.rng.choice([*forms, "outside.k > 1"]))


def _outside(make: Expressions, table: Table) -> str:
    return f"(SELECT k FROM {outer_rows(make, table)}) outside"


def _cte(make: Expressions, table: Table, query: Query) -> Statement:
    kind = make.rng.choice(["", "MATERIALIZED ", "NOT MATERIALIZED "])
    uses = [
        "TABLE c",
        "TABLE c UNION ALL TABLE c",
        "SELECT *, (SELECT count(*) FROM c) FROM c",
        "SELECT count(*) FROM (TABLE c LIMIT 1) first",
    ]
    return Statement(query, f"WITH c AS {kind}({QUERY}) {make.rng.choice(uses)}")


def _exists(make: Expressions, table: Table, query: Query) -> Statement:
    rng = make.rng
    test = f"{rng.choice(['', 'NOT '])}EXISTS ({QUERY})"
    outside = _outside(make, table)
    wrapper = rng.choice(
        [f"SELECT k FROM {outside} WHERE {test}", f"SELECT k, {test} FROM {outside}"]
    )
    return Statement(_correlated(make, query) if rng.random() < 0.7 else query, wrapper)


def _in(make: Expressions, table: Table, query: Query) -> Statement:
    rng = make.rng
    left = _named(query, "a", _sibling(make, _first_rows(make, query)))
    test = f"o1 {rng.choice(['IN', 'IN', 'NOT IN'])} (SELECT o1 FROM {_named(query, 'b')})"
    settings = _only(rng.choice(JOIN_METHODS[:2]))
    return Statement(query, f"SELECT * FROM {left} WHERE {test}", settings=settings)


def _scalar(make: Expressions, table: Table, query: Query) -> Statement:
    single = Query("groups", [], [random_aggregate(make).exact()], query.where, source=query.source)
    if make.rng.random() < 0.8:
        single = _correlated(make, single)
    return Statement(single, f"SELECT k, ({QUERY}) FROM {_outside(make, table)}")


def _lateral(make: Expressions, table: Table, query: Query) -> Statement:
    join = make.rng.choice(["JOIN", "LEFT JOIN"])
    wrapper = f"SELECT * FROM {_outside(make, table)} {join} LATERAL ({QUERY}) s ON true"
    if query.is_ordered and make.rng.random() < 0.4:
        # PostgreSQL's parallel workers keep the first limit that they get, and then lose rows.
        serial = {"max_parallel_workers_per_gather": "0"}
        limited = replace(query, limit="LIMIT coalesce(outside.k % 7, 20)")
        return Statement(limited, wrapper, settings=serial)
    return Statement(_correlated(make, query), wrapper)


def _gated(make: Expressions, table: Table, query: Query) -> Statement:
    """A One-Time Filter guards a division in a condition that prunes, or that an index serves."""
    rng = make.rng
    bound = f"id {rng.choice(['=', '<', '>'])} {table.rows} / outside.k"
    source = f"(SELECT * FROM t WHERE {bound} OFFSET 0) t"
    outside = f"(VALUES {', '.join(f'({k})' for k in rng.sample([0, 1, 2, 5], 4))}) outside(k)"
    wrapper = f"SELECT * FROM {outside}, LATERAL (SELECT * FROM {_named(query, 'g')} OFFSET 0) s"
    return Statement(replace(query, source=source).filtered("outside.k <> 0"), wrapper)


def _join(make: Expressions, table: Table, query: Query) -> Statement:
    """The join is on all the values, so it multiplies few rows."""
    rng = make.rng
    method = rng.choice(JOIN_METHODS)
    if method == "nestloop":
        query = _first_rows(make, query)
    keys = query.output_names[: len(query.values) or 1]
    sides = [_named(query, "a"), _named(query, "b", _sibling(make, query))]
    rng.shuffle(sides)
    join = rng.choice(["JOIN", "JOIN", "LEFT JOIN", "FULL JOIN"])
    condition = " AND ".join(f"a.{key} = b.{key}" for key in keys)
    wrapper = f"SELECT * FROM {sides[0]} {join} {sides[1]} ON {condition}"
    return Statement(query, wrapper, settings=_only(method))


def _array_agg(make: Expressions, table: Table, query: Query) -> Statement:
    query = with_total_order(make, query)
    arrays = ", ".join(f"unnest(array_agg({output}))" for output in query.output_names)
    return Statement(query, f"SELECT {arrays} FROM {_named(query, 's')}", wrapper_orders=True)


def _relying_on_order(make: Expressions, table: Table, query: Query) -> Statement:
    """If the query's plan promises an order, PostgreSQL does not sort again."""
    source, direction = _named(query, "s"), make.rng.choice(DIRECTIONS)
    wrappers = [
        f"SELECT *, rank() OVER (ORDER BY o1{direction}) FROM {source}",
        f"SELECT *, count(*) OVER (PARTITION BY o1) FROM {source}",
        f"SELECT o1, count(*) FROM {source} GROUP BY 1",
        f"SELECT DISTINCT o1 FROM {source}",
    ]
    return Statement(query, make.rng.choice(wrappers))


def _set_operation(make: Expressions, table: Table, query: Query) -> Statement:
    rng = make.rng
    operation = rng.choice(["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT ALL"])
    wrapper = f"({QUERY}) {operation} ({_sibling(make, query)})"
    if rng.random() < 0.5:
        return Statement(query, wrapper)
    direction = rng.choice(DIRECTIONS)
    order = ", ".join(f"{at}{direction}" for at in range(1, len(query.output_names) + 1))
    limit = rng.choice(["", " LIMIT 3", " LIMIT 30"])
    return Statement(query, f"{wrapper} ORDER BY {order}{limit}", wrapper_orders=True)


WRAPPERS: dict[str, Callable[[Expressions, Table, Query], Statement]] = {
    "cte": _cte,
    "exists": _exists,
    "in": _in,
    "scalar subquery": _scalar,
    "lateral": _lateral,
    "gated": _gated,
    "join above": _join,
    "array_agg": _array_agg,
    "window or regrouping": _relying_on_order,
    "set operation": _set_operation,
}
