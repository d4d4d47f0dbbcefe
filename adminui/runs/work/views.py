"""The buttons for a run's work. Each starts an operation; none calls the pod."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from adminui.accounts.access import requires
from adminui.accounts.roles import Permission
from adminui.runs.models import Run
from adminui.runs.work import approvals, changes, previews, publishing
from adminui.runs.work.models import ToolApproval
from adminui.web import misplaced
from adminui.web.errors import found, referring_page


def _back(pk: UUID, part: str) -> HttpResponse:
    return redirect(f"{reverse('run', args=[pk])}#{part}")


def _decided(request: HttpRequest, pk: UUID, *, approve: bool, standing: bool = False) -> HttpResponse:
    approval = found(ToolApproval, pk)
    approvals.decide(approval, approve=approve, standing=standing)
    page = referring_page(request)
    return redirect(page) if page.startswith("/approvals/") else _back(approval.run_id, "latest")


@requires(post=Permission.START)
def approve(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _decided(request, pk, approve=True, standing="standing" in request.POST)


@requires(post=Permission.STOP)
def deny(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _decided(request, pk, approve=False)


@requires(Permission.READ_CONTENT)
def patch(request: HttpRequest, pk: UUID) -> HttpResponse:
    saving = {"Content-Disposition": f'attachment; filename="run-{pk}.patch"'}
    return HttpResponse(changes.patch(found(Run, pk)), content_type="application/octet-stream", headers=saving)


@requires(post=Permission.START)
def publish(request: HttpRequest, pk: UUID, *, pull_request: bool) -> HttpResponse:
    publishing.start(found(Run, pk), pull_request=pull_request)
    return _back(pk, "changes")


@requires(post=Permission.START)
def preview_start(request: HttpRequest, pk: UUID) -> HttpResponse:
    misplaced.require_fit({"path": request.POST.get("path")})
    previews.start(found(Run, pk), command=request.POST.get("command", ""), path=request.POST.get("path", ""))
    return _back(pk, "preview")


@requires(post=Permission.START)
def preview_probe(request: HttpRequest, pk: UUID) -> HttpResponse:
    previews.probe(found(Run, pk))
    return _back(pk, "preview")


@requires(post=Permission.STOP)
def preview_stop(request: HttpRequest, pk: UUID) -> HttpResponse:
    previews.stop(found(Run, pk))
    return _back(pk, "preview")


urlpatterns = [
    path("runs/approvals/<uuid:pk>/approve/", approve, name="tool_approve"),
    path("runs/approvals/<uuid:pk>/deny/", deny, name="tool_deny"),
    path("runs/<uuid:pk>/patch/", patch, name="run_patch"),
    path("runs/<uuid:pk>/push/", publish, {"pull_request": False}, name="run_push"),
    path("runs/<uuid:pk>/pull-request/", publish, {"pull_request": True}, name="run_pull_request"),
    path("runs/<uuid:pk>/preview/", preview_start, name="preview_start"),
    path("runs/<uuid:pk>/preview/probe/", preview_probe, name="preview_probe"),
    path("runs/<uuid:pk>/preview/stop/", preview_stop, name="preview_stop"),
]
