"""Random columns. Each value is an SQL function of the row number g, so scripts stay short."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

PRELUDE = [
    "CREATE DOMAIN quantity AS int",
    "CREATE DOMAIN price AS numeric(12, 2)",
    "CREATE DOMAIN ratio AS float8",
    "CREATE DOMAIN label AS varchar(200)",
    "CREATE DOMAIN day AS date",
    "CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad')",
    # Its order now differs from that of the OIDs.
    "ALTER TYPE mood ADD VALUE 'tense' BEFORE 'calm'",
    "CREATE COLLATION english (provider = icu, locale = 'en')",
    "CREATE COLLATION turkish (provider = icu, locale = 'tr')",
    "CREATE FUNCTION dice(g bigint, salt int) RETURNS bigint IMMUTABLE"
    " RETURN hashint8extended(g, salt) & 9223372036854775807",
]

COLLATIONS = ['"C"', '"C.utf8"', "english", "turkish"]

# The declared types of each base type.
DECLARATIONS = {
    "bool": ["bool"],
    "int2": ["int2"],
    "int4": ["int4", "int4", "quantity"],
    "int8": ["int8"],
    "float4": ["float4"],
    "float8": ["float8", "float8", "ratio"],
    "numeric": ["numeric", "numeric", "price", "numeric(15, 2)", "numeric(18, 6)", "numeric(30)"],
    "date": ["date", "date", "day"],
    "timestamp": ["timestamp", "timestamp(0)"],
    "timestamptz": ["timestamptz"],
    "text": ["text", "text", "varchar", "varchar(90)", "label"],
    "bpchar": ["char(1)", "char(12)"],
    "uuid": ["uuid"],
    "mood": ["mood"],
}

# Columns of these types serve only as arguments of gpuagg's own functions.
SEQUENCES = ["bytea", "int2[]", "int4[]", "int8[]", "float4[]", "float8[]"]

WORDS = ["", "a", "A", "ab", "a b", "ab ", "Ab", "b", "oak", "OAK", "Yew", "zebra", "10", "9"]
WORDS += ["érable", "Érable", "straße", "İstanbul", "Irmak", "日本語", "🙂", "50%", "a_b", "a\\b"]

_INFINITIES = ["infinity", "-infinity"]
_FLOATS = [*_INFINITIES, "NaN", "-0", "0", "0.1"]
_TIMESTAMPS = [*_INFINITIES, "4713-01-01 BC", "294276-12-30", "1999-12-31 23:59:59.999999"]
EXTREMES = {
    "int2": ["32767", "-32768", "0", "-1"],
    "int4": ["2147483647", "-2147483648", "0", "-1"],
    "int8": ["9223372036854775807", "-9223372036854775808", "9007199254740993", "4294967296", "-1"],
    "float4": [*_FLOATS, "3.4e38", "-3.4e38", "1e-45", "16777216"],
    "float8": [*_FLOATS, "1.7e308", "-1.7e308", "5e-324", "1e-200", "9.223372036854775807e18"],
    "numeric": [*_INFINITIES, "NaN", "1e30", "1e-25", "9223372036854775808", "-0.5", "0.000"],
    "date": [*_INFINITIES, "4713-01-01 BC", "5874897-12-31", "0001-12-31 BC", "2000-01-01"],
    "timestamp": _TIMESTAMPS,
    "timestamptz": _TIMESTAMPS,
    "uuid": ["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
}
_BOUNDED_NUMERIC_EXTREMES = ["NaN", "9999999999.99", "-9999999999.99", "0"]

# Near changes of the clocks, PostgreSQL's epoch, a leap day, and before the time zones.
_STARTS = ["2021-03-13", "2021-10-02", "2021-11-06", "1999-12-30", "2024-02-27", "1880-01-01"]


@dataclass(frozen=True)
class Column:
    name: str
    base_type: str
    declaration: str
    value: str


ID = Column("id", "int4", "int4", "g")


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def random_column(rng: Random, name: str, base_type: str, rows: int, collation: str) -> Column:
    declaration = rng.choice(DECLARATIONS.get(base_type, [base_type]))
    distinct = rng.choice([1, 2, 3, 7, 7, 40, 40, 256, 257, 3000, rows + 1, 10 * rows + 1])
    number = f"({_distribution(rng, distinct, rows)})"
    value = f"({_value(rng, base_type, declaration, number, distinct)})::{declaration}"

    if base_type in EXTREMES and rng.random() < 0.15:
        bounded = base_type == "numeric" and declaration != "numeric"
        pool = _BOUNDED_NUMERIC_EXTREMES if bounded else EXTREMES[base_type]
        extreme = _pick(rng.sample(pool, rng.randint(1, min(4, len(pool)))), _dice(rng))
        rarity = rng.choice([2, 20, rows // 2 + 1])
        value = (
            f"CASE WHEN {_dice(rng)} % {rarity} = 0 THEN {extreme}::{base_type} ELSE {value} END"
        )
    if rng.random() < 0.45:
        present = rng.choice(
            [f"{_dice(rng)} % 100 >= {share}" for share in (1, 10, 10, 50, 97, 100)]
            + [f"g > {rows // 2}"]
        )
        value = f"CASE WHEN {present} THEN {value} END"
    if base_type in ("text", "bpchar") and rng.random() < 0.5:
        declaration += f" COLLATE {collation}"
    return Column(name, base_type, declaration, value)


def _dice(rng: Random) -> str:
    return f"dice(g, {rng.randrange(10000)})"


def _pick(values: list[str], number: str) -> str:
    return f"(ARRAY[{', '.join(map(quote, values))}])[1 + {number} % {len(values)}]"


def _distribution(rng: Random, distinct: int, rows: int) -> str:
    """Return a number from 0 to distinct - 1."""
    uniform = f"{_dice(rng)} % {distinct}"
    return rng.choice(
        [
            uniform,
            uniform,
            f"g % {distinct}",
            f"g * {distinct} / {rows + 1} % {distinct}",
            f"{distinct} / (1 + {uniform}) - 1",
            f"CASE WHEN {_dice(rng)} % 20 > 0 THEN 0 ELSE {uniform} END",
        ]
    )


def _value(rng: Random, base_type: str, declaration: str, number: str, distinct: int) -> str:
    signed = f"({number} + {rng.choice([0, 1, 1, -3, -(distinct // 2), 100])})"
    match base_type:
        case "bool":
            return f"{number} % 2 = 0"
        case "int2":
            return f"{signed} % {rng.choice([150, 150, 30000])}"
        case "int4":
            return f"{signed} * {rng.choice([1, 1, 1, 10, 257])}"
        case "int8":
            return f"{signed} * {rng.choice([1, 1, 1000, 65537, 2**32 + 1])}"
        case "float4" | "float8":
            spread = f"10::float8 ^ ({number} % 25 - 12)"
            return f"{signed} * {rng.choice(['1', '0.125', '0.1', '-1.7', '1e-6', spread])}"
        case "numeric" if declaration == "numeric" and rng.random() < 0.5:
            return f"round({signed} / 8.0, ({rng.choice([number, _dice(rng)])} % 4)::int)"
        case "numeric":
            return f"{signed} * {rng.choice(['1', '0.01', '0.25', '1.005', '0.000125', '99.99'])}"
        case "date":
            return f"date '{rng.choice(_STARTS)}' + ({signed} % 9000 * {rng.choice([1, 29])})::int"
        case "timestamp" | "timestamptz":
            step = rng.choice(["1 us", "0.37 s", "15 min", "1 hour", "7 hours 1 s", "24 hours"])
            return f"{base_type} '{rng.choice(_STARTS)}' + {signed} % 90000 * interval '{step}'"
        case "uuid":
            return rng.choice([f"md5({number}::text)", f"lpad(to_hex({number}), 32, '0')"])
        case "mood":
            return _pick(["sad", "calm", "glad", "tense"], number)
        case "bytea":
            return f"decode(repeat(md5({number}::text), ({number} % 9)::int), 'hex')"
    if base_type in SEQUENCES:
        return _array(rng, base_type.removesuffix("[]"), number)
    return _text(rng, number, distinct)


def _array(rng: Random, element_type: str, number: str) -> str:
    mixed = f"dice({number}, e::int)"
    element = f"({_value(rng, element_type, element_type, f'({mixed} % 40)', 40)})::{element_type}"
    odd = rng.choice(["NULL", f"{_pick(EXTREMES[element_type], mixed)}::{element_type}", element])
    return (
        f"ARRAY(SELECT CASE WHEN {mixed} % 23 = 0 THEN {odd} ELSE {element} END"
        f" FROM generate_series(1, {number} % 11) e)"
    )


def _text(rng: Random, number: str, distinct: int) -> str:
    word = _pick(rng.sample(WORDS, min(distinct, 9)), number)
    if distinct <= 9:
        return word
    return rng.choice(
        [
            f"{word} || {number}",
            f"{number} || ' ' || {word}",
            f"'a long prefix that all share/' || {number} || {word}",
            f"left(md5({number}::text), 1 + ({number} % 32)::int)",
            # A few are long enough to be compressed.
            f"repeat({word}, CASE WHEN {number} % 97 = 5 THEN 1500 ELSE 2 END) || {number}",
        ]
    )
