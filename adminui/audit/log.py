"""Writing events: always in the transaction that makes the change."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.utils.timezone import now

from adminui.audit import actor, chain, sql, writers
from adminui.audit.models import Event, EventCode, Subject
from adminui.audit.text import storable
from adminui.reasons import Refused

CHUNK = 2000
_CHAIN_LOCK = 0x7761726D67617465

_pending: ContextVar[list[Event] | None] = ContextVar("pending_events", default=None)


@contextmanager
def change(*, savepoint: bool = True) -> Iterator[None]:
    """A transaction. Its events join the chain as its last act, so the chain's lock is brief and cannot deadlock.

    Inside another, and with no `savepoint`, an exception undoes that one too, even if it is caught.
    """
    outer = _pending.get()
    events: list[Event] = []
    token = _pending.set(events)
    try:
        with writers.turn() as turn, transaction.atomic(savepoint=savepoint):  # noqa: TID251
            if outer is None:
                transaction.on_commit(turn.close)  # before the other hooks, which may be slow or write again
            try:
                yield
            finally:
                _pending.reset(token)  # before the commit's hooks run: their events belong to their own transaction
            if outer is not None:
                outer.extend(events)
            elif events:
                _append(events)
    finally:
        if _pending.get() is events:  # the transaction never began
            _pending.reset(token)


def record(code: EventCode, subject: Subject, refusal: Refused | None = None, /, **data: object) -> None:
    """Note an event. `data` takes ids, codes, names, times and whole numbers: never a prompt, answer or secret."""
    pending = _pending.get()
    if pending is None:
        with change():
            return record(code, subject, refusal, **data)
    who = actor.current()
    return pending.append(
        Event(
            code=code.value,
            actor=who.name,
            request_id=who.request_id,
            note=storable(who.note),
            data=_storable(json.loads(chain.canonical(data))),
            **Event.about(subject),
            **Event.because(refusal),
        )
    )


def latest(subject_id: object = None) -> int:
    """The number of the newest event, or of a subject's. Nothing changes without one, so a page can poll on this."""
    where, values = ("", []) if subject_id is None else ("WHERE subject_id = %s", [str(subject_id)])
    return sql.rows(f"SELECT MAX(seq) FROM audit_event {where}", *values)[0][0] or 0


def read(first: int | None = None, last: int | None = None) -> Iterator[dict[str, Any]]:
    """Events in order, as their hashes cover them. A query for each chunk, so no cursor or snapshot stays open."""
    rows = Event.objects.order_by("seq").values(*chain.FIELDS, "hash")
    rows = rows if last is None else rows.filter(seq__lte=last)
    while chunk := list((rows if first is None else rows.filter(seq__gte=first))[:CHUNK]):
        yield from chunk
        first = chunk[-1]["seq"] + 1


def first_at(moment: datetime) -> int:
    """The number of the first event from this moment on, or of the next to be written."""
    later = Event.objects.filter(at__gte=moment).order_by("at", "seq")
    return later.values_list("seq", flat=True).first() or latest() + 1


def verify() -> chain.Verdict:
    """The links alone. `checkpoints.verify` also holds the chain to what was signed."""
    return chain.verify(read())


def _storable(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case list():
            return [_storable(item) for item in value]
        case dict():
            return {storable(key): _storable(item) for key, item in value.items()}
    return value


def _append(events: list[Event]) -> None:
    if connection.vendor == "postgresql":  # SQLite's transaction already holds the only write lock
        with connection.cursor() as cursor:
            # Deferred foreign-key checks take row locks. Run at commit, they would wait while holding the chain's.
            cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; SELECT pg_advisory_xact_lock({_CHAIN_LOCK})")
    [(seq, previous)] = sql.rows("SELECT seq, hash FROM audit_event ORDER BY seq DESC LIMIT 1") or [(0, chain.GENESIS)]
    at = now()
    for offset, event in enumerate(events, 1):
        event.seq, event.at = seq + offset, at
        event.hash = previous = chain.link(previous, vars(event))
    sql.insert(*events)
