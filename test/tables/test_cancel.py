"""Each long phase can be interrupted, and leaves nothing behind. The faults benchmark times it."""

from support import Connection, StartCluster, engine, scalar, take_stats
from tables import long_phases
from tables.long_phases import PHASES, interrupt, run_whole
from tables.mixed_load import assert_no_memory_is_held
from tables.observe import offloaded_node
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


def test_long_records_do_not_hang_the_gpu(conn: Connection, each_engine: str) -> None:
    """Testing each of these windows anew would take one kernel minutes."""
    conn.execute("SELECT set_config('gpuagg.engine', %s, false)", [each_engine])
    conn.execute("CREATE TABLE captures AS SELECT repeat('data', 500000)::bytea AS data")
    pid = engine(conn).pid
    query = "SELECT sum(gpu_crc_count(data, 100000, 'CRC-32', 1, false)) FROM captures"
    assert scalar(conn, query) == 2_000_000 - 100_000 + 1
    assert offloaded_node(conn, query)["Engine"] == ("postgres" if each_engine == "gpu" else "cpu")
    assert engine(conn).pid == pid
