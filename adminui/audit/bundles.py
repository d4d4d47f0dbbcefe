"""Evidence bundles: JSON Lines that verify with nothing but the public key.

A signed header, then numbered lines of events and checkpoints, then a signed seal over the digest of all before it.
Each event carries the hash before it, so one that was edited in the database fails here too.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.timezone import now

from adminui.audit import actor, chain, checkpoints, log, signing
from adminui.audit.models import Checkpoint, Event
from adminui.audit.signing import Statement
from adminui.audit.text import readable
from adminui.reasons import Refused
from adminui.reasons import audit as reasons

HEADER, SEAL = "warmgate.bundle", "warmgate.seal"
Entry = Mapping[str, Any]


def of_events(about: str, events: Iterable[Event]) -> Iterator[str]:
    """Some events, in order."""
    chosen = [{name: getattr(event, name) for name in (*chain.FIELDS, "hash")} for event in events]
    before = _hashes([event["seq"] - 1 for event in chosen])
    entries = ({"event": event, "previous": before.get(event["seq"] - 1, chain.GENESIS)} for event in chosen)
    return _sealed(_header(about, None), entries)


def of_stretch(about: str, first: int, last: int) -> Iterator[str]:
    """Every event from one number to another, with the checkpoints among them."""
    return _sealed(_header(about, [first, last]), _stretch(first, last))


def _header(about: str, stretch: list[int] | None) -> str:
    """Made at once, not as the reply streams: by then the request's actor is gone."""
    return signing.sign(HEADER, format=1, about=about, stretch=stretch, made_at=now(), made_by=actor.current().name)


def _hashes(numbers: list[int]) -> dict[int, str]:
    return dict(Event.objects.filter(seq__in=numbers).values_list("seq", "hash"))


def _stretch(first: int, last: int) -> Iterator[Entry]:
    previous = _hashes([first - 1]).get(first - 1, chain.GENESIS)
    events = log.read(first, last)
    while chunk := list(islice(events, log.CHUNK)):
        among = Checkpoint.objects.filter(seq__range=(chunk[0]["seq"], chunk[-1]["seq"]))
        signed = dict(among.values_list("seq", "statement"))
        for event in chunk:
            yield {"event": event, "previous": previous}
            previous = event["hash"]
            if event["seq"] in signed:
                yield {"checkpoint": signing.parse(signed[event["seq"]])}


def _sealed(header: str, entries: Iterable[Entry]) -> Iterator[str]:
    digest = hashlib.sha256(f"{header}\n".encode())
    yield f"{header}\n"
    numbered = (chain.canonical({**entry, "line": number}) + "\n" for number, entry in enumerate(entries, 2))
    while text := "".join(islice(numbered, log.CHUNK)):
        digest.update(text.encode())
        yield text
    yield signing.sign(SEAL, digest=digest.hexdigest()) + "\n"


@dataclass
class _Reader:
    """Follows the events of one bundle, and keeps the first fault among them."""

    stretch: list[int] | None
    events: int = 0
    seq: int = 0
    hash: str = ""
    fault: str = ""

    def take(self, entry: Statement) -> None:
        fault = self._checkpoint(entry["checkpoint"]) if "checkpoint" in entry else self._event(entry)
        self.fault = self.fault or fault

    def _event(self, entry: Statement) -> str:
        event, previous = entry["event"], entry["previous"]
        expected = self.stretch[0] + self.events if self.stretch else event["seq"]
        follows = event["seq"] != self.seq + 1 or self.hash in ("", previous)
        self.events, self.seq, self.hash = self.events + 1, int(event["seq"]), event["hash"]
        if self.seq != expected:
            return f"Event {expected} was removed."
        return "" if follows and chain.link(previous, event) == self.hash else f"Event {self.seq} was edited."

    def _checkpoint(self, statement: Statement) -> str:
        if signing.is_signed(statement, checkpoints.KIND) and statement["hash"] == self.hash:
            return ""
        return f"Event {self.seq} does not match its checkpoint: the chain was rewritten there or before."

    def finish(self) -> str:
        if self.stretch and (missing := self.stretch[0] + self.events) <= self.stretch[1]:
            return self.fault or f"Event {missing} was removed."
        return self.fault


def verify(lines: Iterator[str], public_key: str | None) -> str:
    """Says what the bundle holds, or refuses. A key that only the bundle names proves nothing."""
    opening = next(lines, "")
    header = signing.parse(opening)
    if not signing.is_signed(header, HEADER):
        raise Refused(reasons.BUNDLE_ALTERED, "Its first line is not a signed header.")
    signer = header["public_key"]
    if public_key and signer != public_key:
        raise Refused(reasons.OTHER_SIGNER, f"It names the key `{signer}`, not `{public_key}`.")
    reader = _Reader(header.get("stretch"))
    if change := _read(opening, lines, reader, signer):
        raise Refused(reasons.BUNDLE_ALTERED, reader.fault or change)
    if not public_key:
        raise Refused(reasons.SIGNER_UNKNOWN, f"The bundle agrees with the key that it names itself, `{signer}`.")
    if fault := reader.finish():
        raise Refused(reasons.CHAIN_BROKEN, f"It was so when this bundle was made. {fault}")
    made = f"made by {header['made_by']} at {readable(header['made_at'])}"
    return f"The bundle is authentic and whole: {reader.events} events of {header['about']}, {made}."


def _read(opening: str, lines: Iterator[str], reader: _Reader, signer: str) -> str:
    """How the file differs from what was sealed, if it does."""
    digest = hashlib.sha256(f"{opening}\n".encode())
    for number, line in enumerate(lines, 2):
        entry = signing.parse(line)
        if entry.get("type") == SEAL:
            if not signing.is_signed(entry, SEAL) or entry["public_key"] != signer or chain.canonical(entry) != line:
                return "Its seal was edited."
            if entry.get("digest") != digest.hexdigest():
                return f"It does not match its seal: what came before line {number} was changed or cut."
            return "Something was added after its seal." if next(lines, "") else ""
        try:
            if entry["line"] != number:
                return f"Line {number} was removed or reordered."
            reader.take(entry)
        except (KeyError, TypeError, ValueError, OverflowError):
            return f"Line {number} was edited or cut short."
        digest.update(f"{line}\n".encode())
    return "It was cut short: its seal is missing."
