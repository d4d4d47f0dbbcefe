from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Schema

from adminui.identity import agents, gate
from adminui.identity.models import Agent, Finding
from adminui.operations import timeline
from adminui.operations.models import Operation
from adminui.web.schemas import Reasoned, ReasonOut, Resource, StepOut, reason_out


class OperationOut(Resource):
    kind: str
    steps: list[StepOut]

    @staticmethod
    def resolve_steps(operation: Operation) -> list[timeline.StepView]:
        return timeline.steps(operation)


class CheckOut(Schema):
    name: str
    expected: str
    observed: str
    verdict: str


class AcceptanceOut(Schema):
    id: UUID
    user_id: str
    tag_id: str
    deny_id: str
    host: str
    profile: str
    public_key: str
    checks: list[CheckOut]
    witnessed_at: datetime | None
    accepted_at: datetime | None


class FindingOut(Reasoned):
    expected: str
    observed: str
    found_at: datetime
    changed_by: str | None
    changed_at: datetime | None
    activity_id: str


class AgentOut(Resource):
    name: str
    public_key: str
    user_id: str
    tags: list[str]
    locked_at: datetime | None
    created_at: datetime

    @staticmethod
    def resolve_state(agent: Agent) -> str:
        return agent.shown_state

    @staticmethod
    def resolve_reason(row: Any) -> ReasonOut | None:
        if row.shown_state == "locked" or row.state == Agent.State.REVOKED:
            return reason_out(gate.why_not(row))
        return reason_out(row.refusal)

    @staticmethod
    def resolve_tags(agent: Agent) -> list[str]:
        return sorted(tag.name for tag in agent.tags.all())


class AgentDetail(AgentOut):
    offered_key: str
    acceptance: AcceptanceOut | None
    """The hand-off: the latest acceptance that passed."""
    checks: list[CheckOut]
    """The latest that were witnessed, whether or not they passed."""
    findings: list[FindingOut]
    operation: OperationOut | None

    @staticmethod
    def resolve_checks(agent: Agent) -> Any:
        latest = agent.acceptances.exclude(witnessed_at=None).order_by("pk").last()
        return latest.checks if latest else []

    @staticmethod
    def resolve_findings(agent: Agent) -> list[Finding]:
        return list(agent.findings.filter(resolved_at=None).order_by("pk"))

    @staticmethod
    def resolve_operation(agent: Agent) -> Operation | None:
        return agents.operations(agent).last()
