"""A hot standby caches the tables chosen on its primary, and follows replay."""

from collections.abc import Iterator

import psycopg
import pytest

from cluster import Cluster
from servers.replay import catch_up
from stored_arrays import store_arrays, was_resident
from support import StartCluster, assert_never_crashed, engine, scalar
from tables import accounts
from tables.accounts import ROWS, check, wait_for_load
from tables.observe import blocks_read, explain, offloaded_nodes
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


def test_prepared_statement_takes_up_the_cache(primary: Cluster, standby: Cluster) -> None:
    with primary.connect() as writer, standby.connect() as reader:
        alter_system(reader, {"gpuagg.background_interval": 0})
        blocks = accounts.create_cached(writer, 50_000)
        catch_up(writer, reader)
        reader.execute(f"PREPARE totals AS {accounts.AGGREGATE.format('accounts')}")
        assert not offloaded_nodes(explain(reader, "EXECUTE totals"))
        with standby.connect() as other:
            accounts.cache(other)
        assert blocks_read(reader, "EXECUTE totals") == (blocks, 0)


def test_stored_values(primary: Cluster, standby: Cluster) -> None:
    with primary.connect() as writer, standby.connect() as reader:
        store_arrays(writer)
        catch_up(writer, reader)
        assert [was_resident(reader), was_resident(reader)] == [False, True]
        writer.execute("UPDATE arrays SET arr[5] = -1")
        catch_up(writer, reader)
        assert scalar(reader, "SELECT gpu_argmin(arr) FROM arrays") == 5


def test_promotion_and_a_standby_that_follows(primary: Cluster, standby: Cluster) -> None:
    """Both keep their engine and their cache across the change of timeline."""
    with (
        Cluster({"wal_retrieve_retry_interval": 50}, standby) as follower,
        primary.connect() as writer,
        standby.connect(settings=ALWAYS) as promoted,
        follower.connect(settings=ALWAYS) as reader,
    ):
        blocks = accounts.create_cached(writer)
        catch_up(writer, reader)
        for conn in (promoted, reader):
            wait_for_load(conn)
            alter_system(conn, {"gpuagg.background_interval": 0})
        engines = [engine(conn).pid for conn in (promoted, reader)]

        assert scalar(promoted, "SELECT pg_promote()")
        promoted.execute("UPDATE accounts SET note = 'promoted' WHERE id = 1000")
        promoted.execute("VACUUM accounts")
        catch_up(promoted, reader)
        assert check(promoted) == check(reader) == (blocks - 1, 1)
        assert [engine(conn).pid for conn in (promoted, reader)] == engines

        # Its worker now vacuums, too.
        for conn in (promoted, reader):
            alter_system(conn, BACKGROUND)
        accounts.insert(promoted, ROWS + 1, 2 * ROWS)
        wait_for_load(promoted)
        catch_up(promoted, reader)
        wait_for_load(reader)
        assert_never_crashed(follower)
