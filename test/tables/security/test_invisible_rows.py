"""Nothing that a role is shown depends on rows that it cannot see.

Twin tables have the same visible rows, in the same places. The invisible rows of one hold ordinary
values, and those of the other hold secrets. Each query must then show the same for both.
"""

from __future__ import annotations

from contextlib import ExitStack
from random import Random
from typing import NamedTuple

import pytest
from psycopg.errors import Diagnostic

from cluster import Cluster
from support import Connection, CreateDatabase
from tables.fuzz.columns import PRELUDE, SEQUENCES, Column
from tables.fuzz.expressions import Expressions
from tables.fuzz.queries import random_query
from tables.observe import Outcome, blocks_read, executions, outcome
from tables.security.probes import FUNCTIONS, probes

ROWS = 1200
# These come before the invisible ones. So the others get other codes in each twin.
EARLY_ROWS = 100
# More than the largest dictionary that PostgreSQL goes through whole.
FILLER_ROWS = 17000
GENERATED_QUERIES = 40

# Each column, and the secrets that it gets.
SECRETS = {
    Column("id", "int4", "int4", "g"): ["-2147483648", "2147483647"],
    Column("k", "int4", "int4", "g * 7 % 13"): ["NULL", "2147483647", "-5"],
    Column("big", "int8", "int8", "g % 50 * 1000"): ["9223372036854775807", "-4611686018427387904"],
    Column("price", "numeric", "numeric", "g % 40 * 0.25"): ["'NaN'", "1e30", "0.000000001"],
    Column("cents", "numeric", "numeric", "g % 90 * 0.01"): ["0.12345678901234567", "NULL"],
    Column("ratio", "float8", "float8", "g % 9 / 8.0"): ["1e308", "5e-324", "'NaN'", "'-0'"],
    Column("day", "date", "date", "date '2024-02-01' + g % 70"): ["'infinity'", "'4713-01-01 BC'"],
    Column("at", "timestamptz", "timestamptz", "to_timestamp(1.6e9 + g * 9000)"): [
        "'294276-01-01'",
        "'1880-01-01'",
    ],
    Column("note", "text", "text", "'note ' || g / 60"): [
        "'pw=hunter2'",
        "'NOTE 3'",
        "'note 19'",
        "'İstanbul'",
        "NULL",
    ],
    Column("city", "text", "text COLLATE english", "nullif('c' || g / 5 * 7 % 31, 'c0')"): [
        "'pw=hunter2'",
        "'c15x'",
        "'Érable'",
    ],
    Column("url", "text", "text", "'site/' || g % 3 || '/' || g * 11 % 500"): ["'site/2/499'"],
    Column("digits", "text", "text", "(g % 8)::text"): ["'n/a'", "'2147483647'", "'1.000001'"],
    Column("single", "text", "text", "'only'"): ["'pw=hunter2'"],
    Column("blank", "text", "text", "NULL"): ["'pw=hunter2'"],
    Column("code", "bpchar", "char(4)", "'k' || g % 3"): ["'pw'", "'k2'"],
    Column("feeling", "mood", "mood", "(enum_range(NULL::mood))[1 + g % 2]"): ["'glad'"],
    Column("items", "int4[]", "int4[]", "ARRAY[g % 3, g % 5]"): ["'{}'", "'{2147483647,NULL}'"],
    Column("lacking", "int4[]", "int4[]", "NULL"): ["'{1}'"],
}
COLUMNS = list(SECRETS)
HIDDEN = "hidden"

CACHE = "SELECT gpu_cache_table('t')"
DELETE = f"DELETE FROM t WHERE {HIDDEN}"
# How the writer's transaction ends, and what follows once all rows are in.
HISTORIES = {
    "deleted after caching": ("COMMIT", [CACHE, DELETE]),
    "deleted before caching": ("COMMIT", [DELETE, CACHE]),
    "vacuumed": ("COMMIT", [CACHE, DELETE, "VACUUM t", CACHE]),
    "aborted": ("ROLLBACK", [CACHE]),
    "uncommitted": (None, []),
}


class Shown(NamedTuple):
    result: Outcome
    error: str
    notices: list[str | None]
    plan: Outcome


def insert_rows(first: int, last: int) -> str:
    values = ", ".join(f"({column.value})::{column.base_type}" for column in COLUMNS)
    # The first page stays in the cache.
    is_hidden = "g % 10 = 3 AND g > 40"
    return f"INSERT INTO t SELECT {values}, {is_hidden} FROM generate_series({first}, {last}) g"


def write_invisible_rows(writer: Connection, has_secrets: bool) -> None:
    """New versions stay on their pages. The filler has one size, too large for the gaps there."""
    filler = "to_char(g, 'FM000000')" if has_secrets else "'note 0'"
    writer.execute(f"""
        INSERT INTO t (id, url, city, {HIDDEN}, padding)
        SELECT 1, {filler}, {filler}, true, repeat('x', 150)
        FROM generate_series(1, {FILLER_ROWS}) g""")

    changes = [f"{HIDDEN} = true"]
    for column, secrets in SECRETS.items() if has_secrets else []:
        choices = ", ".join(f"({secret})::text" for secret in secrets)
        chosen = f"(ARRAY[{choices}])[1 + id / 10 % {len(secrets)}]::{column.base_type}"
        changes.append(f"{column.name} = {chosen}")
    writer.execute(f"UPDATE t SET {', '.join(changes)} WHERE {HIDDEN} AND id > 1")

    # This puts them into the shared dictionaries.
    for column in COLUMNS:
        use = f"gpu_sum({column.name})" if column.base_type in SEQUENCES else column.name
        writer.execute(f"SELECT count(DISTINCT {use}) FROM t")


def create_table(conn: Connection) -> None:
    definitions = ", ".join(f"{column.name} {column.declaration}" for column in COLUMNS)
    conn.execute(f"""
        CREATE TABLE t ({definitions}, {HIDDEN} bool, padding text) WITH (fillfactor = 70)""")
    conn.execute("GRANT SELECT ON t TO outsider")
    conn.execute(insert_rows(1, EARLY_ROWS))
    conn.execute(CACHE)


def fill_table(conn: Connection, writer: Connection, history: str, has_secrets: bool) -> None:
    ending, afterwards = HISTORIES[history]
    writer.execute("BEGIN")
    write_invisible_rows(writer, has_secrets)
    if ending:
        writer.execute(ending)
    conn.execute(insert_rows(EARLY_ROWS + 1, ROWS))
    for statement in [*afterwards, "ANALYZE t"]:
        conn.execute(statement)


def shown_by(conn: Connection, query: str) -> Shown:
    notices = []

    def handler(notice: Diagnostic) -> None:
        notices.append(notice.message_primary)

    conn.add_notice_handler(handler)
    result = outcome(conn, query)
    conn.remove_notice_handler(handler)
    plan = outcome(conn, f"EXPLAIN (ANALYZE, TIMING OFF, SUMMARY OFF, BUFFERS OFF) {query}")
    return Shown(result, result.message, notices, plan)


def generated_queries(conn: Connection, seed: str) -> list[str]:
    rng = Random(seed)
    rows = outcome(conn, "SELECT * FROM t WHERE id % 61 = 0").rows
    samples = {
        column.name: [value for row in rows if (value := row[index])]
        + [secret.strip("'") for secret in SECRETS[column] if secret != "NULL"]
        for index, column in enumerate(COLUMNS)
    }
    return [
        random_query(Expressions(rng, COLUMNS, samples, wide=True)).sql()
        for _ in range(GENERATED_QUERIES)
    ]


@pytest.mark.usefixtures("outsider")
@pytest.mark.parametrize("history", HISTORIES)
def test_twins_show_the_same(
    server: Cluster, create_database: CreateDatabase, history: str, each_engine: str
) -> None:
    settings = {
        "gpuagg.offload": "always",
        "gpuagg.engine": each_engine,
        "max_parallel_workers_per_gather": 0,
    }
    with ExitStack() as stack:
        # The enum's values get the same OIDs in both, and so the same hashes.
        template = create_database()
        with server.connect(template) as conn:
            for statement in [*PRELUDE, FUNCTIONS]:
                conn.execute(statement)
        databases = [create_database(template), create_database(template)]
        owners, writers, readers = (
            [stack.enter_context(server.connect(name, user, settings)) for name in databases]
            for user in ("postgres", "postgres", "outsider")
        )
        # Both before any writer begins, which would keep the other table from being cached.
        for owner in owners:
            create_table(owner)
        for owner, writer, has_secrets in zip(owners, writers, (False, True), strict=True):
            fill_table(owner, writer, history, has_secrets)

        plain, secret = (outcome(reader, "SELECT ctid, * FROM t") for reader in readers)
        assert plain == secret and len(plain.rows) > ROWS // 2

        assert blocks_read(readers[1], "SELECT max(note) FROM t").cached > 0

        crafted = probes(list(HISTORIES).index(history))
        queries = crafted + generated_queries(readers[0], history)
        before = executions(readers[0])
        leaks = []
        for query in queries:
            first, second = (shown_by(reader, query) for reader in readers)
            assert first.result.sqlstate is None or query not in crafted, first.error
            if first != second:
                one, other = next((a, b) for a, b in zip(first, second, strict=True) if a != b)
                leaks.append(f"{query}\n    {one!s:.1500}\n    {other!s:.1500}")
        if leaks:
            pytest.fail("\n".join(leaks), pytrace=False)

        ran = executions(readers[0]) - before
        offloaded = sum(count for run, count in ran.items() if run.engine == each_engine)
        assert offloaded > 2 * len(queries), "under half of the four runs of each were offloaded"
