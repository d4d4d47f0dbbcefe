"""The models that a pod talks to. This module is light: the adapters, and their libraries, load when first used."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol

from agenthost.wire.configure import ByokProvider
from agenthost.wire.failures import Failure, TurnFailed

MAX_REQUESTS = 200
"""To the model, in one turn."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""
    call: Callable[[dict[str, Any]], Awaitable[str]]


async def _always() -> None:
    pass


@dataclass(frozen=True)
class Prompt:
    text: str = field(repr=False)
    instructions: str = field(default="", repr=False)
    continues: bool = False
    """Whether the earlier turns count. Otherwise the conversation starts again."""
    model_id: str | None = None
    """For Copilot only: a BYOK provider names its own model."""
    tools: Sequence[Tool] = ()
    may_go_on: Callable[[], Awaitable[None]] = _always
    """Awaited before tool results go back to the model. Raises TurnFailed."""


@dataclass(frozen=True)
class Usage:
    model_id: str
    input_tokens: int
    output_tokens: int


OnText = Callable[[str], None]
"""Takes each piece of the answer. An empty piece says only that the model is still working."""


class Conversation(Protocol):
    async def answer(self, prompt: Prompt, on_text: OnText) -> Usage:
        """Raises TurnFailed. A turn that fails or is cancelled does not enter a BYOK conversation's history."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class ProviderCheck:
    failure: Failure | None
    seconds: float


def check_provider(provider: ByokProvider, *, timeout: float = 20) -> ProviderCheck:
    """Makes one tiny real request, the way a turn would. It blocks."""
    from agenthost.models.byok import ByokConversation

    conversation = ByokConversation(provider, max_tokens=16)  # the least that the Responses API takes
    request = conversation.answer(Prompt("Reply with the word OK."), lambda text: None)
    started, failure = time.monotonic(), None
    try:
        with ThreadPoolExecutor(1) as thread:  # the caller's own thread may have an event loop
            thread.submit(asyncio.run, asyncio.wait_for(request, timeout)).result()
    except TimeoutError:
        failure = Failure.UNREACHABLE
    except TurnFailed as failed:
        failure = failed.failure
    return ProviderCheck(failure, time.monotonic() - started)
