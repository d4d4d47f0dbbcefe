"""Signed checkpoints, kept in the database and in a file outside it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.timezone import now

from adminui.audit import chain, log, signing
from adminui.audit.chain import Pin
from adminui.audit.models import Checkpoint, Event
from adminui.audit.text import readable
from adminui.reasons import Refused
from adminui.reasons import audit as reasons

KIND = "warmgate.checkpoint"
INTERVAL = timedelta(minutes=5)
PROGRESS_EVERY = 20_000


def file() -> Path:
    return settings.HOME / "checkpoints.jsonl"


def newest() -> Checkpoint | None:
    return Checkpoint.objects.order_by("-seq").first()


def sign() -> Checkpoint:
    """The checkpoint of the newest event, made now if there is none."""
    head = Event.objects.order_by("-seq").first()
    if head is None:
        raise Refused(reasons.LOG_EMPTY)
    at = now()
    statement = signing.sign(KIND, seq=head.seq, hash=head.hash, at=at)
    with log.change():  # the row is kept only if the file took its line
        checkpoint, made = Checkpoint.objects.get_or_create(seq=head.seq, defaults={"at": at, "statement": statement})
        if made:
            with file().open("a", encoding="utf-8") as outside:
                print(statement, file=outside, flush=True)
                os.fsync(outside)
    return checkpoint


def sign_when_due() -> None:
    last = newest()
    if (last is None or now() - last.at >= INTERVAL) and log.latest() > (last.seq if last else 0):
        sign()


def _pin(statement: signing.Statement) -> Pin | None:
    seq = statement.get("seq")
    if not signing.is_signed(statement, KIND) or not isinstance(seq, int) or seq < 1:
        return None
    return Pin(seq, str(statement.get("hash")), readable(statement.get("at")))


def saved(lines: Iterable[str], public_key: str) -> list[Pin]:
    """The checkpoints that somebody kept, one to a line. Each must be signed by this key."""
    pins = []
    for number, statement in enumerate(map(signing.parse, lines), 1):
        if (pin := _pin(statement)) is None:
            raise Refused(reasons.CHECKPOINT_INVALID, f"See line {number}.")
        if statement["public_key"] != public_key:
            raise Refused(reasons.OTHER_SIGNER, f"It names the key `{statement['public_key']}`.")
        pins.append(pin)
    if not pins:
        raise Refused(reasons.CHECKPOINT_INVALID, "It is empty.")
    return pins


def _kept() -> dict[str, str]:
    """Each statement that this installation holds, and where."""
    kept = dict.fromkeys(Checkpoint.objects.values_list("statement", flat=True), "the database")
    if file().exists():
        with file().open(encoding="utf-8-sig", errors="replace") as outside:
            kept |= dict.fromkeys(signing.lines(outside), file().name)
    return kept


@dataclass(frozen=True)
class Result:
    summary: str
    fault: str


def verify(
    also: Sequence[Pin] = (), *, public_key: str | None = None, progress: Callable[[int], None] = lambda seq: None
) -> Result:
    """The whole chain, against every checkpoint kept here and those given.

    A checkpoint by another key can only fail a chain, so it is held to. It is not counted as proof.
    """
    public_key = public_key or signing.existing_public_key()
    ours, others, altered = set(also), set[Pin](), ""
    for line, place in _kept().items():  # before the events: a checkpoint signed meanwhile would look like a cut
        statement = signing.parse(line)
        if pin := _pin(statement):
            (ours if statement["public_key"] == public_key else others).add(pin)
        else:
            altered = f"A checkpoint in {place} was altered: its signature does not hold."
    verdict = chain.verify(_reporting(log.read(), progress), ours | others)
    summary = f"The chain of {verdict.sound} events is intact. {_coverage(ours, len(also), len(others))}"
    fault = verdict.fault or altered
    return Result("" if fault else summary, fault)


def _coverage(ours: set[Pin], given: int, others: int) -> str:
    said = "No checkpoint covers it yet, so a rewrite of the whole chain would not show."
    if ours:
        including = ", the saved one included" if given == 1 else f", the {given} saved included" if given else ""
        count = f"{len(ours)} signed checkpoint{'' if len(ours) == 1 else 's'}"
        said = f"It matches {count}{including}, up to event {max(pin.seq for pin in ours)}."
    return f"{said} Not counted, as another key signed them: {others}." if others else said


def _reporting(events: Iterator[dict[str, Any]], progress: Callable[[int], None]) -> Iterator[dict[str, Any]]:
    for count, event in enumerate(events, 1):
        if count % PROGRESS_EVERY == 0:
            progress(count)
        yield event
