"""What to ask a seeded console for. This needs Django."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.urls import URLResolver, get_resolver
from django.utils.timezone import localdate

from adminui.audit import log
from adminui.audit.keys import TAIL, first_id_at
from adminui.audit.models import Event
from adminui.capabilities.models import Provider
from adminui.console.api import api
from adminui.identity.models import Agent
from adminui.operations.models import new_id
from adminui.runs.models import Run
from adminui.web.filters import since

_MORE = ["/metrics", "/runs/?doubt=drift", "/runs/?doubt=not_removed"]
_PARAMETER = re.compile(r"<[^>]+>|\{\w+\}")
_OTHERS = re.compile(r"/(accounts|api|agent-host|demo|mcp)\b")
_EXPORTS = re.compile(r".*/(checkpoint|evidence)$|/audit/checkpoint/|/runs/ID/evidence/")
"""Each signs a checkpoint. One for a period grows with the period, and is timed with the exports."""


def _patterns(resolver: Any, prefix: str = "/") -> Iterator[str]:
    for each in resolver.url_patterns:
        route = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from _patterns(each, route)
        elif "GET" in getattr(each.callback, "permissions", ()) and not _OTHERS.match(route):
            yield route


def _sample_run() -> Run:
    return Run.objects.filter(state=Run.State.RELEASED, reason_code="").latest("id")


def routes() -> dict[str, list[str]]:
    """Every page and API route that is read with GET, and the addresses at which it may have something to show."""
    described = api.get_openapi_schema()["paths"]
    found = [*_patterns(get_resolver()), *(route for route in described if "get" in described[route]), *_MORE]
    busiest = Agent.objects.earliest("id")
    ids = [_sample_run().pk, busiest.pk, Provider.objects.earliest("id").pk, "pod_lost", 1]
    shapes = [shape for route in found if not _EXPORTS.match(shape := _PARAMETER.sub("ID", route))]
    return {shape: list(dict.fromkeys(shape.replace("ID", str(each)) for each in ids)) for shape in shapes}


def lists() -> dict[str, tuple[str, str]]:
    """For each way of reading the two lists, Warmgate's address and stock admin's for the same rows."""
    run, agent = _sample_run(), Agent.objects.earliest("id")
    team = ",".join(str(pk) for pk in Agent.objects.filter(name__contains="-web-").values_list("pk", flat=True))
    first = localdate() - timedelta(days=60)
    days = {"since": first, "until": first + timedelta(days=6)}
    start, end = (since().field.clean(str(first + timedelta(days=later))) for later in (0, 7))
    middle, events = Run.objects.count() // 100, log.latest() // 100
    fingerprint, request = (
        run.receipts.earliest("id").fingerprint,
        Event.objects.filter(subject_id=str(run.pk))[0].request_id,
    )
    both: dict[str, tuple[Any, Any]] = {
        "first page": ({}, {}),
        "agent": ({"agent": agent.name}, {"agent_id": agent.pk}),
        "tag": ({"tag": "seeded-web"}, {"agent_id__in": team}),
        "reason": ({"reason": "model_rate_limited"}, {"reason_code": "model_rate_limited"}),
    }
    of_runs: dict[str, tuple[Any, Any]] = both | {
        "state": ({"state": "failed"}, {"state__exact": "failed"}),
        "launched by": ({"actor": "seeded-scheduler"}, {"launched_by": "seeded-scheduler"}),
        "credential": ({"credential": fingerprint}, {"receipts__fingerprint": fingerprint}),
        "dates": (days, {"id__gte": first_id_at(start), "id__lt": first_id_at(end)}),
        "deep page": ({"after": Run.objects.order_by("-id")[middle * 50 - 1].pk}, {"p": middle + 1}),
    }
    of_events: dict[str, tuple[Any, Any]] = both | {
        "event": ({"code": "run.failed"}, {"code": "run.failed"}),
        "state": ({"state": "refused"}, {"code__in": "run.refused,agent.stopped_short"}),
        "actor": ({"actor": "seeded-scheduler"}, {"actor": "seeded-scheduler"}),
        "credential": ({"credential": fingerprint}, {"fingerprint": fingerprint}),
        "subject": ({"subject": run.pk}, {"subject_id": run.pk}),
        "request": ({"request": request}, {"tail": request[-TAIL:], "request_id__endswith": request}),
        "dates": (days, {"at__gte": start, "at__lt": end}),
        "deep page": ({"after": log.latest() - events * 50 + 1}, {"p": events + 1}),
    }
    cases = {
        f"{name}: {way}": (f"/{name}/?{urlencode(ours)}", f"/admin/{name}/{model}/?{urlencode(theirs)}")
        for name, model, ways in (("runs", "run", of_runs), ("audit", "event", of_events))
        for way, (ours, theirs) in ways.items()
    }
    return cases | {
        "runs: search": (f"/search/?q={run.pod_name}", f"/admin/runs/run/?q={run.pod_name}"),
        "audit: search": (f"/search/?q={request}", f"/admin/audit/event/?q={request}"),
    }


def stock_page_of_the_run_found() -> str:
    return f"/admin/runs/run/{_sample_run().pk}/change/"


def live_pages() -> dict[str, str]:
    run = Run.objects.filter(ended_at=None).first() or _sample_run()
    if run.ended_at:  # an ended run's page does not poll
        run.pk, run.state, run.ended_at, run.pod_name = new_id(), Run.State.READY, None, ""
        run.save(force_insert=True)
    run.turns.get_or_create(number=1)
    return {"overview": "/", "run list": "/runs/", "run": f"/runs/{run.pk}/", "agent": f"/agents/{run.agent_id}/"}
