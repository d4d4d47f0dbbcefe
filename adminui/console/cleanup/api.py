from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from adminui.accounts.access import ADMINISTER, STOP, VIEW
from adminui.console.cleanup import cleaning, items
from adminui.operations.models import Operation
from adminui.web.schemas import Reasoned, Resource

router = Router(tags=["cleanup"])


class ItemOut(Reasoned):
    key: str
    what: str
    subject: str = Field(alias="subject.name")
    why: str
    plan: str
    since: datetime
    last_attempt: datetime | None = Field(None, alias="duty.attempted_at")


class CleanupIn(Schema):
    keys: list[str]


class ResultOut(Schema):
    key: str
    what: str
    result: Annotated[str, Field(description="`removed`, `gone`, `left` or `outstanding`; empty until it is known.")]
    note: str = ""


class CleanupOut(Resource):
    id: UUID = Field(alias="subject_id")
    results: list[ResultOut] = Field(alias="data.rows")


@router.get("/cleanup", response=list[ItemOut], auth=VIEW)
def list_leftovers(request: HttpRequest) -> list[items.Item]:
    """Also the preview: `plan` says what cleaning an item would do."""
    return items.listed()


@router.post("/cleanup", response={201: CleanupOut}, auth=STOP)
def clean(request: HttpRequest, body: CleanupIn) -> Status[Operation]:
    return Status(201, cleaning.start(body.keys))


@router.get("/cleanup/{uuid:cleanup_id}", response=CleanupOut, auth=VIEW)
def get_cleanup(request: HttpRequest, cleanup_id: UUID) -> Operation:
    return get_object_or_404(Operation, subject_id=str(cleanup_id), kind=cleaning.CLEANUP.name)


@router.post("/duties/{uuid:duty_id}/give-up", response={204: None}, auth=ADMINISTER)
def give_up_duty(request: HttpRequest, duty_id: UUID) -> Status[None]:
    """The reason, in the header `X-Audit-Note`, is required."""
    cleaning.give_up(duty_id)
    return Status(204, None)
