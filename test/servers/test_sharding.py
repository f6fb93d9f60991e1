"""A table sharded over two servers by postgres_fdw partitions, each cached by its shard."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from cluster import Cluster
from support import Connection, assert_never_crashed, engine
from tables.observe import Execution, executions, explain, offloaded_node, outcome, walk
from tables.server import QUIET_SERVER

COLUMNS = "(store int, item int, amount numeric(9, 2), sold timestamptz, channel text)"
ROWS = """
    SELECT g % 8, g % 1009, g % 9973 / 100.0, '2026-01-01 UTC'::timestamptz + g * interval '1 min',
           'channel ' || g % 3
    FROM generate_series(1, 120000) g"""


@dataclass
class Sharded:
    coordinator: Cluster
    shards: list[Connection]

    def connect(self, **settings: object) -> Connection:
        return self.coordinator.connect(settings=settings)

    def assert_runs(self, conn: Connection, query: str, operations: list[str | None]) -> None:
        """Compare a query with that of an unsharded table, and check what each shard ran."""
        for shard in self.shards:
            shard.execute("SELECT gpuagg_stats_reset()")
        result = outcome(conn, query.format("sales"))
        assert result.rows, result.message
        with self.coordinator.connect(settings={"gpuagg.offload": "off"}) as plain:
            assert result == outcome(plain, query.format("unsharded"))
        for shard, operation in zip(self.shards, operations, strict=True):
            used = "gpu" if engine(shard).device else "cpu"
            expected = Counter([Execution(operation, used, None)] if operation else [])
            assert executions(shard) == expected


def add_shard(conn: Connection, table: str, number: int) -> None:
    conn.execute(f"""
        CREATE FOREIGN TABLE {table}_{number} PARTITION OF {table}
        FOR VALUES FROM ({4 * number}) TO ({4 * number + 4})
        SERVER shard_{number} OPTIONS (table_name '{table}')""")


@pytest.fixture(scope="module")
def sharded() -> Iterator[Sharded]:
    with ExitStack() as stack:
        settings = {
            **QUIET_SERVER,
            "enable_partitionwise_aggregate": "on",
            "timezone": "Asia/Tokyo",
        }
        coordinator, *servers = (stack.enter_context(Cluster(settings)) for _ in range(3))
        conn, *shards = (stack.enter_context(s.connect()) for s in (coordinator, *servers))
        conn.execute(f"""
            CREATE EXTENSION gpuagg;
            CREATE EXTENSION postgres_fdw;
            CREATE TABLE sales {COLUMNS} PARTITION BY RANGE (store);
            CREATE TABLE unsharded {COLUMNS};
            INSERT INTO unsharded {ROWS}""")
        for number, (server, shard) in enumerate(zip(servers, shards, strict=True)):
            shard.execute(f"""
                CREATE EXTENSION gpuagg;
                CREATE TABLE sales {COLUMNS};
                INSERT INTO sales {ROWS} WHERE g % 8 / 4 = {number};
                CREATE INDEX ON sales (store);
                ANALYZE sales""")
            shard.execute("SELECT gpu_cache_table('sales')")
            conn.execute(f"""
                CREATE SERVER shard_{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host '{server.directory}', dbname 'postgres', extensions 'gpuagg',
                    async_capable 'true', fetch_size '10000');
                CREATE USER MAPPING FOR CURRENT_USER SERVER shard_{number}""")
            add_shard(conn, "sales", number)
        conn.execute("ANALYZE sales, unsharded")
        yield Sharded(coordinator, shards)
        for server in (coordinator, *servers):
            assert_never_crashed(server)


BOTH = ["GpuAgg", "GpuAgg"]
BY_STORE = "SELECT store, count(*), sum(amount), avg(amount) FROM {} GROUP BY store ORDER BY store"
QUERIES = {
    "by the partition key": (BY_STORE, BOTH),
    "with conditions and HAVING": (
        """SELECT store, item, max(sold), count(DISTINCT channel) FROM {}
           WHERE sold >= '2026-01-20' AND channel LIKE '%1'
           GROUP BY store, item HAVING sum(amount) > 200 ORDER BY 1, 2""",
        BOTH,
    ),
    "summed over shards in an outer query": (
        """SELECT channel, sum(total), sum(total) / sum(n)
           FROM (SELECT store, channel, sum(amount) AS total, count(*) AS n FROM {} GROUP BY 1, 2) s
           GROUP BY 1 ORDER BY 1""",
        BOTH,
    ),
    "gpuagg's own aggregate": (
        "SELECT store, gpu_max_by(item, amount) FROM {} GROUP BY 1 ORDER BY 1",
        BOTH,
    ),
    "pruned": (
        "SELECT store, sum(amount) FROM {} WHERE store >= 4 GROUP BY 1 ORDER BY 1",
        [None, "GpuAgg"],
    ),
    "rows": (
        "SELECT * FROM {} WHERE item = 7 AND amount > 90 ORDER BY sold",
        ["GpuScan", "GpuScan"],
    ),
    # postgres_fdw has no partial aggregates, so only the condition reaches the shards.
    "not by the partition key": (
        "SELECT sum(amount) FROM {} WHERE item = 7",
        ["GpuScan", "GpuScan"],
    ),
}


@pytest.mark.parametrize("name", QUERIES)
def test_shards_run_the_query(sharded: Sharded, name: str) -> None:
    with sharded.connect() as conn:
        sharded.assert_runs(conn, *QUERIES[name])


def test_a_view_on_a_shard_does_what_is_not_pushed_down(sharded: Sharded) -> None:
    daily = """SELECT store, date_trunc('day', sold, 'Europe/Paris') AS day, sum(amount) AS total
               FROM {} GROUP BY 1, 2"""
    with sharded.connect() as conn:
        conn.execute(f"CREATE VIEW unsharded_daily AS {daily.format('unsharded')}")
        conn.execute("CREATE TABLE sales_daily (LIKE unsharded_daily) PARTITION BY RANGE (store)")
        for number, shard in enumerate(sharded.shards):
            shard.execute(f"CREATE VIEW sales_daily AS {daily.format('sales')}")
            add_shard(conn, "sales_daily", number)
        sharded.assert_runs(conn, "SELECT * FROM {}_daily ORDER BY store, day", BOTH)


def test_remote_estimates(sharded: Sharded) -> None:
    """postgres_fdw then reads the shards' EXPLAIN."""
    with sharded.connect() as conn, conn.transaction(force_rollback=True):
        for number in range(2):
            conn.execute(f"ALTER SERVER shard_{number} OPTIONS (use_remote_estimate 'true')")
        plan = explain(conn, BY_STORE.format("sales"), "VERBOSE")["Plan"]
        assert sum("GROUP BY" in node.get("Remote SQL", "") for node in walk(plan)) == 2


def test_a_transaction_keeps_its_snapshot_of_a_shard(sharded: Sharded) -> None:
    query = BY_STORE.format("sales")
    with sharded.connect() as conn, sharded.connect() as writer:
        conn.execute("BEGIN")
        before = outcome(conn, query)
        for table in ("sales", "unsharded"):
            writer.execute(f"UPDATE {table} SET amount = amount + 1 WHERE item = 500")
        assert outcome(conn, query) == before
        conn.execute("COMMIT")
        assert outcome(conn, query) != before
        sharded.assert_runs(conn, BY_STORE, BOTH)
    for shard in sharded.shards:
        shard.execute("SELECT gpu_cache_table('sales')")


def test_serializable_transactions_leave_the_cache_alone(sharded: Sharded) -> None:
    with sharded.connect(default_transaction_isolation="serializable") as conn:
        sharded.assert_runs(conn, BY_STORE, [None, None])


@pytest.mark.parametrize("offload", ["auto", "always"])
def test_a_cached_partition_on_the_coordinator(sharded: Sharded, offload: str) -> None:
    with sharded.connect() as conn:
        conn.execute("""
            CREATE TABLE sales_here PARTITION OF sales FOR VALUES FROM (8) TO (12);
            INSERT INTO sales_here
                SELECT store + 8, item, amount, sold, channel FROM unsharded WHERE store < 4;
            INSERT INTO unsharded TABLE sales_here;
            ANALYZE sales_here""")
        try:
            conn.execute("SELECT gpu_cache_table('sales_here')")
            conn.execute(f"SET gpuagg.offload = {offload}")
            for name in ("by the partition key", "with conditions and HAVING"):
                query, operations = QUERIES[name]
                sharded.assert_runs(conn, query, operations)
                node = offloaded_node(conn, query.format("sales"))
                assert (node["Table"], node["Heap Blocks"]) == ("sales_here", 0)
        finally:
            conn.execute("DROP TABLE sales_here; DELETE FROM unsharded WHERE store >= 8")
