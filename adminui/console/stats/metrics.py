"""Prometheus metrics. They are read from the database, so every replica gives the same."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.timezone import now
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector

from adminui.accounts.access import VIEW, public
from adminui.audit import log
from adminui.console.health import readings
from adminui.console.models import Tally
from adminui.console.stats.tallies import LAUNCH_MS_BOUNDS, Metric
from adminui.identity.models import Agent
from adminui.operations.models import Duty
from adminui.runs import pause
from adminui.runs.models import Pod, Run


@public
@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    if not VIEW(request):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Figures())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    def collect(self) -> Iterator[Family]:
        unended = Run.objects.filter(state__in=[*Run.LIVE, Run.State.RELEASING])  # by state, whose index is then used
        yield _gauge("runs", "Runs that have not ended.", unended, "state")
        yield _gauge("pods", "Pods as last surveyed.", Pod.objects.all(), "pool", "state")
        yield _gauge("agents", "Agents.", Agent.objects.all(), "state")
        outstanding = Duty.objects.filter(closed_at=None, state=Duty.State.DUE)
        yield _gauge("duties_outstanding", "Removals that are not yet confirmed.", outstanding, "kind")
        yield GaugeMetricFamily("warmgate_launches_paused", "1 while launches are paused.", bool(pause.current()))
        yield CounterMetricFamily("warmgate_audit_events", "Events in the audit log.", log.latest())
        yield from _tallied()
        yield from _health()


def _gauge(name: str, meaning: str, rows: QuerySet[Any], *labels: str) -> Family:
    gauge = GaugeMetricFamily(f"warmgate_{name}", meaning, labels=labels)
    for *values, count in rows.values_list(*labels).annotate(Count("pk")).order_by():
        gauge.add_metric(values, count)
    return gauge


def _tallied() -> Iterator[Family]:
    rows = Tally.objects.exclude(metric=Metric.WARM).values_list("metric", "key").annotate(Sum("count"), Sum("total"))
    sums = {(metric, key): (count, total) for metric, key, count, total in rows}
    yield CounterMetricFamily("warmgate_launches", "Launches asked for.", sums.get((Metric.LAUNCHES, ""), (0, 0))[0])
    stopped = CounterMetricFamily("warmgate_runs_stopped", "Runs refused or failed.", labels=["state", "reason"])
    for (metric, key), (count, _) in sums.items():
        if metric in (Metric.REFUSED, Metric.FAILED):
            stopped.add_metric([metric, key], count)
    yield stopped
    buckets, launched, milliseconds = [], 0, 0
    for bound in LAUNCH_MS_BOUNDS:
        count, total = sums.get((Metric.LAUNCH_MS, str(bound)), (0, 0))
        launched, milliseconds = launched + count, milliseconds + total
        buckets.append(("+Inf" if bound == LAUNCH_MS_BOUNDS[-1] else str(bound / 1000), launched))
    yield HistogramMetricFamily(
        "warmgate_launch_seconds", "From the request to a configured pod.", buckets, milliseconds / 1000
    )


def _health() -> Iterator[Family]:
    healthy = GaugeMetricFamily("warmgate_healthy", "1 while this part has no trouble.", labels=["part"])
    age = GaugeMetricFamily("warmgate_reading_age_seconds", "Since this part was last read.", labels=["part"])
    for reading in readings.parts():
        healthy.add_metric([reading.name], reading.refusal is None)
        if reading.read_at:
            age.add_metric([reading.name], max(0, (now() - reading.read_at).total_seconds()))
    yield from (healthy, age)


urlpatterns = [
    path("metrics", metrics, name="metrics"),
]
