"""What a run of the generator found, and how much of it was really offloaded."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

OFFLOADED = "offloaded"


@dataclass
class Report:
    # By vocabulary ("basic" or "wide") and by how the query ran.
    routes: Counter[tuple[str, str]] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    mismatches: list[str] = field(default_factory=list)

    def add(self, other: Report) -> None:
        self.routes += other.routes
        self.reasons += other.reasons
        self.mismatches += other.mismatches

    def share(self, vocabulary: str, route: str = OFFLOADED) -> float:
        total = sum(count for (name, _), count in self.routes.items() if name == vocabulary)
        return self.routes[vocabulary, route] / max(total, 1)

    def summary(self) -> str:
        lines = [f"{self.routes.total()} queries, {len(self.mismatches)} mismatches"]
        for (vocabulary, route), count in sorted(self.routes.items()):
            lines.append(f"{count:8} {self.share(vocabulary, route):6.1%} of {vocabulary}: {route}")
        lines.append("Reasons:")
        lines += [f"{count:8} {reason}" for reason, count in self.reasons.most_common()]
        return "\n".join(lines)
