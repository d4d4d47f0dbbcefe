"""Creating, editing and deleting tags and policies, whoever made them. The fence of a live agent stays."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from adminui.audit.models import Subject
from adminui.clients.turnkey import expressions, writes
from adminui.clients.turnkey.models import MAX_POLICIES, Effect
from adminui.clients.turnkey.writes import Write
from adminui.identity import intake
from adminui.identity.drift import fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.flows import changes
from adminui.identity.flows.steps import read_now, step, write
from adminui.identity.models import ORGANIZATION, Agent, Member, Policy, Tag
from adminui.identity.remote import session, submissions
from adminui.operations.job import Job
from adminui.operations.kinds import Kind
from adminui.operations.models import Operation
from adminui.operations.queues import Queue
from adminui.reasons import Refused, general, turnkey
from adminui.reasons import identity as reasons

_POLICY_FIELDS = {
    "policyEffect": "effect",
    "policyConsensus": "consensus",
    "policyCondition": "condition",
    "time": "time",
}


def live_agents() -> list[Agent]:
    """Those that have a user at Turnkey, or are about to."""
    alive = Agent.objects.exclude(state=Agent.State.REVOKED).exclude(intake.NEVER_CREATED)
    return list(alive.select_related("acceptance").order_by("name"))


def _guard(change: Write, directory: Directory) -> None:
    given, standing = change.parameters, fence.standing(session.connected(), directory.tags, directory.policies)
    exposed = []
    for agent in live_agents():
        fences = filter(None, [standing, fence.accepted_with(agent)])
        if any(_breaks(given, each.tag_id, each.deny_id, agent, directory) for each in fences):
            exposed.append(agent.name)
    if exposed:
        more = f" and {len(exposed) - 3} more" if len(exposed) > 3 else ""
        raise Refused(reasons.FENCE_IN_USE, f"It fences {', '.join(exposed[:3])}{more}.")


def why_it_must_stay(rule: Tag | Policy) -> str:
    """What deleting it would be refused with, or an empty string."""
    deletion = writes.delete_user_tags(str(rule.pk)) if isinstance(rule, Tag) else writes.delete_policy(rule.pk)
    try:
        _guard(deletion, Directory.load())
    except Refused as refusal:
        return f"{refusal.message} {refusal.reason.action}"
    return ""


def _breaks(given: dict[str, Any], tag_id: str, deny_id: str, agent: Agent, directory: Directory) -> bool:
    if tag_id in given.get("userTagIds", ()):
        return True
    if given.get("userTagId") == tag_id:
        return agent.user_id in given["removeUserIds"]
    deny = directory.policies.get(deny_id)
    if deny is None or given.get("policyId") != deny_id or fence.fault(deny, tag_id):
        return False
    edited = Policy(**{field: given.get(name, getattr(deny, field)) for name, field in _POLICY_FIELDS.items()})
    is_deletion = given.keys() == {"policyId"}
    return is_deletion or fence.fault(edited, tag_id) is not None


@step("Send the change")
def send_change(job: Job) -> str:
    change = Write(**job.data["write"])
    if "writing" not in job.data:
        _guard(change, Directory.load())
    try:
        write(job, change)
    except Refused as refusal:
        is_full = refusal.reason is turnkey.RESOURCE_LIMIT and "policyName" in change.parameters
        raise Refused(reasons.POLICY_LIMIT) if is_full else refusal from None
    return "Turnkey completed it."


@step("Read it back")
def read_change(job: Job) -> str:
    read_now()
    return "The lists show it."


CHANGE = Kind("change", "Change", [send_change, read_change], changes.ended, Queue.BULK)


def _ask(change: Write, subject: Subject, title: str, page: str, typed: dict[str, Any] | None = None) -> Operation:
    """`typed` fills the form again if Turnkey refuses."""
    _guard(change, Directory.load())
    exclusive = f"change:{submissions.key_of(change)}"
    return changes.ask(CHANGE, subject, title, exclusive=exclusive, page=page, write=asdict(change), typed=typed)


def _clean_label(text: str, taken: Sequence[str]) -> str:
    name = text.strip()
    if intake.may_be_private(name):
        raise Refused(reasons.PRIVATE_KEY)
    if not 0 < len(name) <= 256 or not name.isprintable():
        raise Refused(general.INVALID_INPUT, "A name is one line of 1 to 256 characters.")
    if name in taken:
        raise Refused(turnkey.DUPLICATE_NAME)
    return name


def save_tag(tag: Tag | None, *, name: str, user_ids: Sequence[str] | None = None) -> Operation:
    """With None for `user_ids`, the members stay as they are."""
    others = Tag.objects.exclude(pk=tag.pk) if tag else Tag.objects.all()
    name = _clean_label(name, list(others.values_list("name", flat=True)))
    members = list(Member.objects.all())
    present = {member.pk for member in members if tag and str(tag.pk) in member.tag_ids}
    wanted = present if user_ids is None else set(user_ids)
    if wanted - {member.pk for member in members}:
        raise Refused(turnkey.NOT_FOUND, "One of the users is unknown.")
    typed = {"name": name, "user_ids": sorted(wanted)}
    if tag is None:
        return _ask(writes.create_user_tag(name, sorted(wanted)), ORGANIZATION, f"Create the tag {name}", "tags", typed)
    renamed = None if name == tag.name else name
    change = writes.update_user_tag(
        str(tag.pk), name=renamed, add=sorted(wanted - present), remove=sorted(present - wanted)
    )
    return _ask(change, tag.subject, f"Edit the tag {tag.name}", "tags", typed)


def delete_tag(tag: Tag) -> Operation:
    return _ask(writes.delete_user_tags(str(tag.pk)), tag.subject, f"Delete the tag {tag.name}", "tags")


def save_policy(
    policy: Policy | None,
    *,
    name: str,
    effect: str,
    tag_id: str = "",
    consensus: str = "",
    condition: str = "",
    notes: str = "",
    time: str = "",
) -> Operation:
    """`tag_id` has Warmgate write the consensus."""
    directory = Directory.load()
    name = _clean_label(name, [each.name for each in directory.policies.values() if each != policy])
    consensus, condition = _consensus(tag_id, consensus.strip(), directory), condition.strip()
    parts = {
        "effect": _effect(effect),
        "consensus": consensus,
        "condition": condition,
        "notes": notes,
        "time": time.strip(),
    }
    for part in ("consensus", "condition", "time"):
        if parts[part] != getattr(policy, part, ""):
            _check_syntax(part, parts[part])
    if consensus != getattr(policy, "consensus", ""):
        _require_tag_ids(consensus, directory)
    typed = {"name": name, **parts}
    if policy is None:
        if not (consensus or condition):
            raise Refused(general.INVALID_INPUT, "Give a tag, a consensus or a condition, or it covers everything.")
        if len(directory.policies) >= MAX_POLICIES:
            raise Refused(reasons.POLICY_LIMIT)
        change = writes.create_policy(writes.NewPolicy(name, **parts))
        return _ask(change, ORGANIZATION, f"Create the policy {name}", "policies", typed)
    edits = {part: text for part, text in typed.items() if text != getattr(policy, part)} or {"name": name}
    # Turnkey leaves an omitted expression alone, and documents no way to clear one.
    edits |= {part: "true" for part in ("consensus", "condition") if edits.get(part) == ""}
    return _ask(
        writes.update_policy(policy.pk, **edits), policy.subject, f"Edit the policy {policy.name}", "policies", typed
    )


def delete_policy(policy: Policy) -> Operation:
    return _ask(writes.delete_policy(policy.pk), policy.subject, f"Delete the policy {policy.name}", "policies")


def _effect(text: str) -> str:
    effect = f"EFFECT_{text.strip().upper().removeprefix('EFFECT_')}"
    if effect not in tuple(Effect):
        raise Refused(general.INVALID_INPUT, "The effect is `allow` or `deny`.")
    return effect


def _consensus(tag_id: str, written: str, directory: Directory) -> str:
    if not tag_id:
        return written
    if tag_id not in directory.tags:
        raise Refused(turnkey.NOT_FOUND, "The tag is unknown.")
    if written:
        raise Refused(general.INVALID_INPUT, "Choose a tag or write a consensus, not both.")
    return fence.consensus(tag_id)


def _check_syntax(part: str, text: str) -> None:
    try:
        expressions.parse(text or "true")
    except expressions.ExpressionError as error:
        raise Refused(reasons.EXPRESSION_INVALID, f"In the {part}: {error}") from None


def _require_tag_ids(consensus: str, directory: Directory) -> None:
    """Turnkey stores a tag's name in place of its id without complaint, and the policy then never matches."""
    agents = {text: agent for agent in live_agents() for text in (agent.user_id, agent.name) if text}
    tags = {tag.name: tag for tag in directory.tags.values()}
    for literal in expressions.string_literals(consensus):
        if tag := tags.get(literal.value):
            raise Refused(
                reasons.SELECT_BY_TAG, f"`{tag.name}` is a tag's name, which never matches. Its id is `{tag.pk}`."
            )
        if agent := agents.get(literal.value):
            raise Refused(reasons.SELECT_BY_TAG, f"`{literal.value}` singles out the agent {agent.name}.")
