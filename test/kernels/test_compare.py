"""Each engine and instruction set gives the same results on random jobs."""

import subprocess

from checkout import build


def test_engines_agree(has_gpu: bool) -> None:
    command = [build("compare_kernels"), "500"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok - threads" in done.stdout
    assert ("ok - gpu" in done.stdout) == has_gpu
