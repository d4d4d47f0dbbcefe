"""Waiting for a child process, in bounded time and memory."""

import asyncio
from asyncio.subprocess import Process
from contextlib import suppress
from dataclasses import dataclass, field


class Output:
    """Keeps the start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._kept = bytearray()

    @property
    def cut(self) -> bool:
        return self.size > self._limit

    @property
    def data(self) -> bytes:
        if not self.cut:
            return bytes(self._kept)
        half, gap = self._limit // 2, b"\n[%d bytes left out]\n" % (self.size - self._limit)
        return bytes(self._kept[:half] + gap + self._kept[half:])

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    async def read(self, stream: asyncio.StreamReader | None) -> None:
        while stream and (chunk := await stream.read(65536)):
            self.size += len(chunk)
            self._kept += chunk
            if (excess := len(self._kept) - self._limit) > 0:
                del self._kept[self._limit // 2 : self._limit // 2 + excess]


@dataclass(frozen=True)
class Outcome:
    code: int | None
    """None if it was stopped at its time limit."""
    output: Output = field(repr=False)
    errors: Output = field(repr=False)


async def finish(process: Process, *, seconds: float, limit: int, feed: bytes = b"") -> Outcome:
    """However this ends, so does the process."""
    output, errors, code = Output(limit), Output(8192), None
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if process.stdin:
                    process.stdin.write(feed)
                    process.stdin.close()
                await asyncio.gather(output.read(process.stdout), errors.read(process.stderr))
                code = await process.wait()
    finally:
        kill(process)
    return Outcome(code, output, errors)


def kill(process: Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            process.kill()
