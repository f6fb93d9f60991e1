"""All that names the version agrees with gpuagg.control."""

import json
import re
import subprocess

from checkout import ROOT


def test_version_and_pgxn_metadata() -> None:
    script = 'source scripts/lib/version.sh; echo "$version" "$release"'
    version, release = subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split()
    assert re.fullmatch(r"\d+\.\d+\.\d+", release) and release.startswith(version)
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()

    meta = json.loads((ROOT / "META.json.in").read_text())
    required = {"name", "version", "abstract", "maintainer", "license", "provides", "meta-spec"}
    assert meta.keys() >= required
    for key in ("file", "docfile"):
        assert (ROOT / meta["provides"]["gpuagg"][key]).is_file()
