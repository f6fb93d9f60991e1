"""gpu_cache_table, gpu_uncache_table and the view gpuagg_cache."""

import re

import psycopg
import pytest

from support import (
    Connect,
    Connection,
    Reconfigure,
    StartCluster,
    scalar,
    wait_until,
)
from tables import accounts
from tables.accounts import check, coverage
from tables.observe import blocks_read, notices_of, outcome
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER


def cached_columns(conn: Connection) -> list[str]:
    return [name for (name,) in conn.execute("SELECT column_name FROM gpuagg_cache ORDER BY 1")]


def test_never_vacuumed_table(conn: Connection) -> None:
    accounts.create(conn)
    assert notices_of(conn, "SELECT gpu_cache_table('accounts')") == ""
    assert check(conn).heap == 0


def test_view(conn: Connection) -> None:
    assert cached_columns(conn) == []
    blocks = accounts.create_cached(conn)
    rows = conn.execute(
        "SELECT relation::text, column_name, coverage, host_bytes > 0 FROM gpuagg_cache ORDER BY 2"
    ).fetchall()
    assert rows == [("accounts", name, 1, True) for name in ("balance", "branch", "id", "note")]
    assert scalar(conn, "SELECT bool_and(coalesce(load_progress, 1) = 1) FROM gpuagg_cache")
    # Half of the heap, whose pages are half empty.
    assert scalar(conn, "SELECT sum(host_bytes) FROM gpuagg_cache") < blocks * 8192 / 4

    conn.execute(f"DELETE FROM accounts WHERE id <= {accounts.ROWS // 2}")
    assert coverage(conn) == pytest.approx(check(conn).cached / blocks, abs=0.01)


def test_device_bytes(conn: Connection, each_engine: str, has_gpu: bool) -> None:
    conn.execute(f"SET gpuagg.engine = {each_engine}")
    accounts.create_cached(conn)
    check(conn)
    on_device = scalar(conn, "SELECT sum(device_bytes) FROM gpuagg_cache")
    assert on_device > 0 if each_engine == "gpu" else has_gpu or on_device == 0


def test_chosen_columns(conn: Connection) -> None:
    accounts.create(conn)
    conn.execute("SELECT gpu_cache_table('accounts', '{balance,branch,balance}')")
    assert cached_columns(conn) == ["balance", "branch"]
    assert blocks_read(conn, "SELECT sum(balance) FROM accounts GROUP BY branch").heap == 0
    assert blocks_read(conn, "SELECT * FROM accounts WHERE balance = 7").heap == 0
    assert check(conn).cached == 0


@pytest.mark.parametrize("rows", [0, 1000])
def test_new_choice_replaces_the_old(conn: Connection, rows: int) -> None:
    conn.execute(f"CREATE TABLE t AS SELECT g AS a, g::text AS b FROM generate_series(1, {rows}) g")
    for columns in (["a", "b"], ["a"], ["b"]):
        conn.execute("SELECT gpu_cache_table('t', %s)", [columns])
        assert cached_columns(conn) == columns


def test_columns_it_cannot_hold_are_left_out(conn: Connection) -> None:
    conn.execute(
        "CREATE TABLE places AS SELECT g AS id, point(g, g) FROM generate_series(1, 900) g"
    )
    accounts.cache(conn, "places")
    assert cached_columns(conn) == ["id"]


def test_uncache(conn: Connection) -> None:
    accounts.create_cached(conn)
    for _ in range(2):
        conn.execute("SELECT gpu_uncache_table('accounts')")
        assert cached_columns(conn) == []
        assert check(conn).cached == 0


@pytest.mark.parametrize(
    ("setup", "arguments", "cause"),
    [
        ("CREATE TEMPORARY TABLE t (id int)", "'t'", "temporary"),
        ("CREATE UNLOGGED TABLE t (id int)", "'t'", "unlogged"),
        ("CREATE VIEW t AS SELECT 1 AS id", "'t'", "neither a table"),
        ("CREATE MATERIALIZED VIEW t AS SELECT 1 AS id WITH NO DATA", "'t'", "populated"),
        ("CREATE SEQUENCE t", "'t'", "neither a table"),
        ("SELECT", "'pg_class'", "system|catalog"),
        ("CREATE TABLE t (id int)", "'t', '{missing}'", "missing"),
        ('CREATE TABLE t ("Id" int)', "'t', '{id}'", "letter case"),
        ("CREATE TABLE t (a int, b int)", "'t', ARRAY['a, b']", "element of its own"),
        ("CREATE TABLE t (id int)", "'t', '{ctid}'", "ctid"),
        ("CREATE TABLE t (id int)", "'t', '{id,NULL}'", "null"),
        ("CREATE TABLE t (id int, place point)", "'t', '{place}'", "point"),
        ("SELECT", "4000000000::oid", "4000000000"),
    ],
)
def test_refusal(conn: Connection, setup: str, arguments: str, cause: str) -> None:
    conn.execute(setup)
    result = outcome(conn, f"SELECT gpu_cache_table({arguments})")
    assert result.sqlstate is not None and result.sqlstate[:2] in ("22", "0A", "42")
    assert re.search(cause, result.message, re.IGNORECASE)
    assert cached_columns(conn) == []


def test_only_the_owner_chooses(conn: Connection, connect: Connect) -> None:
    accounts.create(conn)
    conn.execute("CREATE ROLE keeper LOGIN; ALTER TABLE accounts OWNER TO keeper")
    conn.execute("CREATE ROLE guest LOGIN; GRANT ALL ON accounts TO guest")
    keeper, guest = connect("keeper"), connect("guest")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        accounts.cache(guest)
    accounts.cache(keeper)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        guest.execute("SELECT gpu_uncache_table('accounts')")
    assert check(guest).heap == 0
    keeper.execute("SELECT gpu_uncache_table('accounts')")
    assert check(guest).cached == 0


def test_in_a_transaction(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure(BACKGROUND)
    accounts.create(conn, table="unwanted")
    conn.execute("BEGIN; SELECT gpu_cache_table('unwanted'); ROLLBACK")
    conn.execute("BEGIN")
    accounts.create(conn)
    accounts.cache(conn)
    assert check(conn).cached == 0
    conn.execute("COMMIT")
    wait_until(lambda: coverage(conn) == 1, "the load follows the commit")
    assert check(conn).heap == 0
    assert coverage(conn, "unwanted") == 0


def test_partial_coverage_is_reported(conn: Connection, connect: Connect) -> None:
    accounts.create_cached(conn)
    connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    accounts.insert(conn, 1, accounts.ROWS)
    assert re.search("transaction|snapshot", notices_of(conn, "SELECT gpu_cache_table('accounts')"))
    assert 0.4 < coverage(conn) < 0.6


def test_emptied_materialized_view(conn: Connection) -> None:
    conn.execute("CREATE MATERIALIZED VIEW m AS SELECT g FROM generate_series(1, 900) g")
    accounts.cache(conn, "m")
    conn.execute("PREPARE total AS SELECT sum(g) FROM m")
    assert blocks_read(conn, "EXECUTE total").heap == 0
    conn.execute("REFRESH MATERIALIZED VIEW m WITH NO DATA")
    for query in ("EXECUTE total", "SELECT g FROM m WHERE g > 0"):
        assert outcome(conn, query).sqlstate == "55000"


def test_pinned_page(conn: Connection, connect: Connect, database: str) -> None:
    """A vacuum that had to freeze the page would wait for as long as the scan holds it."""
    conn.execute(f"ALTER DATABASE {database} SET vacuum_freeze_table_age = 0")
    conn.execute(f"ALTER DATABASE {database} SET vacuum_freeze_min_age = 0")
    for table in ("accounts", "own"):
        accounts.create(conn, table=table)
    connect().execute("BEGIN; DECLARE slow CURSOR FOR SELECT FROM accounts; FETCH slow")
    accounts.cache(conn)
    assert check(conn).heap < accounts.length(conn) / 4

    conn.execute("SELECT gpu_cache_table(tableoid) FROM own LIMIT 1")
    wait_until(lambda: coverage(conn, "own") == 1, "the load follows the statement")


def test_warning_when_the_library_is_not_preloaded(start_cluster: StartCluster) -> None:
    with start_cluster().connect() as conn:
        accounts.create(conn)
        assert "preload_libraries" in notices_of(conn, "SELECT gpu_cache_table('accounts')")
        conn.execute("SET gpuagg.offload = always")
        assert check(conn).heap == 0


def test_blocks_allocated_ahead(conn: Connection, connect: Connect) -> None:
    """Each of two loaders leaves unused blocks, and only the last one's are at the end."""
    conn.execute("CREATE TABLE t (a int, b text) WITH (autovacuum_enabled = off)")
    rows = "".join(f"{row}\t{'x' * 500}\n" for row in range(9000))
    with conn.cursor().copy("COPY t FROM STDIN") as first:
        first.write(rows)
        with connect().cursor().copy("COPY t FROM STDIN") as second:
            second.write(rows)
    assert not notices_of(conn, "SELECT gpu_cache_table('t')")
    assert blocks_read(conn, "SELECT sum(a) FROM t").heap == 0


def test_frozen_without_wal(start_cluster: StartCluster) -> None:
    minimal = {"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0}
    with start_cluster({**QUIET_SERVER, **minimal}).connect(settings=ALWAYS) as conn:
        with conn.transaction():
            accounts.create(conn, 0)
            with conn.cursor().copy("COPY accounts FROM STDIN (FREEZE)") as copy:
                copy.write("".join(f"{row}\t1\t{row % 9}\told\n" for row in range(6000)))
        accounts.cache(conn)
        assert check(conn).heap == 0
        conn.execute("UPDATE accounts SET balance = 1 WHERE id = 5")
        conn.execute("VACUUM accounts")
        assert check(conn).heap > 0
