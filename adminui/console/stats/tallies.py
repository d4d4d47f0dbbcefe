"""Keeps the daily counts up to date from the audit log."""

from bisect import bisect_left
from collections import Counter
from datetime import date, datetime, timedelta
from enum import StrEnum

from django.db.models import F
from django.utils.timezone import get_default_timezone, localdate, localtime

from adminui.audit import log
from adminui.audit.models import Event
from adminui.console.follow import follow
from adminui.console.models import Cursor, Tally
from adminui.runs.events import RunEvent
from adminui.runs.models import Pod, Run

CURSOR = "tallies"
LAUNCH_MS_BOUNDS = (25, 50, 75, 100, 150, 250, 400, 600, 1000, 2000, 4000, 8000, 15_000, 30_000, 60_000, 3_600_000)


class Metric(StrEnum):
    LAUNCHES = "launches"
    REFUSED = "refused"
    """By reason, as is FAILED."""
    FAILED = "failed"
    LAUNCH_MS = "launch_ms"
    """By the upper bound of its bucket."""
    WARM = "warm"
    """By hour: samples, and the warm pods that they saw."""


_METRICS: dict[str, Metric] = {
    RunEvent.REQUESTED: Metric.LAUNCHES,
    RunEvent.REFUSED: Metric.REFUSED,
    RunEvent.FAILED: Metric.FAILED,
    RunEvent.LAUNCHED: Metric.LAUNCH_MS,
}


def catch_up() -> None:
    Cursor.objects.get_or_create(name=CURSOR)
    follow(CURSOR, _METRICS, _count)


def sample_warm_pods() -> None:
    moment = localtime()
    with log.change():
        _add(moment.date(), Metric.WARM, str(moment.hour), 1, Pod.objects.filter(state=Pod.State.WARM).count())


def _count(events: list[Event]) -> None:
    """A run counts on the day that it was asked for, which is how the run list filters."""
    runs = Run.objects.filter(pk__in={event.subject_id for event in events}).only("created_at", "launched_at")
    by_id = {str(run.pk): run for run in runs}
    counts = Counts()
    for event in events:
        run, metric = by_id[event.subject_id], _METRICS[event.code]
        counts.add(metric, run.created_at, event.reason_code, run.launch_time if metric is Metric.LAUNCH_MS else None)
    counts.save()


class Counts:
    def __init__(self) -> None:
        self._counts: Counter[tuple[date, Metric, str]] = Counter()
        self._totals = self._counts.copy()

    def add(self, metric: Metric, asked_at: datetime, key: str = "", took: timedelta | None = None) -> None:
        amount = 0
        if took is not None:
            amount = round(took.total_seconds() * 1000)
            key = str(LAUNCH_MS_BOUNDS[bisect_left(LAUNCH_MS_BOUNDS, amount, hi=len(LAUNCH_MS_BOUNDS) - 1)])
        cell = (localdate(asked_at, get_default_timezone()), metric, key)
        self._counts[cell] += 1
        self._totals[cell] += amount

    def save(self) -> None:
        for cell, count in self._counts.items():
            _add(*cell, count, self._totals[cell])


def _add(day: date, metric: Metric, key: str, count: int, total: int) -> None:
    tally, _ = Tally.objects.get_or_create(day=day, metric=metric, key=key)
    Tally.objects.filter(pk=tally.pk).update(count=F("count") + count, total=F("total") + total)
