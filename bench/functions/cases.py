"""A query for each function, beside the same in plain SQL and in DuckDB.

The queries read a table of one row, with the columns vals (floats from 0 to 1), labels (ints),
mask (booleans) and data (a bytea of 4-byte records). Most sum up their rows, so that the time is
not that of sending them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    columns: tuple[str, ...]
    gpuagg: str
    plain: str
    duckdb: str | None = None
    plain_since: int = 15  # The first version of PostgreSQL that runs the plain query.


def _crc8(byte: int) -> int:
    for _ in range(8):
        byte = (byte << 1) ^ 0x107 if byte & 0x80 else byte << 1
    return byte


# The plain queries get a lookup table, as anyone who minded their speed would use.
SETUP = f"""
    CREATE FUNCTION crc8(byte int) RETURNS int IMMUTABLE
    RETURN get_byte('\\x{bytes(map(_crc8, range(256))).hex()}'::bytea, byte)"""

_ELEMENTS = "{table}, unnest(vals) WITH ORDINALITY AS u(v, i)"
# Without the subquery, each get_byte would fetch the whole value again.
_VALID_RECORDS = """(SELECT data || '' AS d FROM {table} OFFSET 0) AS fetched,
       generate_series(0, length(d) - 4, 4) AS i
  WHERE crc8(crc8(crc8(get_byte(d, i)) # get_byte(d, i + 1)) # get_byte(d, i + 2))
        = get_byte(d, i + 3)"""


def _extreme(function: str, order: str, aggregate: str) -> Case:
    return Case(
        ("vals",),
        f"SELECT {function}(vals) FROM {{table}}",
        f"SELECT i FROM {_ELEMENTS} ORDER BY {order}, i LIMIT 1",
        f"SELECT list_position(vals, list_{aggregate}(vals)) FROM {{table}}",
    )


def _best_ten(function: str, direction: str) -> Case:
    return Case(
        ("vals",),
        f"SELECT sum(value) FROM {{table}}, {function}(vals, 10)",
        f"SELECT sum(v) FROM (SELECT v FROM {_ELEMENTS} ORDER BY v {direction}, i LIMIT 10) AS top",
        f"SELECT list_sum(list_sort(vals, '{direction}')[:10]) FROM {{table}}",
    )


CASES = {
    "gpu_argmin": _extreme("gpu_argmin", "v", "min"),
    "gpu_argmax": _extreme("gpu_argmax", "v DESC", "max"),
    "gpu_smallest": _best_ten("gpu_smallest", "ASC"),
    "gpu_largest": _best_ten("gpu_largest", "DESC"),
    "gpu_filter": Case(
        ("vals",),
        "SELECT count(*), sum(value) FROM {table}, gpu_filter(vals, '<', 0.0001)",
        "SELECT count(*), sum(v) FROM {table}, unnest(vals) AS v WHERE v < 0.0001",
        "SELECT len(hits), list_sum(hits)"
        " FROM (SELECT list_filter(vals, lambda v: v < 0.0001) AS hits FROM {table})",
    ),
    "gpu_count": Case(
        ("vals",),
        "SELECT gpu_count(vals, '<', 0.5) FROM {table}",
        "SELECT count(*) FROM {table}, unnest(vals) AS v WHERE v < 0.5",
        "SELECT len(list_filter(vals, lambda v: v < 0.5)) FROM {table}",
    ),
    "gpu_sum": Case(
        ("vals",),
        "SELECT gpu_sum(vals) FROM {table}",
        "SELECT sum(v) FROM {table}, unnest(vals) AS v",
        "SELECT list_sum(vals) FROM {table}",
    ),
    "gpu_group_by": Case(
        ("labels",),
        "SELECT count(*), sum(elements[1]) FROM {table}, gpu_group_by(labels)",
        """SELECT count(*), sum(elements[1])
  FROM (SELECT array_agg(i::int) AS elements
        FROM {table}, unnest(labels) WITH ORDINALITY AS u(label, i) GROUP BY label) AS groups""",
    ),
    "gpu_group_agg": Case(
        ("labels", "vals"),
        "SELECT label, count, sum, min, max FROM {table}, gpu_group_agg(labels, vals)",
        """SELECT label, count(*), sum(v::float8), min(v), max(v)
  FROM {table}, unnest(labels, vals) AS u(label, v) GROUP BY label ORDER BY label""",
    ),
    "gpu_enumerate": Case(
        ("mask",),
        "SELECT sum(idx), max(number) FROM {table}, gpu_enumerate(mask, 1)",
        """SELECT sum(i), max(number)
  FROM (SELECT i, row_number() OVER (ORDER BY i) AS number
        FROM {table}, unnest(mask) WITH ORDINALITY AS u(hit, i) WHERE hit) AS hits""",
    ),
    "gpu_crc_count": Case(
        ("data",),
        "SELECT gpu_crc_count(data) FROM {table}",
        f"SELECT count(*)\n  FROM {_VALID_RECORDS}",
    ),
    "gpu_crc_filter": Case(
        ("data",),
        "SELECT count(*), sum(byte_offset) FROM {table}, gpu_crc_filter(data)",
        f"SELECT count(*), sum(i)\n  FROM {_VALID_RECORDS}",
    ),
    "gpu_crc_compact": Case(
        ("data",),
        "SELECT length(gpu_crc_compact(data)) FROM {table}",
        f"SELECT coalesce(length(string_agg(substr(d, i + 1, 4), '')), 0)\n  FROM {_VALID_RECORDS}",
    ),
    "gpu_crc": Case(
        ("data",),
        "SELECT gpu_crc(data, 'CRC-32', 'big') FROM {table}",
        "SELECT substr(int8send(crc32(data)), 5) FROM {table}",
        plain_since=18,
    ),
}
