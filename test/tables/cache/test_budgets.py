"""The cache keeps within its budgets, and the least recently used data leaves first."""

from collections.abc import Iterator

import pytest

from cluster import Cluster
from processes import process_memory
from support import MB, Connection, StartCluster, engine, scalar, wait_until
from tables import accounts
from tables.accounts import compare, coverage
from tables.cache.background import blocks_fetched_in_background
from tables.observe import blocks_read, notices_of, offloaded_node
from tables.server import ALWAYS, QUIET_SERVER, set_budget

ROWS_PER_MB = MB // 64
TOTALS = "SELECT sum(a), sum(b), sum(c), sum(d), min(e), min(f), max(g), max(h) FROM {}"


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Cluster:
    """A server whose memory no other test has used."""
    return start_cluster({**QUIET_SERVER, "gpuagg.segment_blocks": 32})


@pytest.fixture
def conn(cluster: Cluster) -> Iterator[Connection]:
    with cluster.connect(settings=ALWAYS) as connection:
        yield connection


def create_noise(conn: Connection, table: str, megabytes: int) -> None:
    """Make a table that no encoding shrinks."""
    columns = ", ".join(f"hashint8extended(n, {ord(name)}) AS {name}" for name in "abcdefgh")
    rows = megabytes * ROWS_PER_MB
    conn.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM generate_series(1, {rows}) n")


def test_table_larger_than_the_budget(conn: Connection) -> None:
    set_budget(conn, "host_memory", 12 * MB)
    create_noise(conn, "noise", 16)
    assert "gpuagg.host_memory" in notices_of(conn, "SELECT gpu_cache_table('noise')")
    assert 0.2 < coverage(conn, "noise") < 0.75

    for _ in range(2):
        compare(conn, TOTALS.format("noise"))
        blocks = blocks_read(conn, TOTALS.format("noise"))
        assert blocks.cached > 0 and blocks.heap > 0
        assert engine(conn).host_memory_used <= 12 * MB


def test_segment_larger_than_the_budget(conn: Connection) -> None:
    """The background leaves it alone until there is room."""
    set_budget(conn, "host_memory", 12 * MB)
    conn.execute(
        "CREATE TABLE essays AS SELECT repeat(md5(g::text), 3000) FROM generate_series(1, 180) g"
    )
    assert "gpuagg.host_memory" in notices_of(conn, "SELECT gpu_cache_table('essays')")
    assert blocks_fetched_in_background(conn, "essays") < 3 * accounts.length(conn, "essays")

    set_budget(conn, "host_memory", 128 * MB)
    wait_until(lambda: coverage(conn, "essays") == 1, "the table is cached")


def test_wide_table_loads_in_little_memory(conn: Connection) -> None:
    conn.execute("SET gpuagg.segment_blocks = 1021")
    conn.execute("CREATE TABLE wide AS SELECT g FROM generate_series(1, 200000) g")
    conn.execute("ALTER TABLE wide " + ", ".join(f"ADD c{n} int" for n in range(300)))
    accounts.cache(conn, "wide")
    assert process_memory(conn.info.backend_pid, "VmHWM") < 300 * MB
    query = "SELECT sum(g), count(c299) FROM wide"
    assert conn.execute(query).fetchall() == [(20000100000, 0)]
    assert blocks_read(conn, query).heap == 0


def test_eviction(conn: Connection) -> None:
    set_budget(conn, "host_memory", 22 * MB)
    for table in ("used", "idle", "new"):
        create_noise(conn, table, 7)
    accounts.cache(conn, "used")
    accounts.cache(conn, "idle")
    assert blocks_read(conn, TOTALS.format("used")).heap == 0
    accounts.cache(conn, "new")
    assert (coverage(conn, "used"), coverage(conn, "new")) == (1, 1)
    assert coverage(conn, "idle") < 1
    for table in ("used", "idle", "new"):
        compare(conn, TOTALS.format(table))

    set_budget(conn, "host_memory", 4 * MB)
    wait_until(lambda: engine(conn).host_memory_used <= 4 * MB, "the cache has shrunk")
    assert scalar(conn, "SELECT sum(host_bytes) FROM gpuagg_cache") <= 4 * MB
    compare(conn, TOTALS.format("new"))


def test_groups_larger_than_the_budget(conn: Connection) -> None:
    conn.execute("SET gpuagg.engine = cpu")  # A GPU would have room for them.
    set_budget(conn, "host_memory", 2 * MB)
    create_noise(conn, "noise", 4)
    query = "SELECT a, b, sum(c), sum(d), min(e), max(f) FROM noise GROUP BY a, b"
    compare(conn, f"SELECT count(*), sum(hashtext(s::text)) FROM ({query}) s")
    assert offloaded_node(conn, query)["Fallback Reason"].startswith("out of memory")
    assert engine(conn).host_memory_used <= 2 * MB


def test_heap_rows_spill_within_the_budget(conn: Connection) -> None:
    conn.execute("SET gpuagg.engine = cpu; SET max_parallel_workers_per_gather = 0")
    set_budget(conn, "host_memory", 8 * MB)
    create_noise(conn, "noise", 56)
    pid = engine(conn).pid
    before = process_memory(pid, "VmHWM")
    compare(conn, TOTALS.format("noise"))
    assert blocks_read(conn, TOTALS.format("noise")).cached == 0
    assert process_memory(pid, "VmHWM") - before < 40 * MB  # ASan takes 20 MB of that.

    conn.execute("SET temp_file_limit = '1MB'")
    compare(conn, TOTALS.format("noise"))
    assert "host_memory" in offloaded_node(conn, TOTALS.format("noise"))["Fallback Reason"]


def test_texts_larger_than_the_budget(conn: Connection) -> None:
    """The engine has room for the codes, but the backend not for the texts that it computes."""
    set_budget(conn, "host_memory", 32 * MB)
    conn.execute("CREATE TABLE letters AS SELECT g::text AS name FROM generate_series(1, 3000) g")
    query = "SELECT count(DISTINCT repeat(name, 4000)) FROM letters"
    compare(conn, query)
    assert "needs more than" in offloaded_node(conn, query)["Fallback Reason"]
    conn.execute("SET work_mem = '200MB'")
    assert offloaded_node(conn, query)["Engine"] != "postgres"


def test_table_larger_than_the_device(request: pytest.FixtureRequest, has_gpu: bool) -> None:
    if not has_gpu:
        pytest.skip("needs a GPU")
    conn = request.getfixturevalue("conn")
    conn.execute("SET gpuagg.engine = gpu")
    set_budget(conn, "device_memory", 16 * MB)
    create_noise(conn, "noise", 32)
    accounts.cache(conn, "noise")
    compare(conn, TOTALS.format("noise"))
    node = offloaded_node(conn, TOTALS.format("noise"))
    assert (node["Engine"], node["Heap Blocks"]) == ("gpu", 0)
    assert engine(conn).device_memory_used <= 16 * MB
