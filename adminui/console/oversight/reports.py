"""Timelines and printable reports, of a run and of an agent. None holds a prompt."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.timezone import now

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log, signing
from adminui.audit.events import AuditEvent
from adminui.audit.keys import first_id_at
from adminui.audit.models import Event, Subject
from adminui.capabilities import access
from adminui.console.oversight import evidence, story
from adminui.console.oversight.event_list import COLUMNS, DatedEvents, Events
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Acceptance, Agent
from adminui.operations import duties
from adminui.runs import proof
from adminui.runs.models import Run
from adminui.web import exports, filters
from adminui.web.listing import Listing
from adminui.web.live import live

MOST_PRINTED = 200


class TimelineFilter(DatedEvents):
    show = filters.choice(
        None, lambda: [("identity", "Identity only")], blank="Identity and runs", label="Show", method="own"
    )
    since = filters.since(method="dated")
    until = filters.until(method="dated")

    def own(self, events: Events, name: str, value: str) -> Events:
        return events.filter(subject_kind="agent")


TIMELINE = Listing("timeline", "oversight/agent_timeline.html", "seq", COLUMNS, TimelineFilter, size=100)


def events_of(request: HttpRequest, agent: Agent) -> Events:
    """An agent's own events are few among those of its runs, so they are read by their own index."""
    own = request.GET.get("show", "").strip()
    return Event.objects.filter(subject_id=str(agent.pk)) if own else Event.objects.filter(agent_id=agent.pk)


def judged_run(pk: UUID) -> Any:
    return get_object_or_404(proof.judged(Run.objects.all()), pk=pk)


def gate_proof(run: Run) -> dict[str, Any]:
    """What the run kept when it passed the gate."""
    if not run.clearance:
        return {}
    moments = {name: datetime.fromisoformat(run.clearance[name]) for name in ("accepted_at", "read_at")}
    return {**run.clearance, **moments}


def _issue(subject: Subject) -> dict[str, Any]:
    """A report leaves the console on paper, so it is an export. It names the event that it was true at."""
    log.record(AuditEvent.REPORT_EXPORTED, subject)
    return {"head": Event.objects.latest("seq"), "made_at": now(), "public_key": signing.public_key()}


@requires(Permission.VIEW)
def run_timeline(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    if "format" in request.GET:
        rows = [tuple(getattr(event, name) for name in COLUMNS) for event in evidence.of_run(judged_run(pk))]
        return exports.stream(request, "timeline", COLUMNS, iter([rows]))

    def context() -> dict[str, Any]:
        run = judged_run(pk)
        return {"run": run, "events": evidence.of_run(run)}

    return live(request, "oversight/run_timeline.html", context, version=log.latest())


@requires(Permission.VIEW)
def agent_timeline(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    agent = get_object_or_404(Agent, pk=pk)
    return TIMELINE.respond(request, events_of(request, agent), context=lambda: {"agent": agent})


@requires(Permission.VIEW)
def run_report(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = judged_run(pk)
    events = evidence.of_run(run)
    context = {
        "run": run,
        "gate": gate_proof(run),
        "acceptance": Acceptance.objects.filter(pk=run.clearance.get("acceptance_id")).first(),
        "findings": evidence.drift_of(run),
        "gaps": [event for event in events if event.code == IdentityEvent.READ_GAP],
        "receipts": run.receipts.all(),
        "duties": [(story.thing(duty.kind), duty) for duty in duties.of(run.subject)],
        "events": events,
    }
    return render(request, "oversight/run_report.html", context | _issue(run.subject))


def _newest(rows: QuerySet[Any]) -> dict[str, Any]:
    """Oldest first, and whether older ones were left out."""
    found = list(rows.order_by("-pk")[: MOST_PRINTED + 1])
    return {"rows": found[:MOST_PRINTED][::-1], "cut": len(found) > MOST_PRINTED}


@requires(Permission.VIEW)
def agent_report(request: HttpRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.select_related("acceptance"), pk=pk)
    since, until = evidence.period(request)
    runs, events = Run.objects.filter(agent_id=pk), Event.objects.filter(subject_id=str(pk))
    if since:
        runs, events = runs.filter(pk__gte=first_id_at(since)), events.filter(at__gte=since)
    if until:
        runs, events = runs.filter(pk__lt=first_id_at(until)), events.filter(at__lt=until)
    context = {
        "agent": agent,
        "form": evidence.period_form(request),
        "since": since,
        "until": until,
        "grants": access.grants_of(agent.pk).select_related("source"),
        "findings": agent.findings.order_by("pk"),
        "runs": _newest(proof.judged(runs)),
        "events": _newest(events.exclude(code=AuditEvent.REPORT_EXPORTED)),
    }
    return render(request, "oversight/agent_report.html", context | _issue(agent.subject))


urlpatterns = [
    path("runs/<uuid:pk>/timeline/", run_timeline, name="run_timeline"),
    path("runs/<uuid:pk>/report/", run_report, name="run_report"),
    path("agents/<uuid:pk>/timeline/", agent_timeline, name="agent_timeline"),
    path("agents/<uuid:pk>/report/", agent_report, name="agent_report"),
]
