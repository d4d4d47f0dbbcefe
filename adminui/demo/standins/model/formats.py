"""The three provider APIs: how each spells an answer, streamed or whole."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from uuid import uuid4

from adminui.demo.standins.model.requests import AnthropicRequest, ApiRequest, ChatRequest, Json, ResponsesRequest
from adminui.demo.standins.model.script import Call


@dataclass(frozen=True)
class Reply:
    request: ApiRequest
    pieces: list[str]
    input_tokens: int
    calls: list[Call]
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
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.calls:
        functions = [{"name": call.tool, "arguments": json.dumps(call.arguments)} for call in reply.calls]
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{reply.id}", "type": "function", "function": it} for it in functions
        ]
    used = {"prompt_tokens": reply.input_tokens, "completion_tokens": len(reply.pieces)}
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}],
        "usage": {**used, "total_tokens": sum(used.values())},
    }


def _chat_stream(reply: Reply) -> Stream:
    whole = _chat_whole(reply)
    last, [choice] = {**whole, "object": "chat.completion.chunk", "choices": []}, whole["choices"]

    def chunk(delta: Json, finish: str | None = None) -> str:
        return _event({**last, "usage": None, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    calls = [chunk({"tool_calls": [call]}) for call in choice["message"].get("tool_calls", [])]
    options = getattr(reply.request, "stream_options", None) or {}
    return Stream(
        opening=[chunk({"role": "assistant", "content": ""})],
        pieces=[chunk({"content": piece}) for piece in reply.pieces],
        closing=[
            *calls,
            chunk({}, choice["finish_reason"]),
            *([_event(last)] if options.get("include_usage") else []),
            "data: [DONE]\n\n",
        ],
    )


def _responses_whole(reply: Reply) -> Json:
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    item = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    ids = {"id": f"fc_{reply.id}", "call_id": f"call_{reply.id}", "type": "function_call", "status": "completed"}
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": reply.request.model,
        "output": [
            item,
            *({**ids, "name": call.tool, "arguments": json.dumps(call.arguments)} for call in reply.calls),
        ],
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
    item, *calls = whole["output"]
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
            *(
                event(f"output_item.{stage}", output_index=1, item=call)
                for call in calls
                for stage in ("added", "done")
            ),
            event("completed", response=whole),
        ],
    )


def _anthropic_whole(reply: Reply) -> Json:
    calls = [
        {"type": "tool_use", "id": f"toolu_{reply.id}", "name": it.tool, "input": it.arguments} for it in reply.calls
    ]
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": reply.request.model,
        "content": [{"type": "text", "text": reply.text}, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": reply.tokens,
    }


def _anthropic_stream(reply: Reply) -> Stream:
    start: Json = {"content": [], "stop_reason": None, "usage": {**reply.tokens, "output_tokens": 1}}

    whole = _anthropic_whole(reply)

    def block(stage: str, index: int = 0, **fields: Any) -> str:
        return _event({"type": f"content_block_{stage}", "index": index, **fields})

    def tool_use(call: Json) -> str:
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
        return (
            block("start", 1, content_block={**call, "input": {}})
            + block("delta", 1, delta=arguments)
            + block("stop", 1)
        )

    return Stream(
        opening=[
            _event({"type": "message_start", "message": {**whole, **start}}),
            block("start", content_block={"type": "text", "text": ""}),
        ],
        pieces=[block("delta", delta={"type": "text_delta", "text": piece}) for piece in reply.pieces],
        closing=[
            block("stop"),
            *map(tool_use, whole["content"][1:]),
            _event({"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": reply.tokens}),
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
