"""What the planner chooses, and how EXPLAIN and gpuagg_stats tell it."""

import re

import pytest

from support import Connection
from tables import accounts
from tables.observe import executions, explain, offloaded_node, offloaded_nodes, walk

AGGREGATE = "SELECT branch, sum(balance) FROM accounts WHERE id > 5 GROUP BY branch"
SCAN = "SELECT * FROM accounts WHERE balance = 7"
QUERIES = {"GpuAgg": AGGREGATE, "GpuScan": SCAN}


@pytest.fixture
def blocks(conn: Connection) -> int:
    return accounts.create_cached(conn)


def explain_text(conn: Connection, query: str, options: str) -> str:
    return "\n".join(line for (line,) in conn.execute(f"EXPLAIN ({options}) {query}"))


def chosen(conn: Connection, query: str) -> list[str]:
    nodes = offloaded_nodes(explain(conn, query, "COSTS OFF"))
    return [node["Custom Plan Provider"] for node in nodes[:1]]


@pytest.mark.parametrize("operation", QUERIES)
def test_fields(conn: Connection, blocks: int, each_engine: str, operation: str) -> None:
    conn.execute(f"SET gpuagg.engine = {each_engine}")
    query = QUERIES[operation]
    before = executions(conn)
    planned = explain_text(conn, query, "VERBOSE")
    assert f"Custom Scan ({operation})" in planned
    assert "Engine" not in planned
    assert executions(conn) == before

    node = offloaded_node(conn, query)
    assert executions(conn) - before == {(operation, each_engine, None): 1}
    assert (node["Engine"], node["Cached Blocks"], node["Heap Blocks"]) == (each_engine, blocks, 0)
    assert "Fallback Reason" not in node
    assert all(child["Actual Loops"] == 0 for child in list(walk(node))[1:])

    for options in ("FORMAT TEXT, VERBOSE, BUFFERS", "FORMAT YAML", "FORMAT XML"):
        text = explain_text(conn, query, f"ANALYZE, {options}").replace("-", " ")
        assert all(name in text for name in ("Engine", "Cached Blocks", "Heap Blocks"))


def test_fallback(conn: Connection, blocks: int) -> None:
    before = executions(conn)
    node = offloaded_node(conn, "SELECT sum(balance * 1e15 * id) FROM accounts")
    assert node["Engine"] == "postgres"
    assert node["Fallback Reason"]
    assert executions(conn) - before == {("GpuAgg", "postgres", "error or unsupported value"): 1}
    assert node["Plans"][0]["Actual Loops"] == 1


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT string_agg(note, ',') FROM accounts", "string_agg"),
        ("SELECT count(*) FROM accounts WHERE random() < balance", "random|volatile"),
        ("SELECT count(*) FROM accounts GROUP BY ROLLUP (branch)", "(?i)grouping sets"),
        ("SELECT count(*) FROM accounts TABLESAMPLE SYSTEM (50)", "(?i)sample"),
    ],
)
@pytest.mark.usefixtures("blocks")
def test_reason_for_declining(conn: Connection, query: str, cause: str) -> None:
    reason = explain(conn, query, "COSTS OFF")["Not Offloaded"]
    assert re.search(cause, reason)
    assert f"Not Offloaded: {reason}" in explain_text(conn, query, "ANALYZE")


@pytest.mark.usefixtures("blocks")
def test_no_reason_where_none_is_due(conn: Connection) -> None:
    conn.execute("SET gpuagg.offload = auto; CREATE TABLE plain AS TABLE accounts")
    explain(conn, "SELECT string_agg(note, ',') FROM accounts")
    assert "Not Offloaded" not in explain(conn, "SELECT string_agg(note, ',') FROM plain")
    conn.execute("SET gpuagg.offload = always")
    assert "Not Offloaded" not in explain(conn, AGGREGATE)


@pytest.mark.usefixtures("blocks")
def test_off(conn: Connection) -> None:
    conn.execute("SET gpuagg.offload = off")
    assert chosen(conn, AGGREGATE) == chosen(conn, SCAN) == []


def test_auto_goes_by_cost(conn: Connection) -> None:
    conn.execute("SET gpuagg.offload = auto")
    accounts.create(conn, 100_000)
    conn.execute("CREATE INDEX ON accounts (id)")
    conn.execute("VACUUM ANALYZE accounts")
    assert chosen(conn, SCAN) == []

    accounts.cache(conn)
    assert chosen(conn, AGGREGATE) == ["GpuAgg"]
    assert chosen(conn, SCAN) == ["GpuScan"]
    for by_index in (
        "SELECT * FROM accounts WHERE id = 7",
        "SELECT sum(balance) FROM accounts WHERE id = 7",
        "SELECT max(id) FROM accounts",
    ):
        assert chosen(conn, by_index) == []
    declined = explain(conn, "SELECT sum(balance) FROM accounts WHERE id = 7")
    assert "cheaper" in declined["Not Offloaded"]


def test_offload_takes_the_spellings_of_a_boolean(conn: Connection) -> None:
    for spellings in [("auto", "ON", "true", "yes", "1"), ("off", "False", "no", "0")]:
        for spelling in spellings:
            conn.execute(f"SET gpuagg.offload = {spelling}")
            assert conn.execute("SHOW gpuagg.offload").fetchone() == spellings[:1]


@pytest.mark.usefixtures("blocks")
def test_columns_have_the_names_of_their_own_alias(conn: Connection) -> None:
    query = """
        SELECT (SELECT sum(a) FROM accounts one (a, b) WHERE b > 1),
               (SELECT sum(x) FROM accounts other (x, y) WHERE y > 2)"""
    nodes = offloaded_nodes(explain(conn, query, "COSTS OFF"))
    assert [node["Conditions"] for node in nodes] == [["(b > 1)"], ["(y > 2)"]]
