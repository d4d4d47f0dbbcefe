from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema

from adminui.accounts.access import ADMINISTER, START, STOP, VIEW
from adminui.clients.turnkey import PRODUCTION_URL
from adminui.identity import checks, connection, editing, health, selection
from adminui.identity.api.schemas import OperationOut
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Approval, Member, Organization, Policy, Tag
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.web.schemas import ReasonOut

router = Router(tags=["organization"])
CHANGES = Operation.objects.filter(subject_kind__in=["organization", "tag", "policy", "secret"])


class OrganizationOut(Schema):
    public_key: str
    turnkey_id: str
    base_url: str
    name: str
    user_id: str
    tag_id: str
    deny_id: str
    requests_per_second: float
    connected_at: datetime | None
    read_at: datetime | None
    warnings: list[ReasonOut]

    @staticmethod
    def resolve_warnings(organization: Organization) -> list[ReasonOut]:
        return [ReasonOut.of(each) for each in health.warnings(organization, Directory.load())]


class Connection(Schema):
    organization_id: str
    base_url: str = PRODUCTION_URL
    requests_per_second: float = 1


class TagIn(Schema):
    name: str
    user_ids: list[str] | None = None


class TagOut(Schema):
    id: UUID
    name: str
    user_ids: list[str]


class PolicyIn(Schema):
    name: str
    effect: str
    tag_id: str = ""
    consensus: str = ""
    condition: str = ""
    notes: str = ""
    time: str = ""


class PolicyOut(Schema):
    id: str
    name: str
    effect: str
    consensus: str
    condition: str
    notes: str
    time: str
    selects: list[str]


class UserOut(Schema):
    id: str
    name: str
    is_root: bool
    tag_ids: list[str]
    credentials: list[dict[str, str]]


class ApprovalOut(Schema):
    id: str
    type: str
    status: str
    fingerprint: str
    summary: str
    votes: list[dict[str, Any]]
    evaluations: list[dict[str, str]] | None
    created_at: datetime


@router.get("/organization", response=OrganizationOut, auth=VIEW)
def get_organization(request: HttpRequest) -> Organization:
    return Organization.objects.first() or Organization()


@router.post("/organization/key", response=OrganizationOut, auth=ADMINISTER)
def make_key(request: HttpRequest) -> Organization:
    return connection.make_key()


@router.post("/organization/connect", response={202: OperationOut}, auth=ADMINISTER)
def connect(request: HttpRequest, body: Connection) -> Operation:
    return connection.connect(**body.model_dump())


@router.post("/organization/check", response={202: OperationOut}, auth=START)
def check_now(request: HttpRequest) -> Operation:
    return checks.check_now()


@router.post("/organization/restore-fence", response={202: OperationOut}, auth=START)
def restore_fence(request: HttpRequest) -> Operation:
    return checks.restore_fence()


@router.get("/organization/changes/{uuid:id}", response=OperationOut, auth=VIEW)
def get_change(request: HttpRequest, id: UUID) -> Operation:
    """Follows whatever was answered with 202."""
    return get_object_or_404(CHANGES, pk=id)


@router.post("/organization/changes/{uuid:id}/cancel", response=OperationOut, auth=STOP)
def cancel_change(request: HttpRequest, id: UUID) -> Operation:
    engine.cancel(CHANGES.filter(pk=id), Refused(general.CANCELLED))
    return get_object_or_404(CHANGES, pk=id)


@router.get("/organization/users", response=list[UserOut], auth=VIEW)
def list_users(request: HttpRequest) -> list[Member]:
    return list(Member.objects.order_by("name"))


@router.get("/approvals", response=list[ApprovalOut], auth=VIEW)
def list_approvals(request: HttpRequest) -> list[Approval]:
    return list(Approval.objects.order_by("-created_at"))


@router.get("/tags", response=list[TagOut], auth=VIEW)
def list_tags(request: HttpRequest) -> list[dict[str, Any]]:
    directory = Directory.load()
    return [
        vars(tag) | {"user_ids": [member.pk for member in selection.carriers(tag, directory)]}
        for tag in directory.tags.values()
    ]


@router.post("/tags", response={202: OperationOut}, auth=ADMINISTER)
def create_tag(request: HttpRequest, body: TagIn) -> Operation:
    return editing.save_tag(None, **body.model_dump())


@router.put("/tags/{uuid:id}", response={202: OperationOut}, auth=ADMINISTER)
def edit_tag(request: HttpRequest, id: UUID, body: TagIn) -> Operation:
    return editing.save_tag(get_object_or_404(Tag, pk=id), **body.model_dump())


@router.delete("/tags/{uuid:id}", response={202: OperationOut}, auth=ADMINISTER)
def delete_tag(request: HttpRequest, id: UUID) -> Operation:
    return editing.delete_tag(get_object_or_404(Tag, pk=id))


@router.get("/policies", response=list[PolicyOut], auth=VIEW)
def list_policies(request: HttpRequest) -> list[dict[str, Any]]:
    directory = Directory.load()
    return [
        vars(policy) | {"selects": [member.name for member in selection.selected(policy, directory)]}
        for policy in directory.policies.values()
    ]


@router.post("/policies", response={202: OperationOut}, auth=ADMINISTER)
def create_policy(request: HttpRequest, body: PolicyIn) -> Operation:
    return editing.save_policy(None, **body.model_dump())


@router.put("/policies/{uuid:id}", response={202: OperationOut}, auth=ADMINISTER)
def edit_policy(request: HttpRequest, id: UUID, body: PolicyIn) -> Operation:
    return editing.save_policy(get_object_or_404(Policy, pk=str(id)), **body.model_dump())


@router.delete("/policies/{uuid:id}", response={202: OperationOut}, auth=ADMINISTER)
def delete_policy(request: HttpRequest, id: UUID) -> Operation:
    return editing.delete_policy(get_object_or_404(Policy, pk=str(id)))
