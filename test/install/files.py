"""The files that `make install` leaves."""

from pathlib import Path

from cluster import pg_config


def installed_files(installation: str) -> list[Path]:
    folders = [Path(pg_config(option, installation)) for option in ("--pkglibdir", "--sharedir")]
    return sorted(path for folder in folders for path in folder.rglob("gpuagg*"))
