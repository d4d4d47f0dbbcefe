"""The fence: one tag, and one DENY that selects it. The DENY counts by its content, not its name."""

from dataclasses import dataclass

from adminui.clients.turnkey import expressions
from adminui.clients.turnkey.models import Effect
from adminui.identity.models import Agent, Organization, Policy, Tag
from adminui.reasons import Reason, findings

TAG_NAME = "agent"
DENY_NAME = "agents-no-credentials"
CONDITION = "activity.resource == 'CREDENTIAL'"
NOTES = "Agents may not create or delete credentials, their own included. Warmgate checks this policy every minute."


@dataclass(frozen=True)
class Fence:
    tag_id: str
    deny_id: str


def accepted_with(agent: Agent) -> Fence | None:
    return Fence(agent.acceptance.tag_id, agent.acceptance.deny_id) if agent.acceptance else None


def consensus(tag_id: str) -> str:
    return f"approvers.any(user, user.tags.contains({expressions.quote(tag_id)}))"


def wanted(tag_id: str) -> Policy:
    return Policy(name=DENY_NAME, effect=Effect.DENY, consensus=consensus(tag_id), condition=CONDITION)


def describe(policy: Policy) -> str:
    lines = {"Effect": policy.verdict.upper(), "Consensus": policy.consensus, "Condition": policy.condition}
    return "\n".join(f"{label}: {text}" for label, text in (lines | {"Time": policy.time}).items() if text)


def named_tag(policy: Policy) -> str | None:
    """The string that stands where a fence has its tag's id. None if the consensus has another shape."""
    match expressions.string_literals(policy.consensus):
        case [only] if expressions.same(policy.consensus.replace(f"'{only.value}'", "''"), consensus("")):
            return only.value
    return None


def fault(policy: Policy, tag_id: str) -> Reason | None:
    """Why this policy does not fence that tag."""
    named = named_tag(policy)
    if policy.effect != Effect.DENY or named is None or not expressions.same(policy.condition, CONDITION):
        return findings.DENY_EDITED
    if named != tag_id:
        return findings.DENY_WRONG_TAG if named.strip() else findings.DENY_EMPTY_TAG
    return findings.DENY_TIME_LIMITED if policy.time.strip() else None


def find_tag(organization: Organization, tags: dict[str, Tag]) -> Tag | None:
    return tags.get(organization.tag_id) or next((tag for tag in tags.values() if tag.name == TAG_NAME), None)


def find_deny(organization: Organization, policies: dict[str, Policy], tag_id: str) -> Policy | None:
    """A policy that fences the tag, or failing that, one that should and does not."""
    ordered = sorted(policies.values(), key=lambda each: (each.pk != organization.deny_id, each.name != DENY_NAME))
    sound = (policy for policy in ordered if tag_id in policy.consensus and not fault(policy, tag_id))
    meant = (policy for policy in ordered if policy.pk == organization.deny_id or policy.name == DENY_NAME)
    return next(sound, None) or next(meant, None)


def standing(organization: Organization, tags: dict[str, Tag], policies: dict[str, Policy]) -> Fence:
    """What stands in the fence's place now, sound or not. An id is empty where nothing does."""
    tag = find_tag(organization, tags)
    deny = tag and find_deny(organization, policies, str(tag.pk))
    return Fence(str(tag.pk) if tag else "", deny.pk if deny else "")
