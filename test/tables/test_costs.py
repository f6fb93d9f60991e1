"""Where the planner's own estimates would mislead, the choice still goes to the faster way."""

import pytest

from support import Connection
from tables import accounts
from tables.observe import explain, offloaded_node, offloaded_nodes

pytestmark = pytest.mark.usefixtures("serial_auto")


@pytest.fixture
def serial_auto(conn: Connection, each_engine: str) -> None:
    conn.execute(f"""
        SET gpuagg.offload = auto; SET gpuagg.engine = {each_engine};
        SET max_parallel_workers_per_gather = 0""")


def create(conn: Connection, definition: str) -> None:
    conn.execute(definition)
    conn.execute("VACUUM ANALYZE t")
    accounts.cache(conn, "t")


def is_left_to_postgres(conn: Connection, query: str) -> bool:
    return not offloaded_nodes(explain(conn, query))


def test_an_index_range_is_probed(conn: Connection, each_engine: str) -> None:
    create(
        conn,
        """CREATE TABLE t AS SELECT i / 20000 AS tenant, i AS at, i % 7 AS kind
           FROM generate_series(1, 200000) i;
           CREATE INDEX ON t (tenant, at)""",
    )
    query = "SELECT kind, count(*) FROM t WHERE tenant = {} AND at < 150000 GROUP BY kind"
    assert offloaded_node(conn, query.format(3))["Engine"] == each_engine
    empty = offloaded_node(conn, query.format(9))
    assert (empty["Engine"], empty["Cached Blocks"]) == ("postgres", 0)


def test_few_rows_are_not_worth_a_large_dictionary(conn: Connection, each_engine: str) -> None:
    create(
        conn,
        """CREATE TABLE t AS SELECT i, repeat(md5(i::text), 10) AS body, 'k' || i % 5 AS kind
           FROM generate_series(1, 100000) i;
           CREATE INDEX ON t (i)""",
    )
    conn.execute("SET gpuagg.engine = cpu; SET gpuagg.threads = 1")
    query = "SELECT lower({}), count(*) FROM t WHERE i < 20000 GROUP BY 1"
    assert offloaded_node(conn, query.format("kind"))["Engine"] == "cpu"
    assert is_left_to_postgres(conn, query.format("body"))
    search = "SELECT count(*) FROM t WHERE body LIKE '%abc%def%'"
    assert offloaded_node(conn, search)["Engine"] == "cpu"


def test_partitions_with_many_groups_stop_the_attempt(conn: Connection, each_engine: str) -> None:
    create(
        conn,
        "CREATE TABLE t (part int, i int, price numeric) PARTITION BY LIST (part);"
        + "".join(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES IN ({n});" for n in range(4))
        + "INSERT INTO t SELECT i % 4, i / 4, i % 100 FROM generate_series(1, 80000) i",
    )
    query = "SELECT i % {}, stddev(price) FROM t GROUP BY 1"
    assert offloaded_node(conn, query.format(5))["Engine"] == each_engine
    many = offloaded_node(conn, query.format(7000))
    assert (many["Engine"], many["Fallback Reason"]) == (
        "postgres",
        "its partitions have too many groups",
    )


def test_groups_in_an_index_order_may_be_cheaper(conn: Connection, each_engine: str) -> None:
    create(
        conn,
        """CREATE TABLE t AS SELECT i, i / 1000 AS batch, md5(i::text) AS name
           FROM generate_series(1, 200000) i;
           ALTER TABLE t ADD PRIMARY KEY (i); CREATE INDEX ON t (batch)""",
    )
    conn.execute("SET enable_hashagg = off")
    query = "SELECT max(name), sum(n) FROM (SELECT {}, count(*) AS n FROM t GROUP BY {}) g"
    assert offloaded_node(conn, query.format("batch AS name", "batch"))["Engine"] == each_engine
    assert is_left_to_postgres(conn, query.format("name", "i"))
    assert is_left_to_postgres(conn, "SELECT i FROM t GROUP BY i HAVING count(*) = 1 LIMIT 100")


def test_a_range_with_gaps_is_not_probed(conn: Connection, each_engine: str) -> None:
    """The probe would pass over all of it, and so would PostgreSQL's scan after that."""
    create(
        conn,
        """CREATE TABLE t AS SELECT i, i % 2 AS odd, 1 - i % 2 AS even, repeat('x', 140) AS note
           FROM generate_series(1, 200000) i;
           CREATE INDEX ON t (i, odd, even)""",
    )
    query = "SELECT count(*), max(i) FROM t WHERE i > 50000 AND odd = 1 AND even = 1"
    assert offloaded_node(conn, query)["Engine"] == each_engine
