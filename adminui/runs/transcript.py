"""A turn's transcript: scrubbed as it streams in, saved in batches, joined when the turn ends."""

import time
from collections.abc import Iterable
from itertools import groupby

from adminui.audit import sql
from adminui.clients.turnstream import Delta, Finished, Notice, TurnEvent, Usage
from adminui.operations.job import Job, held
from adminui.runs.models import Chunk, Entry, Turn
from adminui.secretstore.scrub import Scrubber

SAVE_EVERY = 0.15
MOST_SAVES_A_SECOND = 50
"""For all of a process's turns together, so that they leave the database to releases and locks."""
_KEEP_ALIVES = ("_pending", ".heartbeat")


def entries(turn: Turn) -> list[Entry]:
    if turn.ended_at or not turn.sent_at:
        return list(turn.transcript)
    return _joined(entry for chunk in sql.find(Chunk, turn=turn.pk) for entry in chunk.entries)


def answer(turn: Turn) -> str:
    return "\n\n".join(entry["text"] for entry in entries(turn) if "text" in entry)


def close(turn: Turn) -> list[Entry]:
    """Take the chunks away, and return their entries for the turn's own row."""
    joined = entries(turn)
    turn.chunks.all().delete()
    return joined


def _joined(pieces: Iterable[Entry]) -> list[Entry]:
    joined: list[Entry] = []
    for is_text, group in groupby(pieces, lambda entry: "text" in entry):
        alike = list(group)
        joined += [{"text": "".join(entry["text"] for entry in alike)}] if is_text else alike
    return joined


class Recorder:
    def __init__(self, job: Job, turn: Turn, scrubber: Scrubber) -> None:
        self._job, self._turn, self._scrubber = job, turn, scrubber
        self._unsaved: list[Entry] = []
        self._deltas: list[str] = []
        """Not yet scrubbed: once for each batch costs far less than once for each word."""
        self._save_at = 0.0
        self._saved_tokens = (turn.input_tokens, turn.output_tokens)
        self._heard_text = False
        self.sequence = 0
        self.input_tokens = self.output_tokens = 0

    def take(self, event: TurnEvent) -> None:
        self.sequence = getattr(event, "sequence", self.sequence)
        match event:
            case Delta(text=text):
                self._heard_text = True
                self._deltas.append(text)
            case Finished(answer=whole) if not self._heard_text:
                self._add_text(self._scrubber.text(whole))
            case Usage():
                self.input_tokens += event.input_tokens
                self.output_tokens += event.output_tokens
            case Notice() if not event.type.endswith(_KEEP_ALIVES):
                self._scrub_deltas()
                self._unsaved.append(self._scrubber.json({"type": event.type, "payload": event.payload}))
        if time.monotonic() >= self._save_at:
            self._scrub_deltas()
            if self._unsaved:
                self._save()

    def finish(self) -> None:
        self._scrub_deltas()
        self._add_text(self._scrubber.finish())
        if self._unsaved or (self.input_tokens, self.output_tokens) != self._saved_tokens:
            self._save()

    def _scrub_deltas(self) -> None:
        if self._deltas:
            self._add_text(self._scrubber.feed("".join(self._deltas)))
            self._deltas.clear()

    def _add_text(self, text: str) -> None:
        if text:
            self._unsaved.append({"text": text})

    def _save(self) -> None:
        tokens = (self.input_tokens, self.output_tokens)
        with self._job.write():
            sql.insert(Chunk(turn=self._turn, entries=_joined(self._unsaved)))
            if tokens != self._saved_tokens:
                sql.update_row(self._turn, input_tokens=self.input_tokens, output_tokens=self.output_tokens)
        self._unsaved, self._saved_tokens = [], tokens
        self._save_at = time.monotonic() + max(SAVE_EVERY, len(held()) / MOST_SAVES_A_SECOND)
