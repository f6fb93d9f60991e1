"""A query with all that surrounds it: more SQL, the planner's settings, and how it is run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from support import Connection
from tables.fuzz.delivery import Direct
from tables.fuzz.queries import Query
from tables.observe import outcome

QUERY = "<query>"


@dataclass(frozen=True)
class Statement:
    query: Query
    wrapper: str = QUERY  # SQL in which QUERY stands for the query.
    wrapper_orders: bool = False  # Whether it gives its rows in a total order.
    settings: dict[str, str] = field(default_factory=dict)
    delivery: Direct = field(default_factory=Direct)
    isolation: str = ""
    shapes: list[str] = field(default_factory=list)  # The report counts it under these names.

    @property
    def is_wrapped(self) -> bool:
        return self.wrapper != QUERY

    @property
    def is_ordered(self) -> bool:
        return self.wrapper_orders if self.is_wrapped else self.query.is_ordered

    def sql(self) -> str:
        """Return the statement as a single SELECT, without parameters."""
        return self.delivery.inlined(self._text())

    def setup(self) -> list[str]:
        return [f"SET {name} = {value}" for name, value in self.settings.items()]

    def local_setup(self) -> str:
        """Return the settings for other commands that are sent in the same string."""
        return "; ".join(f"SET LOCAL {name} = {value}" for name, value in self.settings.items())

    def commands(self) -> list[str]:
        """Return the commands whose outcomes are compared. They may leave a transaction open."""
        begin = [f"BEGIN ISOLATION LEVEL {self.isolation}"] if self.isolation else []
        return self.delivery.commands(self._text(), self.is_ordered, begin)

    def cleanup(self) -> list[str]:
        return ["CLOSE ALL", "DEALLOCATE ALL", *(f"RESET {name}" for name in self.settings)]

    def explain(self, conn: Connection, options: str) -> str:
        """Return the plan of the single SELECT, or "" if that fails."""
        command = f"{self.local_setup()}; EXPLAIN ({options}) {self.sql()}"
        return "\n".join(line or "" for (line,) in outcome(conn, command).rows)

    def simplifications(self) -> Iterator[Statement]:
        if self.delivery != Direct():
            yield replace(self, delivery=Direct())
        if self.is_wrapped:
            yield replace(self, wrapper=QUERY)
        if self.isolation:
            yield replace(self, isolation="")
        for name in self.settings:
            yield replace(self, settings={n: v for n, v in self.settings.items() if n != name})
        for query in self.query.simplifications():
            # The wrapper's order may be the query's.
            if query.order or not (self.query.order and self.is_wrapped and self.wrapper_orders):
                yield replace(self, query=query)

    def _text(self) -> str:
        return self.wrapper.replace(QUERY, self.query.sql())
