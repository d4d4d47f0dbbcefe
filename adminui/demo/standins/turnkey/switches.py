"""Behaviour that Turnkey leaves undocumented, and faults to rehearse. Any of it may be changed while serving."""

from dataclasses import dataclass


@dataclass(slots=True)
class Switches:
    unknown_key_status: int = 401
    """Turnkey refuses an unknown key with 401 or with 403."""
    duplicate_check_first: bool = False
    """Refuse an already registered public key before policies are evaluated."""
    pending_first_reply: bool = False
    """Answer a new activity as PENDING; it is complete by the next request."""
    denial_without_detail: bool = False
    without_secrets: bool = False
    """Refuse every Secrets endpoint, as to an organization that lacks the feature."""
    outage: bool = False
    """Answer everything with 503."""
    lose_replies: int = 0
    """Cut the connection after committing each of the next N activity requests."""
    rate_limit_next: int = 0
    """Answer the next N requests with 429."""
    requests_per_second: float = 0
    """0 means no limit."""
    clock_offset: float = 0
    """Seconds added to the stand-in's clock."""
