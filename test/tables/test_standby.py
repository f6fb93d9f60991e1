"""A hot standby caches the tables chosen on its primary, and follows replay."""

from collections.abc import Iterator

import psycopg
import pytest

from cluster import Cluster
from support import Connection, StartCluster, assert_never_crashed, scalar, wait_until
from tables import accounts
from tables.accounts import ROWS, check, wait_for_load
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER, alter_system


@pytest.fixture
def primary(start_cluster: StartCluster) -> Cluster:
    return start_cluster(QUIET_SERVER)


@pytest.fixture
def standby(primary: Cluster) -> Iterator[Cluster]:
    with Cluster(BACKGROUND, primary) as cluster:
        yield cluster
        print(cluster.log())
        assert_never_crashed(cluster)


def catch_up(writer: Connection, reader: Connection) -> None:
    # A commit flushes all that came before it.
    position = scalar(writer, "SELECT pg_logical_emit_message(true, 'test', '')")
    replayed = "SELECT pg_last_wal_replay_lsn() > %s"
    wait_until(lambda: scalar(reader, replayed, position), "the standby has caught up")


def test_standby(primary: Cluster, standby: Cluster) -> None:
    with primary.connect() as writer, standby.connect(settings=ALWAYS) as reader:
        blocks = accounts.create_cached(writer)
        catch_up(writer, reader)
        wait_for_load(reader)
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            reader.execute("SELECT gpu_uncache_table('accounts')")

        writer.execute("BEGIN; UPDATE accounts SET note = 'new' WHERE id IN (7, 3000)")
        with primary.connect() as other:
            catch_up(other, reader)
        assert check(reader) == (blocks - 2, 2)

        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        writer.execute("COMMIT")
        catch_up(writer, reader)
        assert check(reader) == (blocks - 2, 2)
        assert scalar(reader, "SELECT count(*) FROM accounts WHERE note = 'new'") == 0
        reader.execute("COMMIT")
        assert scalar(reader, "SELECT count(*) FROM accounts WHERE note = 'new'") == 2

        writer.execute("VACUUM accounts")
        catch_up(writer, reader)
        wait_for_load(reader)

        # With no reload to hide it, a bit that was cleared and set again must not be trusted.
        alter_system(reader, {"gpuagg.background_interval": 0})
        writer.execute(f"DELETE FROM accounts WHERE id > {ROWS // 2} OR id = 100")
        writer.execute("VACUUM accounts")
        accounts.insert(writer, ROWS, 2 * ROWS, note="again")
        writer.execute("VACUUM accounts")
        catch_up(writer, reader)
        assert check(reader).cached >= blocks // 2 - 2

        assert scalar(reader, "SELECT pg_promote()")
        reader.execute("UPDATE accounts SET balance = -7 WHERE id = 1000")
        reader.execute("VACUUM accounts")
        assert check(reader).cached >= blocks // 2 - 3
        accounts.cache(reader)
        assert check(reader).heap == 0
