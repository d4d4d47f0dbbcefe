"""The overview's plots, as bars that link to their rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.utils.timezone import localdate, localtime

from adminui import reasons
from adminui.console.models import Tally
from adminui.console.stats.tallies import Metric
from adminui.web.components import duration

DAYS = 14
TOP_REASONS = 5


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    says: str
    href: str
    marked: float = 0
    """The part of the value that went wrong."""


def plots() -> dict[str, Any]:
    days = [localdate() - timedelta(ago) for ago in reversed(range(DAYS))]
    cells: dict[tuple[str, date], list[Tally]] = defaultdict(list)
    for tally in Tally.objects.filter(day__gte=days[0]):
        cells[tally.metric, tally.day].append(tally)

    def over_all_days(*metrics: Metric) -> list[Tally]:
        return [tally for metric in metrics for day in days for tally in cells[metric, day]]

    launches = [
        _launches(day, cells[Metric.LAUNCHES, day], cells[Metric.REFUSED, day] + cells[Metric.FAILED, day])
        for day in days
    ]
    times = [_launch_time(day, cells[Metric.LAUNCH_MS, day]) for day in days]
    warm = _warm(cells)
    return {
        "launches": _drawn(launches, f"{sum(bar.value for bar in launches):,.0f} in {DAYS} days"),
        "times": _drawn(times, _as_time(_median_ms(over_all_days(Metric.LAUNCH_MS)))),
        "warm": _drawn(warm, f"{warm[-1].says} this hour"),
        "refusals": _refusals(over_all_days(Metric.REFUSED, Metric.FAILED), since=days[0]),
    }


def _runs_on(day: date) -> str:
    return f"/runs/?since={day}&until={day}"


def _launches(day: date, asked: list[Tally], short: list[Tally]) -> Bar:
    count, stopped = sum(tally.count for tally in asked), sum(tally.count for tally in short)
    return Bar(
        f"{day:%b} {day.day}", count, f"{count:,} launched, {stopped:,} refused or failed", _runs_on(day), stopped
    )


def _launch_time(day: date, buckets: list[Tally]) -> Bar:
    median = _median_ms(buckets)
    return Bar(f"{day:%b} {day.day}", median or 0, _as_time(median), _runs_on(day))


def _median_ms(buckets: Sequence[Tally]) -> float | None:
    """The mean of the bucket that holds the median."""
    counts: Counter[int] = Counter()
    totals = counts.copy()
    for bucket in buckets:
        counts[int(bucket.key)] += bucket.count
        totals[int(bucket.key)] += bucket.total
    below = 0
    for bound in sorted(counts):
        below += counts[bound]
        if below * 2 >= counts.total():
            return totals[bound] / counts[bound]
    return None


def _as_time(median: float | None) -> str:
    return "no launches" if median is None else f"median about {duration(timedelta(milliseconds=median))}"


def _warm(cells: dict[tuple[str, date], list[Tally]]) -> list[Bar]:
    bars = []
    for ago in reversed(range(24)):
        hour = localtime() - timedelta(hours=ago)
        tally = next((each for each in cells[Metric.WARM, hour.date()] if each.key == str(hour.hour)), None)
        mean = tally.total / tally.count if tally else 0
        bars.append(Bar(f"{hour:%H}:00 {hour:%Z}", mean, f"{mean:.1f} warm" if tally else "not read", "/pods/"))
    return bars


def _drawn(bars: list[Bar], summary: str) -> dict[str, Any]:
    """Positions are percentages of the plot."""
    top, slot = max(bar.value for bar in bars) or 1, 100 / len(bars)
    shapes = [
        {"bar": bar, "x": place * slot, "height": 100 * bar.value / top, "marked": 100 * bar.marked / top}
        for place, bar in enumerate(bars)
    ]
    return {"shapes": shapes, "slot": slot, "summary": summary, "first": bars[0].label, "last": bars[-1].label}


def _refusals(tallies: list[Tally], *, since: date) -> list[dict[str, Any]]:
    counts: Counter[str] = Counter()
    for tally in tallies:
        counts[tally.key] += tally.count
    top = counts.most_common(TOP_REASONS)
    return [
        {
            "reason": reasons.by_code(code),
            "count": count,
            "most": top[0][1],
            "href": f"/runs/?reason={code}&since={since}",
        }
        for code, count in top
    ]
