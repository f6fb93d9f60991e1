"""Privileges, counters across sessions, threads, parallel workers, and dump and restore."""

from pathlib import Path

import psycopg
import pytest

from cluster import Cluster
from support import Connection, argmin, scalar, store_arrays, take_stats, wait_until, was_resident

MONITORING = [
    "TABLE gpuagg_engine",
    "TABLE gpuagg_stats",
    "SELECT gpuagg_engine()",
    "SELECT gpuagg_stats()",
]
SUPERUSER_ONLY = ["SELECT gpuagg_stats_reset()", "SET gpuagg.threads = 1"]


def assert_denied(conn: Connection, statements: list[str]) -> None:
    for statement in statements:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            conn.execute(statement)


def calls(conn: Connection, process: str) -> int:
    return scalar(conn, "SELECT sum(calls) FROM gpuagg_stats WHERE process = %s", process)


def test_ordinary_user(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    conn.execute("CREATE ROLE visitor LOGIN; GRANT SELECT ON arrays TO visitor")
    with cluster.connect(user="visitor") as visitor:
        assert argmin(visitor) == 1
        assert scalar(visitor, "SELECT count(*) FROM gpuagg_crc_algorithms") > 0
        visitor.execute("SET gpuagg.engine = cpu")
        assert_denied(visitor, MONITORING + SUPERUSER_ONLY)
    # That user's call started the engine.
    wait_until(lambda: calls(conn, "engine") == 1, "the call is counted")


def test_monitoring_user(cluster: Cluster, conn: Connection) -> None:
    conn.execute("CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
    with cluster.connect(user="watcher") as watcher:
        assert scalar(watcher, "SELECT gpu_argmin('{1}'::int[])") == 1
        for statement in MONITORING:
            assert len(watcher.execute(statement).fetchall()) == 1
        assert_denied(watcher, SUPERUSER_ONLY)


def test_counters_include_other_sessions(cluster: Cluster, conn: Connection) -> None:
    store_arrays(conn)
    take_stats(conn)
    small_calls = "SELECT count(gpu_argmin(ARRAY[i])) FROM generate_series(1, 5) i"

    with cluster.connect() as connected:
        argmin(connected)
        connected.execute(small_calls)
        wait_until(lambda: calls(conn, "backend") == 5, "an open session's calls are counted")

    with cluster.connect() as never_connected:
        never_connected.execute(small_calls)
    wait_until(lambda: calls(conn, "backend") == 10, "an ended session's calls are counted")
    assert calls(conn, "engine") == 1


def test_results_do_not_depend_on_threads_or_engine(conn: Connection, has_gpu: bool) -> None:
    conn.execute("""
        CREATE TABLE t (labels int[], sparse bigint[], vals float8[], data bytea);
        ALTER TABLE t ALTER labels SET STORAGE EXTERNAL, ALTER sparse SET STORAGE EXTERNAL,
            ALTER vals SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
        INSERT INTO t
        SELECT array_agg(h % 500), array_agg(hashint8extended(h % 500, 0)),
               array_agg(nullif(h % 9973, 0) * 10::float8 ^ (i % 40 - 20)),
               string_agg(int4send(h), '')
        FROM generate_series(1, 1000003) i, hashint4(i) h
    """)
    sources = [
        "gpu_argmin(vals)",
        "gpu_argmax(labels)",
        "gpu_sum(vals)",
        "gpu_sum(sparse)",
        "gpu_smallest(labels, 3000)",
        "gpu_filter(vals, '>', 1e22)",
        "gpu_group_by(sparse)",
        "gpu_group_agg(labels, vals)",
        "gpu_group_agg(sparse, labels)",
        "gpu_crc_filter(data)",
        "gpu_crc_filter(data, 100, stride => 1)",
    ]

    def digests() -> dict[str, str]:
        query = "SELECT md5(string_agg(r::text, '')) FROM t, {} r"
        return {source: scalar(conn, query.format(source)) for source in sources}

    runs = [("cpu", 1), ("cpu", 2), ("cpu", 7), ("cpu", 0)] + ([("gpu", 0)] if has_gpu else [])
    results = []
    for setting, threads in runs:
        conn.execute(f"SET gpuagg.engine = {setting}; SET gpuagg.threads = {threads}")
        results.append(digests())
        assert {(row.engine, row.process) for row in take_stats(conn)} == {(setting, "engine")}
    assert None not in results[0].values()
    assert results == [results[0]] * len(runs)


def test_parallel_workers(cluster: Cluster, engine_setting: str) -> None:
    settings = {
        "gpuagg.engine": engine_setting,
        "parallel_setup_cost": 0,
        "parallel_tuple_cost": 0,
        "min_parallel_table_scan_size": 0,
        "parallel_leader_participation": "off",
    }
    query = "SELECT count(*) FROM arrays WHERE gpu_argmin(arr) = id"
    with cluster.connect(settings=settings) as conn:
        store_arrays(conn, count=6)
        (explained,) = scalar(conn, f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
        assert explained["Plan"]["Plans"][0]["Workers Launched"] > 0
        assert scalar(conn, query) == 6
        wait_until(lambda: calls(conn, "engine") == 12, "the workers' calls are counted")


def test_dump_and_restore(cluster: Cluster, conn: Connection, tmp_path: Path) -> None:
    store_arrays(conn)
    conn.execute("""
        CREATE TABLE frames (
            data bytea CHECK (gpu_crc_count(data, valid => false) = 0),
            good bigint GENERATED ALWAYS AS (gpu_crc_count(data)) STORED);
        INSERT INTO frames VALUES ('\\x0102034800000107');
        CREATE INDEX ON arrays (gpu_argmin(arr));
        CREATE VIEW zeros AS SELECT idx FROM arrays, gpu_filter(arr, '=', '0');
        CREATE MATERIALIZED VIEW totals AS SELECT gpu_sum(arr) AS total FROM arrays;
    """)
    dump = tmp_path / "dump"
    cluster.run("pg_dump", "--format=custom", f"--file={dump}", "postgres")

    with Cluster() as target:
        target.run("pg_restore", "--exit-on-error", "--dbname=postgres", str(dump))
        with target.connect() as restored:
            assert scalar(restored, "SELECT good FROM frames") == 2
            assert scalar(restored, "TABLE zeros") == 1
            assert scalar(restored, "TABLE totals") == scalar(conn, "TABLE totals") == 524287


def test_extension_can_move_and_be_created_again(conn: Connection) -> None:
    store_arrays(conn)
    conn.execute("CREATE SCHEMA elsewhere; ALTER EXTENSION gpuagg SET SCHEMA elsewhere")
    assert scalar(conn, "SELECT elsewhere.gpu_argmin(arr) FROM arrays") == 1
    conn.execute("DROP EXTENSION gpuagg; CREATE EXTENSION gpuagg")
    assert was_resident(conn)
