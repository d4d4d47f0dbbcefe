from collections.abc import Callable
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from adminui.accounts.access import START, STOP, VIEW, Bearer
from adminui.identity import agents, batches, pasted
from adminui.identity.api.schemas import AgentDetail, AgentOut, OperationOut
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Agent
from adminui.operations.models import Operation
from adminui.web import filters
from adminui.web.schemas import PageOut, Paging, ReasonOut, reason_out

router = Router(tags=["agents"])


class NewAgent(Schema):
    name: str
    public_key: str
    stepwise: Annotated[bool, Field(description="Each step waits for `POST /operations/{id}/press`.")] = False


class Adoption(Schema):
    public_key: str
    name: str = ""


class KeyIn(Schema):
    public_key: str


class BatchIn(Schema):
    agents: str
    """A list or CSV, as the page takes it."""


class RowOut(Schema):
    line: int
    name: str
    public_key: str
    agent_id: UUID | None
    state: str
    reason: ReasonOut | None


class BatchOut(Schema):
    id: UUID
    operation: OperationOut
    rows: list[RowOut]


def _rows(rows: list[pasted.Row]) -> list[dict[str, Any]]:
    return [
        vars(row)
        | {"agent_id": row.agent and row.agent.pk, "reason": reason_out(row.refusal)}
        | {"state": row.agent.shown_state if row.agent else "refused" if row.refusal else "ready"}
        for row in rows
    ]


def _batch(batch: Operation) -> dict[str, Any]:
    return {"id": batch.subject_id, "operation": batch, "rows": _rows(batches.results(batch))}


@router.get("/agents", response=PageOut[AgentOut], auth=VIEW)
def list_agents(
    request: HttpRequest, paging: Query[Paging], name: Annotated[str, Field(max_length=filters.LONGEST)] = ""
) -> dict[str, Any]:
    rows = Agent.objects.prefetch_related("tags")
    return paging.page(rows.filter(name__iexact=name.strip()) if name else rows)


@router.post("/agents", response={200: AgentDetail, 201: AgentDetail}, auth=START)
def provision_agent(request: HttpRequest, body: NewAgent) -> Status[Agent]:
    """The same name and key again give the same agent, with 200."""
    agent, new = agents.provision(**body.model_dump())
    return Status(201 if new else 200, agent)


@router.post("/agents/adopt", response=AgentDetail, auth=START)
def adopt_agent(request: HttpRequest, body: Adoption) -> Agent:
    return agents.adopt(**body.model_dump())


@router.post("/agents/batches/preview", response=list[RowOut], auth=START)
def preview_batch(request: HttpRequest, body: BatchIn) -> list[dict[str, Any]]:
    return _rows(batches.preview(pasted.read(body.agents), Directory.load()))


@router.post("/agents/batches", response=BatchOut, auth=START)
def start_batch(request: HttpRequest, body: BatchIn) -> dict[str, Any]:
    return _batch(batches.start(pasted.read(body.agents)))


@router.get("/agents/batches/{uuid:id}", response=BatchOut, auth=VIEW)
def get_batch(request: HttpRequest, id: UUID) -> dict[str, Any]:
    return _batch(get_object_or_404(Operation, kind="batch", subject_id=str(id)))


@router.get("/agents/{uuid:id}", response=AgentDetail, auth=VIEW)
def get_agent(request: HttpRequest, id: UUID) -> Agent:
    return get_object_or_404(Agent, pk=id)


def _act(agent_id: UUID, act: Callable[[Agent], object]) -> Agent:
    act(get_object_or_404(Agent, pk=agent_id))
    return Agent.objects.get(pk=agent_id)


def _add_action(act: Callable[[Agent], object], auth: Bearer) -> None:
    def route(request: HttpRequest, id: UUID) -> Agent:
        return _act(id, act)

    route.__name__ = f"{act.__name__}_agent"
    router.post(f"/agents/{{uuid:id}}/{act.__name__}", response=AgentDetail, auth=auth)(route)


for _action in (agents.prove, agents.repair, agents.rotate, agents.unlock, agents.revoke):
    _add_action(_action, START)
for _action in (agents.lock, agents.cancel):
    _add_action(_action, STOP)


@router.post("/agents/{uuid:id}/confirm-key", response=AgentDetail, auth=START)
def confirm_key(request: HttpRequest, id: UUID, body: KeyIn) -> Agent:
    return _act(id, lambda agent: agents.confirm_key(agent, body.public_key))


@router.post("/agents/{uuid:id}/replace-key", response=AgentDetail, auth=START)
def replace_key(request: HttpRequest, id: UUID, body: KeyIn) -> Agent:
    """A repair, for a host that has lost its key."""
    return _act(id, lambda agent: agents.repair(agent, public_key=body.public_key))
