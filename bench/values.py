"""Large stored values of random data, made quickly.

An array of 1 GB is too long for a protocol message in either format. So each value is written to a
file as it lies in PostgreSQL's memory, and the server reads it with its own file function, declared
again to return that type.
"""

import itertools
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

from bench.machine import on_all_cores
from bench.session import run_in_parallel
from cluster import Cluster

GROUPS = 1000
TRUE_ONE_IN = 10_000

_GENERATORS: dict[str, Callable[[np.random.Generator, int], NDArray[Any]]] = {
    "float4[]": lambda random, n: random.random(n, np.float32),
    "float8[]": lambda random, n: random.random(n),
    "int4[]": lambda random, n: random.integers(GROUPS, size=n, dtype=np.int32),
    "bool[]": lambda random, n: random.integers(TRUE_ONE_IN, size=n, dtype=np.int16) == 0,
    "bytea": lambda random, n: random.bit_generator.random_raw(n // 8 + 1).view(np.uint8)[:n],
}

_serial = itertools.count()


@dataclass(frozen=True)
class Value:
    type: str
    length: int  # In elements, or in bytes.


def store(cluster: Cluster, rows: Sequence[Mapping[str, Value]]) -> list[str]:
    """Make a table for each row and return their names.

    Equal Values hold equal data, but each is stored apart, uncompressed and in shared buffers, so
    each becomes resident by its own first call.
    """
    values = {value for row in rows for value in row.values()}
    files = {value: cluster.directory / f"value_{next(_serial)}" for value in values}
    on_all_cores(_write, files, files.values())

    tables = [f"stored_{next(_serial)}" for _ in rows]
    run_in_parallel(cluster, map(_create_sql, tables, rows, itertools.repeat(files)))
    for file in files.values():
        file.unlink()
    return tables


def _write(value: Value, path: Path) -> None:
    random = np.random.default_rng(list(value.type.encode()))
    with path.open("wb") as file:
        if value.type.endswith("[]"):
            # ArrayType after its length word: dimensions, no NULLs, type, length, lower bound.
            element = psycopg.postgres.types[value.type.removesuffix("[]")].oid
            file.write(struct.pack("=iiIii", 1, 0, element, value.length, 1))
        _GENERATORS[value.type](random, value.length).tofile(file)


def _create_sql(table: str, row: Mapping[str, Value], files: Mapping[Value, Path]) -> str:
    # One transaction, so that the rows need no WAL.
    statements = [f"CREATE TABLE {table} ()"]
    for column, value in row.items():
        statements += [
            f"ALTER TABLE {table} ADD {column} {value.type}",
            f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL",
            f"CREATE FUNCTION read_{table}_{column}(text, bigint, bigint) RETURNS {value.type}"
            " LANGUAGE internal AS 'pg_read_binary_file_off_len'",
        ]
    reads = ", ".join(
        f"read_{table}_{column}('{files[value]}', 0, {files[value].stat().st_size})"
        for column, value in row.items()
    )
    return ";".join([*statements, f"INSERT INTO {table} VALUES ({reads})", f"ANALYZE {table}"])
