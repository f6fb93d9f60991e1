"""Throwaway PostgreSQL servers for tests, benchmarks and the demo.

    with Cluster({"gpuagg.host_memory": "64MB"}) as cluster, cluster.connect() as conn:
        conn.execute("CREATE EXTENSION gpuagg")

The binaries are those of $PG_CONFIG, or else of the pg_config on the path. A server listens only on
a Unix socket in its own private directory, so it cannot clash with another, nor be reached by
other users.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import psycopg

if TYPE_CHECKING:
    from typing import Self

Settings = Mapping[str, object]
StopMode = Literal["smart", "fast", "immediate"]

PG_CONFIG = os.environ.get("PG_CONFIG") or "pg_config"
SUPERUSER = "postgres"
PORT = 5432  # Only names the socket file.

# PostgreSQL refuses to run as root.
_SERVER_USER, _SERVER_GROUP = "nobody", "nogroup"
_DROP_ROOT = ["setpriv", f"--reuid={_SERVER_USER}", f"--regid={_SERVER_GROUP}", "--clear-groups"]

# libpq reads these even when given a host, and some would lead it to another server.
for _name in ("PGHOSTADDR", "PGSERVICE"):
    os.environ.pop(_name, None)


@functools.cache
def pg_config(option: str, program: str = PG_CONFIG) -> str:
    """Return what pg_config prints for an option such as "--bindir"."""
    return subprocess.check_output([program, option], text=True).strip()


def _config_lines(settings: Settings) -> str:
    def quote(value: object) -> str:
        return "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"

    return "".join(f"{name} = {quote(value)}\n" for name, value in settings.items())


class Cluster:
    """A new cluster in a temporary directory.

    Given a running primary, it is a streaming standby of that, with its settings. Given another
    installation's pg_config, it runs those binaries. Given a template, a cluster that is stopped,
    it starts as a copy of that, which is far faster than initdb. As a context manager it starts on
    entry, and on exit it stops and deletes its files.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        primary: Cluster | None = None,
        installation: str = PG_CONFIG,
        template: Cluster | None = None,
    ) -> None:
        self.installation = installation
        self.bin_dir = Path(pg_config("--bindir", installation))
        self.directory = Path(tempfile.mkdtemp(prefix="gpuagg-"))
        self.data_dir = self.directory / "data"
        self.log_file = self.directory / "server.log"
        try:
            if os.geteuid() == 0:
                shutil.chown(self.directory, _SERVER_USER, _SERVER_GROUP)
            if primary is not None:
                self._back_up(primary)
            elif template is not None:
                self._run(["cp", "--archive", str(template.data_dir), str(self.data_dir)])
            else:
                self._initialize()
            self.configure(
                {
                    "listen_addresses": "",
                    "unix_socket_directories": self.directory,
                    "port": PORT,
                    "fsync": "off",
                    **(settings or {}),
                }
            )
        except BaseException:
            shutil.rmtree(self.directory)
            raise

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.destroy()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def configure(self, settings: Settings) -> None:
        """Add to postgresql.conf. The settings apply from the next start or reload."""
        with (self.data_dir / "postgresql.conf").open("a") as config:
            config.write(_config_lines(settings))

    def start(self) -> None:
        """Start the server and wait until it accepts connections."""
        self._pg_ctl("start", f"--log={self.log_file}")

    def stop(self, mode: StopMode = "fast") -> None:
        """Stop the server and wait for its exit."""
        self._pg_ctl("stop", f"--mode={mode}")

    def restart(self, mode: StopMode = "fast") -> None:
        self.stop(mode)
        self.start()

    def reload(self) -> None:
        """Ask the server to read its settings again. It does not wait for that."""
        self._pg_ctl("reload")

    def destroy(self) -> None:
        """Stop the server, if it runs, and delete its files."""
        if self.postmaster_pid is not None:
            self.stop("immediate")
        shutil.rmtree(self.directory)

    @property
    def postmaster_pid(self) -> int | None:
        """The postmaster's process id, or None while the server is stopped."""
        try:
            pid = int((self.data_dir / "postmaster.pid").read_text().split("\n", 1)[0])
            os.kill(pid, 0)
        except (FileNotFoundError, ProcessLookupError):
            return None
        return pid

    def log(self) -> str:
        """Return the server's log, over all its runs."""
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def connect(
        self, dbname: str = "postgres", user: str = SUPERUSER, settings: Settings | None = None
    ) -> psycopg.Connection[tuple[Any, ...]]:
        """Open a connection in autocommit mode, with these session settings."""
        conn = psycopg.connect(
            host=str(self.directory),
            port=PORT,
            dbname=dbname,
            user=user,
            options="",
            autocommit=True,
            prepare_threshold=None,
        )
        for name, value in (settings or {}).items():
            conn.execute("SELECT set_config(%s, %s, false)", [name, str(value)])
        return conn

    def environment(self) -> dict[str, str]:
        """Return this process's environment, changed to lead client programs to this server."""
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith("PG")},
            "PG_CONFIG": self.installation,
            "PGHOST": str(self.directory),
            "PGPORT": str(PORT),
            "PGUSER": SUPERUSER,
        }

    def run(self, program: str, *arguments: str) -> str:
        """Run a client program, such as psql or pg_dump, on this server and return its output."""
        return self._run([str(self.bin_dir / program), *arguments])

    def run_as_server(self, program: str, *arguments: str) -> None:
        """Run a program that must own the server's files, such as pg_upgrade."""
        prefix = _DROP_ROOT if os.geteuid() == 0 else []
        # The server's user may have no access to the current directory.
        self._run([*prefix, str(self.bin_dir / program), *arguments], cwd=self.directory)

    def _initialize(self) -> None:
        self.run_as_server(
            "initdb",
            f"--pgdata={self.data_dir}",
            f"--username={SUPERUSER}",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        )

    def _back_up(self, primary: Cluster) -> None:
        self.run_as_server(
            "pg_basebackup",
            f"--pgdata={self.data_dir}",
            f"--host={primary.directory}",
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-manifest",
            "--no-sync",
        )

    def _pg_ctl(self, *arguments: str) -> None:
        self.run_as_server("pg_ctl", f"--pgdata={self.data_dir}", "--wait", *arguments)

    def _run(self, command: Sequence[str], cwd: Path | None = None) -> str:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(
                f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}"
                f"server log:\n{self.log()[-4000:]}"
            )
        return done.stdout
