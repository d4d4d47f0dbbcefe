"""The read-back: four requests that refresh the mirror and close the gate of every agent whose fence changed."""

import threading
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from functools import cache, partial
from uuid import UUID

from django.db.models import QuerySet
from django.utils.timezone import now

from adminui.audit import actor, log
from adminui.identity.drift import compare, mirror
from adminui.identity.drift.fence import accepted_with
from adminui.identity.drift.mirror import Directory
from adminui.identity.events import IdentityEvent
from adminui.identity.exports import drift as export_drift
from adminui.identity.models import ORGANIZATION, Agent, Finding, Organization
from adminui.identity.remote import session
from adminui.operations.models import new_id
from adminui.reasons import Refused
from adminui.reasons import identity as reasons

FRESH_FOR = timedelta(minutes=5)
TRIES = 3

# Callers in one process share a read-back. Two replicas may both read; the one that began later counts.
_reading = threading.Lock()


def fresh() -> Organization:
    return since(now() - FRESH_FOR)


def since(moment: datetime) -> Organization:
    """Returns once the mirror holds a read-back that began at this moment or later."""
    asked_at = now()
    organization = session.connected()
    if _covers(organization, moment):
        return organization
    with _reading, as_warmgate():
        organization = session.connected()
        if _covers(organization, moment):
            return organization
        if (failure := organization.refusal) and (organization.read_failed_at or asked_at) > asked_at:
            raise failure
        for _ in range(TRIES):
            if _read(organization):
                break
    return session.connected()


def as_warmgate() -> AbstractContextManager[actor.Actor]:
    """What a read-back sees is not the doing of whoever asked for it."""
    return actor.acting_as(actor.Actor(request_id=actor.current().request_id))


def _covers(organization: Organization, moment: datetime) -> bool:
    return organization.read_at is not None and organization.read_at >= moment


def _with_users() -> QuerySet[Agent]:
    return Agent.objects.exclude(state=Agent.State.REVOKED).exclude(user_id="")


def _read(organization: Organization) -> bool:
    """False if something looked wrong that one of Warmgate's own changes may explain: then read again."""
    began = now()
    revisions = dict(_with_users().values_list("pk", "revision"))
    try:
        with session.client(organization, urgent=True) as turnkey:
            directory, threshold = mirror.fetch(turnkey)
    except Refused as refusal:
        _note_failure(refusal)
        raise
    with log.change():
        current = Organization.objects.select_for_update().get()
        if _covers(current, began):
            return True
        if current.turnkey_id != organization.turnkey_id:
            raise Refused(reasons.NOT_CONNECTED)
        _save(current, began, directory, threshold)
        _record_new_users(directory)
        return _judge(directory, revisions, export_drift.review(directory, began))


def _note_failure(refusal: Refused) -> None:
    with log.change():
        organization = Organization.objects.select_for_update().get()
        Organization.objects.update(read_failed_at=now(), **Organization.because(refusal))
        if organization.reason_code != refusal.reason.code:
            log.record(IdentityEvent.READ_FAILED, ORGANIZATION, refusal, last_read=organization.read_at)


def _save(organization: Organization, began: datetime, directory: Directory, threshold: int) -> None:
    readback_id = organization.readback_id
    changed = mirror.save(directory)
    if changed or not readback_id or threshold != organization.root_threshold:
        readback_id = new_id()
        log.record(IdentityEvent.READ_CHANGED, ORGANIZATION, readback=readback_id, **changed)
    if organization.read_at and began - organization.read_at > FRESH_FOR:
        log.record(IdentityEvent.READ_GAP, ORGANIZATION, since=organization.read_at, until=began)
    elif organization.reason_code:
        log.record(IdentityEvent.READ_RESUMED, ORGANIZATION, since=organization.read_at, until=began)
    Organization.objects.update(
        readback_id=readback_id, read_at=began, root_threshold=threshold, **Organization.because(None)
    )


def _record_new_users(directory: Directory) -> None:
    """Turnkey promises no order for a batch's ids, and a reply can be lost, so a user is known by its key."""
    for agent in Agent.objects.filter(user_asked_for=True).select_for_update(no_key=True).order_by("pk"):
        member = directory.holder(agent.public_key)
        if member and member.name == agent.name:
            agent.expect(user_id=member.pk, user_asked_for=False)
            log.record(IdentityEvent.USER_RECORDED, agent.subject, user=member.pk)


def _judge(directory: Directory, revisions: dict[UUID, int], exports: list[export_drift.Change]) -> bool:
    agents = list(
        _with_users().select_for_update(of=["self"], no_key=True).order_by("pk").prefetch_related("acceptance")
    )
    mirror.copy_tags(agents, directory)
    known = set(Finding.objects.filter(resolved_at=None).values_list("agent_id", "reason_code", "target"))
    of_fence = cache(partial(compare.of_fence, directory=directory))
    certain = True
    for agent in agents:
        fence = accepted_with(agent)
        if fence is None or agent.state not in (Agent.State.ACCEPTED, Agent.State.DRIFTED):
            continue
        differences = [*of_fence(fence), *compare.of_user(agent, fence, directory)]
        differences += compare.of_exports(agent, exports, directory)
        new = [each for each in differences if (agent.pk, each.reason.code, each.target) not in known]
        if new and revisions.get(agent.pk) != agent.revision:
            certain = False
        elif new:
            _close_gate(agent, new)
    return certain


def _close_gate(agent: Agent, differences: list[compare.Difference]) -> None:
    for each in differences:
        Finding.objects.create(
            agent=agent,
            target=each.target,
            expected=each.expected,
            observed=each.observed,
            **Finding.because(each.refusal),
        )
        log.record(IdentityEvent.DRIFTED, agent.subject, each.refusal, target=each.target)
    detail = " ".join(dict.fromkeys(each.reason.message for each in differences))
    agent.update(state=Agent.State.DRIFTED, **Agent.because(Refused(reasons.DRIFTED, detail)))
