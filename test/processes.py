"""The processes of a server and its engine, as the operating system sees them."""

import os
import signal
from pathlib import Path

from cluster import Cluster
from support import wait_until


def process_status(pid: int) -> dict[str, str]:
    """Return the fields of /proc/PID/status, or none if there is no such process."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def process_memory(pid: int, field: str) -> int:
    """Return a size from /proc/PID/status in bytes, or 0 if there is no such process."""
    return int(process_status(pid).get(field, "0").split()[0]) * 1024


def is_running(pid: int) -> bool:
    return process_status(pid).get("State", "X")[0] not in "XZ"


def parent_of(pid: int) -> int:
    return int(process_status(pid).get("PPid", 0))


def engine_pids(cluster: Cluster) -> list[int]:
    """Find the cluster's engines without starting one: they are the postmaster's grandchildren."""
    parents = {int(path.name): parent_of(int(path.name)) for path in Path("/proc").glob("[0-9]*")}
    postmaster = cluster.postmaster_pid
    assert postmaster is not None
    return [pid for pid, parent in parents.items() if parents.get(parent) == postmaster]


def socket_path(cluster: Cluster) -> Path:
    return cluster.data_dir / "pg_stat_tmp" / "gpuagg.sock"


def end_process(pid: int, how: signal.Signals = signal.SIGKILL) -> None:
    os.kill(pid, how)
    wait_until(lambda: not is_running(pid), "the process is gone")
