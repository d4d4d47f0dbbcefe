"""Erasing transcripts, singly or by age."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils.timezone import now

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import actor, log
from adminui.audit.events import AuditEvent
from adminui.audit.keys import first_id_at
from adminui.audit.models import Subject
from adminui.operations import engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind, Step
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.runs.erasure import erase_content
from adminui.runs.models import Run
from adminui.web.forms import Form, posted, submit
from adminui.web.live import live

TRANSCRIPTS = Subject("transcripts", "transcripts", "Transcripts")
BATCH = 25
"""Runs to a transaction. On SQLite every other writer waits for one."""
MOST_COUNTED = 10_000
MOST_DAYS = 36_500


def erase(run: Run) -> None:
    _erase(run)
    _empty_journal()


def _empty_journal() -> None:
    """SQLite's write-ahead log would keep the erased text until it happened to be overwritten."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _erase(run: Run) -> bool:
    """False if it had been erased before."""
    with log.change():
        erased = erase_content(run)
        if erased:
            log.record(AuditEvent.ERASED, run.subject)
    return erased


def cutoff(days: int) -> datetime:
    return now() - timedelta(days=days)


def _due(before: datetime) -> QuerySet[Run]:
    """A run began before it ended, so the key bounds the search."""
    return Run.objects.filter(erased_at=None, pk__lt=first_id_at(before), ended_at__lt=before).order_by("pk")


def count(before: datetime) -> int:
    """Stops one past `MOST_COUNTED`."""
    return _due(before)[: MOST_COUNTED + 1].count()


def erase_batches(job: Job) -> str:
    actor.current().note = job.data["note"]
    while batch := list(_due(datetime.fromisoformat(job.data["before"]))[:BATCH]):
        with job.write():
            job.data["erased"] += sum(map(_erase, batch))
    _empty_journal()
    return f"Transcripts erased: {job.data['erased']}."


ERASE = Kind("erase_transcripts", "Erasing", [Step("Erase the transcripts", erase_batches)], queue=Queue.BULK)


def start(before: datetime) -> Operation:
    with log.change():
        log.record(AuditEvent.ERASURE_STARTED, TRANSCRIPTS, ended_before=before)
        terms = {"before": before.isoformat(), "note": actor.current().note, "erased": 0}
        return engine.start(ERASE, TRANSCRIPTS, exclusive=ERASE.name, stepwise=False, **terms)


def erase_expired() -> None:
    before = cutoff(settings.TRANSCRIPT_DAYS)
    if settings.TRANSCRIPT_DAYS > 0 and _due(before).exists() and not Operation.objects.filter(exclusive=ERASE.name):
        start(before)


class AgeForm(Form):
    days = forms.IntegerField(
        label="Runs that ended more than this many days ago",
        min_value=0,
        max_value=MOST_DAYS,
        help_text="With 0, every run that has ended.",
    )


class CutoffForm(Form):
    """Carries the preview's own moment, so that no run which ended since is erased unseen."""

    before = forms.DateTimeField()


@requires(Permission.ADMINISTER, post=Permission.ADMINISTER)
def erase_page(request: HttpRequest) -> HttpResponse:
    def confirm(form: CutoffForm) -> str:
        start(min(form.cleaned_data["before"], now()))
        return request.path

    confirmed = CutoffForm(posted(request))
    if done := submit(request, confirmed, confirm):
        return done
    form, last = AgeForm(request.GET or None), engine.of(TRANSCRIPTS).last()

    def context() -> dict[str, Any]:
        shown = {"form": form, "last": last, "refusal": confirmed.refusal, "scheduled": settings.TRANSCRIPT_DAYS}
        if not form.is_valid():
            return shown
        before = cutoff(form.cleaned_data["days"])
        return shown | {"before": before, "count": count(before), "most": MOST_COUNTED}

    return live(
        request,
        "oversight/erase.html",
        context,
        version=last and last.updated_at,
        every=0.5 if last and not last.ended_at else None,
        status=422 if form.errors or request.method == "POST" else 200,
    )


@requires(post=Permission.ADMINISTER)
def run_erase(request: HttpRequest, pk: UUID) -> HttpResponse:
    erase(get_object_or_404(Run, pk=pk))
    messages.success(request, "The transcript is erased. The run's events and receipts stay.")
    return redirect("run", pk)


urlpatterns = [
    path("audit/erase/", erase_page, name="audit_erase"),
    path("runs/<uuid:pk>/erase/", run_erase, name="run_erase"),
]
