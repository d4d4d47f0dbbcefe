from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status

from adminui.accounts.access import READ_CONTENT, START, STOP, VIEW
from adminui.runs.models import Run
from adminui.runs.work import approvals, changes, previews, publishing, views
from adminui.runs.work.models import Changes, Preview, ToolApproval
from adminui.runs.work.schemas import ApprovalIn, ChangesOut, PreviewIn, PreviewOut, ToolApprovalOut
from adminui.web.errors import found
from adminui.web.schemas import PageOut, Paging

router = Router(tags=["work"])


@router.get("/tool-approvals", response=PageOut[ToolApprovalOut], auth=VIEW)
def list_tool_approvals(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Those that wait. A run lists all of its own."""
    return paging.page(approvals.waiting())


@router.post("/tool-approvals/{uuid:pk}/approve", response=ToolApprovalOut, auth=START)
def approve_tool(request: HttpRequest, pk: UUID, body: ApprovalIn | None = None) -> ToolApproval:
    approvals.decide(found(ToolApproval, pk), approve=True, standing=bool(body and body.standing))
    return ToolApproval.objects.get(pk=pk)


@router.post("/tool-approvals/{uuid:pk}/deny", response=ToolApprovalOut, auth=STOP)
def deny_tool(request: HttpRequest, pk: UUID) -> ToolApproval:
    approvals.decide(found(ToolApproval, pk), approve=False)
    return ToolApproval.objects.get(pk=pk)


@router.get("/runs/{uuid:run_id}/changes", response=ChangesOut, auth=VIEW)
def get_changes(request: HttpRequest, run_id: UUID) -> Changes:
    run = found(Run, run_id)
    return changes.of(run) or Changes(run=run)


@router.get("/runs/{uuid:run_id}/patch", auth=READ_CONTENT)
def get_patch(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """The unpushed changes, for `git apply`."""
    return views.patch(request, run_id)


@router.post("/runs/{uuid:run_id}/push", response={202: ChangesOut}, auth=START)
def push_branch(request: HttpRequest, run_id: UUID) -> Status[Changes]:
    """Read the changes until their state is no longer `publishing`."""
    publishing.start(found(Run, run_id), pull_request=False)
    return Status(202, get_changes(request, run_id))


@router.post("/runs/{uuid:run_id}/pull-request", response={202: ChangesOut}, auth=START)
def open_pull_request(request: HttpRequest, run_id: UUID) -> Status[Changes]:
    """Pushes first."""
    publishing.start(found(Run, run_id), pull_request=True)
    return Status(202, get_changes(request, run_id))


@router.get("/runs/{uuid:run_id}/preview", response=PreviewOut, auth=VIEW)
def get_preview(request: HttpRequest, run_id: UUID) -> Preview:
    return found(Preview, run_id)


@router.post("/runs/{uuid:run_id}/preview", response={202: PreviewOut}, auth=START)
def start_preview(request: HttpRequest, run_id: UUID, body: PreviewIn) -> Status[Preview]:
    previews.start(found(Run, run_id), command=body.command, path=body.path)
    return Status(202, get_preview(request, run_id))


@router.post("/runs/{uuid:run_id}/preview/probe", response={202: PreviewOut}, auth=START)
def probe_preview(request: HttpRequest, run_id: UUID) -> Status[Preview]:
    previews.probe(found(Run, run_id))
    return Status(202, get_preview(request, run_id))


@router.post("/runs/{uuid:run_id}/preview/stop", response={202: PreviewOut}, auth=STOP)
def stop_preview(request: HttpRequest, run_id: UUID) -> Status[Preview]:
    previews.stop(found(Run, run_id))
    return Status(202, get_preview(request, run_id))
