"""The fixture of the tests that change the installed files."""

import subprocess
import tempfile
from collections.abc import Iterator

import pytest

from checkout import ROOT


@pytest.fixture
def installation() -> Iterator[str]:
    """The pg_config of a copy of PostgreSQL and gpuagg that the test may change."""
    with tempfile.TemporaryDirectory(prefix="gpuagg-") as root:
        yield subprocess.check_output([ROOT / "scripts/copy-postgres", root], text=True).strip()
