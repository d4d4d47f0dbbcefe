"""The hash chain: each event's hash covers its own fields and the hash before it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any

GENESIS = "0" * 64
FIELDS = (
    "seq",
    "at",
    "code",
    "actor",
    "request_id",
    "note",
    "subject_kind",
    "subject_id",
    "subject_name",
    "agent_id",
    "reason_code",
    "reason_detail",
    "data",
)


def _plain(value: object) -> str:
    return value.astimezone(UTC).isoformat(timespec="microseconds") if isinstance(value, datetime) else str(value)


canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_plain).encode


def link(previous: str, event: Mapping[str, Any]) -> str:
    return hashlib.sha256((previous + canonical([event[name] for name in FIELDS])).encode()).hexdigest()


@dataclass(frozen=True)
class Pin:
    """What a checkpoint says an event's hash was."""

    seq: int
    hash: str
    signed_at: str


@dataclass(frozen=True)
class Verdict:
    sound: int
    """How many events, from the first, are as they were written."""
    fault: str = ""


def verify(events: Iterable[Mapping[str, Any]], pins: Iterable[Pin] = ()) -> Verdict:
    """Whoever can write the table can also make a new chain that links up. Only the pins tell it from the old one."""
    rest, ahead = iter(events), sorted(pins, key=lambda pin: -pin.seq)
    previous, sound, pinned = GENESIS, 0, 0
    for event in rest:
        if event["seq"] != sound + 1 or link(previous, event) != event["hash"]:
            return Verdict(sound, _what_happened(sound + 1, previous, event, rest))
        previous, sound = event["hash"], sound + 1
        if ahead and ahead[-1].seq == sound:
            while ahead and ahead[-1].seq == sound:
                if (pin := ahead.pop()).hash != previous:
                    return Verdict(pinned, _rewritten(pinned + 1, pin))
            pinned = sound
    if ahead:
        covers = f"the checkpoint of {ahead[0].signed_at} covers {ahead[0].seq} events"
        return Verdict(sound, f"Event {sound + 1} was removed: the chain was shortened to {sound}, and {covers}.")
    return Verdict(sound)


def _rewritten(first: int, pin: Pin) -> str:
    where = f"at event {first}" if first == pin.seq else f"between events {first} and {pin.seq}"
    return f"The chain was rewritten {where}: it does not match the checkpoint of {pin.signed_at}."


def _what_happened(seq: int, previous: str, found: Mapping[str, Any], rest: Iterator[Mapping[str, Any]]) -> str:
    if found["seq"] < seq:
        return f"Event {found['seq']} was inserted."
    for event in chain([found], rest):  # the event that belongs here still links here, wherever it now is
        if link(previous, {**event, "seq": seq}) == event["hash"]:
            return f"Event {seq} was reordered: it now stands at {event['seq']}."
    return f"Event {seq} was {'edited' if found['seq'] == seq else 'removed'}."
