"""The launch form, the run page and its buttons."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from adminui.accounts.access import requires, user_of
from adminui.accounts.roles import Permission
from adminui.audit import log, sql
from adminui.audit.models import Event
from adminui.operations import duties, engine, timeline
from adminui.operations.models import Duty, Operation
from adminui.runs import asking, release, transcript, turns
from adminui.runs.forms import EXAMPLES, FollowUpForm, LaunchForm, RequestForm
from adminui.runs.launch import LAUNCH
from adminui.runs.models import Entry, Receipt, Run, Turn
from adminui.runs.work import display
from adminui.runs.work.models import ToolApproval
from adminui.web.errors import found
from adminui.web.forms import posted, submit
from adminui.web.live import live, unchanged

HISTORY_SHOWN = 200


def _page_of(run: Run) -> str:
    return reverse("run", args=[run.pk])


@requires(Permission.START, post=Permission.START)
def run_new(request: HttpRequest) -> HttpResponse:
    def launch(form: LaunchForm) -> str:
        run = asking.launch(**form.cleaned_data)
        if run.state == Run.State.REFUSED and run.refusal:
            raise run.refusal  # stay on the form, with what was typed
        return _page_of(run)

    form = LaunchForm(posted(request), initial=request.GET.dict())
    if done := submit(request, form, launch):
        return done
    if form.is_bound:
        form.renew_key()
    context = {"form": form, "title": "Launch a run", "submit_label": "Launch", "back": reverse("runs")}
    context |= {"idle_minutes": settings.RUN_IDLE_MINUTES, "max_minutes": settings.RUN_MAX_MINUTES}
    context |= {"examples": {label: urlencode(fields) for label, fields in EXAMPLES.items()}}
    return render(request, "runs/new.html", context, status=422 if form.is_bound else 200)


@requires(Permission.VIEW, post=Permission.START)
def run_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    version = (log.latest(pk), timeline.last_moved(Run.subject_for(pk)))  # first, so it is never newer than the page
    if nothing_new := unchanged(request, version):
        return nothing_new
    run = found(Run, pk)
    form = FollowUpForm(posted(request))
    if done := submit(request, form, lambda form: _page_of(turns.follow_up(run, **form.cleaned_data).run)):
        return done
    if form.is_bound:
        form.renew_key()
    return live(
        request,
        "runs/run.html",
        lambda: {"form": form, **_run_context(run, user_of(request).can(Permission.READ_CONTENT))},
        version=version,
        every=_poll_every(run),
        status=422 if form.is_bound else 200,
    )


def _poll_every(run: Run) -> float | None:
    if run.ended_at:
        return 3 if duties.still_open(run.subject) else None
    idle = run.state == Run.State.READY and not sql.find(Operation, subject_id=run.pk, ended_at=None)
    return 2 if idle else 0.25


@sql.prepared
def _newest_events(subject_id: str) -> QuerySet[Event]:
    return Event.objects.filter(subject_id=subject_id).order_by("-seq")[:HISTORY_SHOWN]


def _run_context(run: Run, with_content: bool) -> dict[str, Any]:
    all_turns = sql.find(Turn, run=run.pk)
    approvals = {approval.request_id: approval for approval in sql.find(ToolApproval, run=run.pk)}

    def shown(turn: Turn) -> list[Entry | display.ToolCall]:
        return display.with_tool_calls(transcript.entries(turn), approvals, ended=bool(turn.ended_at))

    return {
        **display.page_context(run, with_content),
        "run": run,
        "turns": [(turn, shown(turn) if with_content else []) for turn in all_turns],
        "waiting": [approval for approval in approvals.values() if approval.state == approval.State.WAITING],
        "input_tokens": sum(turn.input_tokens for turn in all_turns),
        "output_tokens": sum(turn.output_tokens for turn in all_turns),
        "launch": engine.first_of(run.subject, LAUNCH),
        "release": engine.first_of(run.subject, release.RELEASE),
        "receipts": sql.find(Receipt, run=run.pk),
        "duties": [(duties.DUTY_KINDS[duty.kind].title, duty) for duty in sql.find(Duty, subject_id=run.pk)],
        "retries": [retry.pk for retry in sql.find(Run, retry_of=run.pk)],
        "events": _newest_events(str(run.pk))[::-1],
        "request_key": uuid4(),
    }


@requires(post=Permission.STOP)
def run_release(request: HttpRequest, pk: UUID) -> HttpResponse:
    release.end(found(Run, pk))
    return redirect("run", pk)


@requires(post=Permission.STOP)
def run_cancel(request: HttpRequest, pk: UUID) -> HttpResponse:
    turns.cancel(found(Run, pk))
    return redirect("run", pk)


@requires(post=Permission.START)
def run_retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    form = RequestForm(request.POST)
    key = form.cleaned_data["request_key"] if form.is_valid() else None
    return redirect(_page_of(asking.retry(found(Run, pk), request_key=key)))
