"""Replay cancels a standby's offloaded queries and its cache worker, and nothing else suffers."""

import itertools
import os
import re
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from cluster import Cluster
from processes import process_status
from servers.replay import catch_up, flush
from support import Connection, assert_never_crashed, engine, scalar, wait_until
from tables import accounts
from tables.accounts import check, wait_for_load
from tables.observe import offloaded_node, outcome
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER, alter_system

# What the primary does, and what the standby then says. Each affects the table's first block.
CONFLICTS = {
    "snapshot": (
        ["DELETE FROM accounts WHERE id = 2", "VACUUM (PROCESS_TOAST false) accounts"],
        "row versions that must be removed",
    ),
    "lock": (["BEGIN; LOCK accounts; COMMIT"], "holding a relation lock"),
    # No snapshot sees an aborted row, so only a pin is in the way of its removal.
    "bufferpin": (
        [
            "BEGIN; UPDATE accounts SET balance = 0 WHERE id = 2; ROLLBACK",
            "VACUUM (PROCESS_TOAST false) accounts",
        ],
        "holding shared buffer pin",
    ),
    "database": ([], "database that must be dropped"),
}

_database_numbers = itertools.count()


@pytest.fixture(scope="module")
def servers() -> Iterator[tuple[Cluster, Cluster]]:
    with (
        Cluster(QUIET_SERVER) as primary,
        Cluster({"max_standby_streaming_delay": 0}, primary) as standby,
    ):
        for database in ("template1", "postgres"):
            with primary.connect(database) as conn:
                conn.execute("CREATE EXTENSION gpuagg")
        yield primary, standby


@dataclass
class Scene:
    """A database with a chosen table, and connections to another database of each server."""

    primary: Cluster
    standby: Cluster
    database: str
    on_primary: Connection
    on_standby: Connection

    def catch_up(self) -> None:
        catch_up(self.on_primary, self.on_standby)

    def read(self) -> Connection:
        return self.standby.connect(self.database, settings=ALWAYS)

    def provoke(self, conflict: str) -> None:
        with self.primary.connect(self.database) as writer:
            for statement in CONFLICTS[conflict][0]:
                writer.execute(statement)
        if conflict == "database":
            self.on_primary.execute(f"DROP DATABASE {self.database} WITH (FORCE)")
        flush(self.on_primary)

    def process_waiting(self, kind: str, event: str) -> int | None:
        query = """SELECT min(pid) FROM pg_stat_activity
                   WHERE (datname, backend_type, wait_event) = (%s, %s, %s)"""
        return scalar(self.on_standby, query, self.database, kind, event)

    def log_of(self, pid: int) -> str:
        return "\n".join(line for line in self.standby.log().splitlines() if f"[{pid}]" in line)

    def assert_recovers(self, conflict: str) -> None:
        self.catch_up()
        if conflict == "database":
            wait_until(lambda: engine(self.on_standby).host_memory_used == 0, "the cache is freed")
            return
        with self.read() as reader:
            wait_for_load(reader)


@pytest.fixture
def scene(servers: tuple[Cluster, Cluster]) -> Iterator[Scene]:
    primary, standby = servers
    database = f"conflict_{next(_database_numbers)}"
    with primary.connect() as on_primary, standby.connect() as on_standby:
        scene = Scene(primary, standby, database, on_primary, on_standby)
        on_primary.execute(f"CREATE DATABASE {database}")
        with primary.connect(database) as writer:
            accounts.create(writer)
            writer.execute("ALTER TABLE accounts ALTER note SET STORAGE EXTERNAL")
            writer.execute("UPDATE accounts SET note = repeat('long', 1000) WHERE id = 1")
            writer.execute("VACUUM (FREEZE, ANALYZE) accounts")
            accounts.cache(writer)
        scene.catch_up()
        alter_system(on_standby, BACKGROUND)
        pid = engine(on_standby).pid
        yield scene
        print(standby.log()[-4000:])
        on_primary.execute(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
        # No scan was left open, which would keep its table.
        scene.assert_recovers("database")
        assert engine(on_standby).pid == pid
    assert_never_crashed(standby)


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_query(scene: Scene, conflict: str) -> None:
    with scene.read() as reader, ThreadPoolExecutor(1) as pool:
        wait_for_load(reader)
        query = "SELECT pg_sleep({}) FROM accounts WHERE id = 2"
        assert offloaded_node(reader, query.format(0))["Engine"] != "postgres"
        running = pool.submit(outcome, reader, query.format(60))
        pid = wait_until(lambda: scene.process_waiting("client backend", "PgSleep"), "it runs")
        scene.provoke(conflict)
        assert running.result().sqlstate
        assert CONFLICTS[conflict][1] in scene.log_of(pid)
        scene.assert_recovers(conflict)
        if conflict != "database":
            assert check(reader).heap == 0


@contextmanager
def worker_held_in_first_block(scene: Scene) -> Iterator[int]:
    """Stop the worker while it waits to detoast, with its snapshot, its lock and a pin."""
    with scene.primary.connect(scene.database) as holder:
        toast = "SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 'accounts'"
        holder.execute(f"BEGIN; REINDEX TABLE {scalar(holder, toast)}")
        scene.catch_up()
        with scene.read() as reader:
            # An execution calls for the load, which takes all chosen columns.
            reader.execute("SELECT sum(id) FROM accounts")
        pid = wait_until(
            lambda: scene.process_waiting("gpuagg cache worker", "relation"), "the worker waits"
        )
        os.kill(pid, signal.SIGSTOP)
        try:
            holder.execute("ROLLBACK")
            holder.close()
            scene.catch_up()
            yield pid
        finally:
            os.kill(pid, signal.SIGCONT)


def has_been_told_to_cancel(stopped: int) -> bool:
    return bool(int(process_status(stopped)["ShdPnd"], 16) >> (signal.SIGUSR1 - 1) & 1)


@pytest.mark.parametrize("conflict", CONFLICTS)
def test_worker(scene: Scene, conflict: str) -> None:
    with worker_held_in_first_block(scene) as pid:
        scene.provoke(conflict)
        wait_until(lambda: has_been_told_to_cancel(pid), "replay has met the conflict")
    scene.assert_recovers(conflict)
    # A slow machine may let the worker's lock timeout come first.
    wait_until(lambda: re.search("with recovery|lock timeout", scene.log_of(pid)), "it says why")
