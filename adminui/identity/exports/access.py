"""Who can export what, as far as the policies' text tells. Where it does not, the answer is "unknown"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from adminui.clients.turnkey.expressions import ExpressionError, Node
from adminui.clients.turnkey.models import Effect
from adminui.identity import selection
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import policies
from adminui.identity.exports.models import Secret
from adminui.identity.models import Member, Policy, Tag
from adminui.identity.remote import session
from agenthost.wire import exports

How = Literal["unilateral", "approval", "no", "unknown"]
_EXPORT = {"type": exports.TYPE, "kind": "EXPORT_SECRETS", "resource": "SECRET", "action": "EXPORT"}


@dataclass(frozen=True)
class Access:
    how: How
    policies: list[Policy] = field(default_factory=list)
    """Those that decide it."""


class _Absent(Exception):
    """The expression reads something that is not there. At Turnkey, that spoils the whole policy."""


class _Complete(dict[str, Any]):
    """Whatever this lacks, Turnkey lacks too. Any other gap is only in what Warmgate knows."""

    def __missing__(self, key: str) -> Any:
        raise _Absent


def _truth(node: Node, scope: dict[str, Any]) -> bool | None:
    if node.kind not in ("and", "or", "not"):
        try:
            return bool(selection.value_of(node, scope))
        except (LookupError, TypeError):
            return None
    parts = [_truth(child, scope) for child in node.children]
    if node.kind == "and" and False in parts:
        return False
    return None if None in parts else {"and": True, "or": True in parts, "not": not parts[0]}[node.kind]


def _holds(text: str, scope: dict[str, Any]) -> bool | None:
    try:
        return _truth(selection.parsed(text), scope)
    except ExpressionError:
        return None


def is_about_exports(policy: Policy) -> bool:
    """Whether its condition may hold for the export of some secret."""
    try:
        return _holds(policy.condition, _Complete(activity=_EXPORT, secret={})) is not False
    except _Absent:
        return False


def concerns(policy: Policy, member: Member) -> bool:
    """In doubt, it does."""
    return selection.selects(policy, member) or _holds(policy.consensus, selection.votes_of(member)) is None


def _applies(policy: Policy, properties: Mapping[str, str]) -> bool | None:
    secret = {"static_properties": _Complete(properties)}
    try:
        applies = _holds(policy.condition, _Complete(activity=_EXPORT, secret=secret))
    except _Absent:  # a spoilt ALLOW grants nothing, but Turnkey does not say whether a spoilt DENY blocks
        return False if policy.effect == Effect.ALLOW else None
    return None if applies and policy.time.strip() else applies


class Exporter:
    """Someone who carries these tags. A policy that singles out one of `members` makes the answer unknown."""

    def __init__(self, tag_ids: Iterable[str], members: Sequence[Member], directory: Directory) -> None:
        self._tag_ids, self._members = list(tag_ids), members
        self._approver = policies.approver_tag(directory)
        relevant = filter(is_about_exports, directory.policies.values())
        self._needs = [(policy, need) for policy in relevant if (need := self._need(policy)) != "no"]

    def _need(self, policy: Policy) -> How:
        """Whose votes meet the policy's consensus."""
        own = {"tags": self._tag_ids}
        alone = _holds(policy.consensus, {"approvers": [own]})
        if alone is None:
            return "unknown" if any(concerns(policy, member) for member in self._members) else "no"
        if alone:
            return "unilateral"
        takes_part = selection.selects(policy, Member(tag_ids=self._tag_ids))
        voters = [own, {"tags": [str(self._approver.pk)]}] if self._approver else [own]
        if _holds(policy.consensus, {"approvers": voters}) and (takes_part or policy.effect != Effect.ALLOW):
            return "approval"
        return "unknown" if takes_part else "no"

    def access(self, properties: Mapping[str, str]) -> Access:
        found: dict[tuple[bool, How], list[Policy]] = {}
        for policy, need in self._needs:
            if (applies := _applies(policy, properties)) is not False:
                found.setdefault((policy.effect == Effect.ALLOW, need if applies else "unknown"), []).append(policy)
        if denies := found.get((False, "unilateral")):
            return Access("no", denies)
        order: tuple[How, ...] = ("unilateral", "unknown", "approval")
        how = next((each for each in order if (True, each) in found), None)
        if how is None:
            return Access("no")
        if how == "approval" and (denies := found.get((False, "approval"))):
            return Access("no", denies)
        doubts = found.get((False, "unknown"))
        return Access("unknown", doubts) if doubts else Access(how, found[True, how])


@dataclass(frozen=True)
class Matrix:
    tags: list[Tag]
    rows: list[tuple[Secret, list[Access]]]


def matrix(secrets: Iterable[Secret], directory: Directory) -> Matrix:
    """A column for each tag that an agent carries or a policy lets export.

    A tag's column also counts the fence's tag where its carriers have that, as every agent does.
    """
    secrets = [secret for secret in secrets if not secret.is_probe]
    named = "".join(policy.consensus for policy in directory.policies.values() if is_about_exports(policy))
    fence_tag_id, columns = session.connected().tag_id, {}
    for tag in sorted(directory.tags.values(), key=lambda each: each.name):
        carriers = [member for member in selection.carriers(tag, directory) if not member.is_root]
        fenced = [fence_tag_id] if any(fence_tag_id in member.tag_ids for member in carriers) else []
        exporter = Exporter([str(tag.pk), *fenced], carriers, directory)
        cells = [exporter.access(secret.properties) for secret in secrets]
        is_granted = str(tag.pk) in named and tag.name != policies.APPROVER_TAG
        if is_granted or fenced or any(cell.how == "unilateral" for cell in cells):
            columns[tag] = cells
    rows = [(secret, [cells[number] for cells in columns.values()]) for number, secret in enumerate(secrets)]
    return Matrix(list(columns), rows)
