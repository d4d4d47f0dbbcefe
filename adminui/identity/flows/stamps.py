"""The stamps that a host sends for Warmgate to relay: checking them, and keeping them until they are sent."""

import time
from collections.abc import Sequence
from datetime import timedelta

from django.utils.timezone import now
from pydantic import SecretStr

from adminui.audit.models import Subject
from adminui.operations import duties
from adminui.reasons import Refused
from adminui.reasons import identity as reasons
from adminui.secretstore import store
from agenthost.wire import stamp

CLOCK_SLACK_MS = 5 * 60 * 1000
KEPT_AT_MOST = timedelta(hours=1)
"""Turnkey refuses an activity after this."""


def require_timely(timestamp_ms: int) -> None:
    if abs(timestamp_ms - time.time_ns() // 10**6) > CLOCK_SLACK_MS:
        raise Refused(reasons.HOST_CLOCK)


def are_by(public_key: str, bodies: Sequence[bytes], stamps: Sequence[SecretStr]) -> bool:
    """Whether each body has its stamp, by this key."""
    try:
        return {stamp.verify(*pair) for pair in zip(bodies, stamps, strict=True)} == {public_key}
    except ValueError:
        return False


def keep(name: str, stamps: Sequence[SecretStr], subject: Subject) -> None:
    duties.owe(duties.STORED_SECRET, name, subject, due_at=now() + KEPT_AT_MOST)
    store.put(name, SecretStr(" ".join(each.get_secret_value() for each in stamps)))


def load(name: str) -> list[SecretStr]:
    return list(map(SecretStr, store.get(name).get_secret_value().split()))


def discard(name: str, subject: Subject) -> None:
    """For an answer that came too late. It is owed anew, as the first duty may have closed before the write."""
    duties.attempt(duties.owe(duties.STORED_SECRET, name, subject, due_at=now()))
