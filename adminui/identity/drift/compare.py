"""Compares what Turnkey holds with what an agent needs. No requests to Turnkey, no writes."""

from collections.abc import Iterator
from dataclasses import dataclass

from adminui.identity.drift import fence as fences
from adminui.identity.drift.fence import Fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import drift as export_drift
from adminui.identity.models import Agent, Member
from adminui.reasons import Reason, Refused, findings

_EXTRA = {
    "key": findings.EXTRA_KEY,
    "authenticator": findings.EXTRA_AUTHENTICATOR,
    "oauth": findings.EXTRA_OAUTH_PROVIDER,
}


@dataclass(frozen=True)
class Difference:
    reason: Reason
    target: str
    expected: str
    observed: str

    @property
    def refusal(self) -> Refused:
        return Refused(self.reason)


def of_fence(fence: Fence, directory: Directory) -> list[Difference]:
    if fence.tag_id not in directory.tags:
        expected = f"Tag {fence.tag_id or fences.TAG_NAME}"
        for tag in directory.tags.values():
            if tag.name == fences.TAG_NAME:
                return [Difference(findings.TAG_RECREATED, fence.tag_id, expected, f"Tag {tag.pk}")]
        return [Difference(findings.TAG_DELETED, fence.tag_id, expected, "No such tag")]
    expected = fences.describe(fences.wanted(fence.tag_id))
    deny = directory.policies.get(fence.deny_id)
    if deny is None:
        return [Difference(findings.DENY_DELETED, fence.deny_id, expected, "No such policy")]
    fault = fences.fault(deny, fence.tag_id)
    return [Difference(fault, deny.pk, expected, fences.describe(deny))] if fault else []


def of_user(agent: Agent, fence: Fence, directory: Directory) -> Iterator[Difference]:
    member = directory.members.get(agent.user_id)
    if member is None:
        yield Difference(findings.USER_DELETED, agent.user_id, f"User {agent.user_id}", "No such user")
        return
    if fence.tag_id in directory.tags and fence.tag_id not in member.tag_ids:
        names = ", ".join(tag.name for tag_id, tag in directory.tags.items() if tag_id in member.tag_ids)
        yield Difference(findings.UNTAGGED, fence.tag_id, directory.tags[fence.tag_id].name, names or "No tags")
    if member.is_root:
        yield Difference(findings.IN_ROOT_QUORUM, member.pk, "Outside the root quorum", "In the root quorum")
    yield from _of_credentials(agent, member)


def of_exports(agent: Agent, changes: list[export_drift.Change], directory: Directory) -> list[Difference]:
    its = (change for change in changes if change.concerns(directory.members.get(agent.user_id)))
    return [Difference(change.reason, change.policy_id, change.expected, change.observed) for change in its]


def of_agent(agent: Agent, fence: Fence, directory: Directory) -> list[Difference]:
    exports = of_exports(agent, export_drift.changes(directory), directory)
    return [*of_fence(fence, directory), *of_user(agent, fence, directory), *exports]


def _of_credentials(agent: Agent, member: Member) -> Iterator[Difference]:
    enrolled = member.keys.get(agent.public_key)
    if enrolled is None:
        yield Difference(findings.KEY_DELETED, agent.public_key, agent.public_key, "No such key")
    elif enrolled["expires_at"]:
        yield Difference(findings.KEY_EXPIRES, agent.public_key, "No expiry", f"Expires {enrolled['expires_at']}")
    for each in member.credentials:
        if each["public_key"] not in agent.own_keys:
            expiry = each["expires_at"] and f"expires {each['expires_at']}"
            observed = ", ".join(filter(None, [each["name"], each["public_key"], expiry]))
            yield Difference(_EXTRA[each["kind"]], each["id"], "Only the enrolled key", observed)
