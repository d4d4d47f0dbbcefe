"""Turns Turnkey's errors into reasons."""

import re

from adminui.clients.turnkey.models import Activity, Failure, Status
from adminui.reasons import Reason, Refused
from adminui.reasons import turnkey as reasons


class TurnkeyRefused(Refused):
    def __init__(self, reason: Reason, detail: str = "", *, uncertain: bool = False) -> None:
        super().__init__(reason, detail)
        self.uncertain = uncertain
        """A write may have taken effect: resend the same bytes or find its activity before making a new one."""

    @property
    def transient(self) -> bool:
        return self.reason in reasons.TRANSIENT


# The message comes before the code: an unknown key can arrive wrapped in a general 403, and a quota as a rate limit.
_BY_MESSAGE = (
    ((401, 403), "could not find public key", reasons.KEY_UNKNOWN),
    ((401, 403), "expired api key", reasons.KEY_EXPIRED),
    ((401, 403), "could not verify api key signature", reasons.STAMP_INVALID),
    ((401,), "no valid authentication signature|api key stamp|malformed activity stamp", reasons.STAMP_MISSING),
    ((403,), "api operations disabled", reasons.API_DISABLED),
    ((400, 401, 403), "organization mismatch", reasons.ORGANIZATION_MISMATCH),
    ((400,), "malformed organization id", reasons.ORGANIZATION_MALFORMED),
    ((400,), "invalid policy (consensus|condition|time)", reasons.BAD_POLICY),
    ((400, 409), "public keys must be unique", reasons.DUPLICATE_KEY),
    ((400, 409), "must be unique|already exists|duplicate (?!field)", reasons.DUPLICATE_NAME),
    ((400,), "user missing valid credential", reasons.LAST_CREDENTIAL),
    ((400,), "invalid api key expiration", reasons.BAD_EXPIRATION),
    ((400, 401), "^(?!invalid request body).*timestamp", reasons.STALE_REQUEST),
    ((404,), "no organization found", reasons.ORGANIZATION_UNKNOWN),
    ((400, 429), "exceeded maximum .*api keys", reasons.KEY_LIMIT),
    ((400, 429), "maximum .*(users|policies|tags)", reasons.RESOURCE_LIMIT),
    ((429,), "allotted quota", reasons.QUOTA_EXCEEDED),
)
_BY_CODE = {
    "INVALID_ORGANIZATION_ID": reasons.ORGANIZATION_MALFORMED,
    "ORGANIZATION_MISMATCH": reasons.ORGANIZATION_MISMATCH,
    "ORGANIZATION_NOT_FOUND": reasons.ORGANIZATION_UNKNOWN,
    "SIGNATURE_MISSING": reasons.STAMP_MISSING,
    "SIGNATURE_INVALID": reasons.STAMP_INVALID,
    "PUBLIC_KEY_NOT_FOUND": reasons.KEY_UNKNOWN,
    "API_KEY_EXPIRED": reasons.KEY_EXPIRED,
    "API_OPERATIONS_DISABLED": reasons.API_DISABLED,
}
_BY_STATUS = {
    400: reasons.BAD_REQUEST,
    401: reasons.NOT_AUTHORIZED,
    403: reasons.NOT_AUTHORIZED,
    404: reasons.NOT_FOUND,
    409: reasons.BAD_REQUEST,
    429: reasons.RATE_LIMITED,
}
_QUOTED = {reasons.BAD_REQUEST, reasons.BAD_POLICY, reasons.NOT_FOUND, reasons.RESOURCE_LIMIT, reasons.NOT_AUTHORIZED}


def reason_for(status: int, failure: Failure | None) -> Reason:
    """`failure` is None when the body was not one of Turnkey's errors, as from a gateway in front of it."""
    if status >= 500:
        return reasons.UNAVAILABLE
    if failure is None:
        return reasons.RATE_LIMITED if status == 429 else reasons.WRONG_SERVICE
    if status == 403 and (failure.permission_denied or failure.denial):
        return reasons.POLICY_DENIED
    if status == 404 and failure.message.lower() == "not found":  # a path that is not served, not a missing object
        return reasons.WRONG_SERVICE
    for statuses, pattern, reason in _BY_MESSAGE:
        if status in statuses and re.search(pattern, failure.message[:500], re.IGNORECASE):
            return reason
    return _BY_CODE.get(failure.error_code) or _BY_STATUS.get(status, reasons.WRONG_SERVICE)


def detail_for(status: int, failure: Failure | None) -> str:
    reason = reason_for(status, failure)
    if failure and failure.denial and failure.denial.denied_by:
        return _one_line(f"Denied by policy {', '.join(failure.denial.denied_by)}.")
    if failure and reason in _QUOTED:
        return _one_line(f"Turnkey said: {failure.message}")
    return f"HTTP {status}." if reason in (reasons.WRONG_SERVICE, reasons.UNAVAILABLE) else ""


def require_completed(activity: Activity) -> Activity:
    """Check `activity.pending` first where waiting is an option."""
    if activity.completed:
        return activity
    ended: dict[str, Reason] = {Status.FAILED: reasons.ACTIVITY_FAILED, Status.REJECTED: reasons.ACTIVITY_REJECTED}
    reason = reasons.ACTIVITY_PENDING if activity.pending else ended.get(activity.status)
    said = f" Turnkey said: {activity.failure.message}" if activity.failure and activity.failure.message else ""
    raise TurnkeyRefused(reason or reasons.ACTIVITY_UNKNOWN_STATUS, _one_line(f"Activity {activity.id}.{said}"))


def _one_line(text: str) -> str:
    text = re.sub(r"[\w+/=%-]{100,}", "[…]", text[:1000])  # no id or public key is that long, but an echoed stamp is
    return "".join(character if character.isprintable() else " " for character in text[:300])
