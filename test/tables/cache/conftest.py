"""The fixture of the tests that dump a database."""

from collections.abc import Callable
from pathlib import Path

import pytest

from cluster import Cluster
from support import CreateDatabase


@pytest.fixture
def dump_and_restore(
    server: Cluster, database: str, create_database: CreateDatabase, tmp_path: Path
) -> Callable[[], str]:
    """A function that copies the test's database through pg_dump, and returns the copy's name."""

    def copy() -> str:
        dump, restored = tmp_path / "dump.sql", create_database("template0")
        server.run("pg_dump", f"--file={dump}", database)
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={dump}", restored)
        return restored

    return copy
