from typing import Annotated, Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Header, Query, Router, Status

from adminui.accounts.access import START, STOP, VIEW
from adminui.runs import asking, lists, release, turns
from adminui.runs.models import Pod, Run, Turn
from adminui.runs.schemas import PodOut, RunIn, RunOut, RunSummary, TurnIn, TurnOut
from adminui.runs.work import api as work_api
from adminui.web.errors import found
from adminui.web.schemas import PageOut, Paging

router = Router(tags=["runs"])
router.add_router("", work_api.router)

RequestKey = Annotated[str, Header(alias="Idempotency-Key", max_length=200, pattern=r"^[ -~]*$")]


@router.get("/runs", response=PageOut[RunSummary], auth=VIEW, openapi_extra=lists.RUNS.openapi)
def list_runs(request: HttpRequest, paging: Query[Paging]) -> Any:
    return lists.for_api(request, Run.objects.prefetch_related("turns"), **paging.model_dump())


@router.post("/runs", response={201: RunOut}, auth=START)
def launch_run(request: HttpRequest, body: RunIn, key: RequestKey = "") -> Status[Run]:
    """A launch that the gate turns away is still a run: its state is `refused`, and `reason` says why."""
    return Status(201, found(Run, asking.launch(**body.model_dump(), request_key=key).pk))


@router.get("/runs/{uuid:run_id}", response=RunOut, auth=VIEW)
def get_run(request: HttpRequest, run_id: UUID) -> Run:
    return found(Run, run_id)


@router.post("/runs/{uuid:run_id}/turns", response={201: TurnOut}, auth=START)
def send_turn(request: HttpRequest, run_id: UUID, body: TurnIn, key: RequestKey = "") -> Status[Turn]:
    return Status(201, turns.follow_up(found(Run, run_id), prompt=body.prompt, request_key=key or None))


@router.post("/runs/{uuid:run_id}/cancel", response=RunOut, auth=STOP)
def cancel_run(request: HttpRequest, run_id: UUID) -> Run:
    """Stops the launch or the turn that is under way."""
    turns.cancel(found(Run, run_id))
    return found(Run, run_id)


@router.post("/runs/{uuid:run_id}/release", response=RunOut, auth=STOP)
def release_run(request: HttpRequest, run_id: UUID) -> Run:
    """The run is `releasing` until its pod is confirmed gone."""
    release.end(found(Run, run_id))
    return found(Run, run_id)


@router.post("/runs/{uuid:run_id}/retry", response={201: RunOut}, auth=START)
def retry_run(request: HttpRequest, run_id: UUID, key: RequestKey = "") -> Status[Run]:
    return Status(201, found(Run, asking.retry(found(Run, run_id), request_key=key).pk))


@router.get("/pods", response=list[PodOut], auth=VIEW)
def list_pods(request: HttpRequest) -> QuerySet[Pod]:
    return Pod.objects.order_by("started_at")
