"""Does in standby what would slow a first turn: imports, and the schemas that are built on first use."""

import asyncio
import json
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from agenthost.models import Prompt, Tool
from agenthost.wire.configure import ByokProvider
from agenthost.wire.failures import TurnFailed

_CHUNK = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
_RESPONSE = {"id": "1", "object": "response", "created_at": 1, "model": "m", "output": []}
_TOKENS = {"input_tokens": 1, "output_tokens": 1}

# The shortest stream of each format. They are answered in memory, and nothing is sent anywhere.
_REHEARSALS: list[tuple[dict[str, str], list[dict[str, Any]]]] = [
    (
        {"type": "openai", "wireApi": "completions"},
        [
            {**_CHUNK, "choices": [{"index": 0, "delta": {"content": "a"}, "finish_reason": "stop"}]},
            {**_CHUNK, "choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}},
        ],
    ),
    (
        {"type": "openai", "wireApi": "responses"},
        [
            {"type": "response.created", "response": _RESPONSE},
            {"type": "response.output_text.delta", "item_id": "1", "content_index": 0, "delta": "a"},
            {"type": "response.completed", "response": {**_RESPONSE, "status": "completed", "usage": _TOKENS}},
        ],
    ),
    (
        {"type": "anthropic"},
        [
            {"type": "message_start", "message": {"id": "1", "model": "m", "content": [], "usage": _TOKENS}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "a"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _TOKENS},
        ],
    ),
]
_one_at_a_time = threading.Lock()


def preload() -> None:
    """Blocks until it has been done once. It leaves no thread or event loop behind, so the process may then fork."""
    with _one_at_a_time:
        _preload()


@cache
def _preload() -> None:
    for fields, events in _REHEARSALS:
        with suppress(TurnFailed):  # it is logged, and costs only speed
            asyncio.run(_rehearse(fields, events))


async def _rehearse(fields: dict[str, str], events: list[dict[str, Any]]) -> None:
    import httpx2

    from agenthost.models.byok import ByokConversation
    from agenthost.models.transport import http_client

    provider = ByokProvider.model_validate({**fields, "baseUrl": "http://127.0.0.1", "model": "m", "apiKey": "none"})
    await http_client(provider.base_url, through_proxy=False).aclose()
    stream = "".join(f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n" for event in events)
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, text=stream))
    conversation = ByokConversation(provider, connect=lambda: httpx2.AsyncClient(transport=transport))
    tool = Tool("a", "a", {"type": "object", "properties": {}}, lambda arguments: asyncio.sleep(0, ""))
    await conversation.answer(Prompt("a", instructions="a", tools=[tool]), lambda text: None)
