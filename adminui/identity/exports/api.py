"""A route for whatever a button on the Secrets pages does. None returns a value."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import Field, SecretStr

from adminui.accounts.access import ADMINISTER, START, STOP, VIEW
from adminui.identity import checks
from adminui.identity.api.schemas import CheckOut, OperationOut
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import access, drift, granting, handoff, importing, policies, proving, vault
from adminui.identity.exports.models import ExportProof, Secret, Vault
from adminui.identity.exports.pages import SECRETS
from adminui.identity.exports.planning import Wishes
from adminui.identity.models import Agent, Tag
from adminui.identity.remote import session
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.web.schemas import Name, PageOut, Paging, Reasoned, ReasonOut, Resource, reason_out

router = Router(tags=["secrets"])


class SecretOut(Schema):
    id: str
    name: str
    properties: dict[str, str]
    created_at: datetime


class SecretIn(Schema):
    name: Name
    value: SecretStr
    consensus: Name
    scope: Name = ""


class VaultOut(Reasoned):
    read_at: datetime | None
    signer: str


class SignerIn(Schema):
    signer: Name


class ExportGrantIn(Schema):
    tag_id: UUID
    columns: list[Name]
    open_boundaries: bool = False


class BoundaryIn(Schema):
    tag_id: UUID
    scope: Name
    columns: list[Name]


class ExportGrantOut(Schema):
    policy_id: str = Field(validation_alias="policy.id")
    tag_id: UUID = Field(validation_alias="tag.id")
    column: str
    scope: str
    by_name: bool


class AccessOut(Schema):
    secret: str
    tags: dict[str, access.How]


class ChangeOut(Schema):
    policy_id: str
    code: str = Field(validation_alias="reason.code")
    expected: str
    observed: str
    digest: str


class Seen(Schema):
    digest: Name


class ProofIn(Schema):
    agent: Name
    scope: Name = ""
    unilateral_like: Name = ""
    approval_like: Name = ""
    name_prefix: Name = ""
    only_unilateral: bool = True


class ProbeOut(CheckOut):
    activity_id: str
    fingerprint: str
    reason: ReasonOut | None


class ExportProofOut(Resource):
    agent_id: UUID
    scope: str
    policy_ids: list[str]
    checks: list[ProbeOut]
    operation: OperationOut
    hand_off: dict[str, str]

    @staticmethod
    def resolve_checks(proof: ExportProof) -> list[dict[str, Any]]:
        return [{**check, "reason": reason_out(proving.refusal_of(check))} for check in proof.checks]

    @staticmethod
    def resolve_operation(proof: ExportProof) -> Operation:
        return engine.of(proof.subject).get()

    @staticmethod
    def resolve_hand_off(proof: ExportProof) -> dict[str, str]:
        return handoff.lines(proof.agent) if proof.state == "passed" else {}


@router.get("/secrets", response=PageOut[SecretOut], auth=VIEW, openapi_extra=SECRETS.openapi)
def list_secrets(request: HttpRequest, after: Name = "", limit: Annotated[int, Field(ge=1, le=200)] = 50) -> Any:
    """As last listed. Asking has a list that is over a minute old read again."""
    vault.wanted()
    return SECRETS.for_api(request, Secret.objects.all(), after=after or None, limit=limit)


@router.post("/secrets", response={202: OperationOut}, auth=ADMINISTER)
def import_secret(request: HttpRequest, body: SecretIn) -> Operation:
    """Follow it at `/organization/changes/{id}`, like every 202 here."""
    return importing.import_secret(**body.model_dump())


@router.delete("/secrets/{uuid:id}", response={202: OperationOut}, auth=ADMINISTER)
def delete_secret(request: HttpRequest, id: UUID) -> Operation:
    return importing.delete_secret(get_object_or_404(Secret, pk=str(id)))


@router.get("/secrets/status", response=VaultOut, auth=VIEW)
def get_secrets_status(request: HttpRequest) -> Vault:
    """The reason says why the secrets could not be listed."""
    return vault.wanted() or Vault()


@router.post("/secrets/check", response={202: OperationOut}, auth=START)
def check_secrets(request: HttpRequest) -> Operation:
    vault.read_soon()
    return checks.check_now()


@router.put("/secrets/signer", response=VaultOut, auth=ADMINISTER)
def set_signer(request: HttpRequest, body: SignerIn) -> Vault:
    vault.set_signer(body.signer)
    return vault.of(session.connected())


@router.get("/secrets/grants", response=list[ExportGrantOut], auth=VIEW)
def list_export_grants(request: HttpRequest) -> list[policies.Grant]:
    """To withdraw one, delete its policy."""
    return policies.grants(Directory.load())


@router.post("/secrets/grants", response={202: OperationOut}, auth=ADMINISTER)
def grant_export(request: HttpRequest, body: ExportGrantIn) -> Operation:
    tag = get_object_or_404(Tag, pk=body.tag_id)
    return granting.grant(tag, columns=body.columns, open_boundaries=body.open_boundaries)


@router.post("/secrets/boundaries", response={202: OperationOut}, auth=ADMINISTER)
def isolate_boundary(request: HttpRequest, body: BoundaryIn) -> Operation:
    return granting.isolate(get_object_or_404(Tag, pk=body.tag_id), columns=body.columns, scope=body.scope)


@router.get("/secrets/matrix", response=list[AccessOut], auth=VIEW)
def get_export_matrix(request: HttpRequest) -> list[dict[str, Any]]:
    matrix = access.matrix(Secret.objects.order_by("name"), Directory.load())
    return [
        {"secret": secret.name, "tags": {tag.name: cell.how for tag, cell in zip(matrix.tags, cells, strict=True)}}
        for secret, cells in matrix.rows
    ]


@router.get("/secrets/drift", response=list[ChangeOut], auth=VIEW)
def list_export_changes(request: HttpRequest) -> list[drift.Change]:
    return drift.changes(Directory.load())


@router.post("/secrets/drift/{uuid:policy_id}/keep", response={204: None}, auth=ADMINISTER)
def keep_export_change(request: HttpRequest, policy_id: UUID, body: Seen) -> None:
    granting.keep_change(str(policy_id), body.digest)


@router.post("/secrets/drift/{uuid:policy_id}/undo", response={202: OperationOut}, auth=ADMINISTER)
def undo_export_change(request: HttpRequest, policy_id: UUID, body: Seen) -> Operation:
    return granting.undo_change(str(policy_id), body.digest)


@router.get("/secrets/proofs", response=PageOut[ExportProofOut], auth=VIEW)
def list_export_proofs(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(ExportProof.objects.select_related("agent"))


@router.post("/secrets/proofs", response={202: ExportProofOut}, auth=START)
def prove_exports(request: HttpRequest, body: ProofIn) -> ExportProof:
    agent = get_object_or_404(Agent, name__iexact=body.agent.strip())
    return proving.prove(agent, Wishes(**body.model_dump(exclude={"agent"})))


@router.get("/secrets/proofs/{uuid:id}", response=ExportProofOut, auth=VIEW)
def get_export_proof(request: HttpRequest, id: UUID) -> ExportProof:
    return get_object_or_404(ExportProof, pk=id)


@router.post("/secrets/proofs/{uuid:id}/cancel", response=ExportProofOut, auth=STOP)
def cancel_export_proof(request: HttpRequest, id: UUID) -> ExportProof:
    proving.cancel(get_object_or_404(ExportProof, pk=id))
    return ExportProof.objects.get(pk=id)
