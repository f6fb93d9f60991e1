"""Only the winners leave the engine, and PostgreSQL does not go through a large dictionary."""

import pytest

from support import MB, Connection, scalar
from tables.accounts import compare
from tables.observe import executions, explain, offloaded_node, offloaded_nodes, outcome

ROWS = 30_000


@pytest.fixture
def pages(conn: Connection, each_engine: str) -> None:
    conn.execute(f"""
        CREATE TABLE pages AS
        SELECT g AS id, g % 2 AS kind, 'https://www.example.org/Page/' || md5(g::text) AS url,
               md5(g::text) COLLATE "en-x-icu" AS title,
               g % 2 * 0.1::float8 AS share
        FROM generate_series(1, {ROWS}) g""")
    conn.execute("SELECT gpu_cache_table('pages')")
    conn.execute(f"SET gpuagg.engine = {each_engine}")


@pytest.mark.usefixtures("pages")
def test_only_winners_come_back(conn: Connection, each_engine: str) -> None:
    for query in [
        "SELECT id FROM pages ORDER BY url",
        "SELECT id FROM pages ORDER BY kind, url DESC",
        "SELECT id FROM pages ORDER BY title DESC",
        "SELECT url FROM pages GROUP BY url ORDER BY count(*), url",
        "SELECT title FROM pages GROUP BY title ORDER BY title",
        "SELECT count(*) FROM pages GROUP BY id * id, url",
        "SELECT id FROM pages ORDER BY kind",
        "SELECT id FROM pages ORDER BY share, id DESC",
        "SELECT id FROM pages GROUP BY id ORDER BY count(*) DESC",
    ]:
        node = offloaded_node(conn, f"{query} LIMIT 10")
        assert node["Engine"] == each_engine, query
        assert 10 <= node["Actual Rows"] < 100, query


@pytest.mark.usefixtures("pages")
def test_text_stays_in_the_engine(conn: Connection, each_engine: str) -> None:
    """Fetching a dictionary costs more than PostgreSQL's plan, so auto would decline these."""
    conn.execute("SET gpuagg.offload = auto")
    by_collation = "SELECT count(*) FROM pages WHERE title > '8'"
    assert "too many distinct" in offloaded_node(conn, by_collation)["Fallback Reason"]
    for query in [
        "SELECT count(*) FROM pages WHERE url > 'https://www.example.org/Page/8'",
        "SELECT count(*) FROM pages WHERE 'https://www.example.org/Page/8' < url",
        "SELECT count(*) FROM pages WHERE lower(url) LIKE '%page/a%' AND title ILIKE '%AB%'",
        "SELECT kind, min(url), max(url) FROM pages GROUP BY 1",
        "SELECT count(DISTINCT upper(title)) FROM pages",
    ]:
        node = offloaded_node(conn, query)
        assert (node["Custom Plan Provider"], node["Engine"]) == ("GpuAgg", each_engine), query

    # PostgreSQL would have to rank every text.
    conn.execute("ANALYZE pages")
    assert not offloaded_nodes(explain(conn, by_collation))
    assert not offloaded_nodes(explain(conn, "SELECT min(url) FROM pages GROUP BY id"))


RESULT_BYTES = """
    SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'gpuagg results'"""
GROUPS = "SELECT url, id, count(*), max(share) FROM pages WHERE id <> {} GROUP BY url, id"


@pytest.mark.usefixtures("pages")
def test_all_results_share_work_mem(conn: Connection, each_engine: str) -> None:
    conn.execute("SET work_mem = '2MB'; SET hash_mem_multiplier = 2; BEGIN")
    before = executions(conn)
    for number in range(8):
        conn.execute(f"DECLARE c{number} CURSOR FOR {GROUPS.format(number)}; FETCH c{number}")
    assert scalar(conn, RESULT_BYTES) < 5 * MB
    rest = outcome(conn, "FETCH ALL c7")
    conn.execute("COMMIT")
    assert executions(conn) - before == {("GpuAgg", each_engine, None): 8}
    conn.execute("SET gpuagg.offload = off")
    assert len(rest.rows) == ROWS - 2
    assert set(rest.rows) < set(outcome(conn, GROUPS.format(7)).rows)


@pytest.mark.usefixtures("pages")
def test_a_result_does_not_reach_the_limit_on_files(conn: Connection) -> None:
    """PostgreSQL's plan reads these groups from the index, with no file at all."""
    conn.execute("CREATE INDEX ON pages (url, id, share)")
    conn.execute("VACUUM ANALYZE pages")
    conn.execute("SET work_mem = '64kB'; SET temp_file_limit = '1MB'")
    assert "temp_file_limit" in offloaded_node(conn, GROUPS.format(0))["Fallback Reason"]


def test_ties_of_a_limit_lie_in_spools(conn: Connection, each_engine: str) -> None:
    conn.execute(
        "CREATE TABLE ties AS SELECT g AS id, g / 10 % 3 AS rank FROM generate_series(1, 450000) g"
    )
    conn.execute("UPDATE ties SET rank = -1 WHERE id % 100000 = 0")
    conn.execute(f"SET gpuagg.engine = {each_engine}; SET work_mem = '64kB'")
    best = "SELECT id FROM ties ORDER BY rank FETCH FIRST {} ROWS WITH TIES"
    for limit in (4, 5):
        assert offloaded_node(conn, best.format(limit))["Engine"] == each_engine
        compare(conn, f"SELECT count(*), sum(id) FROM ({best.format(limit)}) best")

    # The engine cannot tell these ties apart. Their locations would fit, but not with scores.
    conn.execute("SET work_mem = '1MB'; SET hash_mem_multiplier = 2; SET temp_file_limit = '1MB'")
    node = offloaded_node(conn, "SELECT id FROM ties ORDER BY rank, hashint4(id) LIMIT 5")
    assert "temp_file_limit" in node["Fallback Reason"]
