"""Draw a statement: a query, variations of it, a wrapper, a delivery and the planner's settings."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from tables.fuzz.delivery import Direct, Stored, parameterized, random_cursor
from tables.fuzz.expressions import Expressions
from tables.fuzz.queries import Query, random_query
from tables.fuzz.statement import Statement
from tables.fuzz.table import LARGE, Table
from tables.fuzz.variations import ENDINGS, REWRITES, SOURCES, with_few_rows
from tables.fuzz.wrappers import WRAPPERS

# Each is the opposite of its default, with its chance.
PLANNER_SETTINGS = [
    ("enable_seqscan", "off", 0.4),
    ("enable_indexscan", "off", 0.1),
    ("enable_indexonlyscan", "off", 0.1),
    ("enable_bitmapscan", "off", 0.3),
    ("enable_sort", "off", 0.15),
    ("enable_incremental_sort", "off", 0.1),
    ("enable_hashagg", "off", 0.35),
    ("enable_material", "off", 0.1),
    ("enable_memoize", "off", 0.1),
    ("enable_partition_pruning", "off", 0.05),
    ("enable_partitionwise_aggregate", "on", 0.4),
    ("enable_partitionwise_join", "on", 0.2),
    ("constraint_exclusion", "on", 0.1),
    ("work_mem", "'64kB'", 0.1),
]
PARALLEL = {
    "max_parallel_workers_per_gather": "2",
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "min_parallel_table_scan_size": "0",
    "min_parallel_index_scan_size": "0",
}


def random_statement(make: Expressions, table: Table) -> Statement:
    rng = make.rng
    query = random_query(make)
    if rng.random() < 0.3 and table.rows < LARGE:
        return Statement(query, shapes=["wide query alone" if make.wide else "basic query alone"])

    query, shapes = _varied(make, table, query)
    wrapper = rng.choice(list(WRAPPERS)) if rng.random() < 0.4 else None
    way = rng.choices(["direct", "prepared", "cursor", "stored"], [7, 2, 1, 0 if wrapper else 1])[0]
    if wrapper or way != "direct":
        query = query.exact()

    delivery, settings = Direct(), _random_settings(rng)
    if way == "prepared":
        query, delivery = parameterized(make, query)
        settings["plan_cache_mode"] = delivery.plan_cache_mode
    elif way == "cursor":
        delivery = random_cursor(rng)
    elif way == "stored":
        delivery = Stored(query.output_names, inserts=rng.random() < 0.7)
    # The query's source may have no other columns.
    make = Expressions(rng, query.used(table.columns), make.samples, make.wide)
    statement = WRAPPERS[wrapper](make, table, query) if wrapper else Statement(query)
    settings |= statement.settings

    isolation = rng.choices(["", "REPEATABLE READ", "SERIALIZABLE"], [23, 1, 1])[0]
    shapes += [wrapper or "", way, isolation.lower(), f"layout: {table.layout_name}"]
    shapes += ["parallel"] if PARALLEL.items() <= settings.items() else []
    return replace(
        statement,
        settings=settings,
        delivery=delivery,
        isolation=isolation,
        shapes=[shape for shape in shapes if shape],
    )


def _varied(make: Expressions, table: Table, query: Query) -> tuple[Query, list[str]]:
    names = []
    for variations, chance in [(REWRITES, 0.6), (ENDINGS, 0.1), (SOURCES, 0.3)]:
        if make.rng.random() < chance:
            names.append(make.rng.choice(list(variations)))
            query = variations[names[-1]](make, table, query)
        # Before the ending, which may need the order that this adds.
        if variations is REWRITES and table.rows >= LARGE:
            query = with_few_rows(make, table, query)
    return query, names


def _random_settings(rng: Random) -> dict[str, str]:
    settings = {}
    if rng.random() < 0.7:
        settings = {name: value for name, value, odds in PLANNER_SETTINGS if rng.random() < odds}
    if rng.random() < 0.12:
        settings |= PARALLEL | {"parallel_leader_participation": rng.choice(["on", "on", "off"])}
    return settings
