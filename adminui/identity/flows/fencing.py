"""Steps that put the tag and the DENY in place."""

from collections.abc import Callable
from typing import TypeVar

from adminui.audit import log
from adminui.clients.turnkey import writes
from adminui.clients.turnkey.models import MAX_POLICIES, Effect
from adminui.identity.drift import fence, mirror
from adminui.identity.events import IdentityEvent
from adminui.identity.flows.steps import step, write
from adminui.identity.models import ORGANIZATION, Member, Organization, Policy, Tag
from adminui.identity.remote import session
from adminui.identity.signals import tag_replaced
from adminui.operations.job import Job
from adminui.reasons import Refused, turnkey
from adminui.reasons import identity as reasons

T = TypeVar("T")


def _once_more_if_beaten(ensure: Callable[[], T]) -> T:
    """Names are unique at Turnkey. If someone took this one since we looked, look again and judge theirs."""
    try:
        return ensure()
    except Refused as refusal:
        if refusal.reason is not turnkey.DUPLICATE_NAME:
            raise
    return ensure()


@step("Ensure the agent tag")
def ensure_tag(job: Job) -> str:
    def ensure() -> tuple[Tag, str]:
        organization = session.connected()
        with session.client(organization) as client:
            if tag := fence.find_tag(organization, mirror.fetch_tags(client)):
                return tag, f"The tag `{tag.name}` exists, so it is used: `{tag.pk}`."
        tag_id = write(job, writes.create_user_tag(fence.TAG_NAME))["userTagId"]
        return Tag(id=tag_id, name=fence.TAG_NAME), f"Created the tag `{fence.TAG_NAME}`: `{tag_id}`."

    tag, result = _once_more_if_beaten(ensure)
    with job.write():
        job.data["tag_id"] = str(tag.pk)
        choose_tag(tag)
    return result


def choose_tag(tag: Tag) -> None:
    previous = Organization.objects.select_for_update().get().tag_id
    if previous != str(tag.pk):
        tag.save()
        Organization.objects.update(tag_id=str(tag.pk))
        log.record(IdentityEvent.FENCE_CHOSEN, ORGANIZATION, tag=tag.pk, replaces=previous)
        if previous and (old := Tag.ever.filter(pk=previous).first()):
            tag_replaced.send(Tag, old=old, new=Tag.ever.get(pk=tag.pk))


def choose_deny(deny_id: str) -> None:
    if Organization.objects.exclude(deny_id=deny_id).update(deny_id=deny_id):
        log.record(IdentityEvent.FENCE_CHOSEN, ORGANIZATION, deny=deny_id)


@step("Ensure the DENY")
def ensure_deny(job: Job) -> str:
    return _once_more_if_beaten(lambda: _put_deny(job, may_rewrite=False))


@step("Restore the DENY")
def restore_deny(job: Job) -> str:
    return _once_more_if_beaten(lambda: _put_deny(job, may_rewrite=True))


def _put_deny(job: Job, *, may_rewrite: bool) -> str:
    organization, tag_id = session.connected(), job.data["tag_id"]
    with session.client(organization) as client:
        policies = mirror.fetch_policies(client)
    deny = fence.find_deny(organization, policies, tag_id)
    if deny is None:
        deny_id, result = _create_deny(job, fence.DENY_NAME, policies), f"Created `{fence.DENY_NAME}`"
    elif not (fault := fence.fault(deny, tag_id)):
        deny_id, result = deny.pk, f"`{deny.name}` exists and says what it must"
    elif not may_rewrite:
        raise Refused(reasons.DENY_WRONG, fault.message)
    elif deny.pk != organization.deny_id and _fences_others(deny):
        name = f"{fence.DENY_NAME}-{tag_id[:8]}"
        deny_id, result = _create_deny(job, name, policies), f"`{deny.name}` fences other users, so created `{name}`"
    else:
        content = {"consensus": fence.consensus(tag_id), "condition": fence.CONDITION, "effect": Effect.DENY}
        write(job, writes.update_policy(deny.pk, time="" if deny.time else None, **content))
        deny_id, result = deny.pk, f"Rewrote `{deny.name}`"
    with job.write():
        job.data["deny_id"] = deny_id
        choose_deny(deny_id)
    return f"{result}: `{deny_id}`."


def _fences_others(policy: Policy) -> bool:
    named = fence.named_tag(policy)
    carried = any(named in tag_ids for tag_ids in Member.objects.values_list("tag_ids", flat=True))
    return carried and named is not None and not fence.fault(policy, named)


def _create_deny(job: Job, name: str, policies: dict[str, Policy]) -> str:
    if len(policies) >= MAX_POLICIES:
        raise Refused(reasons.POLICY_LIMIT)
    policy = writes.NewPolicy(name, Effect.DENY, fence.consensus(job.data["tag_id"]), fence.CONDITION, fence.NOTES)
    return str(write(job, writes.create_policy(policy))["policyId"])
