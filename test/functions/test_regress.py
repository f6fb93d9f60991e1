"""The pg_regress schedule, under each engine setting."""

import subprocess
from pathlib import Path

from checkout import ROOT
from cluster import PG_CONFIG, Cluster
from support import assert_never_crashed


def test_schedule_lists_every_file() -> None:
    lines = Path(__file__).with_name("regress_schedule").read_text().splitlines()
    scheduled = {line.removeprefix("test: ") for line in lines if line.startswith("test: ")}
    assert scheduled == {path.stem for path in ROOT.glob("sql/*.sql") if "--" not in path.name}
    assert scheduled == {path.stem for path in ROOT.glob("expected/*.out")}


def test_installcheck(engine_setting: str, template: Cluster, tmp_path: Path) -> None:
    with Cluster(template=template) as cluster:
        done = subprocess.run(
            [
                "make",
                "installcheck",
                f"PG_CONFIG={PG_CONFIG}",
                f"EXTRA_REGRESS_OPTS=--outputdir={tmp_path}",
            ],
            cwd=ROOT,
            env={**cluster.environment(), "PGOPTIONS": f"-c gpuagg.engine={engine_setting}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        diffs = tmp_path / "regression.diffs"
        assert done.returncode == 0, done.stdout + (diffs.read_text() if diffs.exists() else "")
        assert (tmp_path / "results" / "setup.out").exists(), done.stdout
        assert_never_crashed(cluster)
