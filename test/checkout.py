"""The source tree, and the programs that only tests build."""

import subprocess
from pathlib import Path

from cluster import PG_CONFIG

ROOT = Path(__file__).resolve().parents[1]


def build(name: str) -> Path:
    """Make the program build/NAME, and return its path."""
    program = f"build/{name}"
    subprocess.run(["make", "--silent", f"PG_CONFIG={PG_CONFIG}", program], cwd=ROOT, check=True)
    return ROOT / program
