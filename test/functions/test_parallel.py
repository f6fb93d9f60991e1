"""The functions give the same results in any number of threads, and in parallel workers."""

from cluster import Cluster
from stored_arrays import store_arrays
from support import Connection, calls_in, scalar, take_stats, wait_until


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
        wait_until(lambda: calls_in(conn, "engine") == 12, "the workers' calls are counted")
