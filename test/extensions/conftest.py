"""Servers with the stand-in extension: one without gpuagg, and one for each order of loading."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import PG_CONFIG, Cluster
from support import Connection, assert_never_crashed
from tables.server import BACKGROUND

SETTINGS = {"autovacuum": "off", "jit": "off", "statement_timeout": "60s"}


@pytest.fixture(scope="package")
def standin(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The name of the module, once it is installed in the tests' copy of PostgreSQL."""
    build = tmp_path_factory.mktemp("build") / "standin"
    shutil.copytree(Path(__file__).parent / "standin", build)
    subprocess.run(["make", "--silent", f"PG_CONFIG={PG_CONFIG}", "install"], cwd=build, check=True)
    return "standin"


def _server(template: Cluster, libraries: str) -> Cluster:
    settings = {**SETTINGS, **BACKGROUND, "shared_preload_libraries": libraries}
    return Cluster(settings, template=template)


@pytest.fixture(scope="package")
def stock_server(template: Cluster, standin: str) -> Iterator[Cluster]:
    with _server(template, standin) as cluster:
        yield cluster


@pytest.fixture(scope="package", params=["gpuagg,{}", "{},gpuagg"], ids=["first", "last"])
def server(request: pytest.FixtureRequest, template: Cluster, standin: str) -> Iterator[Cluster]:
    with _server(template, request.param.format(standin)) as cluster:
        yield cluster


def _in_new_database(cluster: Cluster) -> Iterator[Connection]:
    log_start = len(cluster.log())
    with cluster.connect() as conn:
        conn.execute("DROP DATABASE IF EXISTS test WITH (FORCE)")
        conn.execute("CREATE DATABASE test")
    with cluster.connect("test") as conn:
        yield conn
    assert_never_crashed(cluster, log_start)


@pytest.fixture
def stock(stock_server: Cluster) -> Iterator[Connection]:
    yield from _in_new_database(stock_server)


@pytest.fixture
def conn(server: Cluster) -> Iterator[Connection]:
    for connection in _in_new_database(server):
        connection.execute("CREATE EXTENSION gpuagg; SET gpuagg.engine = cpu")
        yield connection
