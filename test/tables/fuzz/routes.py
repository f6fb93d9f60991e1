"""Where a statement ran, and why if that was not the engine."""

from __future__ import annotations

import re
from collections import Counter

from support import Connection
from tables.fuzz.report import OFFLOADED, PARTLY_OFFLOADED
from tables.fuzz.statement import Statement
from tables.observe import Execution


def route(conn: Connection, statement: Statement, ran: Counter[Execution]) -> tuple[str, str]:
    """Return the route of a statement that succeeded, and its reason or ""."""
    operations = {execution.operation for execution in ran if execution.engine != "postgres"}
    if "GpuAgg" in operations or (operations and statement.query.shape == "rows"):
        return OFFLOADED, ""
    if reasons := [execution.fallback_reason for execution in ran if execution.fallback_reason]:
        # EXPLAIN adds the cause to the counters' category.
        plan = statement.explain(conn, "ANALYZE")
        return "fell back", _value(plan, "Fallback Reason") or reasons[0]
    plan = statement.explain(conn, "COSTS OFF")
    if "Scan" not in plan or statement.query.limit.startswith("LIMIT 0"):
        return "needed no rows", ""
    return PARTLY_OFFLOADED if operations else "declined", _value(plan, "Not Offloaded")


def _value(plan: str, label: str) -> str:
    """Return the first such line of a plan, without the names of tables and columns."""
    found = re.search(rf"{label}: (?:[tu]\d?: )?([^;\n]*)", plan)
    return re.sub(r"\b([ct])\d+\b", r"\1", found[1]) if found else ""
