"""What a statement returned, and where it ran."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from support import Connection, scalar

Row = tuple[str | None, ...]
Node = dict[str, Any]

OPERATIONS = ("GpuAgg", "GpuScan")
FIRST_USER_OID = 16384


@dataclass(frozen=True)
class Outcome:
    """A statement's rows as the server prints them, or its error."""

    rows: list[Row] = field(default_factory=list)
    types: list[tuple[int, int]] = field(default_factory=list)
    sqlstate: str | None = None
    message: str = field(default="", compare=False)


class Execution(NamedTuple):
    operation: str
    engine: str
    fallback_reason: str | None


class Blocks(NamedTuple):
    cached: int
    heap: int


def outcome(conn: Connection, statement: str) -> Outcome:
    # Below psycopg's cursors, since conversion to Python would hide scales and signs of zero.
    result = conn.pgconn.exec_(statement.encode())
    if result.status == ExecStatus.FATAL_ERROR:
        return _error(result)
    columns = range(result.nfields)
    value = result.get_value
    rows = [
        tuple(None if (text := value(row, c)) is None else text.decode() for c in columns)
        for row in range(result.ntuples)
    ]
    # Types that a test creates have other OIDs in each database.
    return Outcome(rows, [(min(result.ftype(c), FIRST_USER_OID), result.fmod(c)) for c in columns])


def copied_outcome(conn: Connection, query: str, setup: str = "") -> Outcome:
    """Several times faster for many rows. It has no types, and values must not hold controls."""
    result = conn.pgconn.exec_(f"{setup}; COPY ({query}) TO STDOUT".encode())
    rows = []
    if result.status == ExecStatus.COPY_OUT:
        while (line := conn.pgconn.get_copy_data(0))[0] >= 0:
            values = bytes(line[1]).decode()[:-1].split("\t")
            rows.append(tuple(None if v == r"\N" else v.replace(r"\\", "\\") for v in values))
        while following := conn.pgconn.get_result():
            result = following
    return _error(result) if result.status == ExecStatus.FATAL_ERROR else Outcome(rows)


def _error(result: PGresult) -> Outcome:
    sqlstate = result.error_field(DiagnosticField.SQLSTATE) or b"08006"
    return Outcome(sqlstate=sqlstate.decode(), message=result.error_message.decode().strip())


def notices_of(conn: Connection, statement: str) -> str:
    notices = []
    conn.add_notice_handler(
        lambda n: notices.append(f"{n.message_primary} {n.message_detail} {n.message_hint}")
    )
    conn.execute(statement)
    return "\n".join(notices)


def executions(conn: Connection) -> Counter[Execution]:
    """Return the server's counts of table offload. Subtract two to see what ran in between."""
    counts: Counter[Execution] = Counter()
    query = "SELECT operation, engine, fallback_reason, calls FROM gpuagg_stats"
    for operation, engine, reason, calls in conn.execute(query):
        if operation in OPERATIONS:
            counts[Execution(operation, engine, reason)] += calls
    return counts


def explain(conn: Connection, query: str, options: str = "ANALYZE") -> Node:
    return scalar(conn, f"EXPLAIN (FORMAT JSON, {options}) {query}")[0]


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


def offloaded_nodes(explanation: Node) -> list[Node]:
    """Return the GpuAgg and GpuScan nodes of a plan, outermost first."""
    return [n for n in walk(explanation["Plan"]) if n.get("Custom Plan Provider") in OPERATIONS]


def offloaded_node(conn: Connection, query: str) -> Node:
    """Run a query that must be offloaded, and return its outermost such node."""
    explanation = explain(conn, query)
    nodes = offloaded_nodes(explanation)
    assert nodes, f"not offloaded: {explanation.get('Not Offloaded')}"
    return nodes[0]


def blocks_read(conn: Connection, query: str) -> Blocks:
    node = offloaded_node(conn, query)
    assert node["Engine"] != "postgres", node["Fallback Reason"]
    return Blocks(node["Cached Blocks"], node["Heap Blocks"])
