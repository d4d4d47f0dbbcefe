"""One preview process."""

import asyncio
import json
import time
from contextlib import AbstractAsyncContextManager, suppress
from itertools import count
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError

from agenthost.sandbox.process import Output
from agenthost.sandbox.runner import Shell

LIFETIME_SECONDS = 8 * 60 * 60
IDLE_SECONDS = 30 * 60
_PROBE_SECONDS = 4


class Probe(BaseModel):
    """Zero stands for no port, and for no answer."""

    number: int = 0
    port: Annotated[int, Field(ge=0, le=65535)] = 0
    status: Annotated[int, Field(ge=0, le=999)] = 0

    @property
    def healthy(self) -> bool:
        return 200 <= self.status < 400


class Preview:
    def __init__(self, shell: Shell, sandboxed: AbstractAsyncContextManager[Shell]) -> None:
        self.pid = shell.process.pid
        self.log = Output(8192)
        self._shell = shell
        self._numbers = count(1)
        self._probing = asyncio.Lock()
        self._ends_by = time.monotonic() + LIFETIME_SECONDS
        self._idle_by = time.monotonic() + IDLE_SECONDS
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._live(sandboxed))

    @classmethod
    async def start(cls, sandboxed: AbstractAsyncContextManager[Shell]) -> Self:
        return cls(await sandboxed.__aenter__(), sandboxed)

    @property
    def running(self) -> bool:
        return not self._task.done()

    def retain(self) -> None:
        self._idle_by = time.monotonic() + IDLE_SECONDS

    async def stop(self) -> None:
        self._stopping.set()
        await asyncio.wait([self._task])

    async def probe(self, *, port: int, path: str) -> Probe:
        """From inside the sandbox, whose loopback is its own. Port 0 means the lowest that is listening."""
        self.retain()
        loop, number, channel = asyncio.get_running_loop(), next(self._numbers), self._shell.channel
        with suppress(OSError, ValidationError):
            async with self._probing, asyncio.timeout(_PROBE_SECONDS):
                await loop.sock_sendall(channel, json.dumps({"number": number, "port": port, "path": path}).encode())
                while (probe := Probe.model_validate_json(await loop.sock_recv(channel, 4096))).number != number:
                    await asyncio.sleep(0)  # the late answer to a probe that gave up
                return probe
        await asyncio.wait([self._task], timeout=0.2)  # most likely it has just exited
        return Probe(port=port)

    async def observe(self, *, path: str, seconds: float) -> Probe:
        deadline = time.monotonic() + seconds
        while not (probe := await self.probe(port=0, path=path)).status and self.running:
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(0.05)
        return probe

    async def _live(self, sandboxed: AbstractAsyncContextManager[Shell]) -> None:
        reading = asyncio.create_task(self.log.read(self._shell.process.stdout))
        ends = [asyncio.create_task(self._shell.process.wait()), asyncio.create_task(self._stopping.wait())]
        try:
            while (left := min(self._ends_by, self._idle_by) - time.monotonic()) > 0:
                if (await asyncio.wait(ends, timeout=left, return_when=asyncio.FIRST_COMPLETED))[0]:
                    break
        finally:
            self._stopping.set()
            await sandboxed.__aexit__(None, None, None)
        await reading
