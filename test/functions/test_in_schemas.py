"""Objects that call the functions can be restored, and the extension can change its schema."""

from pathlib import Path

from cluster import Cluster
from stored_arrays import store_arrays, was_resident
from support import Connection, scalar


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
