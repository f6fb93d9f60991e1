"""A CRC search that would keep a kernel busy for minutes is left to the function."""

from support import Connection, engine, scalar
from tables.observe import offloaded_node


def test_long_records_do_not_hang_the_gpu(conn: Connection, each_engine: str) -> None:
    """The kernel would test each of these windows anew."""
    conn.execute("SELECT set_config('gpuagg.engine', %s, false)", [each_engine])
    conn.execute("CREATE TABLE captures AS SELECT repeat('data', 500000)::bytea AS data")
    pid = engine(conn).pid
    query = "SELECT sum(gpu_crc_count(data, 100000, 'CRC-32', 1, false)) FROM captures"
    assert scalar(conn, query) == 2_000_000 - 100_000 + 1
    assert offloaded_node(conn, query)["Engine"] == ("postgres" if each_engine == "gpu" else "cpu")
    assert engine(conn).pid == pid
