"""What EXPLAIN says about a query on a table."""

import re

from bench.session import Session

_NODE = re.compile(r"Custom Scan \((Gpu\w+)\)")


def is_offloaded(session: Session, sql: str) -> bool:
    return bool(_NODE.search(_explain(session, f"EXPLAIN {sql}")))


def what_ran(session: Session, sql: str) -> str:
    """Run the query, and name its gpuagg node, the engine, and any share read from the heap."""
    plan = _explain(session, f"EXPLAIN (ANALYZE, TIMING false) {sql}")
    nodes = _NODE.findall(plan)
    if not nodes:
        return "not offloaded"
    ran = f"{'+'.join(nodes)} on {'+'.join(re.findall(r'Engine: (.*)', plan))}"
    cached, heap = (
        sum(map(int, re.findall(rf"{source} Blocks: (\d+)", plan))) for source in ("Cached", "Heap")
    )
    return f"{ran}, {heap / (cached + heap):.0%} from the heap" if heap else ran


def _explain(session: Session, sql: str) -> str:
    return "\n".join(line for (line,) in session.run(sql).rows)
