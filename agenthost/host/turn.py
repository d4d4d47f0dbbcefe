"""One turn. It runs apart from any connection and keeps its frames, so a launcher that lost the stream can rejoin."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agenthost.host.settings import MAX_ANSWER_BYTES, MAX_TURN_BYTES, HostSettings
from agenthost.models import Usage
from agenthost.wire.a2a import ERROR_FRAME, HEARTBEAT_FRAME, Answer, EventType, RunEvent, Writeback, encode_frame
from agenthost.wire.failures import Failure, TurnFailed

log = logging.getLogger(__name__)

Work = Callable[["Turn"], Awaitable[Usage]]


class Turn:
    def __init__(self, *, run_id: str, message_id: str, settings: HostSettings, work: Work) -> None:
        self.message_id = message_id
        self.finished = False
        self.writeback: Writeback | None = None
        self._run_id = run_id
        self._settings = settings
        self._frames: list[bytes] = []  # the event with sequence n is at index n - 1
        self._frame_bytes = 0
        self._answer = bytearray()
        self._changed = asyncio.Event()
        self._started = time.monotonic()
        self._first_text_ms: int | None = None
        self._idle = asyncio.timeout(settings.idle_seconds)
        self._task = asyncio.create_task(self._run(work))
        self._task.add_done_callback(self._finish)

    def emit(self, kind: str, payload: dict[str, Any]) -> None:
        self._append(encode_frame(self._run_id, RunEvent(sequence=len(self._frames) + 1, type=kind, payload=payload)))

    async def cancel(self) -> bool:
        """Returns once the turn is over: true if this call ended it."""
        cancelled = self._task.cancel()
        await asyncio.wait([self._task])
        return cancelled

    async def stream(self, *, after: int = 0) -> AsyncIterator[bytes]:
        # The last two frames say how the turn ended, so every stream has them, wherever it starts.
        position = max(0, min(after, len(self._frames) - (2 if self.finished else 0)))
        while True:
            if fresh := self._frames[position : position + 256]:
                position += len(fresh)
                yield b"".join(fresh)
            elif self.finished:
                return
            elif not await self._next_frame():
                yield HEARTBEAT_FRAME

    async def _next_frame(self) -> bool:
        changed = self._changed
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.heartbeat_seconds):
                await changed.wait()
        return changed.is_set()

    def _append(self, frame: bytes) -> None:
        self._frames.append(frame)
        self._frame_bytes += len(frame)
        self._changed.set()
        self._changed = asyncio.Event()

    async def _run(self, work: Work) -> Usage:
        try:
            async with asyncio.timeout(self._settings.turn_seconds), self._idle:
                return await work(self)
        except TimeoutError:
            raise TurnFailed(Failure.STALLED if self._idle.expired() else Failure.TIMEOUT) from None

    @contextmanager
    def using_tool(self) -> Iterator[None]:
        """A tool has its own time limits, so the model does not count as silent meanwhile."""
        if self.finished or self._frame_bytes > MAX_TURN_BYTES:
            raise TurnFailed(Failure.TOO_LARGE)
        if self._answer and not self._answer.endswith(b"\n\n"):
            self.on_text("\n\n")
        self._allow_silence(None)
        try:
            yield
        finally:
            self._allow_silence(self._settings.idle_seconds)

    def _allow_silence(self, seconds: float | None) -> None:
        if not (self.finished or self._idle.expired()):
            self._idle.reschedule(seconds and asyncio.get_running_loop().time() + seconds)

    def on_text(self, text: str) -> None:
        self._allow_silence(self._settings.idle_seconds)
        if not text:
            return
        encoded = text.encode(errors="replace")  # JSON can carry half a surrogate pair, which no launcher can store
        self._answer += encoded
        if len(self._answer) > MAX_ANSWER_BYTES or self._frame_bytes > MAX_TURN_BYTES:
            raise TurnFailed(Failure.TOO_LARGE)
        if self._first_text_ms is None:
            self._first_text_ms = self._elapsed_ms()
        self.emit(EventType.DELTA, {"delta": encoded.decode(), "messageId": self.message_id})

    def _finish(self, task: asyncio.Task[Usage]) -> None:
        """A callback, because a task that is cancelled before its first step runs none of its own code."""
        self.finished = True
        error = TurnFailed(Failure.CANCELLED) if task.cancelled() else task.exception()
        if error is None:
            self._succeed(task.result())
            return
        failure = error.failure if isinstance(error, TurnFailed) else Failure.INTERNAL
        log.warning("The turn failed: %s (%s)", failure, type(error).__name__)
        message = f"The turn failed: {failure}."
        self.emit(EventType.FAILED, {"errorCode": failure, "message": message, "retryable": failure.retryable})
        self._append(ERROR_FRAME)

    def _succeed(self, usage: Usage) -> None:
        self.emit(
            EventType.USAGE,
            {
                "inputTokens": usage.input_tokens,
                "outputTokens": usage.output_tokens,
                "totalTokens": usage.input_tokens + usage.output_tokens,
                "modelId": usage.model_id,
                "durationMs": self._elapsed_ms(),
                "timeToFirstTokenMs": self._first_text_ms,
            },
        )
        self.emit(EventType.END, {"turnId": "0"})
        self._append(encode_frame(self._run_id, Answer(self._answer.decode()), *filter(None, [self.writeback])))
        log.info("The turn ended after %d ms", self._elapsed_ms())

    def _elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started) * 1000)
