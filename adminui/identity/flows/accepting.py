"""How an operation on an agent begins and ends, and the steps that open its gate."""

from typing import Any

from django.utils.timezone import now

from adminui.audit import log
from adminui.identity.drift import compare, fence, patrol, readback
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import fencing, steps
from adminui.identity.flows.steps import agent_of, fence_of, step
from adminui.identity.flows.witness import witness
from adminui.identity.models import Acceptance, Agent, Organization
from adminui.operations import duties, engine
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import identity as reasons

State = Agent.State
_UNFENCED = (reasons.PROBE_COMPLETED, reasons.PROBE_PENDING, reasons.DENY_UNPROVEN, reasons.KEYS_DIFFER)
"""Only these undo an acceptance. A silent host, an outage or a cancel proves nothing."""


def held(agent_id: object) -> Agent:
    """The agent as it stands, locked until the transaction ends."""
    return Agent.objects.select_for_update(no_key=True).get(pk=str(agent_id))


def begin(kind: Kind, agent: Agent, *, stepwise: bool = False, **data: Any) -> Operation:
    """The agent must be `held`. It has one identity operation at a time."""
    if engine.of(agent.subject).filter(ended_at=None).exists():
        raise Refused(general.OPERATION_IN_PROGRESS)
    return engine.start(kind, agent.subject, exclusive=f"identity:{agent.pk}", stepwise=stepwise, **data)


def agent_kind(name: str, title: str, *its_steps: Any, queue: Queue = Queue.BULK) -> Kind:
    return Kind(name, title, its_steps, on_end=_ended, queue=queue, patience=steps.DAY)


def _ended(operation: Operation) -> None:
    agent, refusal = held(operation.subject_id), operation.refusal
    steps.owe_withdrawal(operation)
    agent.acceptances.filter(ended_at=None).update(ended_at=now(), **Acceptance.because(refusal))
    duties.call_in(duties.of(agent.subject))
    agent.update(offered_key="")
    if refusal:
        stop_short(agent, refusal, operation.kind)
        look_into(refusal)


def stop_short(agent: Agent, refusal: Refused, kind: str) -> None:
    log.record(IdentityEvent.STOPPED_SHORT, agent.subject, refusal, operation=kind)
    if agent.state == State.REVOKING:
        agent.update(**Agent.because(refusal))
    elif agent.state != State.ACCEPTED or refusal.reason in _UNFENCED:
        agent.expect(state=State.DRIFTED if agent.acceptance_id else State.REFUSED, **Agent.because(refusal))


def look_into(refusal: Refused) -> None:
    """The page that explains a failure reads the mirror, so bring that up to date."""
    if refusal.reason not in turnkey.TRANSIENT:
        patrol.look_soon()


@step("Read the fence back")
def read_fence(job: Job) -> str:
    """No probe is sent at a fence that is known to be down: it would register a key."""
    organization, directory = readback.since(job.operation.created_at), Directory.load()
    standing = fence.standing(organization, directory.tags, directory.policies)
    if differences := compare.of_agent(agent_of(job), standing, directory):
        raise differences[0].refusal
    with job.write():
        job.data.update(vars(standing))
        fencing.choose_tag(directory.tags[standing.tag_id])
        fencing.choose_deny(standing.deny_id)
    return "The tag, the DENY, the user and its key are as they must be."


@step("Witnessed acceptance")
def witnessed_acceptance(job: Job) -> str:
    public_key = agent_of(job).public_key
    return witness(job, "acceptance", public_key, keys={public_key})


@step("Hand-off")
def hand_off(job: Job) -> str:
    readback.fresh()
    if _accept(job):
        readback.since(now())  # the mirror may be from before this operation's own changes
        if refusal := _accept(job):
            raise refusal
    return "Accepted. The identity grants no capability by itself."


def _accept(job: Job) -> Refused | None:
    with job.write():
        Organization.objects.select_for_update().get()  # no read-back lands between the comparison and its result
        agent = held(job.subject.id)
        acceptance = agent.acceptances.get(pk=job.data["acceptance"])
        if differences := compare.of_agent(agent, fence_of(job), Directory.load()):
            return differences[0].refusal
        findings = agent.findings.filter(resolved_at=None)
        if later := findings.filter(found_at__gt=acceptance.witnessed_at).first():
            return Refused(reasons.DRIFTED, later.refusal.message if later.refusal else "")
        findings.update(resolved_at=now())
        agent.acceptances.filter(pk=acceptance.pk).update(accepted_at=now())
        agent.expect(state=State.ACCEPTED, acceptance=acceptance, **Agent.because(None))
        facts = {"user": agent.user_id, "tag": acceptance.tag_id, "deny": acceptance.deny_id, "host": acceptance.host}
        log.record(
            IdentityEvent.ACCEPTED, agent.subject, acceptance=acceptance.pk, public_key=agent.public_key, **facts
        )
    return None


PROVE = agent_kind("prove", "New acceptance", read_fence, witnessed_acceptance, hand_off)
