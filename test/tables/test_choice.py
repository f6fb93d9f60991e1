"""Each execution chooses between the engine and PostgreSQL's own, untouched plan."""

from collections import Counter

import pytest

from support import Connect, Connection, scalar, wait_until
from tables import accounts
from tables.observe import (
    Execution,
    Node,
    executions,
    explain,
    notices_of,
    offloaded_node,
    offloaded_nodes,
    outcome,
    walk,
)

ROWS = 100_000
PARALLEL = "SET parallel_setup_cost = 200; SET min_parallel_table_scan_size = 0"


@pytest.fixture
def events(conn: Connection, each_engine: str) -> None:
    conn.execute(f"""
        CREATE TABLE events AS
        SELECT g AS id, g % 5 AS kind, g * 7919 % 10007 AS value, (g % 100)::numeric AS amount
        FROM generate_series(1, {ROWS}) g;
        CREATE INDEX ON events (id)""")
    conn.execute("VACUUM ANALYZE events")
    accounts.cache(conn, "events")
    conn.execute(f"SET gpuagg.offload = auto; SET gpuagg.engine = {each_engine}")
    conn.execute("SET max_parallel_workers_per_gather = 0")


def ran_for(conn: Connection, query: str) -> Counter[Execution]:
    """Compare a query's rows with PostgreSQL's, and return the offloads that it made."""
    offload = scalar(conn, "SHOW gpuagg.offload")
    before = executions(conn)
    result = outcome(conn, query)
    ran = executions(conn) - before
    conn.execute("SET gpuagg.offload = off")
    expected = outcome(conn, query)
    conn.execute(f"SET gpuagg.offload = {offload}")
    assert expected.sqlstate is None, expected.message
    assert Counter(result.rows) == Counter(expected.rows), result.message
    return ran


def shape(plan: Node) -> list[tuple[object, ...]]:
    fields = ("Node Type", "Strategy", "Partial Mode", "Index Name", "Filter", "Total Cost")
    return [tuple(map(node.get, fields)) for node in walk(plan)]


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize("workers", [0, 2])
def test_a_fallback_runs_the_stock_plan(conn: Connection, workers: int) -> None:
    conn.execute(f"{PARALLEL}; SET max_parallel_workers_per_gather = {workers}")
    for condition in ("true", "id < 40000"):
        query = f"SELECT kind, sum(amount * 1e17) FROM events WHERE {condition} GROUP BY kind"
        node = offloaded_node(conn, query)
        assert node["Engine"] == "postgres"
        conn.execute("SET gpuagg.offload = off")
        assert shape(node["Plans"][0]) == shape(explain(conn, query)["Plan"])
        conn.execute("SET gpuagg.offload = auto")


@pytest.mark.usefixtures("events")
def test_a_generic_plan_goes_by_its_parameters(conn: Connection, each_engine: str) -> None:
    conn.execute("""
        SET plan_cache_mode = force_generic_plan;
        PREPARE span(int, int) AS
        SELECT kind, sum(value) FROM events WHERE id BETWEEN $1 AND $2 GROUP BY kind""")
    for _ in range(3):
        narrow = offloaded_node(conn, "EXECUTE span(500, 520)")
        assert (narrow["Engine"], narrow["Cached Blocks"]) == ("postgres", 0)
        assert "cheaper" in narrow["Fallback Reason"]
        assert any("Index Name" in node for node in walk(narrow))
        assert offloaded_node(conn, "EXECUTE span(500, 90000)")["Engine"] == each_engine


@pytest.mark.usefixtures("events")
def test_each_loop_goes_by_its_parameters(conn: Connection, each_engine: str) -> None:
    query = "SELECT c, (SELECT sum(value) FROM events WHERE id <= c) FROM {} c"
    assert not ran_for(conn, query.format("generate_series(1, 200)"))
    assert ran_for(conn, query.format("unnest(ARRAY[90000, 3, 80000])")) == {
        ("GpuAgg", each_engine, None): 2
    }


@pytest.mark.usefixtures("events")
def test_the_setting_reaches_a_kept_plan(conn: Connection, each_engine: str) -> None:
    conn.execute("SET gpuagg.offload = off; PREPARE total AS SELECT sum(value) FROM events")
    assert not offloaded_nodes(explain(conn, "EXECUTE total"))
    conn.execute("SET gpuagg.offload = auto")
    assert offloaded_node(conn, "EXECUTE total")["Engine"] == each_engine
    conn.execute("SET gpuagg.offload = off")
    assert "off" in offloaded_node(conn, "EXECUTE total")["Fallback Reason"]


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize("offload", ["auto", "always"])
def test_a_serializable_transaction_keeps_its_narrow_locks(
    conn: Connection, each_engine: str, offload: str
) -> None:
    conn.execute(f"""
        SET gpuagg.offload = {offload}; SET plan_cache_mode = force_generic_plan;
        PREPARE span(int) AS SELECT sum(value) FROM events WHERE id BETWEEN 1 AND $1""")
    assert offloaded_node(conn, "EXECUTE span(90000)")["Engine"] == each_engine
    conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; EXECUTE span(2)")
    locks = "SELECT array_agg(DISTINCT locktype) FROM pg_locks WHERE mode = 'SIReadLock'"
    assert scalar(conn, locks) == ["page", "tuple"]


@pytest.mark.usefixtures("events")
def test_a_kept_plan_does_not_encode_the_heap(conn: Connection, each_engine: str) -> None:
    conn.execute("PREPARE total AS SELECT sum(value) FROM events")
    assert offloaded_node(conn, "EXECUTE total")["Engine"] == each_engine
    conn.execute("UPDATE events SET kind = 0 WHERE id % 100 = 0 AND id > 2000")
    node = offloaded_node(conn, "EXECUTE total")
    assert (node["Engine"], node["Heap Blocks"]) == ("postgres", 0)
    assert "heap" in node["Fallback Reason"]


@pytest.mark.usefixtures("events")
def test_a_plan_that_keeps_falling_back_stops_trying(conn: Connection, each_engine: str) -> None:
    conn.execute("PREPARE scaled(numeric) AS SELECT sum(amount * $1) FROM events")
    tried = [offloaded_node(conn, "EXECUTE scaled(1e17)")["Cached Blocks"] > 0 for _ in range(12)]
    assert tried[:2] == [True, True]
    assert sum(tried) <= 4
    engines = [offloaded_node(conn, "EXECUTE scaled(2)")["Engine"] for _ in range(12)]
    assert engines[-2:] == [each_engine, each_engine]


@pytest.mark.usefixtures("events")
def test_a_scan_that_may_stop_early_has_a_head_start(conn: Connection, each_engine: str) -> None:
    offload = {("GpuScan", each_engine, None): 1}
    # The planner expects few rows of either.
    assert not ran_for(conn, "SELECT id FROM events WHERE value % 2 = 0 AND kind + 0 = 1 LIMIT 5")
    assert ran_for(conn, "SELECT id FROM events WHERE value = 77 LIMIT 50") == offload
    first = "DO $$ DECLARE n int; BEGIN SELECT id INTO n FROM events WHERE value % 2 = 0; END $$"
    assert not ran_for(conn, first)
    assert ran_for(conn, first.replace("% 2 = 0", "= -1")) == offload


@pytest.mark.usefixtures("events")
@pytest.mark.parametrize("workers", [0, 2])
def test_a_fallback_after_a_head_start_repeats_no_row(conn: Connection, workers: int) -> None:
    conn.execute(f"{PARALLEL}; SET max_parallel_workers_per_gather = {workers}")
    query = """
        WITH found AS MATERIALIZED (SELECT id FROM events WHERE amount * 1e17 * value = 0)
        TABLE found"""
    assert ran_for(conn, query) == {("GpuScan", "postgres", "error or unsupported value"): 1}


@pytest.mark.usefixtures("events")
def test_fallbacks_after_a_head_start_keep_no_memory(conn: Connection, each_engine: str) -> None:
    conn.execute("""
        DROP INDEX events_id_idx;
        CREATE FUNCTION used_bytes(int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
            RETURN sum(used_bytes) FROM pg_backend_memory_contexts
            WHERE name IN ('ExecutorState', 'ExprContext');
        END $$""")
    # Only every other loop falls back, so that its history does not stop the node from trying.
    query = """
        SELECT (SELECT id FROM events WHERE id = 90000 + n AND amount <> bound LIMIT 1),
            used_bytes(n)
        FROM (
            SELECT n, CASE n % 2 WHEN 0 THEN 'NaN' ELSE 0.5 END AS bound
            FROM generate_series(1, 61) n OFFSET 0) loops"""
    before = executions(conn)
    found, used = zip(*conn.execute(query), strict=True)
    ran = executions(conn) - before
    assert found == tuple(range(90_001, 90_062))
    assert ran[Execution("GpuScan", each_engine, None)] > 0
    assert ran[Execution("GpuScan", "postgres", "error or unsupported value")] > 0
    assert used[60] - used[20] < 20_000


@pytest.mark.usefixtures("events")
def test_the_select_list_runs_once_for_each_group_that_is_read(conn: Connection) -> None:
    conn.execute("""
        CREATE FUNCTION loud(n bigint) RETURNS bigint LANGUAGE plpgsql STABLE
        AS $$ BEGIN RAISE NOTICE 'called'; RETURN n; END $$""")
    query = "SELECT loud(count(*)) FROM events GROUP BY kind"
    assert notices_of(conn, f"{query} LIMIT 1").count("called") == 1
    cursor = f"BEGIN; DECLARE c CURSOR FOR {query}; FETCH 2 c; COMMIT"
    assert notices_of(conn, cursor).count("called") == 2


@pytest.mark.usefixtures("events")
def test_a_parallel_join_stays_parallel(conn: Connection, each_engine: str) -> None:
    conn.execute(f"""
        {PARALLEL}; SET max_parallel_workers_per_gather = 2; SET gpuagg.offload = always;
        SET parallel_tuple_cost = 0;
        CREATE TABLE kinds AS SELECT generate_series(0, 4) AS kind; ANALYZE kinds""")
    query = "SELECT id FROM events JOIN kinds USING (kind) WHERE {}"
    for condition, engine, workers in [
        ("value < 3", each_engine, 0),
        ("value < 3000", each_engine, 2),
        ("amount * 1e17 * value = 0", "postgres", 2),
    ]:
        assert sum(ran_for(conn, query.format(condition)).values()) == 1
        explanation = explain(conn, query.format(condition))
        (node,) = offloaded_nodes(explanation)
        assert (node["Parallel Aware"], node["Engine"]) == (True, engine)
        assert explanation["Plan"]["Workers Launched"] == workers


@pytest.mark.usefixtures("events")
def test_an_open_cursor_keeps_its_table_and_index(conn: Connection) -> None:
    query = "SELECT sum(value) FROM events WHERE id < 30000"
    assert offloaded_nodes(explain(conn, query, "COSTS OFF"))
    for statement in ("DROP INDEX events_id_idx", "TRUNCATE events"):
        conn.execute(f"BEGIN; DECLARE unread CURSOR FOR {query}")
        assert outcome(conn, statement).sqlstate == "55006"
        conn.execute("ROLLBACK")


def create_partitions(conn: Connection, count: int, rows: int) -> None:
    conn.execute("CREATE TABLE parts (part int, kind int, value int) PARTITION BY LIST (part)")
    for part in range(count):
        conn.execute(f"CREATE TABLE part_{part} PARTITION OF parts FOR VALUES IN ({part})")
    conn.execute(f"""
        INSERT INTO parts SELECT (g - 1) * {count} / {rows}, g % 5, g
        FROM generate_series(1, {rows}) g""")
    conn.execute("VACUUM ANALYZE parts")
    accounts.cache(conn, "parts")
    conn.execute("SET gpuagg.offload = auto")


def test_partitions_are_pruned_as_the_query_runs(conn: Connection, each_engine: str) -> None:
    create_partitions(conn, 6, 120_000)
    conn.execute(f"""
        SET gpuagg.engine = {each_engine}; SET plan_cache_mode = force_generic_plan;
        PREPARE later(int) AS SELECT kind, avg(value) FROM parts WHERE part >= $1 GROUP BY kind""")
    for query, scans in [
        ("SELECT kind, avg(value) FROM parts GROUP BY kind", 6),
        ("EXECUTE later(4)", 2),
        ("EXECUTE later(9)", 0),
        ("SELECT sum(value) FROM parts WHERE part >= (SELECT 3)", 3),
        ("SELECT (SELECT sum(value) FROM parts WHERE part > p) FROM generate_series(3, 5) p", 3),
    ]:
        assert ran_for(conn, query) == Counter({("GpuAgg", each_engine, None): scans}), query


def test_an_empty_partition_keeps_the_others_offloaded(conn: Connection, each_engine: str) -> None:
    create_partitions(conn, 2, 120_000)
    conn.execute("CREATE TABLE part_other PARTITION OF parts DEFAULT; ANALYZE parts")
    accounts.cache(conn, "parts")
    conn.execute(f"SET gpuagg.engine = {each_engine}")
    ran = ran_for(conn, "SELECT kind, count(*) FROM parts GROUP BY kind")
    assert ran[Execution("GpuAgg", each_engine, None)] >= 2


def test_a_range_that_misses_the_first_partitions_is_offloaded(
    conn: Connection, each_engine: str
) -> None:
    create_partitions(conn, 8, 160_000)
    conn.execute("CREATE INDEX ON parts (value)")
    conn.execute(f"""
        SET gpuagg.engine = {each_engine}; SET plan_cache_mode = force_generic_plan;
        PREPARE span(int, int) AS SELECT sum(value) FROM parts WHERE value BETWEEN $1 AND $2""")
    assert ran_for(conn, "EXECUTE span(45000, 160000)")[Execution("GpuAgg", each_engine, None)] >= 6


def test_small_partitions_are_left_alone(conn: Connection) -> None:
    create_partitions(conn, 60, 30_000)
    explanation = explain(conn, "SELECT count(*) FROM parts")
    assert not offloaded_nodes(explanation)
    assert explanation["Not Offloaded"] == "parts: PostgreSQL's plan is cheaper"


@pytest.mark.usefixtures("events")
def test_a_concurrent_update_is_checked_again(conn: Connection, connect: Connect) -> None:
    conn.execute("CREATE TABLE tally AS SELECT 0::bigint AS total")
    writer = connect()
    writer.execute("BEGIN; UPDATE tally SET total = 1")
    conn.pgconn.send_query(
        b"UPDATE tally SET total = total + (SELECT count(*) FROM events WHERE kind <= total)"
    )
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    wait_until(lambda: scalar(writer, waiting), "the update waits")
    writer.execute("COMMIT")
    while conn.pgconn.get_result():
        pass
    assert scalar(conn, "TABLE tally") == 1 + 2 * ROWS // 5
    assert sum(executions(conn).values()) > 0
