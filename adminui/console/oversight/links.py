"""Where an event's subject has its page."""

from functools import lru_cache

from django.urls import NoReverseMatch, reverse

# Subjects that are shown on a page which they share.
_SHARED = {
    "approval": "/approvals/",
    "audit_log": "/audit/verify/",
    "organization": "/organization/",
    "pod": "/pods/",
    "secret": "/secrets/",
    "turnkey_user": "/organization/",
}


@lru_cache(maxsize=1024)
def page_of(kind: str, subject_id: object) -> str:
    """Empty if it has none."""
    try:
        return reverse(kind, args=[subject_id])
    except NoReverseMatch:
        return _SHARED.get(kind, "")
