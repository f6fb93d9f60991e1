"""The choices go to another server in each form of dump."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import Cluster
from servers.choices import assert_loads_the_same, cached_columns, create_and_choose
from support import Connection, assert_never_crashed
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

PSQL = ("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1")
RESTORE = ("pg_restore", "--exit-on-error", "--dbname=copy")


@pytest.fixture(scope="module")
def source() -> Iterator[Cluster]:
    with Cluster(QUIET_SERVER) as cluster, cluster.connect() as conn:
        conn.execute("CREATE SCHEMA extensions; CREATE EXTENSION gpuagg SCHEMA extensions")
        conn.execute("SET search_path = public, extensions")
        create_and_choose(conn)
        conn.execute("CREATE ROLE backup LOGIN IN ROLE pg_read_all_data")
        yield cluster


@pytest.fixture(scope="module")
def target() -> Iterator[Cluster]:
    with Cluster({**QUIET_SERVER, **BACKGROUND, "search_path": "public, extensions"}) as cluster:
        yield cluster
        assert_never_crashed(cluster)


@pytest.fixture
def copy(target: Cluster) -> Iterator[Connection]:
    with target.connect() as admin:
        admin.execute("CREATE DATABASE copy")
        with target.connect("copy", settings=ALWAYS) as conn:
            yield conn
        admin.execute("DROP DATABASE copy WITH (FORCE)")


@pytest.mark.parametrize("option", ["--username=backup", "--rows-per-insert=1000"])
def test_plain(source, target, copy, tmp_path: Path, option: str) -> None:
    source.run("pg_dump", option, f"--file={tmp_path}/dump", "postgres")
    target.run(*PSQL, f"--file={tmp_path}/dump", "copy")
    assert_loads_the_same(copy)


def test_custom_and_again_over_the_copy(source, target, copy, tmp_path: Path) -> None:
    source.run("pg_dump", "--format=custom", f"--file={tmp_path}/dump", "postgres")
    for option in ("--single-transaction", "--clean"):
        target.run(*RESTORE, option, f"{tmp_path}/dump")
        assert_loads_the_same(copy)


def test_parallel(source, target, copy, tmp_path: Path) -> None:
    source.run("pg_dump", "--format=directory", "--jobs=3", f"--file={tmp_path}/dump", "postgres")
    target.run(*RESTORE, "--jobs=3", f"{tmp_path}/dump")
    assert_loads_the_same(copy)


def test_without_some_tables(source, target, copy, tmp_path: Path) -> None:
    left_out = [f"--exclude-table={name}" for name in ("accounts", "totals", "renamed")]
    source.run("pg_dump", *left_out, '-N"Odd.schema"', f"--file={tmp_path}/dump", "postgres")
    target.run(*PSQL, f"--file={tmp_path}/dump", "copy")
    assert cached_columns(copy, 0) == {"low": "value", "high": "value"}
