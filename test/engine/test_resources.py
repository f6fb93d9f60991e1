"""The default budget and threads follow the limits of control groups, here in mock files."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

from checkout import ROOT
from support import MB, Connection, engine

MEMORY, CORES = 64_000 * MB, 32
DISK = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"
V2 = "30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"


def v1(controllers: str, group: str = "/") -> str:
    return f"31 22 0:27 {group} /cg/{controllers} rw - cgroup cgroup rw,{controllers}"


# The mounts, /proc/self/cgroup, the files under /cg, and the memory and cores that follow.
CASES = {
    "no limits": (
        [DISK, V2],
        "0::/a",
        {"a/memory.max": "max", "a/cpu.max": "max 100000"},
        (MEMORY, CORES),
    ),
    "more than the machine has": (
        [V2],
        "0::/a",
        {"a/memory.max": 2 * MEMORY, "a/cpu.max": "6400000 100000"},
        (MEMORY, CORES),
    ),
    "the least of the ancestors": (
        [DISK, V2],
        "0::/a/b:1/c",
        {
            "a/memory.max": 900 * MB,
            "a/cpu.max": "250000 100000",
            "a/b:1/memory.high": 700 * MB,
            "a/b:1/c/memory.max": 800 * MB,
            "a/b:1/c/cpu.max": "400000 100000",
            "a/sibling/memory.max": MB,
        },
        (700 * MB, 3),
    ),
    "a container's namespace": (
        [V2],
        "0::/",
        {"memory.max": 512 * MB, "cpu.max": "5000 100000", "../memory.max": MB},
        (512 * MB, 1),
    ),
    "version 1": (
        [v1("cpuset"), v1("cpu,cpuacct"), v1("memory"), V2],
        "5:cpuset:/other\n4:memory:/m/n\n3:cpu,cpuacct:/c/d\n0::/",
        {
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/m/memory.limit_in_bytes": 300 * MB,
            "memory/other/memory.limit_in_bytes": MB,
            "cpu,cpuacct/c/cpu.cfs_quota_us": 100000,
            "cpu,cpuacct/c/cpu.cfs_period_us": 50000,
            "cpu,cpuacct/c/d/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/c/d/cpu.cfs_period_us": 100000,
        },
        (300 * MB, 2),
    ),
    "a container's mount": (
        [v1("memory", "/docker/12")],
        "4:memory:/docker/12/a",
        {"memory/memory.limit_in_bytes": 300 * MB, "memory/a/memory.limit_in_bytes": 200 * MB},
        (200 * MB, CORES),
    ),
    "another group's mount": (
        [v1("memory", "/docker/1")],
        "4:memory:/docker/12",
        {"memory/memory.limit_in_bytes": MB},
        (MEMORY, CORES),
    ),
    "nonsense": (
        ["", "x - y", V2],
        "\nx\n0:\n0::/",
        {"memory.max": "", "cpu.max": "100000 0"},
        (MEMORY, CORES),
    ),
}


class Resources(ctypes.Structure):
    _fields_ = (("memory", ctypes.c_size_t), ("cores", ctypes.c_int))


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> ctypes.CDLL:
    path = tmp_path_factory.mktemp("resources") / "resources.so"
    options = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-I.", f"-o{path}"]
    subprocess.run(["gcc", *options, "src/engine/resources.c"], cwd=ROOT, check=True)
    return ctypes.CDLL(str(path))


def within_limits(library: ctypes.CDLL, root: Path, memory: int = MEMORY) -> tuple[int, int]:
    resources = Resources(memory, CORES)
    library.apply_cgroup_limits(bytes(root), ctypes.byref(resources))
    return resources.memory, resources.cores


@pytest.mark.parametrize("case", CASES)
def test_limits(library: ctypes.CDLL, tmp_path: Path, case: str) -> None:
    mounts, groups, limits, expected = CASES[case]
    files = {"proc/self/mountinfo": "\n".join(mounts), "proc/self/cgroup": groups}
    for name, text in {**files, **{f"cg/{name}": limits[name] for name in limits}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert within_limits(library, tmp_path) == expected


def test_without_proc(library: ctypes.CDLL, tmp_path: Path) -> None:
    assert within_limits(library, tmp_path) == (MEMORY, CORES)


def test_engine_takes_a_quarter(library: ctypes.CDLL, conn: Connection, has_gpu: bool) -> None:
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    memory, _ = within_limits(library, Path("/"), machine)
    report = engine(conn)
    integrated = report.device_memory_budget if has_gpu else 0
    assert memory // 4 in (report.host_memory_budget, report.host_memory_budget + integrated)


def test_engine_is_not_the_first_victim(conn: Connection) -> None:
    """Under systemd, the OOM killer's choice of the engine would stop the whole server."""
    pids = (engine(conn).pid, conn.info.backend_pid)
    assert len({Path(f"/proc/{pid}/oom_score_adj").read_text() for pid in pids}) == 1
