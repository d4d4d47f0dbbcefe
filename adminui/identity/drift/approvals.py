"""The mirror of the activities that wait at Turnkey."""

from collections.abc import Iterator
from typing import Any

from django.utils.timezone import now

from adminui.audit import log
from adminui.audit.text import storable
from adminui.clients.turnkey import Turnkey
from adminui.clients.turnkey.models import Activity
from adminui.identity.events import IdentityEvent
from adminui.identity.models import ORGANIZATION, Approval

EVALUATIONS_PER_READ = 3
"""Each costs a request, so a crowd of pending activities is worked through over several reads."""

# An intent can hold anything, a signed payload or an encrypted secret included. Only these fields are kept.
_SHOWN = ("userName", "userTagName", "newUserTagName", "policyName", "apiKeyName", "userId", "policyId", "userTagId")


def refresh(turnkey: Turnkey) -> int:
    began = now()
    pending = turnkey.pending_activities()
    with log.change():
        for activity in pending:
            keep(activity)
        gone = Approval.objects.filter(seen_at__lt=began)
        if ended := list(gone.values_list("pk", flat=True)):
            gone.delete()
            log.record(IdentityEvent.APPROVALS_CHANGED, ORGANIZATION, ended=ended)
    evaluate(turnkey)
    return len(pending)


def evaluate(turnkey: Turnkey) -> None:
    for approval in Approval.objects.filter(evaluations__isnull=True).order_by("-created_at")[:EVALUATIONS_PER_READ]:
        latest = max(reversed(turnkey.evaluations(approval.pk)), key=lambda each: each.created_at, default=None)
        outcomes = [outcome.model_dump() for outcome in latest.outcomes] if latest else []
        Approval.objects.filter(pk=approval.pk).update(evaluations=outcomes)


def keep(activity: Activity) -> None:
    votes = [
        {"user_id": vote.user_id, "name": storable(vote.user_name), "approved": vote.approved}
        for vote in activity.votes
    ]
    seen = {"status": activity.status, "votes": votes, "seen_at": now()}
    fixed = {"type": activity.type, "fingerprint": activity.fingerprint, "created_at": activity.created_at}
    summary = storable(", ".join(dict.fromkeys(_names(activity.parameters))))[:300]
    approval, new = Approval.objects.get_or_create(pk=activity.id, defaults=seen | fixed | {"summary": summary})
    changed = new or (approval.status, approval.votes) != (activity.status, votes)
    Approval.objects.filter(pk=activity.id).update(**seen, **({"evaluations": None} if changed else {}))
    if changed:
        log.record(IdentityEvent.APPROVALS_CHANGED, ORGANIZATION, activity=activity.id, votes=len(votes))


def drop(activity: Activity) -> None:
    Approval.objects.filter(pk=activity.id).delete()


def _names(parameters: dict[str, Any]) -> Iterator[str]:
    for field, value in parameters.items():
        if field in _SHOWN and isinstance(value, str):
            yield value
        elif field in ("userIds", "userTagIds") and isinstance(value, list):
            yield from map(str, value)
        elif field in ("users", "policies", "apiKeys") and isinstance(value, list):
            yield from (name for item in value if isinstance(item, dict) for name in list(_names(item))[:1])
