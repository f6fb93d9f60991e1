"""Throwaway servers set up for measuring, and what they tell about gpuagg's engine."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from bench.harness.machine import CORES, MEMORY, processor
from bench.harness.session import Session
from cluster import Cluster, Settings

SETTINGS = {
    # PostgreSQL at its best: data in memory, no spills, all cores.
    "shared_buffers": f"{MEMORY // 4 // 2**20}MB",
    "work_mem": "1GB",
    "jit": "off",
    "max_connections": 2 * CORES + 150,
    "max_worker_processes": CORES + 8,
    "max_parallel_workers": CORES,
    "max_parallel_workers_per_gather": CORES - 1,
    # Fast loading, and no background work during a measurement.
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "wal_buffers": "128MB",
    "wal_init_zero": "off",
    "synchronous_commit": "off",
    "max_wal_size": "1TB",
    "checkpoint_timeout": "1d",
    "bgwriter_lru_maxpages": 0,
    "autovacuum": "off",
    "timezone": "UTC",  # As in DuckDB.
}
PRELOAD = {"shared_preload_libraries": "gpuagg"}
OWN_PLANS = {"gpuagg.offload": "off"}


@contextmanager
def server(options: Namespace, settings: Settings | None = None) -> Iterator[Cluster]:
    timeout = {"statement_timeout": f"{options.timeout}s"}
    with Cluster(SETTINGS | timeout | dict(settings or {}) | dict(options.set)) as cluster:
        yield cluster


def start_engine(cluster: Cluster) -> str:
    """Create the extension and start its engine. Return the name of its GPU, or nothing."""
    with Session(cluster) as session:
        session.run("CREATE EXTENSION gpuagg")
        return session.value("SELECT device FROM gpuagg_engine")


def engines(options: Namespace, device: str) -> list[str]:
    """The values of gpuagg.engine to measure, the fastest first."""
    return options.engines or (["gpu", "cpu"] if device else ["cpu"])


def on_engine(cluster: Cluster, engine: str) -> Session:
    return Session(cluster, {"gpuagg.engine": engine})


def on_own_plans(cluster: Cluster, timeout: float) -> Session:
    return Session(cluster, OWN_PLANS | {"statement_timeout": f"{timeout}s"})


def hardware(cluster: Cluster, device: str) -> str:
    with Session(cluster) as session:
        version = session.value("SHOW server_version").split()[0]
    return (
        f"{device or 'No GPU'}; {processor()}, {CORES} cores, {MEMORY / 2**30:.0f} GiB;"
        f" PostgreSQL {version}."
    )


def where_calls_ran(session: Session) -> str:
    """Say where the calls since the last time ran, and reset the counters."""
    ran = session.value("""
        SELECT string_agg(DISTINCT concat(
                   engine, ' in the ', process, CASE WHEN resident_calls > 0 THEN ', resident' END,
                   ' (' || fallback_reason || ')'), '; ')
        FROM gpuagg_stats WHERE calls > 0""")
    session.run("SELECT gpuagg_stats_reset()")
    return ran
