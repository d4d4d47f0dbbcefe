"""Keeps the daily counts up to date from the audit log."""

from bisect import bisect_left
from collections import Counter
from datetime import date
from enum import StrEnum

from django.db.models import F
from django.utils.timezone import localdate, localtime

from adminui.audit import log
from adminui.audit.models import Event
from adminui.console.follow import follow
from adminui.console.models import Tally
from adminui.runs.events import RunEvent
from adminui.runs.models import Pod, Run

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
    follow("tallies", _METRICS, _count)


def sample_warm_pods() -> None:
    moment = localtime()
    with log.change():
        _add(moment.date(), Metric.WARM, str(moment.hour), 1, Pod.objects.filter(state=Pod.State.WARM).count())


def _count(events: list[Event]) -> None:
    """A run counts on the day that it was asked for, which is how the run list filters."""
    runs = Run.objects.filter(pk__in={event.subject_id for event in events}).only("created_at", "launched_at")
    by_id = {str(run.pk): run for run in runs}
    counts: Counter[tuple[date, Metric, str]] = Counter()
    totals = counts.copy()
    for event in events:
        run, metric, key, amount = by_id[event.subject_id], _METRICS[event.code], event.reason_code, 0
        if metric is Metric.LAUNCH_MS and run.launch_time is not None:
            amount = round(run.launch_time.total_seconds() * 1000)
            key = str(LAUNCH_MS_BOUNDS[bisect_left(LAUNCH_MS_BOUNDS, amount, hi=len(LAUNCH_MS_BOUNDS) - 1)])
        cell = (localdate(run.created_at), metric, key)
        counts[cell] += 1
        totals[cell] += amount
    for cell, count in counts.items():
        _add(*cell, count, totals[cell])


def _add(day: date, metric: Metric, key: str, count: int, total: int) -> None:
    tally, _ = Tally.objects.get_or_create(day=day, metric=metric, key=key)
    Tally.objects.filter(pk=tally.pk).update(count=F("count") + count, total=F("total") + total)
