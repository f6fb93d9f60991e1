"""gpuagg leaves alone what another extension plans or stores."""

import psycopg
import pytest

from support import Connection, scalar, wait_until
from tables.observe import executions, outcome

ROWS = 30_000

# With the padding, the tables are large enough to be loaded automatically.
TABLES = f"""
    CREATE TABLE events AS
    SELECT g AS id, g % 7 AS kind, g % 1000 AS v, repeat('x', 120) AS padding
    FROM generate_series(1, {ROWS}) g;
    CREATE TABLE ordinary AS TABLE events;
    CREATE TABLE kinds AS SELECT g AS kind, 'kind ' || g AS name FROM generate_series(0, 6) g"""

# How the stand-in takes over the table events, which then has twice the rows.
NEW_ROWS = f"SELECT id + {ROWS} AS id, kind, v + 1 AS v, padding FROM ONLY events"
TAKEOVERS = {
    "replaced paths": f"CREATE TABLE events_compressed AS {NEW_ROWS}",
    "expanded table": f"""
        CREATE TABLE chunk_1 AS TABLE events;
        CREATE TABLE chunk_2 AS {NEW_ROWS};
        ANALYZE chunk_1, chunk_2;
        DELETE FROM events;
        CREATE VIEW events_chunks AS TABLE chunk_1 UNION ALL TABLE chunk_2""",
}

QUERIES = [
    "SELECT count(*) FROM events",
    "SELECT sum(v), avg(v) FROM events WHERE kind < 5",
    "SELECT kind, count(*), max(v) FROM events GROUP BY kind HAVING sum(v) > 0 ORDER BY kind",
    "SELECT count(DISTINCT v) FROM events",
    "SELECT DISTINCT v FROM events WHERE v > 995 ORDER BY v",
    "SELECT id FROM events WHERE v = 7 AND kind = 3 ORDER BY id",
    "SELECT id, v FROM events ORDER BY v DESC, id LIMIT 3",
    "SELECT name, sum(v) FROM events JOIN kinds USING (kind) WHERE v < 9 GROUP BY 1 ORDER BY 1",
    "SELECT count(*) FROM events e JOIN ordinary o USING (v) WHERE e.v < 3 AND o.kind = 1",
    "SELECT kind, (SELECT sum(v) FROM events WHERE kind = k.kind) FROM kinds k WHERE kind < 2",
    "SELECT sum(v) FROM (TABLE events UNION ALL TABLE ordinary) both_tables",
]
ORDINARY_QUERY = "SELECT kind, sum(v) FROM ordinary GROUP BY kind ORDER BY kind"


def on_both(stock: Connection, conn: Connection, commands: str) -> None:
    stock.execute(commands)
    conn.execute(commands)


def choose(conn: Connection) -> None:
    conn.execute("SELECT gpu_cache_table('events'), gpu_cache_table('ordinary')")


def load_automatically(conn: Connection) -> None:
    """Scan both tables until the ordinary one is cached."""
    cached_columns = """
        SELECT count(*) FROM gpuagg_cache
        WHERE relation = 'ordinary'::regclass AND automatic AND coverage = 1"""

    def is_cached() -> bool:
        conn.execute("SELECT kind, sum(v), max(id) FROM events GROUP BY kind")
        conn.execute(ORDINARY_QUERY)
        return scalar(conn, cached_columns) == 2

    wait_until(is_cached, "the ordinary table is cached")


def assert_same_results(stock: Connection, conn: Connection) -> None:
    for query in QUERIES:
        expected = outcome(stock, query)
        assert expected.rows, expected.message
        for mode in ("always", "auto"):
            conn.execute(f"SET gpuagg.offload = {mode}")
            actual = outcome(conn, query)
            assert actual == expected, (mode, query, actual.message)


def assert_ordinary_table_is_offloaded(stock: Connection, conn: Connection) -> None:
    for mode in ("always", "auto"):
        conn.execute(f"SET gpuagg.offload = {mode}")
        before = executions(conn)
        assert outcome(conn, ORDINARY_QUERY) == outcome(stock, ORDINARY_QUERY)
        assert list(executions(conn) - before) == [("GpuAgg", "cpu", None)], mode


@pytest.fixture(autouse=True)
def tables(stock: Connection, conn: Connection) -> None:
    on_both(stock, conn, TABLES)
    on_both(stock, conn, "VACUUM ANALYZE events, ordinary, kinds")


@pytest.mark.parametrize("takeover", TAKEOVERS)
@pytest.mark.parametrize("is_chosen", [True, False], ids=["chosen", "automatic"])
def test_table_taken_over(
    stock: Connection, conn: Connection, takeover: str, is_chosen: bool
) -> None:
    if is_chosen:
        choose(conn)
    on_both(stock, conn, TAKEOVERS[takeover])
    assert scalar(stock, "SELECT count(*) FROM events") == 2 * ROWS
    if not is_chosen:
        load_automatically(conn)

    assert_same_results(stock, conn)
    assert_ordinary_table_is_offloaded(stock, conn)
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="another extension"):
        conn.execute("SELECT gpu_cache_table('events')")


@pytest.mark.parametrize("is_chosen", [True, False], ids=["chosen", "automatic"])
def test_aggregate_paths_reworked(stock: Connection, conn: Connection, is_chosen: bool) -> None:
    if is_chosen:
        choose(conn)
    else:
        load_automatically(conn)
    assert_ordinary_table_is_offloaded(stock, conn)

    for rework, node, count in [("split", "Partial", ROWS), ("repeat", "Repeat", 2 * ROWS)]:
        on_both(stock, conn, f"SET standin.rework = {rework}")
        assert node in str(outcome(stock, f"EXPLAIN {QUERIES[0]}").rows)
        assert scalar(stock, QUERIES[0]) == count
        assert_same_results(stock, conn)


def test_table_expanded_to_nothing(conn: Connection) -> None:
    conn.execute("CREATE VIEW events_chunks AS SELECT * FROM ordinary WHERE false")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="another extension"):
        conn.execute("SELECT gpu_cache_table('events')")


def test_policy_that_hides_all_rows_is_no_takeover(conn: Connection) -> None:
    conn.execute("CREATE ROLE keeper; ALTER TABLE events OWNER TO keeper")
    conn.execute("ALTER TABLE events ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    conn.execute("SET ROLE keeper; SELECT gpu_cache_table('events')")
