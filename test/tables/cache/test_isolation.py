"""Offloaded queries see what a sequential scan sees, and take unchanged blocks from the cache."""

import psycopg
import pytest

from support import Connect, Connection, scalar
from tables import accounts
from tables.accounts import ROWS, check, check_rows
from tables.observe import executions, offloaded_node

# Each changes this many blocks, and adds none.
WRITES = {
    "insert": ("INSERT INTO accounts VALUES (0, 9, 7, 'new')", 1),
    "update": ("UPDATE accounts SET balance = -7, note = 'new' WHERE id IN (10, 3000)", 2),
    "delete": ("DELETE FROM accounts WHERE id IN (7, 2000, 4000)", 3),
    "merge": (
        """MERGE INTO accounts USING (VALUES (7), (3000)) v(id) ON accounts.id = v.id
           WHEN MATCHED AND v.id = 7 THEN DELETE WHEN MATCHED THEN UPDATE SET branch = 8""",
        2,
    ),
}
UPDATE, UPDATED_BLOCKS = WRITES["update"]


@pytest.fixture
def blocks(conn: Connection, each_engine: str) -> int:
    """Cache the table in several segments, and return its number of blocks."""
    conn.execute(f"SET gpuagg.engine = {each_engine}; SET gpuagg.segment_blocks = 16")
    return accounts.create_cached(conn)


@pytest.fixture
def writer(connect: Connect) -> Connection:
    return connect()


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("write", WRITES)
def test_write(conn: Connection, writer: Connection, blocks: int, write: str, ending: str) -> None:
    statement, changed = WRITES[write]
    assert check(conn) == (blocks, 0)
    writer.execute(f"BEGIN; {statement}")
    assert check(conn) == (blocks - changed, changed)
    writer.execute(ending)
    assert check(conn) == (blocks - changed, changed)

    # The map now looks as it did when the table was loaded.
    writer.execute("VACUUM (INDEX_CLEANUP ON) accounts")
    assert check(conn) == (blocks - changed, changed)
    accounts.cache(conn)
    assert check(conn) == (blocks, 0)


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_prepared_write(conn: Connection, writer: Connection, blocks: int, ending: str) -> None:
    writer.execute(f"BEGIN; {UPDATE}; PREPARE TRANSACTION 'pending'")
    try:
        writer.execute("VACUUM accounts")
        accounts.cache(conn)
        assert check(conn) == (blocks - UPDATED_BLOCKS, UPDATED_BLOCKS)
    finally:
        writer.execute(f"{ending} PREPARED 'pending'")
    assert check(conn) == (blocks - UPDATED_BLOCKS, UPDATED_BLOCKS)


def test_copy(conn: Connection, writer: Connection, blocks: int) -> None:
    with writer.cursor().copy("COPY accounts FROM STDIN") as copy:
        for number in range(1000):
            copy.write_row((ROWS + number + 1, 7, number, "copied"))
    assert check(conn).cached in (blocks - 1, blocks)


def test_row_locks(conn: Connection, writer: Connection, blocks: int) -> None:
    writer.execute("BEGIN; SELECT FROM accounts WHERE id = 7 FOR UPDATE")
    assert check(conn).cached >= blocks - 1


def test_same_places_with_other_rows(conn: Connection, writer: Connection, blocks: int) -> None:
    """No query sees the map while a bit is clear."""
    writer.execute("DELETE FROM accounts WHERE id BETWEEN 1000 AND 2000")
    writer.execute("VACUUM accounts")
    accounts.insert(writer, 11000, 12000, note="new")
    writer.execute("VACUUM accounts")
    changed = scalar(
        writer, "SELECT count(DISTINCT (ctid::text::point)[0]) FROM accounts WHERE note = 'new'"
    )
    assert accounts.length(conn) == blocks
    assert changed <= check(conn).heap <= changed + 2


@pytest.mark.parametrize("looks_between", [False, True])
def test_truncation_by_vacuum_and_regrowth(
    conn: Connection, writer: Connection, blocks: int, looks_between: bool
) -> None:
    writer.execute(f"DELETE FROM accounts WHERE id > {ROWS // 2}")
    writer.execute("VACUUM accounts")
    kept = accounts.length(conn)
    assert kept < blocks
    if looks_between:
        assert check(conn).cached in (kept - 1, kept)
    accounts.insert(writer, 2 * ROWS, 3 * ROWS, note="new")
    writer.execute("VACUUM accounts")
    assert check(conn).cached in (kept - 1, kept)
    accounts.cache(conn)
    assert check(conn).heap == 0


def test_vacuum_down_to_nothing(conn: Connection, writer: Connection, blocks: int) -> None:
    writer.execute("DELETE FROM accounts")
    writer.execute("VACUUM accounts")
    assert accounts.length(conn) == 0
    accounts.insert(writer, 1, ROWS, note="new")
    writer.execute("VACUUM accounts")
    assert check(conn) == (0, blocks)


def test_old_snapshot(conn: Connection, writer: Connection, blocks: int) -> None:
    conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert check(conn) == (blocks, 0)
    writer.execute(UPDATE)
    accounts.insert(writer, ROWS + 1, 2 * ROWS, note="new")
    accounts.cache(writer)
    assert check(conn).cached == blocks - UPDATED_BLOCKS - 1
    assert scalar(conn, "SELECT count(*) FROM accounts WHERE note = 'new'") == 0
    conn.execute("COMMIT")
    assert scalar(conn, "SELECT count(*) FROM accounts WHERE note = 'new'") == ROWS + 2


def test_imported_snapshot(conn: Connection, connect: Connect, blocks: int) -> None:
    exporter, writer = connect(), connect()
    exporter.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    snapshot = scalar(exporter, "SELECT pg_export_snapshot()")
    writer.execute(UPDATE)
    accounts.cache(writer)
    conn.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{snapshot}'")
    exporter.execute("COMMIT")
    assert check(conn) == (blocks - UPDATED_BLOCKS, UPDATED_BLOCKS)
    assert scalar(conn, "SELECT min(balance) FROM accounts") == 0


def test_cursor_outlasts_a_reload(conn: Connection, writer: Connection, blocks: int) -> None:
    query = "SELECT id, note FROM accounts WHERE branch = 0"
    expected = writer.execute(f"{query} ORDER BY id").fetchall()
    before = executions(conn)
    conn.execute(f"BEGIN; DECLARE slow NO SCROLL CURSOR FOR {query}")
    rows = conn.execute("FETCH 5 FROM slow").fetchall()
    writer.execute("UPDATE accounts SET note = 'new' WHERE id % 100 = 0")
    writer.execute("SELECT gpu_uncache_table('accounts')")
    accounts.cache(writer)
    rows += conn.execute("FETCH ALL FROM slow").fetchall()
    conn.execute("COMMIT")
    assert sorted(rows) == expected
    assert {(e.operation, e.fallback_reason) for e in executions(conn) - before} == {
        ("GpuScan", None)
    }


def test_own_writes_and_savepoints(conn: Connection, blocks: int) -> None:
    conn.execute(f"BEGIN; {UPDATE}")
    assert check(conn) == (blocks - 2, 2)
    conn.execute("SAVEPOINT one; DELETE FROM accounts WHERE id = 5000")
    assert check(conn) == (blocks - 3, 3)
    conn.execute("ROLLBACK TO one")
    assert check(conn) == (blocks - 3, 3)
    conn.execute("SAVEPOINT two; TRUNCATE accounts")
    accounts.insert(conn, 1, 10, note="new")
    assert check(conn) == (0, 1)
    conn.execute("ROLLBACK TO two")
    assert check(conn) == (blocks - 3, 3)
    conn.execute("ROLLBACK")
    assert check(conn) == (blocks - 3, 3)


@pytest.mark.parametrize(
    "read",
    [
        "SELECT sum(balance) FROM accounts WHERE branch = {}",
        "SELECT id FROM accounts WHERE branch = {}",
    ],
    ids=["aggregate", "scan"],
)
@pytest.mark.parametrize("reads_first", [True, False])
@pytest.mark.usefixtures("blocks")
def test_serializable_finds_write_skew(
    conn: Connection, writer: Connection, read: str, reads_first: bool
) -> None:
    """Each transaction reads the branch that the other writes."""
    steps = [
        (conn, read.format(1)),
        (writer, read.format(2)),
        (conn, "INSERT INTO accounts VALUES (0, 2, 1, 'new')"),
        (writer, "INSERT INTO accounts VALUES (0, 1, 1, 'new')"),
    ]
    if not reads_first:
        steps = steps[2:] + steps[:2]
    for session in (conn, writer):
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    with pytest.raises(psycopg.errors.SerializationFailure):
        for session, statement in [*steps, (conn, "COMMIT"), (writer, "COMMIT")]:
            session.execute(statement)


def test_serializable_uses_no_cache(conn: Connection, blocks: int) -> None:
    conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    node = offloaded_node(conn, accounts.AGGREGATE.format("accounts"))
    assert (node["Engine"], node["Cached Blocks"]) == ("postgres", 0)
    assert "serializable" in node["Fallback Reason"]
    conn.execute("COMMIT")
    # Such a transaction waits for a snapshot that can have no conflict.
    conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE")
    assert check(conn) == (blocks, 0)


def test_copy_freeze(conn: Connection, blocks: int) -> None:
    """From the second round on, TRUNCATE keeps the file and COPY sets the same bits again."""
    conn.execute("BEGIN")
    for note in ("first", "second"):
        conn.execute("TRUNCATE accounts")
        with conn.cursor().copy("COPY accounts FROM STDIN (FREEZE)") as copy:
            for number in range(ROWS):
                copy.write_row((number, 1, number, note))
        accounts.cache(conn)
        assert check(conn).cached == 0
    conn.execute("COMMIT")
    check(conn)
    accounts.cache(conn)
    assert check(conn).heap == 0


@pytest.mark.parametrize(
    "rewrite",
    [
        "VACUUM FULL accounts",
        "CREATE INDEX by_balance ON accounts (balance); CLUSTER accounts USING by_balance;"
        " DROP INDEX by_balance",
        "TRUNCATE accounts; INSERT INTO accounts SELECT g, 1, g FROM generate_series(1, 9000) g",
        "ALTER TABLE accounts ALTER balance TYPE numeric(12, 2) USING balance / 4.0",
        "ALTER TABLE accounts ALTER branch TYPE int USING branch + 1",
        "ALTER TABLE accounts SET UNLOGGED; UPDATE accounts SET branch = 2 WHERE id < 50;"
        " ALTER TABLE accounts SET LOGGED",
    ],
    ids=["vacuum_full", "cluster", "truncate", "new_type", "same_type", "unlogged"],
)
@pytest.mark.usefixtures("blocks")
def test_rewrite(conn: Connection, writer: Connection, rewrite: str) -> None:
    writer.execute("DELETE FROM accounts WHERE id < 20")
    writer.execute(rewrite)
    writer.execute("VACUUM accounts")
    assert check(conn).cached == 0
    accounts.cache(conn)
    assert check(conn).heap == 0


@pytest.mark.parametrize(
    "change",
    [
        "DROP branch, ADD branch int DEFAULT 3",
        "DROP note, ADD note text",
        "ALTER note TYPE varchar",
        'ALTER note TYPE text COLLATE "en-x-icu"',
        "RENAME id TO spare; ALTER TABLE accounts RENAME branch TO id;"
        " ALTER TABLE accounts RENAME spare TO branch",
    ],
    ids=["default", "null", "binary_compatible", "collation", "swapped_names"],
)
def test_column_change_without_rewrite(
    conn: Connection, writer: Connection, blocks: int, change: str
) -> None:
    check_rows(conn)
    writer.execute(f"ALTER TABLE accounts {change}")
    check(conn)
    accounts.cache(conn)
    assert check(conn) == (blocks, 0)


def test_column_change_rolled_back(conn: Connection, blocks: int) -> None:
    """The column's number is used twice, with different defaults."""
    for default, ending in ((1, "ROLLBACK"), (2, "COMMIT")):
        conn.execute(f"BEGIN; ALTER TABLE accounts ADD fee int DEFAULT {default}")
        accounts.cache(conn)
        assert scalar(conn, "SELECT sum(fee) FROM accounts") == default * ROWS
        conn.execute(ending)
    accounts.cache(conn)
    assert scalar(conn, "SELECT sum(fee) FROM accounts") == 2 * ROWS
    assert check(conn) == (blocks, 0)
