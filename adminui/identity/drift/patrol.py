"""A whole look at the organization: the read-back, who caused what it found, and what waits for votes."""

from contextlib import suppress
from datetime import datetime

from django.utils.timezone import now

from adminui.identity.drift import approvals, blame, readback
from adminui.identity.remote import session
from adminui.operations import queues
from adminui.reasons import Refused


def look(since: datetime) -> None:
    with session.client(readback.since(since), urgent=True) as turnkey, readback.as_warmgate():
        blame.trace(turnkey)
        approvals.refresh(turnkey)


def look_now(_: str = "") -> None:
    with suppress(Refused):  # a failed read-back records itself
        look(now())


_LOOK = queues.task(look_now)


def look_soon() -> None:
    queues.nudge(_LOOK, "", queues.Queue.DEFAULT)
