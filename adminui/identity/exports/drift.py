"""Notices an export policy that was added, edited or deleted elsewhere. It reads the mirror, and sends nothing."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.chain import canonical
from adminui.audit.models import Subject
from adminui.audit.text import storable
from adminui.clients.turnkey.writes import Write
from adminui.identity.drift import fence
from adminui.identity.drift.mirror import Directory
from adminui.identity.exports import access
from adminui.identity.exports.events import ExportEvent
from adminui.identity.exports.models import KnownPolicy, OwnPolicyWrite
from adminui.identity.models import Agent, Member, Policy
from adminui.reasons import Reason, Refused
from adminui.reasons import exports as reasons

Content = dict[str, str]
RULE = ("effect", "consensus", "condition", "time")
REASONS = (reasons.POLICY_ADDED, reasons.POLICY_EDITED, reasons.POLICY_DELETED)
SHOWS_WITHIN = timedelta(minutes=5)


@dataclass(frozen=True)
class Change:
    policy_id: str
    before: Content | None
    after: Content | None

    @property
    def _sides(self) -> list[Policy]:
        return [Policy(**side) for side in (self.before, self.after) if side]

    @property
    def reason(self) -> Reason:
        if self.before and self.after:
            return reasons.POLICY_EDITED
        return reasons.POLICY_ADDED if self.after else reasons.POLICY_DELETED

    @property
    def subject(self) -> Subject:
        return Subject("policy", self.policy_id, self._sides[-1].name)

    @property
    def expected(self) -> str:
        return _described(self.before)

    @property
    def observed(self) -> str:
        return _described(self.after)

    @property
    def digest(self) -> str:
        """Names what a reviewer saw."""
        return hashlib.sha256(canonical([self.before, self.after]).encode()).hexdigest()[:16]

    @property
    def is_about_exports(self) -> bool:
        return any(map(access.is_about_exports, self._sides))

    def concerns(self, member: Member | None) -> bool:
        return member is not None and any(access.concerns(side, member) for side in self._sides)


def _described(content: Content | None) -> str:
    return f"Name: {content['name']}\n{fence.describe(Policy(**content))}" if content else "No such policy"


def _content(policy: Policy | None) -> Content | None:
    return {part: getattr(policy, part) for part in ("name", *RULE)} if policy else None


def _rule(content: Content | None) -> list[str] | None:
    return [content[part] for part in RULE] if content else None


def changes(directory: Directory) -> list[Change]:
    """Those that nobody has undone or kept."""
    rows = KnownPolicy.objects.filter(differs=True).order_by("pk")
    found = (Change(row.pk, row.content, _content(directory.policies.get(row.pk))) for row in rows)
    return [change for change in found if change.before or change.after]


def review(directory: Directory, began: datetime) -> list[Change]:
    """For the read-back that began then, in its transaction. Returns `changes`."""
    known, own = {row.pk: row for row in KnownPolicy.objects.all()}, list(OwnPolicyWrite.objects.all())
    moved = [
        Change(policy_id, row.content if row else None, _content(directory.policies.get(policy_id)))
        for policy_id in sorted(known.keys() | directory.policies.keys())
        for row in [known.get(policy_id)]
    ]
    foreign = _foreign([each for each in moved if _rule(each.before) != _rule(each.after)], own)
    for change in moved:
        row = known.get(change.policy_id)
        if change in foreign:
            if not (row and row.differs):
                KnownPolicy(change.policy_id, change.before, differs=True).save()
                log.record(ExportEvent.POLICY_DRIFTED, change.subject, Refused(change.reason))
        elif change.before != change.after or (row and row.differs):
            expect(change)
            if row and row.differs:
                log.record(ExportEvent.POLICY_SETTLED, Subject("policy", row.pk, (change.after or {}).get("name", "")))
    seen = [write.pk for write in own if _is_spent(write, directory, began)]
    if seen:
        OwnPolicyWrite.objects.filter(pk__in=seen).delete()
    return foreign


def expect(change: Change) -> None:
    if change.after:
        KnownPolicy(change.policy_id, change.after).save()
    else:
        KnownPolicy.objects.filter(pk=change.policy_id).delete()


def _foreign(moved: list[Change], own: list[OwnPolicyWrite]) -> list[Change]:
    """Until an agent is accepted, whatever the organization holds is the starting point."""
    if not moved or not Agent.objects.filter(acceptance__isnull=False).exclude(state=Agent.State.REVOKED).exists():
        return []
    lost = [_rule(each.before) for each in moved if not each.after and not _is_ours(each, own)]
    made_again = [_rule(each.after) for each in moved if not each.before and _rule(each.after) in lost]
    return [
        each
        for each in moved
        if each.is_about_exports
        and not _is_ours(each, own)
        and (bool(each.before and each.after) or _rule(each.before or each.after) not in made_again)
    ]


def _is_ours(change: Change, own: Iterable[OwnPolicyWrite]) -> bool:
    """Part by part, so that an edit of ours does not cover for someone else's edit of another part."""
    its = [write.content for write in own if write.policy_id == change.policy_id]
    after = change.after
    if after is None:
        return None in its
    creations = (write.content for write in own if not write.policy_id)
    first = [change.before] if change.before else [each for each in creations if each and each["name"] == after["name"]]
    sources = [each for each in [*first, *its] if each]
    return all(any(source.get(part) == after[part] for source in sources) for part in RULE)


def _is_spent(write: OwnPolicyWrite, directory: Directory, began: datetime) -> bool:
    if write.done_at is None or write.done_at > began:
        return False
    if write.content is None:
        shows = write.policy_id not in directory.policies
    else:
        candidates = (each for each in directory.policies.values() if write.policy_id in ("", each.pk))
        shows = any(write.content.items() <= (_content(each) or {}).items() for each in candidates)
    return shows or began - write.done_at > SHOWS_WITHIN


def write_prepared(key: str, write: Write) -> None:
    OwnPolicyWrite.objects.bulk_create(
        OwnPolicyWrite(key=key, policy_id=policy_id, content=content) for policy_id, content in _effects(write)
    )


def write_ended(key: str, *, completed: bool) -> None:
    unfinished = OwnPolicyWrite.objects.filter(key=key, done_at=None)
    if completed:
        unfinished.update(done_at=now())
    else:
        unfinished.delete()


def _effects(write: Write) -> Iterator[tuple[str, Content | None]]:
    given = write.parameters
    if write.type.startswith("ACTIVITY_TYPE_CREATE_POLIC"):
        yield from (("", dict.fromkeys(RULE, "") | _parts(each)) for each in given.get("policies", [given]))
    elif write.type.startswith("ACTIVITY_TYPE_UPDATE_POLICY"):
        yield given["policyId"], _parts(given)
    elif write.type.startswith("ACTIVITY_TYPE_DELETE_POLIC"):
        yield from ((policy_id, None) for policy_id in given.get("policyIds") or [given["policyId"]])


def _parts(given: dict[str, Any]) -> Content:
    """Creating calls it `effect`, and updating `policyEffect`."""
    named = {field.removeprefix("policy").lower(): text for field, text in given.items()}
    return {part: storable(str(named[part])) for part in ("name", *RULE) if part in named}
