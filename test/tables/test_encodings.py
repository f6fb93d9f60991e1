"""The kernels' text functions give PostgreSQL's results in encodings other than UTF-8."""

import pytest

from cluster import Cluster
from support import CreateDatabase
from tables.observe import offloaded_node, outcome

KEYS = [
    "length(word)",
    "word LIKE '_/%'",
    "word LIKE '%é_'",
    "word ILIKE 'é%'",
    "lower(word) LIKE 'k%'",
    "word < 'é'",
    "upper(word)",
    "substr(word, 3, 2)",
    "split_part(word, 'é', 2)",
]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII", "EUC_JP"])
def test_text_functions(
    encoding: str, each_engine: str, server: Cluster, create_database: CreateDatabase
) -> None:
    database = create_database("template0", f"ENCODING '{encoding}'")
    settings = {"client_encoding": "UTF8", "gpuagg.engine": each_engine}
    with server.connect(database, settings=settings) as conn:
        conn.execute("CREATE EXTENSION gpuagg")
        # In LATIN1, ª has the byte that would continue a character of UTF-8.
        conn.execute("""
            CREATE TABLE words AS
            SELECT (ARRAY['É/', 'é/', 'K/', 'ª/', 'kª'])[g % 5 + 1] || g % 401
                   || (ARRAY['éª', 'é', 'Éa'])[g % 3 + 1] AS word
            FROM generate_series(1, 6000) g""")
        for key in KEYS:
            query = f"SELECT count(*), min(word), max(word) FROM words GROUP BY {key} ORDER BY 2"
            conn.execute("SET gpuagg.offload = off")
            expected = outcome(conn, query)
            conn.execute("SET gpuagg.offload = always")
            assert expected.rows, key
            assert outcome(conn, query) == expected, key
            assert offloaded_node(conn, query)["Engine"] == each_engine, key
