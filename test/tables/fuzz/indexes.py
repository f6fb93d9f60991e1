"""Random indexes on the table t."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from tables.fuzz.columns import ID, SEQUENCES, Column

_DIRECTIONS = ["", "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"]


@dataclass(frozen=True)
class Index:
    columns: list[Column]  # The first one leads.
    definition: str
    condition: str = ""  # A query needs this to use the index.

    def sql(self) -> str:
        return f"CREATE INDEX ON t {self.definition}"


def random_index(rng: Random, columns: list[Column]) -> Index:
    scalars = [c for c in columns if c.base_type not in SEQUENCES]
    chosen = rng.sample(scalars, 3)
    first = chosen[0]
    keys = [f"{c.name}{rng.choice(_DIRECTIONS)}" for c in chosen]
    predicate = rng.choice(["id % 2 = 0", "id > 20", f"{first.name} IS NOT NULL"])
    text = rng.choice([c for c in scalars if c.base_type == "text"])
    summarized = ID if first.base_type in ("bool", "mood") else first
    return rng.choice(
        [
            Index([ID], f"(id{rng.choice(_DIRECTIONS)})"),
            Index([first], f"({keys[0]})"),
            Index([first, ID], f"({keys[0]}, id)"),
            Index(chosen, f"({', '.join(keys)})"),
            Index(chosen, f"({keys[0]}) INCLUDE (id, {chosen[1].name}, {chosen[2].name})"),
            Index([first], f"({keys[0]}) WHERE {predicate}", predicate),
            Index([ID], "((id % 97))", f"id % 97 {rng.choice(['=', '<'])} 5"),
            Index([text], f"(lower({text.name}))", f"lower({text.name}) >= 'oak'"),
            Index(
                [text], f'({text.name} COLLATE "C.utf8")', f"{text.name} COLLATE \"C.utf8\" < 'b'"
            ),
            Index([first], f"USING hash ({first.name})"),
            Index([summarized], f"USING brin ({summarized.name}) WITH (pages_per_range = 2)"),
        ]
    )
