"""Provisioning one agent or many, and adopting one: the tag, then the DENY, and only then the user."""

from collections.abc import Sequence

from django.db.models import QuerySet

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.identity import intake
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import accepting, steps
from adminui.identity.flows.accepting import agent_kind, hand_off, held, witnessed_acceptance
from adminui.identity.flows.fencing import ensure_deny, ensure_tag
from adminui.identity.flows.steps import agent_of, fence_of, read_now, step, write
from adminui.identity.models import Agent
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, findings, turnkey
from adminui.reasons import identity as reasons

_CLASHES = (turnkey.DUPLICATE_KEY, turnkey.DUPLICATE_NAME)
_MEANING = {
    reasons.AWAITING_VOTES: reasons.CREATION_PENDING,
    turnkey.ACTIVITY_REJECTED: reasons.CREATION_REJECTED,
    turnkey.RESOURCE_LIMIT: reasons.USER_LIMIT,
    turnkey.NOT_FOUND: reasons.TAG_MISSING,
}


def new_user(name: str, public_key: str, tag_id: str) -> writes.NewUser:
    return writes.NewUser(name, [writes.NewKey(f"{name}-key", public_key)], [tag_id])


def _create(job: Job, agents: Sequence[Agent]) -> None:
    rows = Agent.objects.filter(pk__in=[agent.pk for agent in agents], user_id="")
    with job.write():
        rows.update(user_asked_for=True)
    try:
        write(job, writes.create_users(*(new_user(each.name, each.public_key, job.data["tag_id"]) for each in agents)))
    except Refused as refusal:
        if "writing" not in job.data:
            with job.write():
                rows.update(user_asked_for=False)
        raise Refused(_MEANING.get(refusal.reason, refusal.reason), refusal.detail) from None


@step("Create the user")
def create_user(job: Job) -> str:
    agent = agent_of(job)
    if agent.user_id:
        return "The user exists."
    try:
        _create(job, [agent])
    except Refused as refusal:
        if refusal.reason in _CLASHES:
            intake.require_free_at_turnkey(agent.name, agent.public_key, read_now())
        raise
    return f"Created `{agent.name}`: tagged, not root, with one key that never expires."


@step("Read the user back")
def read_user(job: Job) -> str:
    directory, agent = read_now(), agent_of(job)
    if agent.user_id not in directory.members:
        raise Refused(reasons.NOT_CONFIRMED, "No user has this agent's name and key.")
    if job.data["tag_id"] not in directory.tags:
        raise Refused(reasons.TAG_MISSING)
    return f"Turnkey holds the user `{agent.user_id}`."


@step("Tag the user")
def tag_user(job: Job) -> str:
    agent = agent_of(job)
    member = read_now().members.get(agent.user_id)
    if member is None or member.is_root:
        raise Refused(findings.IN_ROOT_QUORUM if member else findings.USER_DELETED)
    if job.data["tag_id"] in member.tag_ids:
        return "It already carries the tag."
    write(job, writes.update_user_tag(job.data["tag_id"], add=[agent.user_id]))
    return "Added the tag."


PROVISION = agent_kind(
    "provision", "Provisioning", ensure_tag, ensure_deny, create_user, read_user, witnessed_acceptance, hand_off
)
ADOPT = agent_kind("adopt", "Adoption", ensure_tag, ensure_deny, tag_user, witnessed_acceptance, hand_off)


# A batch shares every request but each agent's three checks.


def _waiting(batch_id: object) -> QuerySet[Agent]:
    return Agent.objects.filter(batch_id=str(batch_id), state=Agent.State.PROVISIONING).order_by("pk")


def _drop(job: Job, agent: Agent, refusal: Refused) -> None:
    with job.write():
        accepting.stop_short(held(agent.pk), refusal, job.operation.kind)


@step("Create the users")
def create_users(job: Job) -> str:
    while agents := list(_waiting(job.subject.id).filter(user_id="")):
        try:
            _create(job, agents)
            break
        except Refused as refusal:
            if refusal.reason not in _CLASHES or not _drop_clashes(job, agents):
                raise
    return f"Created {_waiting(job.subject.id).count()} in one request."


def _drop_clashes(job: Job, agents: list[Agent]) -> bool:
    """Turnkey refuses a whole batch for one row, without always saying which."""
    directory, dropped = read_now(), False
    for agent in agents:
        try:
            intake.require_free_at_turnkey(agent.name, agent.public_key, directory)
        except Refused as refusal:
            _drop(job, agent, refusal)
            dropped = True
    return dropped


@step("Read the users back, and ask each host")
def ask_hosts(job: Job) -> str:
    if "asked_hosts" not in job.data:
        read_now()
        for agent in _waiting(job.subject.id).filter(user_id=""):
            _drop(job, agent, Refused(reasons.NOT_CONFIRMED, "No user has this agent's name and key."))
        with job.write():
            agents = list(_waiting(job.subject.id).select_for_update(no_key=True))
            for agent in agents:
                accepting.begin(ENROL, agent, in_batch=True, **vars(fence_of(job)))
            job.data["asked_hosts"] = len(agents)
    return f"{job.data['asked_hosts']} went on to their witnessed acceptance."


def _batch_ended(operation: Operation) -> None:
    steps.owe_withdrawal(operation)
    if (refusal := operation.refusal) and "asked_hosts" not in operation.data:
        for agent in _waiting(operation.subject_id).select_for_update(no_key=True):
            accepting.stop_short(agent, refusal, operation.kind)
        log.record(IdentityEvent.STOPPED_SHORT, operation.subject, refusal, operation=operation.kind)
        accepting.look_into(refusal)


ENROL = agent_kind("enrol", "Provisioning in a batch", witnessed_acceptance, hand_off)
BATCH = Kind("batch", "Batch", [ensure_tag, ensure_deny, create_users, ask_hosts], _batch_ended, Queue.BULK)
