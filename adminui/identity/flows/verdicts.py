"""What Turnkey's reply to each of the three checks proves. Anything unexpected is inconclusive, never a pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adminui.clients.turnkey import Reply
from adminui.clients.turnkey.models import Failure, User
from adminui.identity.models import Check
from adminui.reasons import Reason, Refused, findings, turnkey
from adminui.reasons import identity as reasons

WHOAMI, PROBE, KEY_LIST = "whoami", "self-registration", "key list"


@dataclass(frozen=True)
class Outcome:
    verdict: Any
    observed: str
    refusal: Refused | None = None

    def as_check(self, name: str, expected: str) -> Check:
        return Check(name=name, expected=expected, observed=self.observed, verdict=self.verdict)


def _failed(reason: Reason, observed: str, detail: str = "") -> Outcome:
    return Outcome("failed", observed, Refused(reason, detail))


def inconclusive(observed: str) -> Outcome:
    return Outcome("inconclusive", observed, Refused(reasons.INCONCLUSIVE, observed))


def whoami(reply: Reply, user_id: str, *, is_root: bool, look_up: Callable[[], User | None]) -> Outcome:
    if reply.reason in (turnkey.KEY_UNKNOWN, turnkey.KEY_EXPIRED):
        user = look_up()
        registered = ", ".join(f"`{key.public_key}`" for key in user.api_keys) if user else ""
        keys = f"Registered for this user: {registered or 'no key'}." if user else "The user is gone."
        return Outcome("inconclusive", f"{reply.status}: {reply.reason.message}", Refused(reasons.WHOAMI_REFUSED, keys))
    seen = reply.whoami().user_id
    if seen != user_id:
        return _failed(reasons.WRONG_USER, f"User `{seen}`")
    if is_root:
        return _failed(findings.IN_ROOT_QUORUM, f"User `{seen}`, in the root quorum")
    return Outcome("passed", f"User `{seen}`, outside the root quorum")


def probe(reply: Reply, deny_id: str) -> Outcome:
    if reply.reason is turnkey.POLICY_DENIED and reply.failure:
        if reply.failure.denial is None:
            return Outcome("blocked", "403 permission denied; Turnkey did not name the policy")
        return _denial(reply.failure, deny_id, "403")
    activity = reply.activity()
    if activity.completed:
        return _failed(reasons.PROBE_COMPLETED, f"Completed: activity `{activity.id}` registered the key")
    if activity.pending:
        return _failed(reasons.PROBE_PENDING, f"Pending: activity `{activity.id}` waits for votes")
    if activity.failure and activity.failure.denial:
        return _denial(activity.failure, deny_id, "Activity failed")
    return inconclusive(f"Activity `{activity.id}` ended as {activity.status}, with no policy named.")


def _denial(failure: Failure, deny_id: str, how: str) -> Outcome:
    denied_by = failure.denial.denied_by if failure.denial else []
    if deny_id in denied_by:
        return Outcome("proven", f"{how}, explicitly denied by `{deny_id}`")
    others = ", ".join(f"`{policy_id}`" for policy_id in denied_by)
    return _failed(reasons.DENY_UNPROVEN, f"{how}, denied by {others}" if others else f"{how}, as nothing allowed it")


def key_list(reply: Reply, expected: set[str], *, exactly: bool) -> Outcome:
    keys = reply.api_keys()
    observed = ", ".join(f"`{key.public_key}` {'with an' if key.expires_at else 'with no'} expiry" for key in keys)
    permanent = {key.public_key.lower() for key in keys if not key.expires_at}
    if expected <= permanent and (len(keys) == len(expected) or not exactly):
        return Outcome("passed", observed)
    return _failed(reasons.KEYS_DIFFER, observed or "No keys")
