"""The installed files are replaced under a running server, moved elsewhere, or removed."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from checkout import ROOT
from cluster import Cluster, pg_config
from install.files import installed_files
from install.main_job import run_main_job
from stored_arrays import argmin
from support import Connection, assert_never_crashed, engine, wait_until
from tables import accounts
from tables.observe import offloaded_node
from tables.server import ALWAYS, QUIET_SERVER

OTHER_BUILD = "the engine is from another build of gpuagg: restart the server"


def install_another_build(installation: str) -> None:
    """Change the build's id in the library and the engine, replacing each as dpkg does."""
    (digits,) = re.findall("0x(\\w+)", (ROOT / "build/build_id.c").read_text())
    build_id = int(digits, 16).to_bytes(8, sys.byteorder)
    for name in ("gpuagg.so", "gpuagg_engine"):
        path = Path(pg_config("--pkglibdir", installation), name)
        contents = path.read_bytes()
        assert build_id in contents
        path.unlink()
        path.write_bytes(contents.replace(build_id, bytes(reversed(build_id))))
        path.chmod(0o755)


def assert_postgres_steps_in(conn: Connection) -> None:
    wait_until(lambda: engine(conn).reason == OTHER_BUILD, "the view gives the reason")
    accounts.check_rows(conn)
    assert offloaded_node(conn, accounts.AGGREGATE.format("accounts"))["Engine"] == "postgres"
    assert argmin(conn) == 1
    conn.execute("SET gpuagg.engine = gpu")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=OTHER_BUILD):
        argmin(conn)


@pytest.mark.parametrize("preload", ["session", "shared"])
def test_upgrade_under_a_running_server(installation: str, preload: str) -> None:
    settings = {**QUIET_SERVER, f"{preload}_preload_libraries": "gpuagg"}
    with Cluster(settings, installation=installation) as cluster:
        with cluster.connect() as old:
            run_main_job(old)
            install_another_build(installation)
            assert accounts.check(old).heap == 0
            with cluster.connect(settings=ALWAYS) as new:
                if preload == "shared":
                    assert accounts.check(new).heap == 0
                else:
                    assert_postgres_steps_in(new)

            # The old supervisor now starts the new engine.
            os.kill(engine(old).pid, signal.SIGKILL)
            assert_postgres_steps_in(old)

        cluster.restart()
        with cluster.connect(settings=ALWAYS) as conn:
            accounts.cache(conn)
            assert accounts.check(conn).heap == 0
        assert_never_crashed(cluster)


def test_library_outside_the_installation(installation: str) -> None:
    libraries = Path(pg_config("--pkglibdir", installation))
    elsewhere = libraries / "elsewhere"
    elsewhere.mkdir()
    for path in installed_files(installation):
        if path.suffix == ".control":
            path.write_text(path.read_text().replace("$libdir/", ""))
        elif path.parent == libraries:
            path.rename(elsewhere / path.name)
    settings = {**QUIET_SERVER, "dynamic_library_path": f"$libdir:{elsewhere}"}
    with Cluster(settings, installation=installation) as cluster, cluster.connect() as conn:
        run_main_job(conn)


def test_uninstall(installation: str, tmp_path: Path) -> None:
    assert len(installed_files(installation)) >= 4
    # From an empty folder, which leaves the checkout's build alone.
    make = ["make", f"--file={ROOT / 'Makefile'}", f"PG_CONFIG={installation}", "uninstall"]
    subprocess.run(make, cwd=tmp_path, check=True)
    assert installed_files(installation) == []
