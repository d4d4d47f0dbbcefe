"""What a person, a program or an agent's own host can start or stop. Pages and the API call these."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError
from django.db.models import Q, QuerySet
from django.utils.text import slugify
from django.utils.timezone import now

from adminui.audit import log
from adminui.identity import intake
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.flows import provisioning, rotation
from adminui.identity.flows import repair as repairing
from adminui.identity.flows.accepting import PROVE, begin, held
from adminui.identity.models import Agent, Member, Organization
from adminui.identity.remote import session
from adminui.identity.signals import agent_stopped
from adminui.operations import engine
from adminui.operations.models import Operation
from adminui.reasons import Refused, general
from adminui.reasons import identity as reasons
from agenthost.wire.stamp import is_public_key

State = Agent.State


def operations(agent: Agent) -> QuerySet[Operation]:
    """Oldest first. Its batch counts until that has handed the agent on."""
    own = Q(subject_id=str(agent.pk))
    in_batch = agent.batch_id and not Operation.objects.filter(own, kind=provisioning.ENROL.name).exists()
    return Operation.objects.filter(own | Q(subject_id=str(agent.batch_id)) if in_batch else own).order_by("id")


def under_way(agent: Agent) -> Operation | None:
    return operations(agent).filter(ended_at=None).last()


@contextmanager
def admitting() -> Iterator[Directory]:
    """New agents are admitted one request at a time, so that a double click finds what the first click made."""
    session.connected()
    try:
        with log.change():
            Organization.objects.select_for_update().get()
            yield Directory.load()
    except IntegrityError:
        raise Refused(general.OPERATION_IN_PROGRESS) from None


def provision(*, name: str, public_key: str, stepwise: bool = False) -> tuple[Agent, bool]:
    """The same name and key again give the same agent, and False. If it has no user yet, that tries again."""
    name, public_key = intake.clean_name(name), intake.clean_key(public_key)
    with admitting() as directory:
        same = Agent.objects.filter(name__iexact=name, public_key=public_key).exclude(state__in=Agent.ENDED).first()
        if same and (same.state != State.REFUSED or same.user_id):
            return same, False
        if not (same and same.user_asked_for):
            intake.require_free(name, public_key, directory)
            if not intake.room_for_users(directory):
                raise Refused(reasons.USER_LIMIT)
        agent = admit(name, public_key)
        begin(provisioning.PROVISION, agent, stepwise=stepwise)
        return agent, same is None


def admit(
    name: str, public_key: str, *, event: IdentityEvent = IdentityEvent.PROVISION_STARTED, **fields: Any
) -> Agent:
    """Inside `admitting`, once both are known to be free. A failed attempt's row is used again."""
    agent = None
    in_the_way = Agent.objects.filter(Q(name__iexact=name) | Q(public_key=public_key, state=State.REFUSED))
    for other in in_the_way.select_for_update(no_key=True).order_by("pk"):
        if agent is None and other.state == State.REFUSED:
            agent = other
        else:
            _set_aside(other)
    fields = {"name": name, "public_key": public_key, "state": State.PROVISIONING, "batch_id": None, **fields}
    if agent:
        agent.expect(nonce_at=now(), **fields, **Agent.because(None))
    else:
        agent = Agent.objects.create(**fields)
    log.record(event, agent.subject, public_key=public_key, batch=agent.batch_id)
    return agent


def _set_aside(agent: Agent) -> None:
    """Its row stays, as runs may name it."""
    log.record(IdentityEvent.SET_ASIDE, agent.subject)
    agent.expect(name=f"{agent.name[:60]}~{agent.pk.hex[-8:]}", state=State.REVOKED)


def adoptable(directory: Directory) -> list[tuple[Member, str]]:
    """Users made elsewhere that could be agents, each with a key to enrol. People, who have passkeys, are left out."""
    taken = {session.connected().user_id, *Agent.objects.exclude(state=State.REVOKED).values_list("user_id", flat=True)}
    return [
        (member, public_key)
        for member in sorted(directory.members.values(), key=lambda each: each.name)
        if member.pk not in taken and not member.is_root and len(member.keys) == len(member.credentials)
        for public_key, key in member.keys.items()
        if not key["expires_at"] and is_public_key(public_key)
    ]


def adopt(*, public_key: str, name: str = "") -> Agent:
    public_key = intake.clean_key(public_key)
    with admitting() as directory:
        if same := Agent.objects.filter(public_key=public_key).exclude(state=State.REVOKED).exclude(user_id="").first():
            return same
        member = next((member for member, key in adoptable(directory) if key == public_key), None)
        if member is None:
            raise Refused(reasons.NOT_ADOPTABLE)
        name = intake.clean_name(name or slugify(member.name)[:60] or f"agent-{member.pk[:8]}")
        intake.require_unused_name(name)
        agent = admit(name, public_key, event=IdentityEvent.ADOPTION_STARTED, user_id=member.pk)
        begin(provisioning.ADOPT, agent)
        return agent


def _require(agent: Agent, *states: State) -> None:
    if agent.state in Agent.ENDED:
        raise Refused(reasons.REVOKED)
    if under_way(agent):
        raise Refused(general.OPERATION_IN_PROGRESS)
    if not agent.user_id:
        raise Refused(reasons.NO_USER)
    if states and agent.state not in states:
        raise Refused(reasons.WRONG_STATE, f"It is {agent.state}, so repair it instead.")


def _is_doing(agent: Agent, kind: str) -> bool:
    return operations(agent).filter(ended_at=None, kind=kind).exists()


def prove(agent: Agent) -> None:
    with log.change():
        agent = held(agent.pk)
        if not _is_doing(agent, PROVE.name):
            _require(agent)
            begin(PROVE, agent)
            log.record(IdentityEvent.PROOF_STARTED, agent.subject)


def rotate(agent: Agent) -> None:
    with log.change():
        agent = held(agent.pk)
        if not _is_doing(agent, rotation.ROTATE.name):
            _require(agent, State.ACCEPTED)
            if agent.next_key or agent.old_key:
                raise Refused(reasons.ROTATION_UNFINISHED)
            begin(rotation.ROTATE, agent)
            log.record(IdentityEvent.ROTATION_STARTED, agent.subject)


def confirm_key(agent: Agent, public_key: str) -> None:
    """Names the key, so that an offer made after the operator looked is not the one confirmed."""
    public_key = intake.clean_key(public_key)
    with log.change():
        agent = held(agent.pk)
        if public_key in (agent.next_key, agent.public_key):
            return
        if public_key != agent.offered_key:
            raise Refused(reasons.OFFER_CHANGED)
        intake.require_unused_key(public_key, Directory.load())
        rotation.confirm(agent, public_key)
    engine.wake(operations(agent))


def repair(agent: Agent, *, public_key: str = "", stepwise: bool = False) -> None:
    """`public_key` is for a host that lost its key, or whose key was mistyped. It replaces the enrolled one."""
    public_key = public_key and intake.clean_key(public_key)
    with log.change():
        replaceable = operations(agent).filter(subject_kind="agent").exclude(kind=repairing.REVOKE.name)
        if not public_key:
            replaceable = replaceable.exclude(kind=repairing.REPAIR.name)
        engine.cancel(replaceable, Refused(general.CANCELLED, "A repair took its place."))
        agent = held(agent.pk)
        if _is_doing(agent, repairing.REPAIR.name):
            return
        _require(agent)
        agent.expect(state=State.REPAIRING, next_key="")
        begin(repairing.REPAIR, agent, stepwise=stepwise)
        log.record(IdentityEvent.REPAIR_STARTED, agent.subject)
        if public_key:
            intake.require_unused_key(public_key, Directory.load())
            rotation.confirm(agent, public_key)


def cancel(agent: Agent) -> None:
    """A revocation is final, so it is not cancelled."""
    engine.cancel(operations(agent).exclude(kind=repairing.REVOKE.name), Refused(general.CANCELLED))


def lock(agent: Agent) -> None:
    """Needs neither Turnkey nor a worker."""
    with log.change():
        agent = held(agent.pk)
        if not agent.locked_at:
            agent.update(locked_at=now())
            log.record(IdentityEvent.LOCKED, agent.subject)
            agent_stopped.send(Agent, agent=agent, refusal=Refused(reasons.LOCKED))


def unlock(agent: Agent) -> None:
    with log.change():
        if Agent.objects.filter(pk=agent.pk, locked_at__isnull=False).update(locked_at=None):
            log.record(IdentityEvent.UNLOCKED, agent.subject)


def revoke(agent: Agent) -> None:
    with log.change():
        own = operations(agent).filter(subject_kind="agent").exclude(kind=repairing.REVOKE.name)
        engine.cancel(own, Refused(general.CANCELLED, "The agent was revoked."))
        agent = held(agent.pk)
        if agent.state == State.REVOKED or _is_doing(agent, repairing.REVOKE.name):
            return
        if agent.state == State.PROVISIONING:
            raise Refused(general.OPERATION_IN_PROGRESS, "Its batch is still creating users.")
        if not agent.user_id and not agent.user_asked_for:
            repairing.mark_revoked(agent)
            return
        agent.expect(state=State.REVOKING, **Agent.because(None))
        begin(repairing.REVOKE, agent)
        log.record(IdentityEvent.REVOKE_STARTED, agent.subject)
        agent_stopped.send(Agent, agent=agent, refusal=Refused(reasons.REVOKED))
