"""Waiting for a standby."""

from __future__ import annotations

from support import Connection, scalar, wait_until


def flush(writer: Connection) -> str:
    """Send the WAL so far on its way, by a commit, and return its end."""
    return scalar(writer, "SELECT pg_logical_emit_message(true, 'test', '')")


def catch_up(writer: Connection, reader: Connection) -> None:
    position = flush(writer)
    replayed = "SELECT pg_last_wal_replay_lsn() > %s"
    wait_until(lambda: scalar(reader, replayed, position), "the standby has caught up")
