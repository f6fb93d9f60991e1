"""Fixtures that give each test servers of its own, with the extension created."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from cluster import Cluster, Settings
from support import Connection, StartCluster, engine

pytest.register_assert_rewrite("stored_arrays", "tables.accounts", "tables.observe")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="kill 100 engines, and hang the GPU")


def _create_extension(cluster: Cluster) -> None:
    with cluster.connect() as conn:
        conn.execute("CREATE EXTENSION gpuagg")


@pytest.fixture(scope="session")
def template() -> Iterator[Cluster]:
    """A cluster as initdb left it."""
    cluster = Cluster()
    yield cluster
    cluster.destroy()


@pytest.fixture
def start_cluster(template: Cluster) -> Iterator[StartCluster]:
    """A function that starts a cluster with the given settings."""
    with ExitStack() as stack:

        def start(settings: Settings | None = None) -> Cluster:
            # The timeout turns a hang into a failure.
            cluster = stack.enter_context(
                Cluster({"statement_timeout": "120s", **(settings or {})}, template=template)
            )
            # pytest shows this only for a test that fails.
            stack.callback(lambda: print(cluster.log()))
            _create_extension(cluster)
            return cluster

        yield start


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Cluster:
    return start_cluster()


@pytest.fixture
def conn(cluster: Cluster) -> Iterator[Connection]:
    with cluster.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def has_gpu(template: Cluster) -> bool:
    with Cluster(template=template) as cluster:
        _create_extension(cluster)
        with cluster.connect() as conn:
            return engine(conn).device is not None


@pytest.fixture(params=["auto", "cpu", "gpu"])
def engine_setting(request: pytest.FixtureRequest, has_gpu: bool) -> str:
    """Each value of gpuagg.engine that works on this host."""
    if request.param == "gpu" and not has_gpu:
        pytest.skip("needs a GPU")
    return request.param
