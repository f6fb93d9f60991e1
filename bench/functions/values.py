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

from bench.harness.machine import on_all_cores
from bench.harness.session import run_in_parallel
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
    """Store each row, and return for each the list of tables to select it from.

    Each column gets a table of its own, since a row cannot be formed of more than 1 GB.
    Equal Values hold equal data, but each is stored apart, uncompressed and in shared buffers, so
    each becomes resident by its own first call.
    """
    values = {value for row in rows for value in row.values()}
    files = {value: cluster.directory / f"value_{next(_serial)}" for value in values}
    on_all_cores(_write, files, files.values())

    tables = [{column: f"stored_{next(_serial)}" for column in row} for row in rows]
    run_in_parallel(
        cluster,
        (
            _create_sql(names[column], column, value.type, files[value])
            for row, names in zip(rows, tables, strict=True)
            for column, value in row.items()
        ),
    )
    for file in files.values():
        file.unlink()
    return [", ".join(names.values()) for names in tables]


def _write(value: Value, path: Path) -> None:
    random = np.random.default_rng(list(value.type.encode()))
    with path.open("wb") as file:
        if value.type.endswith("[]"):
            # ArrayType after its length word: dimensions, no NULLs, type, length, lower bound.
            element = psycopg.postgres.types[value.type.removesuffix("[]")].oid
            file.write(struct.pack("=iiIii", 1, 0, element, value.length, 1))
        _GENERATORS[value.type](random, value.length).tofile(file)


def _create_sql(table: str, column: str, type_name: str, file: Path) -> str:
    # One transaction, so that the row needs no WAL.
    return f"""
        CREATE TABLE {table} ({column} {type_name});
        ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL;
        CREATE FUNCTION read_{table}(text, bigint, bigint) RETURNS {type_name}
            LANGUAGE internal AS 'pg_read_binary_file_off_len';
        INSERT INTO {table} SELECT read_{table}('{file}', 0, {file.stat().st_size});
        ANALYZE {table}"""
