"""A figure is a ratio between two measurements of the same run."""

import statistics
import time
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
    repeats: int
    """Of what takes many seconds each time."""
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

    @property
    def target(self) -> str:
        return "" if self.at_most is None else self._said(self.at_most)

    def _said(self, ratio: float) -> str:
        turned = self.at_most is not None and self.at_most < 1 and ratio < 1
        return (
            f"{_short(1 / ratio)}\N{MULTIPLICATION SIGN} better"
            if turned
            else f"{_short(ratio)}\N{MULTIPLICATION SIGN}"
        )

    def __str__(self) -> str:
        measured = f"{_short(self.ours)} / {_short(self.baseline)} {self.unit}"
        return f"{self._said(self.ratio)} ({measured}){' **miss**' if self.missed else ''}"


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def in_turns(*sides: Callable[[], float], rounds: int, warm_up: int = 1) -> list[float]:
    """Each side's median in milliseconds, from seconds. They take turns, so that other load falls on all alike."""
    samples = [[side() for side in sides] for _ in range(warm_up + rounds)][warm_up:]
    return [1000 * statistics.median(column) for column in zip(*samples, strict=True)]


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began
