"""What a run of the generator found, and how much of it was really offloaded."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

OFFLOADED = "offloaded"
PARTLY_OFFLOADED = "only the scan offloaded"
MODES = ("always", "auto")
ALL = "all"
REASONS_SHOWN = 40


@dataclass
class Report:
    statements: int = 0
    # By gpuagg.offload, by shape, and by how the statement ran. A statement has several shapes.
    routes: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    mismatches: list[str] = field(default_factory=list)

    def count(self, mode: str, shapes: list[str], route: str, reason: str) -> None:
        self.routes.update((mode, shape, route) for shape in [ALL, *shapes])
        if reason:
            self.reasons[f"{route}: {reason}"] += 1

    def add(self, other: Report) -> None:
        self.statements += other.statements
        self.routes += other.routes
        self.reasons += other.reasons
        self.mismatches += other.mismatches

    def shapes(self) -> list[str]:
        return sorted({shape for _, shape, _ in self.routes})

    def total(self, mode: str, shape: str) -> int:
        return sum(count for key, count in self.routes.items() if key[:2] == (mode, shape))

    def share(self, mode: str, shape: str, route: str = OFFLOADED) -> float:
        return self.routes[mode, shape, route] / max(self.total(mode, shape), 1)

    def summary(self) -> str:
        lines = [f"{self.statements} queries, {len(self.mismatches)} mismatches"]
        for (mode, shape, route), count in sorted(self.routes.items()):
            if shape == ALL:
                lines.append(f"{count:8} {self.share(mode, ALL, route):6.1%} of {mode}: {route}")
        lines.append(f"{'Shape':28}" + "".join(f"{m:>8} offloaded scan only" for m in MODES))
        for shape in self.shapes():
            cells = (
                f"{self.total(mode, shape):8}{self.share(mode, shape):10.0%}"
                f"{self.share(mode, shape, PARTLY_OFFLOADED):10.0%}"
                for mode in MODES
            )
            lines.append(f"{shape:28}{''.join(cells)}")
        lines.append("The commonest reasons:")
        lines += [f"{count:8} {why}" for why, count in self.reasons.most_common(REASONS_SHOWN)]
        return "\n".join(lines)
