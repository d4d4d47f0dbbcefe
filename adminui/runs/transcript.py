"""A turn's transcript: scrubbed as it streams in, saved in batches, joined when the turn ends."""

import time
from collections.abc import Iterable
from itertools import groupby

from adminui.clients.turnstream import Delta, Finished, Notice, TurnEvent, Usage
from adminui.operations.job import Job
from adminui.runs.models import Chunk, Entry, Turn
from adminui.secretstore.scrub import Scrubber

SAVE_EVERY = 0.15
_KEEP_ALIVES = ("_pending", ".heartbeat")


def entries(turn: Turn) -> list[Entry]:
    if turn.ended_at:
        return list(turn.transcript)
    return _joined(entry for chunk in turn.chunks.order_by("id").values_list("entries", flat=True) for entry in chunk)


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
        self._saved_at = 0.0
        self._heard_text = False
        self.sequence = 0
        self.input_tokens = self.output_tokens = 0

    def take(self, event: TurnEvent) -> None:
        self.sequence = getattr(event, "sequence", self.sequence)
        match event:
            case Delta(text=text):
                self._heard_text = True
                self._add_text(self._scrubber.feed(text))
            case Finished(answer=whole) if not self._heard_text:
                self._add_text(self._scrubber.text(whole))
            case Usage():
                self.input_tokens += event.input_tokens
                self.output_tokens += event.output_tokens
            case Notice() if not event.type.endswith(_KEEP_ALIVES):
                self._unsaved.append(self._scrubber.json({"type": event.type, "payload": event.payload}))
        if self._unsaved and time.monotonic() - self._saved_at >= SAVE_EVERY:
            self._save()

    def finish(self) -> None:
        self._add_text(self._scrubber.finish())
        self._save()

    def _add_text(self, text: str) -> None:
        if text:
            self._unsaved.append({"text": text})

    def _save(self) -> None:
        with self._job.write():
            Chunk.objects.create(turn=self._turn, entries=_joined(self._unsaved))
            self._turn.row.update(input_tokens=self.input_tokens, output_tokens=self.output_tokens)
        self._unsaved, self._saved_at = [], time.monotonic()
