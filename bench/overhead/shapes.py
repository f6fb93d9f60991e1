"""The statements of the overhead suite. Those that write come after those that only read."""

from dataclasses import dataclass, field

from cluster import Settings


@dataclass(frozen=True)
class Shape:
    dataset: str
    sql: str
    # If there are any, the statement is prepared and gets these.
    arguments: str | None = None
    # The arguments of the executions that settle its plan, if they are others.
    first_arguments: str | None = None
    # These two apply once the plan is settled. The cache does not get the change.
    settings: Settings = field(default_factory=dict)
    change: str | None = None


def _simple_and_prepared(name: str, sql: str, *arguments: int) -> dict[str, Shape]:
    """A short statement on the orders, whose arguments stand in it as $1, $2 and so on."""
    simple = sql
    for number, argument in enumerate(arguments, 1):
        simple = simple.replace(f"${number}", str(argument))
    prepared = Shape("orders", sql, ", ".join(map(str, arguments)))
    return {name: Shape("orders", simple), f"{name}_prepared": prepared}


_CUSTOMER_SUM = "SELECT sum(quantity) FROM orders WHERE customer = $1"
_RANGE = """
    SELECT region, sum(quantity) FROM orders WHERE at BETWEEN $1 AND $2 GROUP BY 1 ORDER BY 1"""
_AN_HOUR, _TEN_MONTHS = "'2025-02-01 12:00', '2025-02-01 13:00'", "'2025-02-01', '2025-12-01'"
_DEFAULT_MEMORY: Settings = {"work_mem": "4MB"}
_PAIRS = ", ".join(f"({i * 101}, {i % 5})" for i in range(1, 61))

SHAPES: dict[str, Shape] = {
    **_simple_and_prepared("point_lookup", "SELECT * FROM orders WHERE id = $1", 77),
    **_simple_and_prepared(
        "short_range", "SELECT sum(amount) FROM orders WHERE id BETWEEN $1 AND $2", 100, 200
    ),
    **_simple_and_prepared("customer_sum", _CUSTOMER_SUM, 7),
    **_simple_and_prepared(
        "latest", "SELECT id FROM orders WHERE region = $1 ORDER BY at DESC LIMIT 10", 2
    ),
    **_simple_and_prepared("min_max", "SELECT min(at), max(id) FROM orders WHERE id > $1", 0),
    **_simple_and_prepared("exists", "SELECT EXISTS (SELECT FROM orders WHERE quantity = $1)", 3),
    **_simple_and_prepared("early_limit", "SELECT id FROM orders WHERE quantity > $1 LIMIT 5", 3),
    **_simple_and_prepared(
        "small_join",
        """SELECT name, sum(amount) FROM orders JOIN regions USING (region)
        WHERE id BETWEEN $1 AND $2 GROUP BY 1 ORDER BY 1""",
        100,
        150,
    ),
    "plpgsql_loop": Shape("orders", "SELECT total_of_ranges()"),
    "serializable": Shape(
        "orders", _CUSTOMER_SUM, "7", settings={"default_transaction_isolation": "serializable"}
    ),
    "offload_off": Shape("orders", _CUSTOMER_SUM, "7", settings={"gpuagg.offload": "off"}),
    "narrow_range": Shape("orders", _RANGE, _AN_HOUR),
    "wide_range": Shape("orders", _RANGE, _TEN_MONTHS),
    "narrow_after_wide": Shape("orders", _RANGE, _AN_HOUR, first_arguments=_TEN_MONTHS),
    "wide_after_narrow": Shape("orders", _RANGE, _TEN_MONTHS, first_arguments=_AN_HOUR),
    "cursor": Shape(
        "orders", "DECLARE c CURSOR FOR SELECT id FROM orders WHERE quantity = 3; FETCH 10 c"
    ),
    "ordered_cursor": Shape(
        "orders",
        "DECLARE c CURSOR FOR SELECT id, sum(amount) FROM orders GROUP BY 1 ORDER BY 1; FETCH 10 c",
    ),
    "costly_select_list": Shape(
        "orders",
        """DECLARE c CURSOR FOR SELECT costly(count(*)) > 0 FROM orders GROUP BY id % 2000;
        FETCH 2 c""",
    ),
    "having_first_groups": Shape(
        "orders", "SELECT id FROM orders GROUP BY 1 HAVING count(*) = 1 ORDER BY 1 LIMIT 100"
    ),
    "having_many_conditions": Shape(
        "orders",
        """SELECT id, count(*) FROM orders GROUP BY 1
        HAVING count(*) < 5 AND sum(region) > 0 AND max(quantity) > 3 AND min(amount) < 900
            AND max(customer) > 1 AND max(flag) < 2
        ORDER BY 1 LIMIT 100""",
    ),
    "list_of_pairs": Shape(
        "orders",
        f"""SELECT region, sum(amount) FROM orders WHERE (id, region) IN ({_PAIRS})
        GROUP BY 1 ORDER BY 1""",
    ),
    "join_with_no_rows": Shape(
        "orders",
        "SELECT count(*) FROM orders JOIN regions USING (region) WHERE quantity < 3 AND name = ''",
        settings={"max_parallel_workers_per_gather": 0},
    ),
    "groups_joined_with_no_rows": Shape(
        "orders",
        """SELECT * FROM (SELECT customer, count(*) AS n FROM orders GROUP BY 1) counted
        JOIN regions ON region = n WHERE name = ''""",
    ),
    "cte_first_row": Shape(
        "orders",
        "WITH c AS MATERIALIZED (SELECT id FROM orders WHERE quantity = 3) TABLE c LIMIT 1",
    ),
    "cte_used_twice": Shape(
        "orders",
        """WITH totals AS (SELECT customer, sum(amount) AS total FROM orders GROUP BY 1)
        SELECT count(*) FROM totals WHERE total > (SELECT avg(total) FROM totals)""",
    ),
    "lateral_latest": Shape(
        "orders",
        """SELECT c, id FROM generate_series(1, 20) c,
        LATERAL (SELECT id FROM orders WHERE customer = c ORDER BY id DESC LIMIT 3) latest
        ORDER BY 1, 2""",
    ),
    "lateral_sum": Shape(
        "orders",
        """SELECT c, total FROM generate_series(1, 20) c,
        LATERAL (SELECT sum(amount) AS total FROM orders WHERE customer = c) s ORDER BY 1""",
    ),
    "union_of_lookups": Shape(
        "orders",
        """SELECT sum(amount) FROM (
            SELECT amount FROM orders WHERE id < 50 UNION ALL
            SELECT amount FROM orders WHERE customer = 7) both_arms""",
    ),
    "union_first_rows": Shape(
        "orders",
        """SELECT id FROM orders WHERE quantity = 3 UNION ALL
        SELECT id FROM orders WHERE quantity = 4 LIMIT 5""",
    ),
    "many_text_groups": Shape(
        "orders",
        "SELECT count(*), max(note || n) FROM (SELECT note, count(*) n FROM orders GROUP BY 1) g",
    ),
    **_simple_and_prepared(
        "insert",
        "INSERT INTO orders (id, flag) SELECT max(id) + 1, $1 FROM orders RETURNING flag",
        1,
    ),
    **_simple_and_prepared(
        "update", "UPDATE orders SET flag = 1 WHERE id = $1 RETURNING amount", 77
    ),
    "one_nan": Shape(
        "orders",
        "SELECT id, amount FROM orders WHERE customer = 5 AND amount > 10 ORDER BY 1 DESC LIMIT 10",
        change="INSERT INTO orders (id, customer, amount) VALUES (0, -1, 'NaN')",
    ),
    "scattered_updates": Shape(
        "orders", _CUSTOMER_SUM, "7", change="UPDATE orders SET flag = 1 WHERE id % 50 = 0"
    ),
    "correlated_subquery": Shape(
        "ledger",
        "SELECT c, (SELECT sum(amount) FROM ledger WHERE id <= c) FROM generate_series(1, 200) c",
        change="""
            INSERT INTO ledger SELECT last + generate_series(1, last / 120), 1
            FROM (SELECT max(id) AS last FROM ledger) l""",
    ),
    "toast_null_test": Shape(
        "documents",
        "SELECT kind, count(body), sum(octet_length(body)) FROM documents GROUP BY 1 ORDER BY 1",
        change="UPDATE documents SET kind = kind WHERE id % 25 = 1 AND id / 1000 % 3 = 0",
    ),
    "twelve_partitions": Shape(
        "12 partitions", "SELECT sensor, sum(value) FROM readings GROUP BY 1 ORDER BY 1"
    ),
    "many_partitions": Shape("2,000 partitions", "SELECT count(*) FROM readings"),
    "pruning_at_start": Shape(
        "2,000 partitions",
        "SELECT sum(value) FROM readings WHERE part = $1",
        "7",
        settings={"plan_cache_mode": "force_generic_plan"},
    ),
    "pruning_while_running": Shape(
        "2,000 partitions", "SELECT sum(value) FROM readings WHERE part = (SELECT 7)"
    ),
    "group_for_each_row": Shape(
        "logins",
        """SELECT max(token), max(address), sum(n)
        FROM (SELECT id, token, address, count(*) AS n FROM logins GROUP BY id) counted""",
        settings=_DEFAULT_MEMORY,
    ),
    "distinct_whole_rows": Shape(
        "logins",
        "SELECT count(*) FROM (SELECT DISTINCT * FROM logins WHERE id < 250000) d",
        settings=_DEFAULT_MEMORY,
    ),
    "empty_index_range": Shape(
        "logins",
        """SELECT device % 7, count(DISTINCT token) FROM logins
        WHERE tenant = 9 AND at < '2025-06-01' GROUP BY 1 ORDER BY 1""",
    ),
    "few_of_many_texts": Shape(
        "logins",
        """SELECT upper(token), count(*) FROM logins WHERE id < 30000 AND device = 1
        GROUP BY 1 ORDER BY 1""",
    ),
    "groups_in_every_partition": Shape(
        "100 days",
        """SELECT article % 5000, sum(price), avg(price), stddev(price) FROM sales
        GROUP BY 1 ORDER BY 1""",
    ),
    "lookup_in_every_partition": Shape(
        "100 days", "SELECT * FROM sales WHERE article = 5 ORDER BY price, id LIMIT 5"
    ),
    "parallel_join_of_one_partition": Shape(
        "30 partitions",
        """SELECT count(*) FROM readings JOIN (VALUES (1), (3)) wanted (sensor) USING (sensor)
        WHERE part = (SELECT 3) AND value % 1000 = 3""",
        settings={"min_parallel_table_scan_size": "1MB"},
    ),
    "filtered_join": Shape(
        "star", "SELECT id FROM facts JOIN dimension USING (key) WHERE value < 50 ORDER BY 1"
    ),
    "join_and_distinct": Shape(
        "trade",
        """SELECT maker, model, size, count(DISTINCT vendor) AS vendors
        FROM offers JOIN products ON products.id = product
        WHERE maker <> 'maker 3' AND model NOT LIKE 'line 7 %'
            AND size IN (2, 5, 11, 17, 23, 31, 41, 47)
            AND vendor NOT IN (SELECT id FROM vendors WHERE remark LIKE '%often%late%')
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 1000""",
    ),
    "anti_join": Shape(
        "trade",
        """WITH local AS NOT MATERIALIZED (
            SELECT id, substring(phone, 1, 2) AS area, balance FROM clients
            WHERE substring(phone, 1, 2) IN ('11', '14', '19', '22', '26', '28', '33'))
        SELECT area, count(*), sum(balance) FROM local
        WHERE balance > (SELECT avg(balance) FROM local WHERE balance > 0)
            AND NOT EXISTS (SELECT FROM purchases WHERE client = local.id)
        GROUP BY 1 ORDER BY 1""",
    ),
}
