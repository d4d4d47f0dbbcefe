"""The export policies that Warmgate writes. One that exists counts by its content, whatever its name or author."""

from collections.abc import Iterable
from dataclasses import dataclass

from adminui.clients.turnkey import expressions
from adminui.clients.turnkey.expressions import ExpressionError, quote
from adminui.clients.turnkey.models import Effect
from adminui.identity.drift import fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.models import Member, Policy, Tag
from agenthost.wire import exports

UNILATERAL, APPROVAL = COLUMNS = ("unilateral", "approval")
APPROVER_TAG = "human-approver"
NAME_ENDINGS = {UNILATERAL: "export-unilateral", APPROVAL: "export-with-approval"}


@dataclass(frozen=True)
class Grant:
    policy: Policy
    tag: Tag
    column: str
    scope: str
    """Empty for a shared grant."""
    by_name: bool
    """The policy holds a tag's name where its id belongs, so it grants nothing."""


def approver_tag(directory: Directory) -> Tag | None:
    return next((tag for tag in directory.tags.values() if tag.name == APPROVER_TAG), None)


def condition(column: str, scope: str) -> str:
    wanted = {"consensus": column, "scope": scope}
    clauses = [f"secret.static_properties[{quote(key)}] == {quote(value)}" for key, value in wanted.items() if value]
    return " && ".join([f"activity.type == {quote(exports.TYPE)}", *clauses])


def consensus(*tag_ids: str) -> str:
    return " && ".join(map(fence.consensus, tag_ids))


def grants(directory: Directory) -> list[Grant]:
    found = filter(None, (_as_grant(policy, directory) for policy in directory.policies.values()))
    return sorted(found, key=lambda grant: (grant.scope, grant.tag.name, COLUMNS.index(grant.column)))


def meant_for(member: Member | None, among: Iterable[Grant]) -> list[Grant]:
    return [grant for grant in among if member and str(grant.tag.pk) in member.tag_ids]


def _as_grant(policy: Policy, directory: Directory) -> Grant | None:
    if policy.effect != Effect.ALLOW or policy.time.strip() or exports.TYPE not in policy.condition:
        return None
    named = [each.value for each in expressions.string_literals(policy.consensus)]
    given = [each.value for each in expressions.string_literals(policy.condition)]
    if len(named) not in (1, 2):
        return None
    column, scope = COLUMNS[len(named) - 1], given[4] if len(given) == 5 else ""
    try:
        if not (
            expressions.same(policy.condition, condition(column, scope))
            and expressions.same(policy.consensus, consensus(*named))
        ):
            return None
    except ExpressionError:
        return None
    known = {tag.name: tag for tag in directory.tags.values()} | directory.tags
    others = [known[text] for text in named if text in known and known[text].name != APPROVER_TAG]
    if len(others) != 1 or not known.keys() >= set(named):
        return None
    return Grant(policy, others[0], column, scope, by_name=not directory.tags.keys() >= set(named))
