"""The three provider APIs: what each demands of a request, and how it spells an answer, streamed or whole."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

Json = dict[str, Any]


class Block(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[Block]

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "".join(block.text for block in self.content)


class ChatRequest(BaseModel):
    model: str
    stream: bool = False
    stream_options: Json | None = None
    messages: list[Message] = Field(min_length=1)

    def conversation(self) -> list[Message]:
        return self.messages


class ResponsesRequest(BaseModel):
    model: str
    stream: bool = False
    instructions: str | None = None
    input: str | list[Message] = Field(min_length=1)
    max_output_tokens: int | None = Field(None, ge=16)

    def conversation(self) -> list[Message]:
        messages = [Message(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        return _with_system(self.instructions, messages)


class AnthropicMessage(Message):
    role: Literal["user", "assistant"]


class AnthropicRequest(BaseModel):
    model: str
    stream: bool = False
    max_tokens: int = Field(ge=1)
    system: str | list[Block] | None = None
    messages: list[AnthropicMessage] = Field(min_length=1)

    def conversation(self) -> list[Message]:
        return _with_system(self.system, [*self.messages])


def _with_system(system: str | list[Block] | None, messages: list[Message]) -> list[Message]:
    return [Message(role="system", content=system), *messages] if system else messages


ApiRequest = ChatRequest | ResponsesRequest | AnthropicRequest


@dataclass(frozen=True)
class Reply:
    request: ApiRequest
    pieces: list[str]
    input_tokens: int
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def tokens(self) -> Json:
        return {"input_tokens": self.input_tokens, "output_tokens": len(self.pieces)}


@dataclass(frozen=True)
class Stream:
    opening: list[str]
    pieces: list[str]
    closing: list[str]


def _event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _chat_whole(reply: Reply) -> Json:
    used = {"prompt_tokens": reply.input_tokens, "completion_tokens": len(reply.pieces)}
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.request.model,
        "choices": [{"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}],
        "usage": {**used, "total_tokens": sum(used.values())},
    }


def _chat_stream(reply: Reply) -> Stream:
    last = {**_chat_whole(reply), "object": "chat.completion.chunk", "choices": []}

    def chunk(delta: Json, finish: str | None = None) -> str:
        return _event({**last, "usage": None, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    options = getattr(reply.request, "stream_options", None) or {}
    return Stream(
        opening=[chunk({"role": "assistant", "content": ""})],
        pieces=[chunk({"content": piece}) for piece in reply.pieces],
        closing=[chunk({}, "stop"), *([_event(last)] if options.get("include_usage") else []), "data: [DONE]\n\n"],
    )


def _responses_whole(reply: Reply) -> Json:
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    item = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": reply.request.model,
        "output": [item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            **reply.tokens,
            "total_tokens": sum(reply.tokens.values()),
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _responses_stream(reply: Reply) -> Stream:
    whole, numbers = _responses_whole(reply), count()
    item = whole["output"][0]
    part = item["content"][0]
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}

    def event(name: str, **fields: Any) -> str:
        return _event({"type": f"response.{name}", "sequence_number": next(numbers), **fields})

    return Stream(
        opening=[
            event("created", response={**whole, "status": "in_progress", "output": [], "usage": None}),
            event("output_item.added", output_index=0, item={**item, "status": "in_progress", "content": []}),
            event("content_part.added", **place, part={**part, "text": ""}),
        ],
        pieces=[event("output_text.delta", **place, delta=piece, logprobs=[]) for piece in reply.pieces],
        closing=[
            event("output_text.done", **place, text=reply.text, logprobs=[]),
            event("content_part.done", **place, part=part),
            event("output_item.done", output_index=0, item=item),
            event("completed", response=whole),
        ],
    )


def _anthropic_whole(reply: Reply) -> Json:
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": reply.request.model,
        "content": [{"type": "text", "text": reply.text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": reply.tokens,
    }


def _anthropic_stream(reply: Reply) -> Stream:
    start: Json = {"content": [], "stop_reason": None, "usage": {**reply.tokens, "output_tokens": 1}}

    def block(stage: str, **fields: Any) -> str:
        return _event({"type": f"content_block_{stage}", "index": 0, **fields})

    return Stream(
        opening=[
            _event({"type": "message_start", "message": {**_anthropic_whole(reply), **start}}),
            block("start", content_block={"type": "text", "text": ""}),
        ],
        pieces=[block("delta", delta={"type": "text_delta", "text": piece}) for piece in reply.pieces],
        closing=[
            block("stop"),
            _event({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": reply.tokens}),
            _event({"type": "message_stop"}),
        ],
    )


def _openai_error(status: int, message: str) -> Json:
    code = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _anthropic_error(status: int, message: str) -> Json:
    kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit"}
    return {"type": "error", "error": {"type": f"{kinds.get(status, 'api')}_error", "message": message}}


@dataclass(frozen=True)
class Api:
    name: str
    request: type[ApiRequest]
    whole: Callable[[Reply], Json]
    stream: Callable[[Reply], Stream]
    error: Callable[[int, str], Json]


CHAT = Api("completions", ChatRequest, _chat_whole, _chat_stream, _openai_error)
RESPONSES = Api("responses", ResponsesRequest, _responses_whole, _responses_stream, _openai_error)
ANTHROPIC = Api("anthropic", AnthropicRequest, _anthropic_whole, _anthropic_stream, _anthropic_error)
