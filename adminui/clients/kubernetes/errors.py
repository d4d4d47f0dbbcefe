"""What the API server's refusals mean."""

from typing import Any

from adminui.reasons import Refused
from adminui.reasons import kubernetes as reasons

PASSING = (reasons.UNREACHABLE, reasons.NOT_READY, reasons.THROTTLED, reasons.VIEW_EXPIRED, reasons.CLAIM_QUOTA)
"""These may clear with no one's help."""

_BY_CODE = {401: reasons.UNAUTHORIZED, 410: reasons.VIEW_EXPIRED, 429: reasons.THROTTLED}


class Missing(Exception):
    """The server knows this kind, and says that it has no such object."""


class Conflict(Exception):
    """The name is taken, or now belongs to another object."""


def from_status(code: int, status: dict[str, Any], *, verb: str, resource: str) -> Exception:
    """`status` is empty when the body was not a Status. Its message is searched, and never kept."""
    message, about = str(status.get("message")), status.get("details") or {}
    if code == 404 and about.get("kind") == "namespaces":
        return Refused(reasons.NAMESPACE_MISSING)
    if code == 404:
        return Missing() if about.get("name") else Refused(reasons.NOT_INSTALLED)
    if code == 409:
        return Conflict()
    if code == 403 and ("exceeded quota" in message or "status unknown for quota" in message):
        return Refused(reasons.CLAIM_QUOTA)
    if code == 403 and "being terminated" in message:
        return Refused(reasons.NAMESPACE_MISSING)
    if code == 403 and f"cannot {verb} resource" in message:
        return Refused(reasons.FORBIDDEN, f"It may not {verb} `{resource}`.")
    if code in _BY_CODE:
        return Refused(_BY_CODE[code])
    if code >= 500:
        return Refused(reasons.UNREACHABLE, f"Its status was {code}.")
    return Refused(reasons.REJECTED, f"To {verb} `{resource}` gave status {code}.")
