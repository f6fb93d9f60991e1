"""A server under mixed load, with ways to strike it and to see it recover."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cluster import Cluster
from faults.mixed_load import TOTALS, MixedLoad
from processes import end_process
from support import Connection, engine, take_stats, wait_until
from tables import accounts
from tables.observe import offloaded_node


@dataclass
class Drill:
    cluster: Cluster
    conn: Connection
    load: MixedLoad
    best_engine: str

    def switch(self, fault: str) -> Path:
        return self.cluster.data_dir / "faults" / fault

    @contextmanager
    def fault(self, name: str) -> Iterator[None]:
        self.switch(name).touch()
        yield
        self.switch(name).unlink()

    def engine_pid(self) -> int:
        return wait_until(lambda: engine(self.conn).pid, "an engine runs")

    def end_engine(self, how: signal.Signals = signal.SIGKILL) -> None:
        end_process(self.engine_pid(), how)

    def wait_for_reason(self, reason: str) -> None:
        wait_until(lambda: reason in (engine(self.conn).reason or ""), f"the reason is {reason}")

    def fallbacks(self) -> set[str]:
        return {row.fallback_reason for row in take_stats(self.conn)}

    def assert_runs_on(self, expected: str) -> None:
        """Wait until the cache is back, and all kinds of work run on this engine."""

        def all_kinds_ran() -> bool:
            take_stats(self.conn)
            self.load.wait_for_a_round()
            ran = {(row.operation, row.engine, row.process) for row in take_stats(self.conn)}
            return ran >= {(kind, expected, "engine") for kind in ("GpuAgg", "GpuScan", "gpu_sum")}

        wait_until(all_kinds_ran, f"the load runs on the {expected}")
        wait_until(lambda: accounts.coverage(self.conn, "events") == 1, "the cache is full")
        node = offloaded_node(self.conn, TOTALS)
        assert (node["Engine"], node["Heap Blocks"]) == (expected, 0)
