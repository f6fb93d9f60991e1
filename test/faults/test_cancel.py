"""Each long phase can be interrupted, and leaves nothing behind. The faults benchmark times it."""

from faults import long_phases
from faults.long_phases import PHASES, interrupt, run_whole
from faults.mixed_load import assert_no_memory_is_held
from support import StartCluster, engine, take_stats
from tables.server import ALWAYS, QUIET_SERVER


def test_each_phase(start_cluster: StartCluster, has_gpu: bool) -> None:
    with start_cluster(QUIET_SERVER).connect(settings=ALWAYS) as conn:
        long_phases.create_tables(conn, 100_000)
        pid = engine(conn).pid
        for phase in PHASES:
            rows, seconds = run_whole(conn, phase)
            delays = [
                interrupt(conn, phase, seconds * share, by_timeout)
                for share, by_timeout in ((0.001, True), (0.3, False), (0.6, True))
            ]
            assert has_gpu or any(delay is not None for delay in delays), phase
            assert run_whole(conn, phase)[0] == rows
        assert {(row.process, row.fallback_reason) for row in take_stats(conn)} == {
            ("engine", None)
        }
        assert engine(conn).pid == pid
        assert_no_memory_is_held(conn)
