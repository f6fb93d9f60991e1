"""What EXPLAIN says about a query on a table."""

import re

from bench.harness.session import Session

_NODE = re.compile(r"Custom Scan \((Gpu\w+)\)")


def why_declined(session: Session, sql: str) -> str | None:
    """Return None for a query that is offloaded."""
    plan = _explain(session, f"EXPLAIN {sql}")
    if _NODE.search(plan):
        return None
    return "; ".join(_values(plan, "Not Offloaded")) or "no reason given"


def what_ran(session: Session, sql: str) -> str:
    """Run the query, and name its gpuagg node, the engine, and any share read from the heap."""
    plan = _explain(session, f"EXPLAIN (ANALYZE, TIMING false) {sql}")
    nodes = _NODE.findall(plan)
    if not nodes:
        return "not offloaded"
    ran = f"{'+'.join(nodes)} on {'+'.join(_values(plan, 'Engine'))}"
    # A GpuScan may stand in for an aggregate that was declined.
    for reason in _values(plan, "Fallback Reason") + _values(plan, "Not Offloaded"):
        ran += f" ({reason})"
    cached, heap = (sum(map(int, _values(plan, f"{kind} Blocks"))) for kind in ("Cached", "Heap"))
    return f"{ran}, {heap / (cached + heap):.0%} from the heap" if heap else ran


def _values(plan: str, label: str) -> list[str]:
    return re.findall(rf"^ *{label}: (.*)", plan, re.MULTILINE)


def _explain(session: Session, sql: str) -> str:
    return "\n".join(line for (line,) in session.run(sql).rows)
