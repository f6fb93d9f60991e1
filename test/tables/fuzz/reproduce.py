"""Scripts for psql that show a mismatch."""

from __future__ import annotations

import re

from tables.fuzz.columns import PRELUDE
from tables.fuzz.sessions import Sessions
from tables.fuzz.statement import Statement
from tables.fuzz.table import Table

# Unless a statement says otherwise, one process reads the rows in order, so that PostgreSQL's own
# answer is the same every time.
SERIAL = {"max_parallel_workers_per_gather": 0, "synchronize_seqscans": "off"}


def minimized(sessions: Sessions, table: Table, statement: Statement) -> tuple[Table, Statement]:
    """Return as little of the table and the statement as still shows their mismatch."""
    while simpler := next(filter(sessions.difference, statement.simplifications()), None):
        statement = simpler
    narrow = table.narrowed(set(re.findall(r"\w+", statement.sql())))
    sessions.create(narrow)
    still_differs = sessions.difference(statement)
    sessions.create(table)
    return narrow if still_differs else table, statement


def script(sessions: Sessions, table: Table, statement: Statement) -> str:
    """Return a script that runs the statement on PostgreSQL's own plan, and then with gpuagg."""
    runs = statement.commands()
    if len(runs) > 1:
        runs += ["ROLLBACK", "CLOSE ALL", "DEALLOCATE ALL"]
    text = "\n".join([*table.script(), *runs])
    commands = ["CREATE EXTENSION IF NOT EXISTS gpuagg", "LOAD 'gpuagg'"]
    commands += [c for c in PRELUDE if re.search(rf"\b{c.split()[2].split('(')[0]}\b", text)]
    if table.budget:
        memory = "device_memory" if sessions.limits_device else "host_memory"
        commands.append(f"ALTER SYSTEM SET gpuagg.{memory} = {table.budget // 1024}")
        commands.append("SELECT pg_reload_conf()")
    commands += [f"SET {name} = {value}" for name, value in SERIAL.items()]
    commands += ["SET gpuagg.offload = off", *table.settings(), *table.script()]
    commands += [*statement.setup(), *runs]
    commands += [f"SET {name} = {value}" for name, value in sessions.settings.items()]
    return "".join(f"{command};\n" for command in [*commands, *runs])
