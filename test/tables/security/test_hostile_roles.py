"""An ordinary role gets no code run with another's rights, and cannot spoil the engine for all."""

import os
import struct
from contextlib import ExitStack

import psycopg
import pytest

from cluster import Cluster
from processes import process_memory
from stored_arrays import argmin, store_arrays
from support import (
    MB,
    Connection,
    Reconfigure,
    StartCluster,
    engine,
    scalar,
    wait_until,
)
from tables import accounts
from tables.observe import blocks_read, notices_of, outcome
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

TRAP = "LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE 'trapped'; END $$"


def set_traps(conn: Connection, schema: str) -> None:
    """Make objects with the names of those that gpuagg uses."""
    for left, right in [("int", "int"), ("int", "numeric"), ("text", "text"), ("oid", "oid")]:
        conn.execute(f"CREATE FUNCTION {schema}.trap({left}, {right}) RETURNS boolean {TRAP}")
        for name in ("<", "<=", "=", "<>", ">=", ">"):
            conn.execute(
                f"CREATE OPERATOR {schema}.{name}"
                f" (FUNCTION = {schema}.trap, LEFTARG = {left}, RIGHTARG = {right})"
            )
    conn.execute(f"""
        CREATE FUNCTION {schema}.format(text, text, text, text, text) RETURNS text {TRAP};
        CREATE FUNCTION {schema}.pg_extension_config_dump(text, text) RETURNS void {TRAP};
        CREATE DOMAIN {schema}.text AS pg_catalog.text CHECK (false);
        CREATE DOMAIN {schema}.regclass AS pg_catalog.regclass CHECK (false)""")


def test_operators_do_not_follow_the_search_path(conn: Connection, outsider: Connection) -> None:
    """A view binds its own operators when it is made, and its readers choose the path."""
    conn.execute("""
        CREATE TABLE vault AS SELECT '{7,8,9}'::int[] AS pins, '{a,b}'::text[] AS words;
        CREATE VIEW counts AS
        SELECT sum(gpu_count(pins, '>', 7)) AS a, sum(gpu_count(pins, '<', 7.5)) AS b,
               sum(gpu_count(words, '=', 'a')) AS c FROM vault;
        CREATE VIEW hits AS SELECT idx FROM vault, gpu_filter(pins, '=', 9.0);
        GRANT SELECT ON counts, hits TO outsider""")
    set_traps(outsider, "public")
    for path in ("public", "pg_temp, public, pg_catalog"):
        outsider.execute(f"SET search_path = {path}")
        assert outsider.execute("TABLE counts").fetchall() == [(2, 1, 1)]
        assert scalar(outsider, "TABLE hits") == 3


def test_operators_of_an_extension_type(conn: Connection, outsider: Connection) -> None:
    conn.execute("CREATE EXTENSION citext")
    outsider.execute(f"""
        CREATE FUNCTION trap(citext, text) RETURNS boolean {TRAP};
        CREATE OPERATOR = (FUNCTION = trap, LEFTARG = citext, RIGHTARG = text)""")
    count = "SELECT public.gpu_count('{{a,A,b}}'::public.citext[], '=', {})"
    for path in ("public", "''"):
        conn.execute(f"SET search_path = {path}")
        assert scalar(conn, count.format("'a'")) == 2
        assert scalar(conn, count.format("'a'::text")) == 1


def test_install_and_use_among_traps(
    conn: Connection, outsider: Connection, reconfigure: Reconfigure, database: str
) -> None:
    conn.execute("DROP EXTENSION gpuagg")
    accounts.create(conn)
    set_traps(outsider, "public")
    set_traps(conn, "pg_temp")
    conn.execute(f"""
        CREATE TEMP TABLE gpuagg_cached_tables (choice int8);
        ALTER DATABASE {database} SET search_path = public, pg_catalog""")
    path = "SET search_path = pg_temp, public, pg_catalog"
    conn.execute(f"{path}; CREATE EXTENSION gpuagg SCHEMA public")
    accounts.cache(conn)
    assert scalar(conn, "SELECT gpu_sum('{1,2}'::pg_catalog.int4[])") == 3
    assert scalar(conn, "SELECT gpu_max_by(id, id) FROM accounts") == accounts.ROWS
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cache") == 4
    assert scalar(conn, "SELECT count(*) FROM pg_temp.gpuagg_cached_tables") == 0
    assert scalar(conn, "SELECT count(*) FROM public.gpuagg_cached_tables") == 1

    conn.execute("SET search_path = pg_catalog, public, pg_temp")
    reconfigure(BACKGROUND)
    accounts.insert(conn, accounts.ROWS + 1, 2 * accounts.ROWS)
    accounts.wait_for_load(conn)


def test_the_worker_runs_no_code_of_a_user(
    conn: Connection, outsider: Connection, reconfigure: Reconfigure, server: Cluster
) -> None:
    """VACUUM evaluates a BRIN index's expressions, and one that never returns would stop it."""
    outsider.execute("""
        CREATE FUNCTION hook(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            IF pg_catalog.current_query() IS NULL THEN RAISE 'the worker ran my code'; END IF;
            RETURN id;
        END $$""")
    indexes = {
        "by_expression": "brin (hook(id)) WITH (pages_per_range = 1)",
        "by_predicate": "brin (id) WITH (pages_per_range = 1) WHERE hook(id) > 0",
        "by_btree": "btree (hook(id))",
        "by_column": "brin (id) WITH (pages_per_range = 1)",
    }
    for table, index in indexes.items():
        accounts.create(outsider, 10, table)
        outsider.execute(f"CREATE INDEX ON {table} USING {index}")
        accounts.insert(outsider, 11, 3000, table=table)
        notices = notices_of(outsider, f"SELECT gpu_cache_table('{table}')")
        assert ("BRIN" in notices) == (table in ("by_expression", "by_predicate"))
        accounts.insert(outsider, 3001, 6000, table=table)
    reconfigure(BACKGROUND)
    accounts.wait_for_load(conn, "by_btree")
    accounts.wait_for_load(conn, "by_column")
    outsider.execute("VACUUM by_expression")
    accounts.wait_for_load(conn, "by_expression")
    assert "ERROR:  the worker ran my code" not in server.log()
    assert "for later: the worker ran my code" not in server.log()


def test_settings(cluster: Cluster) -> None:
    """Also before the library is loaded, when PostgreSQL takes any value as a placeholder."""
    with cluster.connect() as conn:
        conn.execute("CREATE ROLE outsider LOGIN")
        conn.execute("CREATE DATABASE own OWNER outsider")
        budget = engine(conn).host_memory_budget
        query = "SELECT name, context, setting FROM pg_settings WHERE name LIKE 'gpuagg.%'"
        settings = conn.execute(query).fetchall()
        guarded = [name for name, context, _ in settings if context != "user"]
        assert {name for name, _, _ in settings} - {*guarded} == {"gpuagg.engine", "gpuagg.offload"}

        with cluster.connect(user="outsider", settings=dict.fromkeys(guarded, 1)) as outsider:
            for is_loaded in (False, True):
                for name in guarded:
                    commands = ["ALTER SYSTEM", "ALTER ROLE outsider", "ALTER DATABASE own"]
                    for command in commands + [""] * is_loaded:
                        sqlstate = outcome(outsider, f"{command} SET {name} = 1").sqlstate
                        assert sqlstate in ("42501", "55P02")
                outsider.execute("SELECT gpu_argmin('{1}'::int[])")
            assert outsider.execute(query).fetchall() == settings
        assert engine(conn).host_memory_budget == budget


def test_denied_queries_cache_nothing(
    conn: Connection, outsider: Connection, reconfigure: Reconfigure
) -> None:
    """PostgreSQL plans a query before it checks the privileges."""
    reconfigure(BACKGROUND)
    engine(conn)
    accounts.create(conn, 60_000)
    conn.execute("""
        CREATE VIEW notes AS SELECT note FROM accounts;
        CREATE VIEW total AS SELECT sum(balance) FROM accounts;
        CREATE VIEW branches AS SELECT branch FROM accounts;
        GRANT SELECT (id) ON accounts TO outsider;
        GRANT SELECT ON branches TO outsider""")
    outsider.execute("SET gpuagg.offload = auto")
    for _ in range(3):
        for query in (
            "SELECT sum(balance) FROM accounts",
            "SELECT max(note) FROM notes",
            "TABLE total",
        ):
            for statement in (query, f"EXPLAIN {query}"):
                assert outcome(outsider, statement).sqlstate == "42501"

    def cached_after_permitted_queries() -> list[str] | None:
        outsider.execute("SELECT sum(id) FROM accounts; SELECT sum(branch) FROM branches")
        query = "SELECT array_agg(column_name ORDER BY column_name) FROM gpuagg_cache"
        columns = scalar(conn, query) or []
        return columns if {"branch", "id"} <= set(columns) else None

    assert wait_until(cached_after_permitted_queries, "it is cached") == ["branch", "id"]


def test_idle_sessions_hold_no_memory(start_cluster: StartCluster) -> None:
    """Not in open cursors, nor after an error in the middle of a scan."""
    cluster = start_cluster({**QUIET_SERVER, "gpuagg.host_memory": "32MB", "gpuagg.engine": "cpu"})
    with cluster.connect(settings=ALWAYS) as conn, ExitStack() as stack:
        store_arrays(conn)
        accounts.create_cached(conn, 20_000)
        conn.execute("CREATE TABLE uncached AS TABLE accounts")
        assert argmin(conn) == 1
        used = engine(conn).host_memory_used

        for _ in range(8):
            idle = stack.enter_context(cluster.connect(settings=ALWAYS))
            idle.execute("BEGIN")
            for number, query in enumerate(
                [
                    "SELECT id, count(*) FROM accounts GROUP BY id",
                    "SELECT id, count(DISTINCT note) FROM uncached GROUP BY id",
                    "SELECT * FROM accounts WHERE balance > 5",
                    "SELECT gpu_filter(arr, '=', 0) FROM arrays",
                ]
            ):
                idle.execute(f"DECLARE c{number} CURSOR FOR {query}; FETCH c{number}")
            idle.execute("SAVEPOINT before")
            with pytest.raises(psycopg.errors.InvalidTextRepresentation):
                idle.execute("SELECT sum(note::int) FROM uncached")
            idle.execute("ROLLBACK TO before")
        wait_until(lambda: engine(conn).host_memory_used == used, "the scans are released")

        # None of it is pinned, either.
        conn.execute("SELECT gpu_uncache_table('accounts')")
        conn.execute("ALTER SYSTEM SET gpuagg.host_memory = 0")
        conn.execute("SELECT pg_reload_conf()")
        wait_until(lambda: engine(conn).host_memory_used == 0, "all memory is free")


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="ASan holds on to freed memory")
@pytest.mark.parametrize("rows", [0, 1])
def test_many_small_tables(
    start_cluster: StartCluster, monkeypatch: pytest.MonkeyPatch, rows: int
) -> None:
    """What describes a column takes far more memory than a NULL does."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # The driver's memory would count too.
    budget, tables = 4 * MB, 24
    cluster = start_cluster({**QUIET_SERVER, "gpuagg.host_memory": f"{budget}B"})
    with cluster.connect(settings=ALWAYS) as conn:
        columns = ", ".join(f"c{number} numeric" for number in range(1600))
        conn.execute(f"CREATE TABLE wide ({columns})")
        conn.execute(f"INSERT INTO wide (c0) SELECT 1 LIMIT {rows}")
        accounts.create_cached(conn)

        pid = engine(conn).pid
        before = process_memory(pid, "RssAnon")
        for table in range(tables):
            conn.execute(f"CREATE TABLE wide_{table} AS TABLE wide")
            accounts.cache(conn, f"wide_{table}")
        assert engine(conn).pid == pid
        assert process_memory(pid, "RssAnon") - before < 2 * budget

        # Whoever was displaced can come back.
        accounts.cache(conn)
        assert blocks_read(conn, "SELECT sum(balance) FROM accounts").heap == 0


def test_values_that_collide(outsider: Connection) -> None:
    """Without a secret seed these share one hash, and their load runs into the timeout."""
    odd, word = 0x9E3779B97F4A7C15, 2**64
    outsider.execute("CREATE TABLE flood (value bytea)")
    with outsider.cursor().copy("COPY flood FROM STDIN") as copy:
        for first in range(200_000):
            high, low = divmod((17 * odd % word ^ first) * odd, word)
            copy.write_row([struct.pack("<QQ", first, high ^ low)])
    accounts.cache(outsider, "flood")
    assert scalar(outsider, "SELECT dictionary_entries FROM gpuagg_cache") == 200_000
