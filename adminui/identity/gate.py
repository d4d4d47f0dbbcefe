"""Whether an agent may run."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from adminui.audit import sql
from adminui.identity.drift import readback
from adminui.identity.models import Acceptance, Agent
from adminui.reasons import Refused, general
from adminui.reasons import identity as reasons


@dataclass(frozen=True)
class Clearance:
    """What a run keeps as proof that the gate was open."""

    acceptance_id: UUID
    accepted_at: datetime
    readback_id: UUID
    """Also in the `readback.changed` event that first saw the organization as it then stood."""
    read_at: datetime


def why_not(agent: Agent) -> Refused | None:
    """From the agent's row alone, so it says nothing of how old the last read-back is."""
    if agent.state in Agent.ENDED:
        return Refused(reasons.REVOKED)
    if agent.locked_at:
        return Refused(reasons.LOCKED)
    if agent.state == Agent.State.ACCEPTED:
        return None
    cause = agent.refusal
    if cause and cause.reason is reasons.DRIFTED:
        return cause
    drifted = agent.state == Agent.State.DRIFTED
    return Refused(reasons.DRIFTED if drifted else reasons.NOT_ACCEPTED, cause.reason.message if cause else "")


def require(agent_id: UUID) -> Clearance:
    """For a worker, outside any transaction: this reads Turnkey when the last read-back is over 5 minutes old."""
    _admitted(agent_id)
    try:
        organization = readback.fresh()
    except Refused as refusal:
        raise Refused(reasons.FENCE_UNREAD, refusal.message) from None
    agent = _admitted(agent_id)  # again: the read-back that is cited may have closed the gate
    acceptance = sql.by_id(Acceptance, agent.acceptance_id)
    if not (acceptance and acceptance.accepted_at and organization.readback_id and organization.read_at):
        raise Refused(reasons.NOT_ACCEPTED)
    return Clearance(acceptance.pk, acceptance.accepted_at, organization.readback_id, organization.read_at)


def _admitted(agent_id: UUID) -> Agent:
    agent = sql.by_id(Agent, agent_id)
    if agent is None:
        raise Refused(general.NOT_FOUND)
    if refusal := why_not(agent):
        raise refusal
    return agent
