"""The hash chain: each event's hash covers its own fields and the hash before it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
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
class Verdict:
    sound: int
    """How many events, from the first, are as they were written."""
    fault: str = ""


def verify(events: Iterable[Mapping[str, Any]]) -> Verdict:
    previous, sound = GENESIS, 0
    for event in events:
        if event["seq"] != sound + 1:
            return Verdict(sound, f"Event {sound + 1} was removed.")
        if link(previous, event) != event["hash"]:
            return Verdict(sound, f"Event {sound + 1} was edited or moved.")
        previous, sound = event["hash"], sound + 1
    return Verdict(sound)
