from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from adminui.accounts.access import ADMINISTER, VIEW
from adminui.audit import signing
from adminui.audit.models import Checkpoint, Event
from adminui.console.oversight import erasing, evidence, reports, search, verification
from adminui.console.oversight.event_list import EVENTS
from adminui.identity.models import Agent
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.runs.models import Run
from adminui.web.schemas import PageOut, ReasonOut, Resource

router = Router(tags=["audit"])
_PERIOD = {"parameters": [each for each in EVENTS.openapi["parameters"] if each["name"] in ("since", "until")]}


class BySeq(Schema):
    after: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class EventOut(Schema):
    seq: int
    at: datetime
    code: str
    label: str
    actor: str
    request_id: str
    note: str
    subject_kind: str
    subject_id: str
    subject_name: str
    agent_id: UUID | None
    reason: ReasonOut | None
    data: dict[str, Any]
    hash: str

    resolve_reason = staticmethod(Resource.resolve_reason)


class CheckpointOut(Schema):
    seq: int
    at: datetime
    statement: str


class ProofOut(Schema):
    fence: Annotated[str, Field(description="`fenced`, `drift` or `not_cleared`.")]
    cleanup: Annotated[str, Field(description="`removed`, `in_use`, `outstanding`, `abandoned` or `expired`.")]
    clearance: Annotated[dict[str, str], Field(description="The acceptance and read-back that let it through.")]


class VerificationIn(Schema):
    checkpoint: Annotated[str | None, Field(description="The text of a saved checkpoint.")] = None


class VerificationOut(Resource):
    checked: int
    total: int
    result: str

    @staticmethod
    def resolve_checked(operation: Operation) -> int:
        return int(operation.data["total" if operation.state == Operation.State.DONE else "checked"])

    @staticmethod
    def resolve_total(operation: Operation) -> int:
        return int(operation.data["total"])

    resolve_result = staticmethod(verification.summary)


class AgeIn(Schema):
    days: Annotated[int, Field(ge=0, le=erasing.MOST_DAYS, description="Runs that ended longer ago than this.")]


class ErasurePreviewOut(Schema):
    count: Annotated[int, Field(description=f"Counting stops one past {erasing.MOST_COUNTED}.")]


class ErasureOut(Resource):
    erased: int

    @staticmethod
    def resolve_erased(operation: Operation) -> int:
        return int(operation.data["erased"])


class ErasedOut(Schema):
    id: UUID
    erased_at: datetime


class SearchIn(Schema):
    q: str


class HitOut(Schema):
    kind: str
    name: str
    url: str


@router.get("/events", response=PageOut[EventOut], auth=VIEW, openapi_extra=EVENTS.openapi)
def list_events(request: HttpRequest, paging: Query[BySeq]) -> Any:
    """Newest first."""
    return EVENTS.for_api(request, Event.objects.all(), **paging.model_dump())


@router.post("/search", response=list[HitOut], auth=VIEW)
def find(request: HttpRequest, body: SearchIn) -> list[search.Hit]:
    """Any id, name, pod, public key or fingerprint. It is a POST so that the text stays out of access logs."""
    return search.find(body.q)


@router.get("/audit/public-key", response=dict[str, str], auth=VIEW)
def public_key(request: HttpRequest) -> dict[str, str]:
    return {"public_key": signing.public_key()}


@router.get("/audit/checkpoints", response=PageOut[CheckpointOut], auth=VIEW)
def list_checkpoints(request: HttpRequest, paging: Query[BySeq]) -> Any:
    return verification.CHECKPOINTS.for_api(request, Checkpoint.objects.all(), **paging.model_dump())


@router.get("/audit/checkpoint", auth=VIEW)
def download_checkpoint(request: HttpRequest) -> HttpResponseBase:
    """A signed checkpoint of the log as it stands, to keep."""
    return verification.export_checkpoint()


@router.post("/audit/verifications", response={201: VerificationOut}, auth=VIEW)
def start_verification(request: HttpRequest, body: VerificationIn | None = None) -> Status[Operation]:
    """It ends `done` if the log is intact, or `refused` with a reason that names the first fault."""
    return Status(201, verification.start(body.checkpoint if body else None))


@router.get("/audit/verifications/{uuid:verification_id}", response=VerificationOut, auth=VIEW)
def get_verification(request: HttpRequest, verification_id: UUID) -> Operation:
    return get_object_or_404(verification.all_of_them(), pk=verification_id)


@router.get("/audit/evidence", auth=VIEW, openapi_extra=_PERIOD)
def period_evidence(request: HttpRequest) -> HttpResponseBase:
    """A signed bundle of every event in the period, for `warmgate audit verify FILE`."""
    return evidence.export_period(*evidence.period(request))


@router.get("/audit/erasures/preview", response=ErasurePreviewOut, auth=ADMINISTER)
def preview_erasure(request: HttpRequest, age: Query[AgeIn]) -> dict[str, int]:
    return {"count": erasing.count(erasing.cutoff(age.days))}


@router.post("/audit/erasures", response={201: ErasureOut}, auth=ADMINISTER)
def start_erasure(request: HttpRequest, body: AgeIn) -> Status[Operation]:
    return Status(201, erasing.start(erasing.cutoff(body.days)))


@router.get("/audit/erasures/{uuid:erasure_id}", response=ErasureOut, auth=ADMINISTER)
def get_erasure(request: HttpRequest, erasure_id: UUID) -> Operation:
    return get_object_or_404(engine.of(erasing.TRANSCRIPTS), pk=erasure_id)


@router.post("/runs/{uuid:run_id}/erase", response=ErasedOut, auth=ADMINISTER)
def erase_run(request: HttpRequest, run_id: UUID) -> Run:
    """Erases the prompts, answers and tool output of a run that has ended."""
    run = get_object_or_404(Run, pk=run_id)
    erasing.erase(run)
    return run


@router.get("/runs/{uuid:run_id}/proof", response=ProofOut, auth=VIEW)
def run_proof(request: HttpRequest, run_id: UUID) -> Any:
    return reports.judged_run(run_id)


@router.get("/runs/{uuid:run_id}/timeline", response=list[EventOut], auth=VIEW)
def run_timeline(request: HttpRequest, run_id: UUID) -> list[Event]:
    """Oldest first, with the events that let the run through the gate."""
    return evidence.of_run(get_object_or_404(Run, pk=run_id))


@router.get("/runs/{uuid:run_id}/evidence", auth=VIEW)
def run_evidence(request: HttpRequest, run_id: UUID) -> HttpResponseBase:
    """The timeline as a signed bundle, for `warmgate audit verify FILE`."""
    return evidence.export_run(get_object_or_404(Run, pk=run_id))


@router.get("/runs/{uuid:run_id}/report", auth=VIEW)
def run_report(request: HttpRequest, run_id: UUID) -> HttpResponseBase:
    """The printable report, as HTML."""
    return reports.run_report(request, run_id)


@router.get(
    "/agents/{uuid:agent_id}/timeline", response=PageOut[EventOut], auth=VIEW, openapi_extra=reports.TIMELINE.openapi
)
def agent_timeline(request: HttpRequest, agent_id: UUID, paging: Query[BySeq]) -> Any:
    """Oldest first."""
    return reports.TIMELINE.for_api(
        request, reports.events_of(request, get_object_or_404(Agent, pk=agent_id)), **paging.model_dump()
    )


@router.get("/agents/{uuid:agent_id}/report", auth=VIEW, openapi_extra=_PERIOD)
def agent_report(request: HttpRequest, agent_id: UUID) -> HttpResponseBase:
    """The printable report, as HTML."""
    return reports.agent_report(request, agent_id)
