"""Finding a table's length raises no error for a page that the query does not need."""

import psycopg
import pytest

from support import StartCluster, engine, scalar, wait_until
from tables import accounts
from tables.accounts import ROWS
from tables.cache.background import file_of
from tables.observe import explain
from tables.server import QUIET_SERVER

BLOCK = 8192
# The high byte of where a page's free space starts.
LOWER = 13


def test_damaged_last_page(start_cluster: StartCluster) -> None:
    cluster = start_cluster(QUIET_SERVER)
    with cluster.connect() as conn:
        accounts.create_cached(conn, 10 * ROWS)
        accounts.insert(conn, 10 * ROWS + 1, 11 * ROWS)
        conn.execute("CREATE INDEX ON accounts (id)")
        file = file_of(cluster, conn, "accounts")
    cluster.stop()
    contents = bytearray(file.read_bytes())
    contents[-BLOCK + LOWER] ^= 0xFF
    file.write_bytes(contents)
    cluster.start()

    with cluster.connect(settings={"enable_seqscan": "off"}) as conn:
        wait_until(lambda: engine(conn).pid, "the engine runs")
        query = f"SELECT count(balance) FROM accounts WHERE id <= {9 * ROWS}"
        assert explain(conn, query)["Not Offloaded"] == "accounts: the table is not loaded yet"
        assert scalar(conn, query) == 9 * ROWS
        with pytest.raises(psycopg.errors.DataCorrupted):
            conn.execute("SELECT count(balance) FROM accounts")
