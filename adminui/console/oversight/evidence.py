"""Which events make the evidence for a run or a period."""

from datetime import datetime, timedelta
from uuid import UUID

import django_filters
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.timezone import localdate, now

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import bundles, log, signing
from adminui.audit.events import AuditEvent
from adminui.audit.keys import Fact
from adminui.audit.models import Event
from adminui.audit.text import exact
from adminui.console.oversight.verification import LOG
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Finding
from adminui.runs import proof
from adminui.runs.events import RunEvent
from adminui.runs.models import Run
from adminui.web import exports, filters

_ORIGINS = (IdentityEvent.PROVISION_STARTED, IdentityEvent.ADOPTION_STARTED, IdentityEvent.USER_RECORDED)
_GATE_CLOSES = (IdentityEvent.LOCKED, IdentityEvent.REVOKE_STARTED, IdentityEvent.KEY_REPLACED)
_UNWATCHED = (IdentityEvent.READ_FAILED, IdentityEvent.READ_GAP)


class Period(django_filters.FilterSet):  # type: ignore[misc]
    since = filters.since()
    until = filters.until()

    class Meta:
        form = filters.PeriodForm


def period_form(request: HttpRequest) -> filters.PeriodForm:
    form: filters.PeriodForm = Period(request.GET, Event.objects.none()).form
    return form


def period(request: HttpRequest) -> tuple[datetime | None, datetime | None]:
    """From the first moment up to, and without, the second."""
    form = period_form(request)
    filters.require_valid(form)
    return form.cleaned_data["since"], form.cleaned_data["until"]


def drift_of(run: Run) -> QuerySet[Finding]:
    found = proof.drift(run.agent_id, run.created_at, run.ended_at or now())
    return found.order_by("pk") if run.clearance else found.none()


def of_run(run: Run) -> list[Event]:
    """The run's own events, with those that let it through the gate and those that bear on its fence meanwhile."""
    own = list(Event.objects.filter(subject_id=str(run.pk)).order_by("seq"))
    cleared = next((event for event in reversed(own) if event.code == RunEvent.CLEARED), None)
    if cleared is None:
        return own
    others = [*_of_agent(run, cleared), *_of_read_backs(run, cleared)]
    return sorted([*own, *others], key=lambda event: event.seq)


def _of_agent(run: Run, cleared: Event) -> list[Event]:
    findings = list(drift_of(run))

    def bears(event: Event) -> bool:
        if event.code in _ORIGINS or event.data.get("acceptance") == cleared.data["acceptance_id"]:
            return True
        if event.code in (IdentityEvent.DRIFTED, IdentityEvent.DRIFT_TRACED):
            return any(
                event.reason_code == each.reason_code and each.found_at <= event.at <= (each.resolved_at or now())
                for each in findings
            )
        return event.code in _GATE_CLOSES and event.seq > cleared.seq and event.at <= (run.ended_at or now())

    return list(filter(bears, Event.objects.filter(subject_id=str(run.agent_id))))


def _of_read_backs(run: Run, cleared: Event) -> list[Event]:
    """A gap is recorded when it ends, which may be after the run did."""
    changes = Event.objects.filter(code=IdentityEvent.READ_CHANGED, seq__lt=cleared.seq).order_by("-seq")
    cited = changes.alias(readback=Fact("data", name="readback")).filter(readback=cleared.data["readback_id"])[:1]
    ended = run.ended_at or now()
    later = Event.objects.filter(code__in=_UNWATCHED, seq__gt=cleared.seq).order_by("seq")
    unwatched = []
    for event in later.iterator(20):
        if (datetime.fromisoformat(event.data["since"]) if "since" in event.data else event.at) > ended:
            break
        unwatched.append(event)
    return [*cited, *unwatched]


def export_run(run: Run) -> HttpResponseBase:
    log.record(AuditEvent.EVIDENCE_EXPORTED, run.subject)
    return exports.download(f"warmgate-run-{run.pk}.jsonl", bundles.of_events(f"run {run.pk}", of_run(run)))


def export_period(since: datetime | None, until: datetime | None) -> HttpResponseBase:
    log.record(AuditEvent.EVIDENCE_EXPORTED, LOG, since=since, until=until)
    first, last = log.first_at(since) if since else 1, log.first_at(until) - 1 if until else log.latest()
    about = f"the period from {exact(since) if since else 'the first event'} to {exact(min(until or now(), now()))}"
    days = f"{localdate(since) if since else 'start'}-to-{localdate(until - timedelta(seconds=1) if until else now())}"
    return exports.download(f"warmgate-evidence-{days}.jsonl", bundles.of_stretch(about, first, last))


@requires(Permission.VIEW)
def run_evidence(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    return export_run(get_object_or_404(Run, pk=pk))


@requires(Permission.VIEW)
def period_evidence(request: HttpRequest) -> HttpResponseBase:
    form = period_form(request)
    if "download" in request.GET and form.is_valid():
        return export_period(*period(request))
    context = {"form": form, "public_key": signing.public_key()}
    return render(request, "oversight/evidence.html", context, status=200 if form.is_valid() else 422)


urlpatterns = [
    path("audit/evidence/", period_evidence, name="audit_evidence"),
    path("runs/<uuid:pk>/evidence/", run_evidence, name="run_evidence"),
]
