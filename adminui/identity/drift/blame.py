"""Who made the change behind a finding. One request, however many findings there are."""

import json
from itertools import islice

from adminui.audit import log
from adminui.audit.text import storable
from adminui.clients.turnkey import Turnkey
from adminui.clients.turnkey.client import PAGE_SIZE
from adminui.clients.turnkey.models import Activity, Status
from adminui.identity.events import IdentityEvent
from adminui.identity.models import Finding, Member
from adminui.reasons import exports
from adminui.reasons import findings as found

_POLICY_EDITS = ("UPDATE_POLICY", "UPDATE_POLICY_V2")
_NEW_KEYS = ("CREATE_API_KEYS", "CREATE_API_KEYS_V2")
_LOGINS = ("STAMP_LOGIN", "CREATE_READ_WRITE_SESSION", "CREATE_READ_WRITE_SESSION_V2")
_POLICY_DELETIONS = ("DELETE_POLICY", "DELETE_POLICIES")
CAUSES = {
    exports.POLICY_ADDED: ("CREATE_POLICY", "CREATE_POLICY_V2", "CREATE_POLICY_V3", "CREATE_POLICIES"),
    exports.POLICY_EDITED: _POLICY_EDITS,
    exports.POLICY_DELETED: _POLICY_DELETIONS,
    found.DENY_DELETED: _POLICY_DELETIONS,
    found.DENY_EDITED: _POLICY_EDITS,
    found.DENY_TIME_LIMITED: _POLICY_EDITS,
    found.DENY_WRONG_TAG: _POLICY_EDITS,
    found.DENY_EMPTY_TAG: _POLICY_EDITS,
    found.TAG_DELETED: ("DELETE_USER_TAGS",),
    found.TAG_RECREATED: ("DELETE_USER_TAGS",),
    found.UNTAGGED: ("UPDATE_USER_TAG", "UPDATE_USER"),
    found.USER_DELETED: ("DELETE_USERS",),
    found.IN_ROOT_QUORUM: ("UPDATE_ROOT_QUORUM",),
    found.EXTRA_KEY: _NEW_KEYS + _LOGINS,
    found.EXTRA_AUTHENTICATOR: ("CREATE_AUTHENTICATORS", "CREATE_AUTHENTICATORS_V2"),
    found.EXTRA_OAUTH_PROVIDER: ("CREATE_OAUTH_PROVIDERS", "CREATE_OAUTH_PROVIDERS_V2"),
    found.KEY_EXPIRES: _NEW_KEYS,
    found.KEY_DELETED: ("DELETE_API_KEYS",),
}
_TYPES = {reason.code: [f"ACTIVITY_TYPE_{name}" for name in names] for reason, names in CAUSES.items()}


def trace(turnkey: Turnkey) -> None:
    untraced = list(Finding.objects.filter(changed_by=None).select_related("agent"))
    if not untraced:
        return
    types = sorted({name for finding in untraced for name in _TYPES[finding.reason_code]})
    history = [
        activity
        for activity in islice(turnkey.activities(statuses=[Status.COMPLETED], types=types), PAGE_SIZE)
        if activity.votes and activity.votes[0].public_key != turnkey.key.public_key
    ]
    names = dict(Member.objects.values_list("pk", "name"))
    with log.change():
        for finding in untraced:
            row = Finding.objects.filter(pk=finding.pk, changed_by=None)
            cause = next((activity for activity in history if _explains(activity, finding)), None)
            if cause is None:
                row.update(changed_by="")
                continue
            voters = (vote.user_name or names.get(vote.user_id, vote.user_id) for vote in cause.votes)
            who = storable(", ".join(voters))
            if row.update(changed_by=who, changed_at=cause.updated_at, activity_id=cause.id):
                log.record(
                    IdentityEvent.DRIFT_TRACED, finding.agent.subject, finding.refusal, by=who, activity=cause.id
                )


def _explains(activity: Activity, finding: Finding) -> bool:
    if activity.type not in _TYPES[finding.reason_code]:
        return False
    given, user_id = activity.parameters, finding.agent.user_id
    if finding.reason_code == found.UNTAGGED.code:
        removed = given.get("userTagId") == finding.target and user_id in (given.get("removeUserIds") or ())
        return removed or (given.get("userId") == user_id and bool(given.get("userTagIds")))
    if finding.reason_code == found.KEY_DELETED.code:
        return given.get("userId") == user_id
    return finding.target in json.dumps([given, activity.output])
