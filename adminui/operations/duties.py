"""Cleanup duties. One is written before the thing is created, and closes only when its removal is confirmed."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import F, QuerySet
from django.utils.timezone import now

from adminui.audit import log, sql
from adminui.audit.models import Subject
from adminui.operations import queues
from adminui.operations.events import OperationEvent
from adminui.operations.models import Duty
from adminui.reasons import Refused, general
from adminui.secretstore import store

logger = logging.getLogger(__name__)

FIRST_TRY = timedelta(seconds=2)
"""The sweep holds back this long, as whoever calls a duty in usually settles it at once."""
ATTEMPT_TAKES = timedelta(seconds=30)
LONGEST_PAUSE = 300
DUTY_KINDS: dict[str, "DutyKind"] = {}


@dataclass(frozen=True)
class DutyKind:
    name: str
    title: str
    remove: Callable[[Duty], None]
    """Returns once the thing is confirmed gone, also if it never existed. Raises `Refused` otherwise."""

    def __post_init__(self) -> None:
        DUTY_KINDS[self.name] = self


STORED_SECRET = DutyKind("stored_secret", "Stored credential", lambda duty: store.delete(duty.target))


def owe(
    kind: DutyKind,
    target: str,
    subject: Subject,
    *,
    due_at: datetime | None = None,
    expires_at: datetime | None = None,
    **data: Any,
) -> Duty:
    """The duty is held until `call_in`, or until `due_at`. Owing the same thing twice makes one duty."""
    duty = Duty(kind=kind.name, target=target, due_at=due_at, expires_at=expires_at, data=data, **Duty.about(subject))
    with log.change(savepoint=False):
        while not sql.insert(duty, on_conflict="DO NOTHING"):
            if still_open := sql.find(Duty, kind=kind.name, target=target, closed_at=None):
                return still_open[0]
        log.record(OperationEvent.DUTY_OPENED, subject, kind=kind.name, target=target)
    return duty


def of(subject: Subject) -> QuerySet[Duty]:
    return Duty.objects.filter(subject_id=str(subject.id)).order_by("id")


def still_open(subject: Subject) -> list[Duty]:
    return sql.find(Duty, subject_id=str(subject.id), closed_at=None)


def call_in(duties: QuerySet[Duty]) -> None:
    """From now on they are outstanding, and the sweep tries them until they close."""
    duties.filter(state=Duty.State.HELD).update(state=Duty.State.DUE, due_at=now() + FIRST_TRY)


def settle(duties: QuerySet[Duty]) -> list[Refused]:
    """Try each open duty now, and return why some are still outstanding."""
    return [refusal for duty in duties.filter(closed_at=None) if (refusal := attempt(duty))]


def attempt(duty: Duty) -> Refused | None:
    """Removing twice is harmless, so two attempts may overlap; only one closes the duty."""
    try:
        DUTY_KINDS[duty.kind].remove(duty)
    except Refused as refused:
        refusal = refused
    except (InterfaceError, OperationalError):
        _postpone(duty, Refused(general.DATABASE_UNAVAILABLE))
        raise  # a step that settles this duty is to run again, and not to be refused
    except Exception:
        logger.exception("Duty %s failed", duty.pk)
        refusal = Refused(general.INTERNAL_ERROR)
    else:
        close(duty, Duty.State.DONE, OperationEvent.DUTY_DONE)
        return None
    if duty.expires_at and duty.expires_at <= now():
        close(duty, Duty.State.EXPIRED, OperationEvent.DUTY_EXPIRED, refusal)
        return None
    _postpone(duty, refusal)
    return refusal


def close(duty: Duty, state: Duty.State, event: OperationEvent, refusal: Refused | None = None) -> None:
    with log.change():
        if _attempted(duty, refusal, state=state, closed_at=now(), due_at=None):
            log.record(event, duty.subject, refusal, kind=duty.kind, target=duty.target)


def sweep() -> None:
    due = Duty.objects.filter(due_at__lte=now())
    for duty_id in due.order_by("due_at").values_list("pk", flat=True)[:200]:
        if due.filter(pk=duty_id).update(state=Duty.State.DUE, due_at=now() + ATTEMPT_TAKES):
            queues.nudge(_ATTEMPT, duty_id, queues.Queue.DEFAULT)


def attempt_by_id(duty_id: str) -> None:
    settle(Duty.objects.filter(pk=duty_id))


_ATTEMPT = queues.task(attempt_by_id)


def _postpone(duty: Duty, refusal: Refused) -> None:
    pause = timedelta(seconds=min(2 ** (duty.attempts + 1), LONGEST_PAUSE))
    with log.change():
        still_open = _attempted(duty, refusal, state=Duty.State.DUE, due_at=now() + pause)
        if still_open and refusal.reason.code != duty.reason_code:
            log.record(OperationEvent.DUTY_FAILED, duty.subject, refusal, kind=duty.kind, target=duty.target)


def _attempted(duty: Duty, refusal: Refused | None, **fields: Any) -> bool:
    still_open = Duty.objects.filter(pk=duty.pk, closed_at=None)
    return bool(still_open.update(attempts=F("attempts") + 1, attempted_at=now(), **Duty.because(refusal), **fields))
