"""The settings of a server for table offload, and ways to change them while it runs."""

from __future__ import annotations

from psycopg import sql

from cluster import Settings
from support import Connection, engine, scalar, wait_until

# Nothing happens to a table or its cache unless a test asks for it.
QUIET_SERVER: Settings = {
    "session_preload_libraries": "gpuagg",
    "gpuagg.background_interval": 0,
    "autovacuum": "off",
    "jit": "off",
    # Turns a hang into a failure.
    "statement_timeout": "60s",
}

BACKGROUND: Settings = {"gpuagg.background_interval": 50}
ALWAYS: Settings = {"gpuagg.offload": "always"}


def alter_system(conn: Connection, settings: Settings) -> None:
    """Change the server's settings (None resets one), and wait until it has read them."""
    for name, value in settings.items():
        new = sql.SQL("DEFAULT") if value is None else sql.Literal(str(value))
        conn.execute(sql.SQL("ALTER SYSTEM SET {} = {}").format(sql.SQL(name), new))
    loaded = scalar(conn, "SELECT pg_conf_load_time()")
    conn.execute("SELECT pg_reload_conf()")
    wait_until(lambda: scalar(conn, "SELECT pg_conf_load_time()") > loaded, "the reload")


def set_budget(conn: Connection, memory: str, size: int | None) -> None:
    """Set "host_memory" or "device_memory" in bytes, and wait until the engine knows."""

    def budget() -> int:
        return getattr(engine(conn), f"{memory}_budget")

    was_set = scalar(conn, f"SHOW gpuagg.{memory}") != "-1"
    old = budget()
    alter_system(conn, {f"gpuagg.{memory}": size and f"{size // 1024}kB"})
    if size is not None:
        wait_until(lambda: budget() == size, "the engine has the budget")
    elif was_set:
        wait_until(lambda: budget() != old, "the engine has its default budget")
