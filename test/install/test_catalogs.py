"""The extension's entries in the catalogs meet the rules that PostgreSQL's own do."""

import pytest

from support import Connection

# Each finds the offenders.
RULES = {
    "no built-in function is declared again": """
        SELECT proname FROM pg_proc p JOIN pg_language l ON l.oid = prolang
        WHERE p.oid IN (TABLE members) AND lanname = 'internal' AND prokind <> 'a'""",
    "all has a comment": """
        SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
        WHERE objid IN (TABLE members) AND deptype = 'e'
          AND classid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
          AND (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description)""",
    "an operator of an index has estimators": """
        SELECT oprname FROM pg_operator o JOIN pg_amop ON amopopr = o.oid
        WHERE o.oid IN (TABLE members) AND (oprrest = 0 OR oprjoin = 0)""",
    "an operator of a hash family hashes and commutes": """
        SELECT oprname FROM pg_operator o JOIN pg_amop ON amopopr = o.oid
        JOIN pg_am am ON am.oid = amopmethod
        WHERE o.oid IN (TABLE members) AND amname = 'hash' AND NOT (oprcanhash AND oprcom <> 0)""",
    "an operator class is valid": """
        SELECT opcname FROM pg_opclass WHERE oid IN (TABLE members) AND NOT amvalidate(oid)""",
}


def broken_rules(conn: Connection) -> list[str]:
    members = """
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE extname = 'gpuagg' AND deptype = 'e'"""
    return [
        rule
        for rule, query in RULES.items()
        if conn.execute(f"WITH members AS ({members}) {query}").fetchall()
    ]


@pytest.mark.parametrize("schema", ["public", '"Odd schema"'])
def test_catalogs(conn: Connection, schema: str) -> None:
    conn.execute(f"DROP EXTENSION gpuagg; CREATE SCHEMA IF NOT EXISTS {schema}")
    conn.execute(f"CREATE EXTENSION gpuagg SCHEMA {schema} VERSION '0.1'")
    assert broken_rules(conn), "the rules find the faults of 0.1"
    conn.execute("ALTER EXTENSION gpuagg UPDATE")
    assert broken_rules(conn) == []
