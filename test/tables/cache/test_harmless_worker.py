"""Nobody watches the background worker, so it does no harm, whatever the settings."""

import pytest

from support import Connection, Reconfigure, StartCluster, scalar, wait_until
from tables import accounts
from tables.accounts import ROWS
from tables.cache.background import file_of, vacuum_count, wait_for_visits
from tables.observe import notices_of
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

BLOCK = 8192
# Where a page keeps its checksum, and the bounds of its free space.
CHECKSUM, LOWER = 8, 12
PARALLEL_LOADS = {"gpuagg.segment_blocks": 8, "min_parallel_table_scan_size": 0}


@pytest.mark.parametrize(
    ("setting", "offset"), [("zero_damaged_pages", LOWER), ("ignore_checksum_failure", CHECKSUM)]
)
def test_damaged_page(start_cluster: StartCluster, setting: str, offset: int) -> None:
    """One table's page is all-visible, so a load reads it. A vacuum reads the other's."""
    cluster = start_cluster({**QUIET_SERVER, **PARALLEL_LOADS})
    with cluster.connect() as conn:
        conn.execute(f"ALTER DATABASE postgres SET {setting} = on")
        conn.execute("ALTER DATABASE postgres SET exit_on_error = on")
        for table in ("loaded", "vacuumed"):
            accounts.create_cached(conn, table=table)
        conn.execute("UPDATE vacuumed SET balance = 0")
        accounts.insert(conn, ROWS + 1, 2 * ROWS, table="vacuumed")
        files = [file_of(cluster, conn, table) for table in ("loaded", "vacuumed")]
        has_checksums = scalar(conn, "SHOW data_checksums") == "on"
    cluster.stop()
    if not has_checksums:
        cluster.run_as_server("pg_checksums", "--enable", "--no-sync", str(cluster.data_dir))

    damaged = slice(40 * BLOCK, 41 * BLOCK)
    pages = []
    for file in files:
        contents = bytearray(file.read_bytes())
        contents[damaged.start + offset + 1] ^= 0xFF
        file.write_bytes(contents)
        pages.append(contents[damaged])
    cluster.configure({**BACKGROUND, setting: "on"})
    cluster.start()
    with cluster.connect() as conn:
        wait_for_visits(conn, 8)
        assert accounts.coverage(conn, "loaded") < 1
    cluster.stop()

    assert [file.read_bytes()[damaged] for file in files] == pages
    assert "zeroing out page" not in cluster.log()
    # For each table, but not at each visit.
    assert 2 <= cluster.log().count("for later: invalid page in block 40 ") < 8


@pytest.mark.parametrize(
    "setting",
    [
        "role = outsider",
        "session_authorization = outsider",
        "default_transaction_read_only = on",
        "default_transaction_isolation = serializable",
        "transaction_timeout = 1",
    ],
)
@pytest.mark.usefixtures("outsider")
def test_settings_of_the_database(
    conn: Connection, database: str, reconfigure: Reconfigure, setting: str
) -> None:
    if scalar(conn, "SELECT current_setting(%s, true)", setting.split()[0]) is None:
        pytest.skip("this PostgreSQL lacks the setting")
    # No parallel worker of PostgreSQL can even start within so short a timeout.
    reconfigure({**BACKGROUND, **({} if "timeout" in setting else PARALLEL_LOADS)})
    conn.execute(f"ALTER DATABASE {database} SET {setting}")
    accounts.create(conn)
    assert notices_of(conn, "SELECT gpu_cache_table('accounts')") == ""
    accounts.insert(conn, ROWS + 1, 2 * ROWS)
    wait_until(lambda: accounts.coverage(conn) == 1, "the new rows are vacuumed and loaded")


@pytest.mark.parametrize("truncates", [True, False])
def test_table_shrinks(conn: Connection, reconfigure: Reconfigure, truncates: bool) -> None:
    blocks = accounts.create_cached(conn)
    conn.execute(f"ALTER TABLE accounts SET (vacuum_truncate = {truncates})")
    conn.execute(f"DELETE FROM accounts WHERE id > {ROWS // 10}")
    accounts.check(conn)
    reconfigure(BACKGROUND)
    wait_until(lambda: vacuum_count(conn) > 1, "the worker has vacuumed")
    accounts.wait_for_load(conn)
    assert accounts.length(conn) == pytest.approx(blocks / 10 if truncates else blocks, abs=1)


def test_table_without_autovacuum(conn: Connection, reconfigure: Reconfigure) -> None:
    """Only gpu_cache_table has it vacuumed."""
    reconfigure(BACKGROUND)
    accounts.create_cached(conn)
    conn.execute("ALTER TABLE accounts SET (autovacuum_enabled = off)")
    accounts.insert(conn, ROWS + 1, 2 * ROWS)
    wait_for_visits(conn)
    assert vacuum_count(conn) == 1

    with conn.transaction():
        accounts.cache(conn)
    accounts.wait_for_load(conn)


def test_table_without_index_cleanup(conn: Connection) -> None:
    accounts.create(conn)
    conn.execute("CREATE INDEX by_id ON accounts (id)")
    conn.execute("ALTER TABLE accounts SET (vacuum_index_cleanup = off)")
    conn.execute("DELETE FROM accounts WHERE id <= 1000")
    assert "not all-visible" in notices_of(conn, "SELECT gpu_cache_table('accounts')")
    assert vacuum_count(conn) == 1
    assert scalar(conn, "SELECT reltuples FROM pg_class WHERE relname = 'by_id'") == ROWS


# A subtransaction's stronger lock on a row that its parent has locked makes a multixact.
NEW_MULTIXACT = """
    PERFORM FROM locked FOR SHARE;
    BEGIN PERFORM FROM locked FOR UPDATE; EXCEPTION WHEN OTHERS THEN RAISE; END"""


@pytest.mark.parametrize(
    ("setting", "max_age", "step"),
    [
        ("autovacuum_freeze_max_age", 100_000, "PERFORM pg_current_xact_id()"),
        ("autovacuum_multixact_freeze_max_age", 10_000, NEW_MULTIXACT),
    ],
    ids=["transactions", "multixacts"],
)
def test_no_aggressive_vacuum(
    start_cluster: StartCluster, setting: str, max_age: int, step: str
) -> None:
    """Past 95% of that age, no setting can keep a vacuum from being aggressive."""
    cluster = start_cluster({**QUIET_SERVER, **BACKGROUND, setting: max_age})
    with cluster.connect(settings=ALWAYS) as conn:
        accounts.create_cached(conn)
        conn.execute("CREATE TABLE locked AS SELECT 1")
        conn.execute(
            f"DO $$ BEGIN FOR i IN 1..{max_age * 96 // 100} LOOP {step}; COMMIT; END LOOP; END $$"
        )
        accounts.insert(conn, ROWS + 1, 2 * ROWS)
        wait_for_visits(conn)
        assert "due to be frozen" in notices_of(conn, "SELECT gpu_cache_table('accounts')")
        assert vacuum_count(conn) == 1

        conn.execute("VACUUM FREEZE accounts")
        accounts.insert(conn, 1, ROWS)
        accounts.wait_for_load(conn)
