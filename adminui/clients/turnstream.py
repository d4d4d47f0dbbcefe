"""Reads a turn's stream from a pod, as typed events. Their text is the pod's own: scrub it before it is saved."""

import io
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

import requests
from urllib3.exceptions import HTTPError
from urllib3.util import wait_for_read

from adminui.reasons import Refused
from adminui.reasons import pod as reasons
from agenthost.wire.a2a import Answer, ErrorFrame, EventType, RunEvent, Writeback, decode_frame


@dataclass(frozen=True)
class TurnLimits:
    total_seconds: float = 70 * 60
    idle_seconds: float = 20 * 60
    """With no byte from the pod. Our host sends heartbeats; upstream does not."""
    heartbeat_seconds: float = 1
    frame_bytes: int = 8 * 1024 * 1024
    total_bytes: int = 64 * 1024 * 1024


@dataclass(frozen=True)
class Heartbeat:
    """Nothing new: a moment to renew a lease or to save what has arrived. It comes even if the pod is silent."""


@dataclass(frozen=True)
class Delta:
    sequence: int
    text: str = field(repr=False)


@dataclass(frozen=True)
class Usage:
    """One model request's tokens. A turn may have several: add them up."""

    sequence: int
    input_tokens: int
    output_tokens: int
    model_id: str = field(repr=False)


@dataclass(frozen=True)
class Notice:
    """Any other event, such as a tool call."""

    sequence: int
    type: str = field(repr=False)
    payload: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Finished:
    """The last event, and the only sign of success. `answer` is the whole answer, not a further piece."""

    answer: str = field(repr=False)
    writeback: dict[str, Any] | None = field(default=None, repr=False)


TurnEvent = Heartbeat | Delta | Usage | Notice | Finished

MOST_WAKES_A_SECOND = 200
"""For all of a process's turns together. With many, each takes its words several at a time."""
_READ_FOR = 0.02
"""The least time between a reader's rests: `_is_caught_up` sees the socket, and not the buffers above it."""

_open: set["TurnStream"] = set()


class TurnStream:
    """Iterate over it once: it ends with `Finished` or raises `Refused`.

    A thread does the blocking reads, so that heartbeats, time limits and `abort` need nothing from the pod.
    """

    def __init__(self, send: Callable[[], AbstractContextManager[requests.Response]], limits: TurnLimits) -> None:
        self._limits = limits
        self._inbox: queue.SimpleQueue[bytes | Refused] = queue.SimpleQueue()  # an empty chunk is the clean end
        self._reader = threading.Thread(target=self._read, args=(send,), name="turn-stream", daemon=True)
        self._reply: requests.Response | None = None
        self._aborted = False
        self._over = threading.Event()

    def abort(self) -> None:
        """From any thread: iteration raises TURN_CANCELLED at once. The turn itself goes on in the pod."""
        self._aborted = True
        self._end(Refused(reasons.TURN_CANCELLED))
        if self._reply is not None:
            with suppress(OSError, ValueError, RuntimeError):  # it has just closed by itself
                self._reply.raw.shutdown()

    def __iter__(self) -> Generator[TurnEvent, None, None]:
        self._reader.start()  # a second iteration raises here, and so cannot send the turn again
        _open.add(self)
        try:
            yield from self._events()
        finally:
            _open.discard(self)
            self.abort()

    def _events(self) -> Iterator[TurnEvent]:
        frames, progress = _Frames(self._limits.frame_bytes), _Progress()
        for chunk in self._chunks():
            quiet = True
            for event in progress.take(frames.feed(chunk)):
                quiet = False
                yield event
            if quiet:
                yield Heartbeat()
        if frames.unfinished or not progress.ended:
            raise Refused(reasons.TURN_TRUNCATED)
        yield progress.finished()

    def _chunks(self) -> Iterator[bytes]:
        """What the pod sends, up to a clean end, with an empty chunk for each quiet spell."""
        started = heard = time.monotonic()
        while not self._aborted:
            if time.monotonic() - started > self._limits.total_seconds:
                raise Refused(reasons.TURN_TIMED_OUT)
            if self._inbox.empty():
                self._rest()
            try:
                item = self._inbox.get(timeout=self._limits.heartbeat_seconds)
            except queue.Empty:
                item = None
            if isinstance(item, Refused):
                raise item
            if item == b"":
                return
            if item:
                heard = time.monotonic()
            elif time.monotonic() - heard > self._limits.idle_seconds:
                raise Refused(reasons.TURN_STALLED)
            yield item or b""
        raise Refused(reasons.TURN_CANCELLED)

    def _read(self, send: Callable[[], AbstractContextManager[requests.Response]]) -> None:
        outcome: bytes | Refused = Refused(reasons.TURN_CONNECTION_LOST)
        try:
            if not self._aborted:
                with send() as self._reply:
                    self._forward(self._reply)
                outcome = b""
        except Refused as refusal:
            outcome = refusal
        finally:
            self._end(outcome)

    def _end(self, outcome: bytes | Refused) -> None:
        self._inbox.put(outcome)
        self._over.set()

    def _forward(self, reply: requests.Response) -> None:
        size, may_rest_at = 0, time.monotonic() + _READ_FOR
        while not self._aborted and (chunk := _read_some(reply)):
            size += len(chunk)
            if size > self._limits.total_bytes:
                raise Refused(reasons.TURN_TOO_LARGE)
            self._inbox.put(chunk)
            if time.monotonic() >= may_rest_at and _is_caught_up(reply):
                self._rest()
                may_rest_at = time.monotonic() + _READ_FOR

    def _rest(self) -> None:
        self._over.wait(len(_open) / MOST_WAKES_A_SECOND)


def _is_caught_up(reply: requests.Response) -> bool:
    return not reply.raw.closed and not wait_for_read(reply.raw, timeout=0)  # type: ignore[arg-type]


def _read_some(reply: requests.Response) -> bytes:
    """Whatever has arrived. `iter_content` would wait for a full buffer when the reply is not chunked."""
    with suppress(HTTPError):
        return reply.raw.read1(64 * 1024)
    raise Refused(reasons.TURN_CONNECTION_LOST)


class _Frames:
    """Splits server-sent events as bytes: upstream names no charset, and a chunk may end inside a character."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data = bytearray()

    @property
    def unfinished(self) -> bool:
        return bool(self._data or self._line)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        for piece in io.BytesIO(chunk):
            self._line += piece
            if len(self._line) + len(self._data) > self._limit:
                raise Refused(reasons.TURN_TOO_LARGE)
            if not piece.endswith(b"\n"):
                continue
            line, self._line = self._line, bytearray()
            if line.startswith(b"data:"):
                self._data += line[5:]
            elif self._data and not line.strip():
                yield bytes(self._data)
                self._data.clear()


class _Progress:
    def __init__(self) -> None:
        self.ended = False
        self._deltas: list[str] = []
        self._answers: list[str] = []
        self._writeback: dict[str, Any] | None = None

    def take(self, frames: Iterable[bytes]) -> Iterator[TurnEvent]:
        for part in (part for frame in frames for part in _decoded(frame)):
            match part:
                case ErrorFrame():
                    raise Refused(reasons.TURN_ERROR_FRAME)
                case Answer():
                    self._answers.append(part.text)
                case Writeback():
                    self._writeback = part.fields
                case RunEvent(type=EventType.END):
                    self.ended = True
                case RunEvent():
                    yield self._typed(part, part.payload or {})

    def finished(self) -> Finished:
        return Finished("".join(self._answers or self._deltas), self._writeback)

    def _typed(self, event: RunEvent, payload: dict[str, Any]) -> TurnEvent:
        if event.type == EventType.FAILED:
            raise reasons.pod_refusal(payload.get("errorCode"), otherwise=reasons.TURN_FAILED)
        if event.type == EventType.DELTA:
            self._deltas.append(_text(payload.get("delta")))
            return Delta(event.sequence, self._deltas[-1])
        if event.type == EventType.USAGE:
            tokens = _count(payload.get("inputTokens")), _count(payload.get("outputTokens"))
            return Usage(event.sequence, *tokens, _text(payload.get("modelId")))
        return Notice(event.sequence, event.type, payload)


def _decoded(frame: bytes) -> list[RunEvent | Answer | Writeback | ErrorFrame]:
    with suppress(ValueError):
        return decode_frame(frame)
    raise Refused(reasons.TURN_UNREADABLE)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0
