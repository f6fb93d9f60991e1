"""What every installation must do. `python -m install.main_job` tries that of $PG_CONFIG."""

from __future__ import annotations

from cluster import Cluster, pg_config
from stored_arrays import store_arrays, was_resident
from support import Connection, engine
from tables import accounts
from tables.server import QUIET_SERVER


def run_main_job(conn: Connection) -> None:
    """Run a cached table's queries and a function, and check that the engine did the work."""
    conn.execute("CREATE EXTENSION gpuagg")
    store_arrays(conn)
    assert [was_resident(conn), was_resident(conn)] == [False, True]
    conn.execute("SET gpuagg.offload = always")
    blocks = accounts.create_cached(conn)
    assert accounts.check(conn) == (blocks, 0)


if __name__ == "__main__":
    with Cluster(QUIET_SERVER) as cluster, cluster.connect() as connection:
        run_main_job(connection)
        report = engine(connection)
    print(f"gpuagg works in {pg_config('--pkglibdir')}; GPU: {report.device or report.reason}")
