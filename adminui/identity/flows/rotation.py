"""Replacing an agent's key. The old one goes last, so at every moment the host's profile holds a key that works."""

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import steps
from adminui.identity.flows.accepting import agent_kind, hand_off, held, read_fence
from adminui.identity.flows.steps import agent_of, step, wait, write
from adminui.identity.flows.witness import witness
from adminui.identity.models import Agent
from adminui.identity.remote import session, submissions
from adminui.operations import duties
from adminui.operations.duties import DutyKind
from adminui.operations.job import Job
from adminui.operations.models import Duty
from adminui.reasons import Refused, general
from adminui.reasons import identity as reasons

ALREADY_NEW = "Not needed: the key was replaced above."


def _remove_spare(duty: Duty) -> None:
    """A rotation leaves one key too many: the old one if it went through, the new one if it did not."""
    agent = Agent.objects.get(pk=duty.subject_id)
    spare = agent.old_key if duty.target == agent.public_key else duty.target
    if spare and agent.state != Agent.State.REVOKED:
        if spare == agent.old_key and agent.old_key_in_use:
            raise Refused(reasons.AWAITING_SWITCH)
        if spare == agent.next_key:
            raise_first(duties.settle(duties.of(agent.subject).filter(kind=steps.UNFINISHED_WRITE.name)))
        _delete_key(agent, spare, duty)
    with log.change():
        agent = held(agent.pk)
        if columns := {name: "" for name in ("next_key", "old_key") if spare and getattr(agent, name) == spare}:
            agent.expect(**columns)
            log.record(IdentityEvent.KEY_DROPPED, agent.subject, public_key=spare)


def _delete_key(agent: Agent, public_key: str, duty: Duty) -> None:
    with session.client() as client:

        def key_ids() -> list[str]:
            user = client.user(agent.user_id)
            return [key.api_key_id for key in user.api_keys if key.public_key == public_key] if user else []

        if found := key_ids():
            deletion = writes.delete_api_keys(agent.user_id, *found)
            Duty.objects.filter(pk=duty.pk).update(data={"writing": submissions.key_of(deletion)})
            submissions.finish(
                submissions.key_of(deletion), agent.subject, submissions.submit(client, deletion, agent.subject)
            )
            if key_ids():
                raise Refused(reasons.NOT_CONFIRMED)
        elif key := duty.data.get("writing"):
            submissions.withdraw(client, key, agent.subject, Refused(general.CANCELLED))


def raise_first(refusals: list[Refused]) -> None:
    if refusals:
        raise refusals[0]


SPARE_KEY = DutyKind("spare_key", "Spare key of a rotation", _remove_spare)


def confirm(agent: Agent, public_key: str) -> None:
    """The agent must be `held`. From here on, a read-back does not count this key as an extra one."""
    duties.owe(SPARE_KEY, public_key, agent.subject)
    agent.expect(next_key=public_key, offered_key="")
    log.record(IdentityEvent.KEY_CONFIRMED, agent.subject, public_key=public_key)


def new_key(job: Job) -> str:
    """The key that the host made and an operator confirmed."""
    agent = agent_of(job)
    if "new_key" not in job.data:
        job.data["wants_key"] = not agent.next_key
        if not agent.next_key:
            why = reasons.AWAITING_CONFIRMATION if agent.offered_key else reasons.AWAITING_KEY
            raise wait(job, Refused(why), timeout=general.WAITED_TOO_LONG)
        job.data["new_key"] = agent.next_key
    return str(job.data["new_key"])


def register(job: Job, agent: Agent, public_key: str) -> None:
    write(job, writes.create_api_keys(agent.user_id, writes.NewKey(f"{agent.name}-key-{public_key[-8:]}", public_key)))


def enrol_new_key(job: Job) -> None:
    """In a `job.write`. The host is told to switch, and the old key stays until it has."""
    agent = held(job.subject.id)
    if agent.public_key != job.data["new_key"]:
        log.record(IdentityEvent.KEY_REPLACED, agent.subject, old=agent.public_key, new=job.data["new_key"])
        agent.expect(public_key=job.data["new_key"], next_key="", old_key=agent.public_key, old_key_in_use=True)


@step("Confirm a new key from the host")
def await_new_key(job: Job) -> str:
    return ALREADY_NEW if job.data.get("replaced") else f"Confirmed `{new_key(job)}`."


@step("Register the new key")
def register_new_key(job: Job) -> str:
    if job.data.get("replaced"):
        return ALREADY_NEW
    agent = agent_of(job)
    if agent.state == Agent.State.DRIFTED:
        raise Refused(reasons.DRIFTED)
    register(job, agent, job.data["new_key"])
    return "Both keys work."


@step("Prove the new key")
def prove_new_key(job: Job) -> str:
    if job.data.get("replaced"):
        return ALREADY_NEW
    public_key = job.data["new_key"]
    result = witness(job, "rotation", public_key, keys={agent_of(job).public_key, public_key})
    with job.write():
        enrol_new_key(job)
    return result


@step("Delete the old key")
def delete_old_key(job: Job) -> str:
    if job.data.get("replaced"):
        return ALREADY_NEW
    if agent_of(job).old_key_in_use:
        raise wait(job, Refused(reasons.AWAITING_SWITCH))
    job.save()  # no deletion without the lease
    raise_first(duties.settle(duties.of(job.subject).filter(kind=SPARE_KEY.name)))
    return "The host has switched, and the old key is gone from Turnkey."


STEPS = (await_new_key, register_new_key, prove_new_key, delete_old_key)
ROTATE = agent_kind("rotate", "Key rotation", read_fence, *STEPS, hand_off)
