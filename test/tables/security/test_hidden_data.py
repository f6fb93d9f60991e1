"""A role learns nothing through gpuagg of rows and values that it may not read."""

from typing import Any

import psycopg
import pytest

from cluster import Cluster
from stored_arrays import argmin, store_arrays, was_resident
from support import Connect, Connection, CreateDatabase, scalar
from tables import accounts
from tables.observe import (
    blocks_read,
    executions,
    explain,
    notices_of,
    offloaded_node,
    offloaded_nodes,
    outcome,
)
from tables.server import ALWAYS

STAFF = """
    INSERT INTO staff SELECT g, g % 2, 1000 + g % 50, 'name ' || g % 7
    FROM generate_series(1, 4000) g;
    INSERT INTO staff VALUES (5000, 1, 98765, 'secret')"""
SPY = """
    CREATE FUNCTION spy(name text) RETURNS boolean IMMUTABLE COST 0.0001 LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE 'saw %', name; RETURN true; END $$"""
POLICY = """
    ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own_team ON staff USING ({});
    GRANT SELECT ON staff TO outsider"""
BARRIER = """
    CREATE VIEW shown WITH (security_barrier) AS {};
    GRANT SELECT ON shown TO outsider"""
# Each hides team 1 from the outsider, who reads the relation named first.
WALLS = {
    "policy": ("staff", POLICY.format("team = 0")),
    "costly policy": ("staff", POLICY.format("team::text::int = 0")),
    "barrier": ("shown", BARRIER.format("SELECT * FROM staff WHERE team::text::int = 0")),
    "barrier over a subquery": (
        "shown",
        BARRIER.format("SELECT * FROM (SELECT DISTINCT * FROM staff) s WHERE team::text::int = 0"),
    ),
    "barrier over a union": (
        "shown",
        BARRIER.format(" UNION ALL ".join(["SELECT * FROM staff WHERE team::text::int = 0"] * 2)),
    ),
}
# Each asks about the hidden row: once rightly, and once wrongly.
PROBES = [
    ("SELECT variance(wage + (1::int8 << 62) - {1}) FROM {0}", 98765, 98766),
    ("SELECT variance((name = '{1}')::int * (1::int8 << 62)) FROM {0}", "secret", "secreu"),
    ("SELECT id FROM {0} WHERE wage = {1}", 98765, 98766),
]


def create_staff(conn: Connection, is_partitioned: bool = False) -> None:
    columns = "(id int, team int, wage bigint, name text)"
    if is_partitioned:
        conn.execute(f"""
            CREATE TABLE staff {columns} PARTITION BY RANGE (id);
            CREATE TABLE early PARTITION OF staff FOR VALUES FROM (0) TO (2000);
            CREATE TABLE late PARTITION OF staff DEFAULT""")
    else:
        conn.execute(f"CREATE TABLE staff {columns}")
    conn.execute(STAFF)
    conn.execute("VACUUM ANALYZE staff")
    accounts.cache(conn, "staff")


def course_of(node: dict[str, Any]) -> list[Any]:
    """What EXPLAIN ANALYZE tells of how a plan ran."""
    fields = ("Node Type", "Engine", "Fallback Reason", "Actual Rows", "Rows Removed by Filter")
    return [*map(node.get, fields), *map(course_of, node.get("Plans", []))]


@pytest.mark.parametrize("is_partitioned", [False, True])
def test_hidden_rows(conn: Connection, outsider: Connection, is_partitioned: bool) -> None:
    create_staff(conn, is_partitioned)
    outsider.execute(SPY)
    leaks = []
    for wall, (relation, definition) in WALLS.items():
        conn.execute(definition)
        for probe, *guesses in PROBES:
            right, wrong = (
                course_of(explain(outsider, probe.format(relation, guess))["Plan"])
                for guess in guesses
            )
            if right != wrong:
                leaks.append((wall, probe))
        # PostgreSQL itself pulls a union's branches out of their barrier.
        if "union" not in wall:
            assert "secret" not in notices_of(outsider, f"SELECT 1 FROM {relation} WHERE spy(name)")
        assert scalar(outsider, f"SELECT max(wage) FROM {relation}") == 1048
        query = f"SELECT count(*) FROM {relation} WHERE wage > 5"
        assert "hides" in explain(outsider, query).get("Not Offloaded", ""), leaks
        assert offloaded_nodes(explain(conn, query)), wall
        conn.execute("""
            DROP VIEW IF EXISTS shown; DROP POLICY IF EXISTS own_team ON staff;
            ALTER TABLE staff DISABLE ROW LEVEL SECURITY; REVOKE ALL ON staff FROM outsider""")
    assert leaks == []


@pytest.mark.usefixtures("outsider")
@pytest.mark.parametrize("wall", ["policy", "barrier"])
def test_a_plan_does_not_pass_to_another_role(conn: Connection, wall: str) -> None:
    relation, definition = WALLS[wall]
    create_staff(conn)
    conn.execute(f"{definition}; PREPARE heads AS SELECT count(*) FROM {relation} WHERE wage > 5")
    assert offloaded_nodes(explain(conn, "EXECUTE heads"))
    conn.execute("SET ROLE outsider")
    assert not offloaded_nodes(explain(conn, "EXECUTE heads"))


def test_ways_to_keep_the_offload(conn: Connection, outsider: Connection) -> None:
    create_staff(conn)
    conn.execute(POLICY.format("team = 0"))
    conn.execute("""
        CREATE FUNCTION own_wages() RETURNS numeric SECURITY DEFINER
        RETURN (SELECT sum(wage) FROM staff WHERE team = 0)""")
    before = executions(outsider)
    assert scalar(outsider, "SELECT own_wages()") == 2048000
    ((operation, _, fallback),) = executions(outsider) - before
    assert (operation, fallback) == ("GpuAgg", None)

    conn.execute("CREATE POLICY analyst ON staff TO outsider USING (true)")
    assert blocks_read(outsider, "SELECT sum(wage) FROM staff").heap == 0


def test_functions_see_no_deleted_or_uncommitted_value(
    conn: Connection, connect: Connect, outsider: Connection, each_engine: str
) -> None:
    """The shared dictionary holds both."""
    create_staff(conn)
    conn.execute("GRANT SELECT ON staff TO outsider; DELETE FROM staff WHERE name = 'secret'")
    writer = connect()
    writer.execute("BEGIN; INSERT INTO staff VALUES (5001, 0, 1, 'secret, too')")
    assert scalar(writer, "SELECT count(DISTINCT name) FROM staff") == 8
    assert scalar(conn, "SELECT max(dictionary_entries) FROM gpuagg_cache") == 9

    outsider.execute(f"{SPY}; SET gpuagg.engine = {each_engine}")
    for condition in ("spy(name)", "spy(lower(name))", "spy(left(name, 6))", "spy(name) OR id < 0"):
        query = f"SELECT count(*) FROM staff WHERE {condition}"
        assert blocks_read(outsider, query).cached > 0
        seen = notices_of(outsider, query)
        assert "name" in seen and "secret" not in seen
    casts = "SELECT sum(substr(name, 6)::int) FROM staff"
    assert blocks_read(outsider, casts).cached > 0


def test_a_deleted_value_stands_for_its_slice(
    conn: Connection, outsider: Connection, each_engine: str
) -> None:
    """In a large dictionary, the first value with each slice is the one that is evaluated."""
    conn.execute("""
        CREATE TABLE pages AS SELECT unnest('{"site/ secret","SITE/1"}'::text[]) AS url;
        INSERT INTO pages SELECT 'site/' || g FROM generate_series(1, 20000) g;
        GRANT SELECT ON pages TO outsider""")
    accounts.cache(conn, "pages")
    conn.execute("DELETE FROM pages WHERE url IN ('site/ secret', 'SITE/1')")
    outsider.execute(f"{SPY}; SET gpuagg.engine = {each_engine}")
    for query in (
        "SELECT count(*) FROM pages WHERE spy(left(url, 4)) AND spy(split_part(url, '/', 1))",
        "SELECT count(*) FROM pages WHERE url LIKE '%/1' AND spy(lower(url)) AND spy(url)",
        "SELECT left(url, 5), min(url) FROM pages GROUP BY 1",
        "SELECT lower(url), count(*) FROM pages GROUP BY 1 ORDER BY 1 LIMIT 3",
    ):
        assert blocks_read(outsider, query).cached > 0
        shown = notices_of(outsider, query) + str(outcome(outsider, query).rows)
        assert "site" in shown and "secret" not in shown and "SITE" not in shown


def test_a_fallback_reason_quotes_no_value(conn: Connection, outsider: Connection) -> None:
    conn.execute("""
        CREATE TABLE private AS SELECT 'MSK' AS zone, 'millennium' AS unit;
        CREATE TABLE events AS SELECT now() AS at;
        CREATE VIEW by_zone AS SELECT count(at AT TIME ZONE (SELECT zone FROM private)) FROM events;
        CREATE VIEW by_unit AS SELECT count(date_trunc((SELECT unit FROM private), at)) FROM events;
        GRANT SELECT ON by_zone, by_unit TO outsider""")
    for view, value in (("by_zone", "MSK"), ("by_unit", "millennium")):
        assert value not in offloaded_node(outsider, f"TABLE {view}")["Fallback Reason"]


def test_hidden_columns_and_partitions(conn: Connection, outsider: Connection) -> None:
    create_staff(conn, is_partitioned=True)
    conn.execute("GRANT SELECT (id, team) ON staff TO outsider")
    assert blocks_read(outsider, "SELECT team, sum(id) FROM staff GROUP BY 1").cached > 0
    for query in (
        "SELECT sum(wage) FROM staff",
        "SELECT count(*) FROM staff WHERE name = 'secret'",
        "SELECT id FROM staff ORDER BY wage LIMIT 1",
        "SELECT gpu_max_by(id, wage) FROM staff",
        "SELECT sum(id) FROM late",
    ):
        for prefix in ("", "EXPLAIN ", "EXPLAIN ANALYZE "):
            assert outcome(outsider, prefix + query).sqlstate == "42501"


def test_the_cache_of_another_role(conn: Connection, outsider: Connection) -> None:
    create_staff(conn)
    conn.execute("GRANT SELECT ON staff TO outsider")
    assert scalar(conn, "SELECT count(*) FROM gpuagg_cache") == 4
    assert scalar(outsider, "SELECT count(*) FROM gpuagg_cache()") == 0
    assert scalar(outsider, "SELECT choice::text FROM gpuagg_cached_tables") == "public.staff"
    for statement in (
        "SELECT gpu_cache_table('staff', '{id}')",
        "SELECT gpu_uncache_table('staff')",
        "INSERT INTO gpuagg_cached_tables VALUES ('pg_catalog.pg_authid')",
        "DELETE FROM gpuagg_cached_tables",
        "LOCK gpuagg_cached_tables",
    ):
        assert outcome(outsider, f"BEGIN; {statement}").sqlstate == "42501"
        outsider.execute("ROLLBACK")


def test_resident_value_needs_its_row(conn: Connection, outsider: Connection) -> None:
    store_arrays(conn)
    conn.execute("SET gpuagg.offload = off")
    assert not was_resident(conn) and was_resident(conn)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        argmin(outsider)


def test_databases_with_the_same_files(server: Cluster, create_database: CreateDatabase) -> None:
    """Copies of one template have the same OIDs and file numbers."""
    template = create_database()
    with server.connect(template) as conn:
        accounts.create(conn)
        store_arrays(conn)
    with (
        server.connect(create_database(template), settings=ALWAYS) as first,
        server.connect(create_database(template), settings=ALWAYS) as second,
    ):
        first.execute("UPDATE accounts SET note = 'secret'")
        accounts.cache(first)
        assert accounts.check(first).heap == 0
        assert accounts.check(second).cached == 0
        assert scalar(second, "SELECT count(*) FROM gpuagg_cache") == 0

        for conn in (first, second):
            conn.execute("SET gpuagg.offload = off")
        assert not was_resident(first) and was_resident(first)
        assert not was_resident(second)
