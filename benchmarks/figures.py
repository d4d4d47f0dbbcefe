"""A figure is a ratio between two measurements of the same run."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sizes:
    runs: int
    """The smaller history has a tenth as many."""
    events: int
    launches: int
    deltas: int
    claims: int
    cache: Path


@dataclass(frozen=True)
class Figure:
    work: str
    ours: float
    baseline: float
    unit: str = "ms"
    at_most: float | None = None
    """The target for ours over the baseline. One under 1 is shown as so many times better."""
    detail: bool = False
    """One of many behind a summary."""

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.ratio > self.at_most

    def __str__(self) -> str:
        turned = self.at_most is not None and self.at_most < 1
        ratio = f"{1 / self.ratio:.1f} times better" if turned else f"{self.ratio:.2f} times"
        return f"{ratio} ({_short(self.ours)} / {_short(self.baseline)} {self.unit}){' MISS' if self.missed else ''}"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def in_turns(*sides: Callable[[], float], rounds: int, warm_up: int = 1) -> list[float]:
    """Each side's median in milliseconds, from seconds. They take turns, so that other load falls on all alike."""
    samples = [[side() for side in sides] for _ in range(warm_up + rounds)][warm_up:]
    return [1000 * statistics.median(column) for column in zip(*samples, strict=True)]
