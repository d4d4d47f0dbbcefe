from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.audit import log
from adminui.console.cleanup import cleaning, items
from adminui.operations import timeline
from adminui.operations.models import Operation
from adminui.reasons import Refused, upkeep
from adminui.runs.models import Run
from adminui.web import exports, misplaced
from adminui.web.live import live, tick
from adminui.web.navigation import Section, menu_path

_EXPORT = ("key", "what", "subject", "why", "since", "last_attempt", "reason_code")


def _with_logs(found: list[items.Item]) -> dict[str, Any]:
    run_ids = [str(item.subject.id) for item in found if item.subject.kind == "run"]
    tails = {str(pk): tail for pk, tail in Run.objects.filter(pk__in=run_ids).values_list("pk", "log_tail")}
    failed = Run.objects.filter(state=Run.State.FAILED).order_by("-pk").only("log_tail", "reason_code", "ended_at")[:20]
    return {
        "items": [(item, tails.get(str(item.subject.id), "")) for item in found],
        "failed_pods": [run for run in failed if run.log_tail][:5],
    }


@requires(Permission.VIEW)
def cleanup(request: HttpRequest) -> HttpResponseBase:
    if "format" in request.GET:
        rows = [
            (
                each.key,
                each.what,
                each.subject.name,
                each.why,
                each.since,
                each.duty and each.duty.attempted_at,
                each.duty and each.duty.reason_code,
            )
            for each in items.listed()
        ]
        return exports.stream(request, "cleanup", _EXPORT, iter([rows]))
    return live(request, "console/cleanup.html", lambda: _with_logs(items.listed()), version=(log.latest(), tick(5)))


@requires(post=Permission.STOP)
def preview(request: HttpRequest) -> HttpResponse:
    found = items.listed() if "all" in request.POST else items.chosen(request.POST.getlist("item"))
    if not found and not request.POST.getlist("item"):
        raise Refused(upkeep.NOTHING_CHOSEN)
    return render(request, "console/cleanup_preview.html", {"items": found})


@requires(post=Permission.STOP)
def clean(request: HttpRequest) -> HttpResponse:
    misplaced.require_fit({"item": request.POST.getlist("item")})
    return redirect("cleanup_report", cleaning.start(request.POST.getlist("item")).subject_id)


@requires(Permission.VIEW)
def report(request: HttpRequest, pk: UUID) -> HttpResponse:
    operation = get_object_or_404(Operation, subject_id=str(pk), kind=cleaning.CLEANUP.name)
    rows = [{**row, "label": cleaning.LABELS[row["result"]]} for row in operation.data["rows"]]
    return live(
        request,
        "console/cleanup_report.html",
        lambda: {"operation": operation, "rows": rows, "step": timeline.steps(operation)[0]},
        version=(operation.updated_at, timeline.last_moved(operation.subject)),
        every=None if operation.ended_at else 0.4,
    )


@requires(post=Permission.ADMINISTER)
def give_up(request: HttpRequest, pk: UUID) -> HttpResponse:
    cleaning.give_up(pk)
    return redirect("cleanup")


urlpatterns = [
    menu_path("cleanup/", cleanup, name="cleanup", section=Section.OVERSIGHT, icon="brush-cleaning"),
    path("cleanup/preview/", preview, name="cleanup_preview"),
    path("cleanup/clean/", clean, name="cleanup_clean"),
    path("cleanup/<uuid:pk>/", report, name="cleanup_report"),
    path("cleanup/duties/<uuid:pk>/give-up/", give_up, name="duty_give_up"),
]
