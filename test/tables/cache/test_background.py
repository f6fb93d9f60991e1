"""The background keeps a chosen table cached as it changes."""

from support import Connect, Connection, Reconfigure, scalar, wait_until
from tables import accounts
from tables.accounts import ROWS, check, wait_for_load
from tables.server import BACKGROUND


def test_appended_rows(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure(BACKGROUND)
    blocks = accounts.create_cached(conn)
    accounts.insert(conn, ROWS + 1, ROWS + ROWS // 20, note="new")
    wait_for_load(conn)
    assert check(conn).cached > blocks


def test_without_background_vacuum(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure({**BACKGROUND, "gpuagg.background_vacuum": "off"})
    for table in ("unvacuumed", "accounts"):
        blocks = accounts.create_cached(conn, table=table)
        accounts.insert(conn, ROWS + 1, 2 * ROWS, table=table)

    # Each reload shows that the background has made a round.
    for note in ("first", "second"):
        conn.execute(f"UPDATE accounts SET note = '{note}' WHERE id % 1000 = 0")
        wait_until(
            lambda: conn.execute("VACUUM accounts") and check(conn).heap == 0, "the reload follows"
        )
    assert check(conn, "unvacuumed").cached == blocks - 1


def test_rewritten_table(conn: Connection, reconfigure: Reconfigure) -> None:
    reconfigure(BACKGROUND)
    accounts.create_cached(conn)
    for rewrite in ("VACUUM FULL accounts", "ALTER TABLE accounts ALTER balance TYPE int"):
        conn.execute(rewrite)
        wait_for_load(conn)
        assert scalar(conn, "SELECT count(*) FROM gpuagg_cache") == 4


def test_a_locked_table_holds_up_no_other(
    conn: Connection, connect: Connect, reconfigure: Reconfigure
) -> None:
    for table in ("locked", "accounts"):
        accounts.create_cached(conn, table=table)
        accounts.insert(conn, ROWS + 1, 2 * ROWS, table=table)
    holder = connect()
    holder.execute("BEGIN; LOCK locked")
    reconfigure(BACKGROUND)
    wait_for_load(conn)
    holder.execute("COMMIT")
    wait_for_load(conn, "locked")
    assert check(conn, "locked").cached == accounts.length(conn, "locked")
