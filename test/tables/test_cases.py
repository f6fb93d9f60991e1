"""Each file in cases/ gives PostgreSQL's own results, and is offloaded where it says so."""

from collections import Counter
from pathlib import Path

import pytest

from cluster import Cluster
from support import CreateDatabase
from tables.case_file import Offload, oldest_version, read_case
from tables.observe import Execution, Outcome, executions, outcome

CASES = sorted((Path(__file__).parent / "cases").glob("*.sql"))

_references: dict[Path, dict[int, Outcome]] = {}


@pytest.fixture
def expected(case: Path, server: Cluster, create_database: CreateDatabase) -> dict[int, Outcome]:
    """PostgreSQL's outcome by line, without the extension unless the case calls its functions."""
    if case not in _references:
        outcomes = {}
        steps = [step for step in read_case(case) if not step.needs_gpuagg]
        has_calls = any("gpu_" in step.sql for step in steps)
        database = create_database("template1" if has_calls else "template0")
        with server.connect(database, settings={"gpuagg.offload": "off"}) as conn:
            if conn.info.server_version // 10000 < oldest_version(case):
                pytest.skip("needs a newer PostgreSQL")
            for step in steps:
                result = outcomes[step.line] = outcome(conn, step.sql)
                assert result.sqlstate == step.sqlstate, f"{step}: {result.message}"
        _references[case] = outcomes
    return _references[case]


def offload_of(ran: Counter[Execution]) -> Offload:
    if not ran:
        return Offload.DECLINED
    if any(execution.fallback_reason for execution in ran):
        return Offload.FALLBACK
    if any(execution.operation == "GpuAgg" for execution in ran):
        return Offload.AGGREGATE
    return Offload.SCAN


@pytest.mark.parametrize("offload", ["always", "auto"])
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(
    case: Path,
    offload: str,
    each_engine: str,
    expected: dict[int, Outcome],
    server: Cluster,
    database: str,
) -> None:
    settings = {"gpuagg.offload": offload, "gpuagg.engine": each_engine}
    faults = []
    with server.connect(database, settings=settings) as conn:
        for step in read_case(case):
            where = f"{case.name}:{step.line}: {step.sql}\n   "
            if step.check is None:
                result = outcome(conn, step.sql)
                assert result.sqlstate == step.sqlstate, f"{where} {result.message}"
                continue

            before = executions(conn)
            result = outcome(conn, step.sql)
            ran = executions(conn) - before
            if result != expected[step.line]:
                faults.append(f"{where} gave {result!s:.900}\n    not {expected[step.line]!s:.900}")
            if offload == "always" and offload_of(ran) < step.check:
                faults.append(f"{where} is marked {step.check.name}, but ran {dict(ran)}")
            engines = {"postgres"} if step.check is Offload.POSTGRES else {"postgres", each_engine}
            if {execution.engine for execution in ran} - engines:
                faults.append(f"{where} ran on another engine: {dict(ran)}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
