"""What release 0.1 stored works with this build: before and after the update, and from a dump."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from checkout import ROOT
from cluster import Cluster
from install.files import installed_files
from servers.choices import assert_loads_the_same, create_and_choose
from support import Connection, assert_never_crashed, scalar
from tables.observe import explain, walk
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

RELEASE = "54fc87a"
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'gpuagg'"

DEPENDENTS = """
    CREATE TABLE traces AS
    SELECT g AS id, ARRAY[g % 7, g % 5, g % 3] AS samples, int4send(g) AS frame
    FROM generate_series(1, 500) g;
    ALTER TABLE traces ADD total numeric GENERATED ALWAYS AS (gpu_sum(samples)) STORED;
    CREATE INDEX by_argmin ON traces (gpu_argmin(samples));
    CREATE INDEX by_crc ON traces USING hash (gpu_crc(frame));
    CREATE VIEW summary AS
    SELECT gpu_min_by(id, total), gpu_max_by(id, total), sum(gpu_count(samples, '>', 1))
    FROM traces;
    CREATE VIEW largest AS SELECT id, l.* FROM traces, gpu_largest(samples, 2) l WHERE id < 9;
    CREATE VIEW monitor AS SELECT restarts FROM gpuagg_engine;

    CREATE TABLE saved AS TABLE gpuagg_cached_tables;
    CREATE INDEX by_choice ON saved USING hash (choice);
    CREATE VIEW still_chosen AS
    SELECT s.choice::text FROM saved s JOIN gpuagg_cached_tables c ON s.choice = c.choice
    WHERE s.choice::text !~ '^$|dropped' ORDER BY 1"""

VIEWS = ("summary", "largest", "monitor", "still_chosen")
LOOKUPS = {
    "by_argmin": "SELECT sum(id) FROM traces WHERE gpu_argmin(samples) = 2",
    "by_crc": "SELECT sum(id) FROM traces WHERE gpu_crc(frame) = gpu_crc(int4send(7))",
    "by_choice": "SELECT choice::text FROM saved WHERE choice = 'public.accounts'",
}


def answers(conn: Connection) -> list[list[Any]]:
    with conn.transaction():
        conn.execute("SET LOCAL enable_seqscan = off; SET LOCAL gpuagg.offload = off")
        for index, query in LOOKUPS.items():
            assert index in [node.get("Index Name") for node in walk(explain(conn, query)["Plan"])]
        found = [conn.execute(query).fetchall() for query in LOOKUPS.values()]
    return found + [conn.execute(f"TABLE {view}").fetchall() for view in VIEWS]


@pytest.fixture
def release_source(tmp_path: Path) -> Path:
    if not (ROOT / ".git").exists():
        pytest.skip("needs the repository's history")
    source = tmp_path / "release"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=source, check=True)
    return source


def install_release(source: Path, installation: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    options = [f"--jobs={len(os.sched_getaffinity(0))}", "NVCC=", "COPT=-O0 -g0"]
    make = ["make", "--silent", *options, f"PG_CONFIG={installation}", "install"]
    subprocess.run(make, cwd=source, env=environment, check=True, umask=0o022)


def test_from_the_first_release(installation: str, release_source: Path, tmp_path: Path) -> None:
    files = installed_files(installation)
    this_build = {path: shutil.move(path, tmp_path / path.name) for path in files}
    install_release(release_source, installation)

    with Cluster({**QUIET_SERVER, **BACKGROUND}, installation=installation) as cluster:
        with cluster.connect() as conn:
            conn.execute("CREATE EXTENSION gpuagg")
            assert scalar(conn, VERSION) == "0.1"
            create_and_choose(conn)
            conn.execute(DEPENDENTS)
            expected = answers(conn)
            assert all(expected)
        cluster.run("pg_dump", f"--file={tmp_path}/dump", "postgres")
        cluster.stop()
        for path, kept in this_build.items():
            shutil.move(kept, path)
        cluster.start()

        def assert_works(database: str, version: str) -> None:
            with cluster.connect(database, settings=ALWAYS) as conn:
                assert scalar(conn, VERSION) == version
                assert_loads_the_same(conn)
                assert answers(conn) == expected

        assert_works("postgres", "0.1")
        with cluster.connect() as conn:
            conn.execute("ALTER EXTENSION gpuagg UPDATE")
            conn.execute("CREATE DATABASE copy")
        assert_works("postgres", "0.2")
        cluster.run("psql", "-X", "--set=ON_ERROR_STOP=1", f"--file={tmp_path}/dump", "copy")
        assert_works("copy", "0.2")
        assert_never_crashed(cluster)
