"""Random typed expressions over a table's columns."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from tables.fuzz.columns import COLLATIONS, EXTREMES, SEQUENCES, WORDS, Column, quote

INTEGERS = ["int2", "int4", "int8"]
FLOATS = ["float4", "float8"]
NUMBERS = [*INTEGERS, "numeric", *FLOATS]
TIMES = ["date", "timestamp", "timestamptz"]
STRINGS = ["text", "bpchar"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]

_CONSTANTS = {
    "bool": ["true", "false"],
    **{integer: ["1", "2", "3", "7", "10", "-1", "-4", "0", "100"] for integer in INTEGERS},
    **{real: ["0.5", "2", "0.1", "-1.5", "100", "0"] for real in FLOATS},
    "numeric": ["1", "0", "0.5", "1.50", "-2.25", "0.001", "100", "3.14159"],
    "date": ["2021-03-14", "2000-01-01", "2024-02-29"],
    "timestamp": ["2021-03-14 02:30", "2021-11-07 01:30", "2000-01-01"],
    "timestamptz": ["2021-03-14 07:00+00", "2021-11-07 01:30", "2000-01-01"],
    "text": WORDS,
    "bpchar": WORDS,
    "uuid": EXTREMES["uuid"],
    "mood": ["sad", "tense", "calm", "glad"],
}
_DATE_FIELDS = ["year", "quarter", "month", "week", "day", "decade", "century"]
_TIME_FIELDS = ["hour", "minute", "second", "milliseconds"]
_DERIVED_FIELDS = ["dow", "isodow", "doy", "isoyear", "epoch"]
_INTERVALS = ["1 day", "36 hours", "90 minutes", "1 month", "1 year 2 days", "-7 days", "0.5 s"]
_ZONES = ["UTC", "Europe/Berlin", "America/St_Johns"]

Form = Callable[[], str]


class Expressions:
    """Without `wide` it keeps to operators, casts and conditionals, and to equality of text."""

    def __init__(
        self, rng: Random, columns: list[Column], samples: dict[str, list[str]], wide: bool
    ) -> None:
        self.rng = rng
        left_out = SEQUENCES if wide else [*SEQUENCES, "uuid", "mood"]
        self.columns = [c for c in columns if c.base_type not in left_out]
        self.sequences = [c for c in columns if wide and c.base_type in SEQUENCES]
        self.samples = samples
        self.wide = wide
        # One a query, since two explicit collations in an expression are an error.
        self.collation = rng.choice(COLLATIONS) if wide and rng.random() < 0.2 else None

    def some_type(self, among: list[str] | None = None) -> str:
        """Return the type of a column, if one has a suitable type."""
        types = [c.base_type for c in self.columns if among is None or c.base_type in among]
        return self.rng.choice(types or among or [])

    def depth(self) -> int:
        return self.rng.choice([0, 0, 0, 1, 1, 2])

    def of(self, base_type: str, depth: int) -> str:
        if self.sequences and self.rng.random() < 0.2 and (calls := self._own_calls(base_type)):
            return self.rng.choice(calls)
        if depth <= 0:
            return self._leaf(base_type)
        if base_type == "bool" and self.rng.random() < 0.9:
            return self.condition(depth - 1)
        if base_type in NUMBERS:
            forms = self._number_forms(base_type, depth - 1)
        elif base_type in TIMES:
            forms = self._time_forms(base_type, depth - 1)
        else:
            forms = self._text_forms(depth - 1) if base_type == "text" else []
        if not forms or self.rng.random() < 0.25:
            forms = self._conditional_forms(base_type, depth - 1)
        return self.rng.choice(forms)()

    def constant(self, base_type: str, like: str | None = None) -> str:
        literal = self.literal(base_type, like)
        # A subquery makes it a parameter, unknown to the planner.
        return f"(SELECT {literal})" if self.rng.random() < 0.04 else literal

    def literal(self, base_type: str, like: str | None = None) -> str:
        """Return a literal, preferably a value of the column named `like`."""
        chance = self.rng.random()
        if chance < 0.01:
            return f"NULL::{base_type}"
        if chance < 0.025 and base_type in EXTREMES:
            pool = EXTREMES[base_type]
        elif chance < 0.8 and like is not None and self.samples.get(like):
            pool = self.samples[like]
        else:
            pool = _CONSTANTS[base_type]
        return f"{quote(self.rng.choice(pool))}::{base_type}"

    def condition(self, depth: int) -> str:
        rng = self.rng
        if depth > 0 and rng.random() < 0.55:
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            test = rng.choice(["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "UNKNOWN", "NOT UNKNOWN"])
            either, both = f"({left} OR {right})", f"({left} AND {right})"
            return rng.choice([either, either, both, f"(NOT {both})", f"({left} IS {test})"])

        base_type = self.some_type()
        left = self.of(base_type, depth if base_type != "bool" else 0)
        if base_type == "bool" and rng.random() < 0.7:
            return rng.choice([left, f"(NOT {left})"])
        if base_type in STRINGS and self.wide and rng.random() < 0.6:
            return self._match(left)
        return self._comparison(base_type, left, depth)

    def _comparison(self, base_type: str, left: str, depth: int) -> str:
        rng = self.rng
        ordered = self.wide or base_type not in STRINGS
        operator = rng.choice(COMPARISONS if ordered else ["=", "<>"])
        negation = rng.choice(["", "", "NOT "])

        def constant() -> str:
            return self.constant(base_type, left)

        def constants() -> str:
            return ", ".join(constant() for _ in range(rng.choice([1, 2, 3, 5, 12])))

        def related() -> str:
            family = NUMBERS if base_type in NUMBERS else [base_type]
            if base_type in TIMES:
                # Comparing a timestamptz with the others needs the time zone.
                family = TIMES if self.wide else family if base_type == "timestamptz" else TIMES[:2]
            if rng.random() < 0.3 or not ordered:
                return self.constant(rng.choice(family))
            return self.of(self.some_type(family), depth - 1)

        forms: list[Form] = [
            lambda: f"{left} {operator} {constant()}",
            lambda: f"{left} {operator} {constant()}",
            lambda: f"{constant()} {operator} {left}",
            lambda: f"{left} {operator} {related()}",
            lambda: f"{left} IS {negation}NULL",
            lambda: f"{left} {negation}IN ({constants()})",
            lambda: f"{left} {operator} {rng.choice(['ANY', 'ALL'])} (ARRAY[{constants()}])",
        ]
        if ordered:
            symmetric = rng.choice(["", "SYMMETRIC "])
            forms.append(
                lambda: f"{left} {negation}BETWEEN {symmetric}{constant()} AND {constant()}"
            )
        if self.wide:
            forms.append(lambda: f"{left} IS {negation}DISTINCT FROM {related()}")
        return f"({rng.choice(forms)()})"

    def _match(self, left: str) -> str:
        rng = self.rng
        text = rng.choice(self.samples.get(left) or WORDS)
        start = rng.randint(0, len(text))
        head, part, tail = text[: rng.randint(1, 4)], text[start : start + 3], text[-2:]
        if rng.random() < 0.15:
            return f"starts_with({left}, {quote(head)})"
        if rng.random() < 0.2:
            word = "".join(filter(str.isalnum, part))
            pattern = rng.choice([word, f"^{word}", "[0-9]{2}$", "^[a-z]+$", r"(a|b).*\d", r"\s"])
            return f"({left} {rng.choice(['~', '~*', '!~'])} {quote(pattern)})"
        head, part, tail, text = (
            piece.replace("\\", "\\\\").replace("%", "\\%") for piece in (head, part, tail, text)
        )
        patterns = [f"{head}%", f"%{tail}", f"%{part}%", f"{head}%{tail}", f"%{part}%{tail}%"]
        pattern = rng.choice([*patterns, f"_{part}%", "%_ _%", "___", "%", text])
        operator = rng.choice(["LIKE", "LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE"])
        if "ILIKE" in operator:
            pattern = pattern.swapcase()
        elif rng.random() < 0.3:
            function = rng.choice(["lower", "upper"])
            left, pattern = f"{function}({left})", getattr(pattern, function)()
        return f"({left} {operator} {quote(pattern)})"

    def _own_calls(self, base_type: str) -> list[str]:
        """Return calls of gpuagg's functions on a column that have this type."""
        rng = self.rng
        column = rng.choice(self.sequences)
        name, element_type = column.name, column.base_type.removesuffix("[]")
        if element_type == "bytea":
            size, stride = rng.choice([2, 4, 5]), rng.choice([0, 1, 3])
            call = f"gpu_crc_count({name}, {size}, stride => {stride}, valid => {size == 4})"
            return [call] if base_type == "int8" else []
        operand = self.constant(rng.choice([element_type, element_type, "numeric"]))
        calls = [
            ("int4", f"gpu_argmin({name})"),
            ("int4", f"gpu_argmax({name}, {rng.random() < 0.5})"),
            ("int8", f"gpu_count({name}, '{rng.choice(COMPARISONS)}', {operand})"),
            ("float8" if element_type in FLOATS else "numeric", f"gpu_sum({name})"),
        ]
        return [call for result_type, call in calls if result_type == base_type]

    def _leaf(self, base_type: str) -> str:
        names = [c.name for c in self.columns if c.base_type == base_type]
        leaf = self.rng.choice(names) if names else self.constant(base_type)
        if self.collation and base_type in STRINGS and self.rng.random() < 0.5:
            return f"({leaf} COLLATE {self.collation})"
        return leaf

    def _operand(self, base_type: str, depth: int) -> str:
        return self.constant(base_type) if self.rng.random() < 0.5 else self.of(base_type, depth)

    def _conditional_forms(self, base_type: str, depth: int) -> list[Form]:
        def first() -> str:
            return self.of(base_type, depth)

        def other() -> str:
            return self._operand(base_type, depth)

        def when() -> str:
            return f"WHEN {self.condition(depth)} THEN {other()}"

        def simple_case() -> str:
            key_type = self.some_type()
            key = self._leaf(key_type)
            arms = (f"WHEN {self.constant(key_type, key)} THEN {other()}" for _ in range(2))
            return f"CASE {key} {' '.join(arms)} ELSE {first()} END"

        forms: list[Form] = [
            lambda: f"CASE {when()} ELSE {first()} END",
            lambda: f"CASE {when()} {when()} END",
            simple_case,
            lambda: f"coalesce({first()}, {other()})",
        ]
        if self.wide:
            forms += [
                lambda: f"nullif({first()}, {other()})",
                lambda: f"greatest({first()}, {other()})",
                lambda: f"least({first()}, {other()}, {other()})",
            ]
        elif base_type in STRINGS:
            return [first]
        return forms

    def _number_forms(self, base_type: str, depth: int) -> list[Form]:
        rng = self.rng
        # The types that an operator converts to this one.
        narrower = ["float4"] if base_type == "float4" else NUMBERS[: NUMBERS.index(base_type) + 1]

        def first() -> str:
            return self.of(base_type, depth)

        def arithmetic() -> str:
            operands = [first(), self._operand(self.some_type(narrower), depth)]
            rng.shuffle(operands)
            return f"({operands[0]} {rng.choice('+-*')} {operands[1]})"

        def division() -> str:
            operator = "/" if base_type in FLOATS else rng.choice("/%")
            if rng.random() < 0.7:
                return f"({first()} {operator} {rng.choice([2, 3, 7, 10, 100, -3])}::{base_type})"
            divisor = self.of(base_type, 0)
            quotient = f"({first()} {operator} {divisor})"
            return (
                quotient if rng.random() < 0.3 else f"CASE WHEN {divisor} <> 0 THEN {quotient} END"
            )

        def cast() -> str:
            target = base_type
            if base_type == "numeric":
                target = rng.choice(["numeric", "numeric(18, 1)", "numeric(20, 4)"])
            exact = base_type == "numeric" and not self.wide
            return (
                f"({self.of(self.some_type(NUMBERS[:4] if exact else NUMBERS), depth)})::{target}"
            )

        forms: list[Form] = [arithmetic, arithmetic, arithmetic, cast, lambda: f"(- {first()})"]
        if self.wide or base_type != "numeric":
            forms.append(division)
        if base_type == "int4":
            forms.append(lambda: f"{self.condition(depth)}::int4")
        return forms + (self._number_functions(base_type, depth) if self.wide else [])

    def _number_functions(self, base_type: str, depth: int) -> list[Form]:
        rng = self.rng

        def field(function: str) -> str:
            time_type = self.some_type(TIMES)
            fields = _DATE_FIELDS + _DERIVED_FIELDS + (_TIME_FIELDS if time_type != "date" else [])
            return function.format(rng.choice(fields), self.of(time_type, depth))

        def call(*functions: str) -> Form:
            return lambda: f"{rng.choice(functions)}({self.of(base_type, depth)})"

        def duration() -> str:
            time_type = self.some_type(TIMES[1:])
            unit = rng.choice(["epoch", "day", "hour", "minute"])
            end, start = self.of(time_type, depth), self._operand(time_type, depth)
            return f"extract({unit} FROM {end} - {start})"

        def length() -> str:
            function = rng.choice(["length", "length", "octet_length"])
            return f"{function}({self.of(self.some_type(STRINGS), depth)})"

        forms = [call("abs")]
        if base_type == "int4":
            forms += [length, length]
            forms.append(lambda: f"({self.of('date', depth)} - {self._operand('date', depth)})")
        if base_type in ("numeric", "float8"):
            forms += [call("round", "floor", "ceil", "trunc")] * 2
        if base_type == "numeric":
            forms.append(lambda: f"round({self.of('numeric', depth)}, {rng.randint(-2, 5)})")
            forms += [lambda: field("extract({} FROM {})")] * 3 + [duration]
        if base_type == "float8":
            forms.append(lambda: field("date_part('{}', {})"))
        return forms

    def _time_forms(self, base_type: str, depth: int) -> list[Form]:
        rng = self.rng
        sign = rng.choice("+-")

        def first() -> str:
            return self.of(base_type, depth)

        def cast() -> str:
            source = self.some_type(TIMES if self.wide else TIMES[:2])
            return f"({self.of(source, depth)})::{base_type}"

        if not self.wide:
            return [] if base_type == "timestamptz" else [cast]
        if base_type == "date":
            return [cast, lambda: f"({first()} {sign} {self._operand('int4', 0)})"]

        field = rng.choice(_DATE_FIELDS + _TIME_FIELDS)
        interval = f"interval '{rng.choice(_INTERVALS)}'"
        stride = rng.choice(["15 minutes", "1 hour", "7 days", "1.5 s"])
        opposite = "timestamp" if base_type == "timestamptz" else "timestamptz"
        forms: list[Form] = [
            cast,
            lambda: f"date_trunc('{field}', {first()})",
            lambda: f"date_trunc('{field}', {first()})",
            lambda: f"date_bin('{stride}', {first()}, {self.constant(base_type)})",
            lambda: f"({first()} {sign} {interval})",
            lambda: f"({self.of(opposite, depth)} AT TIME ZONE '{rng.choice(_ZONES)}')",
        ]
        if base_type == "timestamp":
            return [*forms, lambda: f"({self.of('date', depth)} {sign} {interval})"]
        return [
            *forms,
            lambda: f"date_trunc('{field}', {first()}, '{rng.choice(_ZONES)}')",
            lambda: f"date_trunc('{field}', {self.of('date', depth)})",
        ]

    def _text_forms(self, depth: int) -> list[Form]:
        if not self.wide:
            return []
        rng = self.rng
        field = rng.choice([1, 2, 3, -1])

        def first() -> str:
            return self.of(self.some_type(STRINGS), depth)

        return [
            lambda: f"lower({first()})",
            lambda: f"upper({first()})",
            lambda: f"substring({first()}, {rng.randint(-1, 4)}, {rng.randint(0, 5)})",
            lambda: f"substring({first()} FROM {rng.randint(0, 6)})",
            lambda: f"left({first()}, {rng.randint(-1, 30)})",
            lambda: f"split_part({first()}, '{rng.choice(['a', ' ', '/', 'ab'])}', {field})",
            lambda: f"regexp_replace({first()}, '[0-9]+', '#')",
            lambda: f"({first()})::text",
        ]
