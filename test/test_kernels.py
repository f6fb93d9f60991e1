"""Each engine and instruction set gives the same results on random jobs."""

import subprocess
from pathlib import Path

from cluster import PG_CONFIG

ROOT = Path(__file__).resolve().parent.parent


def test_engines_agree(has_gpu: bool) -> None:
    program = "build/compare_kernels"
    subprocess.run(["make", "--silent", f"PG_CONFIG={PG_CONFIG}", program], cwd=ROOT, check=True)
    done = subprocess.run([program, "500"], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok - threads" in done.stdout
    assert ("ok - gpu" in done.stdout) == has_gpu
