"""pg_upgrade keeps the choices.

It upgrades from this installation, or from that of $OLD_PG_CONFIG, which must have gpuagg too.
"""

import os

from cluster import PG_CONFIG, Cluster
from servers.choices import assert_loads_the_same, create_and_choose
from stored_arrays import store_arrays, was_resident
from support import assert_never_crashed, scalar
from tables import accounts
from tables.server import ALWAYS, BACKGROUND, QUIET_SERVER

# pg_upgrade's own sessions load the library too, on both sides.
SETTINGS = {**QUIET_SERVER, **BACKGROUND, "shared_preload_libraries": "gpuagg"}


def upgrade(old: Cluster, new: Cluster) -> None:
    try:
        new.run_as_server(
            "pg_upgrade",
            "--link",
            "--no-sync",
            f"--old-bindir={old.bin_dir}",
            f"--old-datadir={old.data_dir}",
            f"--new-datadir={new.data_dir}",
        )
    finally:
        # They are left only after a failure.
        for log in new.data_dir.glob("pg_upgrade_output.d/*/log/*.log"):
            print(log.read_text()[-4000:])


def test_pg_upgrade() -> None:
    with (
        Cluster(SETTINGS, installation=os.environ.get("OLD_PG_CONFIG", PG_CONFIG)) as old,
        Cluster(SETTINGS) as new,
    ):
        with old.connect() as conn:
            conn.execute("CREATE EXTENSION gpuagg")
            create_and_choose(conn)
            store_arrays(conn)
            conn.execute("CREATE INDEX ON arrays (gpu_argmin(arr))")
            assert was_resident(conn)
            if old.installation != new.installation:
                # PostgreSQL 15.20 gives each column an option, pg_attver, that 18.6 rejects.
                conn.execute("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions NOTNULL")
            old_checksums = scalar(conn, "SHOW data_checksums")
        with new.connect() as conn:
            new_checksums = scalar(conn, "SHOW data_checksums")
        old.stop()
        new.stop()
        if old_checksums != new_checksums:
            new.run_as_server("pg_checksums", "--disable", "--no-sync", str(new.data_dir))
        upgrade(old, new)

        new.start()
        with new.connect() as conn:
            assert [was_resident(conn), was_resident(conn)] == [False, True]
        with new.connect(settings=ALWAYS) as conn:
            assert_loads_the_same(conn)
            # The pages' LSNs come from the old server's WAL.
            conn.execute("UPDATE accounts SET note = 'upgraded' WHERE id % 1000 = 0")
            conn.execute("VACUUM accounts")
            accounts.wait_for_load(conn)
        assert_never_crashed(new)
