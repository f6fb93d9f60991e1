"""Long values are read in little memory, and do not keep other columns out of the cache."""

import os
from collections.abc import Iterator

import pytest

from cluster import Cluster
from processes import process_memory
from support import MB, Connection, StartCluster, wait_until
from tables import accounts
from tables.accounts import compare
from tables.cache.background import blocks_fetched_in_background
from tables.observe import blocks_read, notices_of, offloaded_node
from tables.server import ALWAYS, QUIET_SERVER, set_budget

BY_KIND = "SELECT kind, count(*) FROM docs GROUP BY kind ORDER BY kind"
SEARCH = "SELECT count(*) FROM docs WHERE body LIKE '1%'"


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Cluster:
    return start_cluster(QUIET_SERVER)


@pytest.fixture
def conn(cluster: Cluster) -> Iterator[Connection]:
    with cluster.connect(settings=ALWAYS) as connection:
        connection.execute("SET gpuagg.engine = cpu")
        set_budget(connection, "host_memory", 48 * MB)
        yield connection


def create_docs(conn: Connection, has_body: str, body: str = "g || repeat('x', 100000)") -> None:
    """Make 600 blocks. Compression hides how long the bodies are."""
    conn.execute(
        "CREATE TABLE docs (id int, kind int, body text COMPRESSION lz4) WITH (fillfactor = 10)"
    )
    conn.execute(
        f"INSERT INTO docs SELECT g, g % 7, CASE WHEN {has_body} THEN {body} END"
        " FROM generate_series(1, 9000) g"
    )
    conn.execute("VACUUM (FREEZE, ANALYZE) docs")


def coverages(conn: Connection) -> dict[str, float]:
    return dict(conn.execute("SELECT column_name::text, coverage FROM gpuagg_cache").fetchall())


def test_column_larger_than_the_budget(cluster: Cluster, conn: Connection) -> None:
    create_docs(conn, "g % 5 = 0")  # 180 MB
    with cluster.connect(settings=ALWAYS) as loader:
        loader.execute("SET min_parallel_table_scan_size = '1GB'")
        before = process_memory(loader.info.backend_pid, "VmHWM")
        notices = notices_of(loader, "SELECT gpu_cache_table('docs')")
        assert 'no room for column "body"' in notices
        assert "out of memory" in offloaded_node(loader, SEARCH)["Fallback Reason"]
        if "ASAN_OPTIONS" not in os.environ:  # ASan holds on to freed memory.
            assert process_memory(loader.info.backend_pid, "VmHWM") - before < 40 * MB
    assert coverages(conn) == {"id": 1, "kind": 1, "body": 0}
    compare(conn, BY_KIND)
    assert blocks_read(conn, BY_KIND).heap == 0


def test_background_waits_for_more_room(conn: Connection) -> None:
    create_docs(conn, "g % 12 = 0")  # 75 MB
    accounts.cache(conn, "docs")
    assert blocks_fetched_in_background(conn, "docs") < 100
    assert coverages(conn) == {"id": 1, "kind": 1, "body": 0}

    set_budget(conn, "host_memory", 512 * MB)
    wait_until(lambda: accounts.coverage(conn, "docs") == 1, "the column is cached")
    compare(conn, SEARCH)
    assert blocks_read(conn, SEARCH).heap == 0


@pytest.mark.parametrize("workers", [0, 2])
def test_load_starts_over_with_smaller_segments(conn: Connection, workers: int) -> None:
    """The long values come after some segments have been loaded."""
    create_docs(conn, "g BETWEEN 8000 AND 8080")
    conn.execute(f"ALTER TABLE docs SET (parallel_workers = {workers})")
    conn.execute("SET min_parallel_table_scan_size = 0")
    assert "not wholly" not in notices_of(conn, "SELECT gpu_cache_table('docs')")
    for query in (BY_KIND, SEARCH.replace("1%", "80%")):
        compare(conn, query)
        assert blocks_read(conn, query) == (accounts.length(conn, "docs"), 0)


def test_block_too_long_to_hold(conn: Connection) -> None:
    create_docs(conn, "g IN (1, 5000)", "repeat('1', g * 2000)")
    reason = 'column "body" has values that are too long'
    assert offloaded_node(conn, SEARCH)["Fallback Reason"] == reason
    accounts.cache(conn, "docs")
    assert offloaded_node(conn, SEARCH)["Fallback Reason"] == reason
    compare(conn, SEARCH)
    assert blocks_read(conn, BY_KIND).heap == 0

    conn.execute("DELETE FROM docs WHERE id = 5000")
    compare(conn, SEARCH)
    assert blocks_read(conn, SEARCH).heap == 1


@pytest.mark.parametrize(
    "query",
    [
        "SELECT body, count(*) FROM docs GROUP BY body",
        "SELECT CASE WHEN kind > 0 THEN body ELSE 'none' END, max(id) FROM docs GROUP BY 1",
        "SELECT sum(hashtext(body)) FROM docs",
    ],
)
def test_values_come_back_a_few_at_a_time(cluster: Cluster, conn: Connection, query: str) -> None:
    set_budget(conn, "host_memory", 256 * MB)
    create_docs(conn, "g % 12 = 0", "g || repeat('x', 50000 + g)")  # 41 MB
    accounts.cache(conn, "docs")
    with cluster.connect(settings=ALWAYS) as reader:
        before = process_memory(reader.info.backend_pid, "VmHWM")
        assert blocks_read(reader, query).heap == 0
        if "ASAN_OPTIONS" not in os.environ:
            assert process_memory(reader.info.backend_pid, "VmHWM") - before < 32 * MB
    compare(conn, f"SELECT md5(result::text) FROM ({query}) result ORDER BY 1")
