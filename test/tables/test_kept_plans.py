"""A plan that was made before its table was cached."""

from support import Connection, Reconfigure, wait_until
from tables import accounts
from tables.observe import Execution, executions
from tables.server import BACKGROUND


def test_its_executions_get_the_table_cached(
    conn: Connection, reconfigure: Reconfigure, each_engine: str
) -> None:
    accounts.create(conn, 60_000)
    conn.execute("VACUUM ANALYZE accounts")
    reconfigure(BACKGROUND)
    conn.execute(f"""
        SET gpuagg.offload = auto; SET gpuagg.engine = {each_engine};
        PREPARE totals AS SELECT branch, sum(balance) FROM accounts GROUP BY branch""")

    def is_offloaded() -> bool:
        before = executions(conn)
        conn.execute("EXECUTE totals")
        return Execution("GpuAgg", each_engine, None) in executions(conn) - before

    assert not is_offloaded()
    wait_until(is_offloaded, "the statement is offloaded")
