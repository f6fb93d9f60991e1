"""Fixtures that give each test a database of its own on one shared server."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from cluster import Cluster
from support import (
    Connect,
    Connection,
    CreateDatabase,
    Reconfigure,
    assert_never_crashed,
    engine,
    scalar,
)
from tables.server import ALWAYS, QUIET_SERVER, alter_system

_database_numbers = itertools.count()


@pytest.fixture(scope="package")
def server() -> Iterator[Cluster]:
    with Cluster({**QUIET_SERVER, "max_prepared_transactions": 2}) as cluster:
        with cluster.connect("template1") as conn:
            conn.execute("CREATE EXTENSION gpuagg")
            # So that a test can count executions under any role.
            conn.execute("GRANT SELECT ON gpuagg_stats TO PUBLIC")
            conn.execute("GRANT EXECUTE ON FUNCTION gpuagg_stats() TO PUBLIC")
        yield cluster


@pytest.fixture
def create_database(server: Cluster) -> Iterator[CreateDatabase]:
    """A function that makes a database, which lasts as long as the test, and returns its name."""
    log_start = len(server.log())
    names = []

    def create(template: str = "template1", options: str = "") -> str:
        names.append(f"test_{next(_database_numbers)}")
        with server.connect() as conn:
            conn.execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template} {options}")
        return names[-1]

    yield create
    print(server.log()[log_start:])  # pytest shows this only for a test that fails.
    with server.connect() as conn:
        for name in names:
            conn.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    assert_never_crashed(server, log_start)


@pytest.fixture
def database(create_database: CreateDatabase) -> str:
    return create_database()


@pytest.fixture
def connect(server: Cluster, database: str) -> Iterator[Connect]:
    """A function that connects to the test's database, with offload always."""
    with ExitStack() as stack:

        def open_connection(user: str = "postgres") -> Connection:
            conn = server.connect(database, user, ALWAYS)
            stack.callback(conn.close)
            return conn

        yield open_connection


@pytest.fixture
def conn(connect: Connect) -> Connection:
    return connect()


@pytest.fixture
def outsider(conn: Connection, connect: Connect) -> Connection:
    """A connection of an ordinary role, which may create objects in the schema public."""
    if not scalar(conn, "SELECT to_regrole('outsider')"):
        conn.execute("CREATE ROLE outsider LOGIN")
    conn.execute("GRANT CREATE ON SCHEMA public TO outsider")
    return connect("outsider")


@pytest.fixture
def reconfigure(connect: Connect) -> Iterator[Reconfigure]:
    """A function that changes the server's settings. Any ALTER SYSTEM ends with the test."""
    conn = connect()
    yield lambda settings: alter_system(conn, settings)
    conn.execute("ALTER SYSTEM RESET ALL")
    alter_system(conn, {})


@pytest.fixture(scope="package")
def has_gpu(server: Cluster) -> bool:
    with server.connect("template1") as conn:
        return engine(conn).device is not None


@pytest.fixture(params=["cpu", "gpu"])
def each_engine(request: pytest.FixtureRequest, has_gpu: bool) -> str:
    if request.param == "gpu" and not has_gpu:
        pytest.skip("needs a GPU")
    return request.param
