"""A lock on the list of chosen tables holds up no query or DDL, and costs no table its cache."""

import pytest

from cluster import Cluster
from support import Connect, Connection, Reconfigure, scalar, wait_until
from tables import accounts
from tables.observe import explain, offloaded_nodes
from tables.server import BACKGROUND

LOCKS = [
    "DROP EXTENSION gpuagg",
    "LOCK gpuagg_cached_tables",
    "LOCK pg_extension",
    "ALTER EXTENSION gpuagg SET SCHEMA elsewhere",
    "DELETE FROM gpuagg_cached_tables",
]


@pytest.mark.parametrize("lock", LOCKS)
def test_nothing_waits(
    conn: Connection, connect: Connect, reconfigure: Reconfigure, lock: str
) -> None:
    conn.execute("CREATE SCHEMA elsewhere; CREATE TABLE unrelated AS SELECT 1 AS a")
    for table in ("dropped", "accounts"):
        accounts.create_cached(conn, table=table)
    holder = connect()
    holder.execute(f"BEGIN; {lock}")

    for session in (conn, connect()):
        session.execute("SET lock_timeout = '5s'")
        assert scalar(session, "SELECT sum(a) FROM unrelated") == 1
        accounts.check_rows(session)
        session.execute("CREATE TABLE other (a int); DROP TABLE other")
    assert accounts.check(conn).heap == 0
    conn.execute("DROP TABLE dropped")

    holder.execute("ROLLBACK")
    reconfigure(BACKGROUND)
    choices = "SELECT array_agg(choice::text) FROM gpuagg_cached_tables"
    wait_until(lambda: scalar(conn, choices) == ["public.accounts"], "the dropped table is gone")


def test_worker_keeps_the_cache(
    server: Cluster, conn: Connection, connect: Connect, reconfigure: Reconfigure
) -> None:
    accounts.create_cached(conn)
    connect().execute("BEGIN; LOCK gpuagg_cached_tables")
    start = len(server.log())
    reconfigure({**BACKGROUND, "log_min_messages": "debug1"})
    started = 'starting background worker process "gpuagg cache worker"'
    wait_until(lambda: server.log()[start:].count(started) > 8, "workers have come and gone")
    assert accounts.check(conn).heap == 0


def test_extension_comes_and_goes(conn: Connection, connect: Connect) -> None:
    """Each session notices at its next statement."""

    def is_offloaded(session: Connection) -> bool:
        return bool(offloaded_nodes(explain(session, "SELECT sum(id) FROM accounts")))

    accounts.create(conn)
    other = connect()
    for command, exists in [("DROP", False), ("CREATE", True)]:
        for end, is_kept in [("ROLLBACK", False), ("COMMIT", True)]:
            conn.execute(f"BEGIN; {command} EXTENSION gpuagg")
            assert [is_offloaded(conn), is_offloaded(other)] == [exists, not exists]
            conn.execute(end)
            assert [is_offloaded(conn), is_offloaded(other)] == [exists == is_kept] * 2
