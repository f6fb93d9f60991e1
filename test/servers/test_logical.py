"""Logical replication between servers that both cache, and of the choices themselves."""

from collections.abc import Iterator

import pytest

from cluster import Cluster
from servers.choices import cached_columns
from support import Connection, assert_never_crashed, scalar, wait_until
from tables import accounts
from tables.accounts import ROWS, wait_for_load
from tables.observe import outcome
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

SETTINGS = {**QUIET_SERVER, **BACKGROUND, "wal_level": "logical", "wal_retrieve_retry_interval": 20}
ALL_COLUMNS = "balance,branch,id,note"


@pytest.fixture(scope="module")
def servers() -> Iterator[tuple[Cluster, Cluster]]:
    with Cluster(SETTINGS) as publisher, Cluster(SETTINGS) as subscriber:
        yield publisher, subscriber


class Link:
    """Connections to a new database on each side, with the same tables under other OIDs."""

    def __init__(self, host: str, source: Connection, copy: Connection) -> None:
        self.host, self.source, self.copy = host, source, copy
        for conn in (source, copy):
            conn.execute("CREATE EXTENSION gpuagg")
        for table in ("accounts", "other"):
            accounts.create(source, table=table)
        for table in ("other", "accounts"):
            accounts.create(copy, 0, table)
        for conn in (source, copy):
            conn.execute("ALTER TABLE accounts ADD PRIMARY KEY (id)")

    def subscribe(self, tables: str, options: str = "binary = false") -> None:
        self.source.execute(f"CREATE PUBLICATION link FOR {tables}")
        self.copy.execute(
            f"CREATE SUBSCRIPTION link CONNECTION 'host={self.host} dbname=linked'"
            f" PUBLICATION link WITH ({options}, disable_on_error)"
        )
        self._wait_until("bool_and(srsubstate = 'r') FROM pg_subscription_rel")

    def catch_up(self) -> None:
        self.source.execute("INSERT INTO other SELECT max(id) + 1 FROM other")
        self._wait_until(f"max(id) = {scalar(self.source, 'SELECT max(id) FROM other')} FROM other")

    def _wait_until(self, condition: str) -> None:
        def holds() -> bool:
            assert scalar(self.copy, "SELECT subenabled FROM pg_subscription"), "it has failed"
            return scalar(self.copy, f"SELECT {condition}")

        wait_until(holds, condition)

    def assert_same_rows(self) -> None:
        self.catch_up()
        query = accounts.AGGREGATE.format("accounts")
        assert outcome(self.copy, query) == outcome(self.source, query)
        for conn in (self.source, self.copy):
            wait_for_load(conn)

    def assert_chosen(self, columns: dict[str, str]) -> None:
        self.catch_up()
        wait_until(lambda: cached_columns(self.copy, 0) == columns, f"the choices are {columns}")


@pytest.fixture
def link(servers: tuple[Cluster, Cluster]) -> Iterator[Link]:
    publisher, subscriber = servers
    for server in servers:
        server.run("createdb", "linked")
    with (
        publisher.connect("linked", settings=ALWAYS) as source,
        subscriber.connect("linked", settings=ALWAYS) as copy,
    ):
        yield Link(str(publisher.directory), source, copy)
        copy.execute("DROP SUBSCRIPTION link")
    for server in servers:
        print(server.log()[-3000:])
        server.run("dropdb", "--force", "linked")
        assert_never_crashed(server)


def test_each_side_caches_its_rows(link: Link) -> None:
    for conn in (link.source, link.copy):
        accounts.cache(conn)
    link.subscribe("TABLE accounts, other")
    link.assert_same_rows()
    for change in [
        "UPDATE accounts SET balance = -balance, note = 'new' WHERE id % 20 = 0",
        f"DELETE FROM accounts WHERE id > {ROWS // 2}",
        "TRUNCATE accounts; INSERT INTO accounts SELECT * FROM other WHERE id < 3000",
    ]:
        link.source.execute(change)
        link.assert_same_rows()

    link.source.execute("SELECT gpu_uncache_table('accounts'), gpu_cache_table('other')")
    link.assert_chosen({"accounts": ALL_COLUMNS})


@pytest.mark.parametrize("options", ["binary = false", "binary = true"])
def test_all_tables_include_the_choices(link: Link, options: str) -> None:
    accounts.cache(link.source)
    link.subscribe("ALL TABLES", options)
    link.assert_chosen({"accounts": ALL_COLUMNS})
    link.assert_same_rows()

    link.source.execute("SELECT gpu_cache_table('accounts', '{id,note}')")
    link.assert_chosen({"accounts": "id,note"})

    # Both choose the same; then the publisher chooses what the subscriber lacks, and drops it.
    for conn in (link.copy, link.source):
        accounts.cache(conn, "other")
    link.source.execute("CREATE TABLE only_here (a int); SELECT gpu_cache_table('only_here')")
    link.source.execute("DROP TABLE only_here")
    link.source.execute("SELECT gpu_uncache_table('accounts')")
    link.assert_chosen({"other": ALL_COLUMNS})
    link.copy.execute("SELECT gpu_uncache_table('other')")
    link.source.execute("DELETE FROM gpuagg_cached_tables")
    link.assert_chosen({})
