"""A turn in A2A 1.0 (HTTP+JSON): the request, and the server-sent frames that answer it."""

import base64
import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Self
from uuid import uuid4

from pydantic import ConfigDict, StrictBool, TypeAdapter

from agenthost.wire.base import Text, Token, WireModel
from agenthost.wire.binding import PermissionBinding

STREAM_PATH = "/a2a/agent/message:stream"
OLD_STREAM_PATH = "/a2a/agent/v1/message:stream"
REPLAY_PATH = "/a2a/agent/turn:replay"
CANCEL_PATH = "/a2a/agent/turn:cancel"

SETUP_TYPE = "application/x-agentweaver-agent-setup+json"
EVENT_TYPE = "application/x-agentweaver-run-event+json"
WRITEBACK_TYPE = "application/x-agentweaver-prepared-writeback+json"

HEARTBEAT_FRAME = b": heartbeat\n\n"
ERROR_FRAME = b'data: {"error": "The turn failed."}\n\n'


class EventType(StrEnum):
    """Those that Warmgate acts on. A pod may send others."""

    DELTA = "agent.message.delta"
    USAGE = "agent.turn.usage"
    END = "agent.turn.end"
    FAILED = "run.failed"
    DEGRADED = "run.degraded"
    SANDBOX = "sandbox.selected"
    TOOL_CALL = "tool.call"
    TOOL_RESULT = "tool.result"
    TOOL_ERROR = "tool.error"
    APPROVAL_REQUIRED = "tool.approval_required"
    APPROVAL_RESOLVED = "tool.approval_resolved"
    CHANGED = "workspace.changed"


class RunEvent(WireModel):
    sequence: int = 0
    type: str
    payload: dict[str, Any] | None = None


@dataclass(frozen=True)
class Answer:
    """The whole answer again, after the end marker. It is not added to the deltas."""

    text: str = field(repr=False)


@dataclass(frozen=True)
class Writeback:
    fields: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class ErrorFrame:
    """Its text is not kept: it may quote a credential."""


class TurnSetup(WireModel):
    run_id: str | None = None
    working_directory: str | None = None
    repository_path: str | None = None
    model_id: str | None = None
    system_prompt_context: str | None = None
    project_id: str | None = None
    agent_name: str | None = None
    api_base_url: str | None = None
    api_key: Token | None = None
    user_id: str | None = None
    is_revision: StrictBool = False
    """Continue the earlier conversation."""
    effective_permission_binding: PermissionBinding | None = None


class _Part(WireModel):
    text: str | None = None
    raw: str | None = None
    media_type: str | None = None

    def decoded(self) -> bytes:
        return base64.b64decode(self.raw or "", validate=True)


class _UserMessage(WireModel):
    role: Literal["ROLE_USER"]
    message_id: Text
    context_id: str | None = None
    parts: list[_Part]


class _Request(WireModel):
    message: _UserMessage


class _AgentMessage(WireModel):
    parts: list[_Part] = []


class _Frame(WireModel):
    message: _AgentMessage | None = None
    error: Any = None


@dataclass(frozen=True, kw_only=True)
class TurnRequest:
    run_id: str | None
    text: str = field(repr=False)
    setup: TurnSetup | None = None
    message_id: str = field(default_factory=lambda: uuid4().hex)
    """Names the turn for replay and cancel. Our host runs each id once."""

    def to_wire(self) -> dict[str, Any]:
        setup = [_raw_part(SETUP_TYPE, self.setup.to_wire())] if self.setup else []
        return _message("ROLE_USER", self.message_id, self.run_id, [*setup, {"text": self.text}])

    @classmethod
    def from_wire(cls, body: bytes) -> Self:
        """Raises ValueError, also for a setup part that cannot be read: ignoring it would drop its binding."""
        message = _Request.model_validate_json(body).message
        setup = next((part for part in message.parts if part.media_type == SETUP_TYPE), None)
        return cls(
            run_id=message.context_id,
            text="".join(part.text or "" for part in message.parts),
            setup=TurnSetup.model_validate_json(setup.decoded()) if setup else None,
            message_id=message.message_id,
        )


class TurnReference(WireModel):
    """The body of our replay and cancel routes. With no `message_id` it means the latest turn."""

    run_id: Text
    message_id: str | None = None
    after: int = 0
    """Replay starts at the event after this sequence number."""


def encode_frame(run_id: str, *contents: RunEvent | Answer | Writeback) -> bytes:
    parts = [_part(content) for content in contents]
    return b"data: " + json.dumps(_message("ROLE_AGENT", uuid4().hex, run_id, parts)).encode() + b"\n\n"


def _part(content: RunEvent | Answer | Writeback) -> dict[str, str]:
    if isinstance(content, Answer):
        return {"text": content.text}
    if isinstance(content, Writeback):
        return _raw_part(WRITEBACK_TYPE, content.fields)
    return _raw_part(EVENT_TYPE, content.to_wire())


def decode_frame(data: bytes) -> list[RunEvent | Answer | Writeback | ErrorFrame]:
    """What one frame's data holds. Raises ValueError when it cannot be read."""
    frame = _Frame.model_validate_json(data)
    if frame.error is not None:
        return [ErrorFrame()]
    found: list[RunEvent | Answer | Writeback | ErrorFrame] = []
    for part in frame.message.parts if frame.message else []:
        if part.text is not None:
            found.append(Answer(part.text))
        elif part.media_type == EVENT_TYPE:
            found.append(RunEvent.model_validate_json(part.decoded()))
        elif part.media_type == WRITEBACK_TYPE:
            found.append(Writeback(_JSON_OBJECT.validate_json(part.decoded())))
    return found


_JSON_OBJECT = TypeAdapter(dict[str, Any], config=ConfigDict(hide_input_in_errors=True))


def _raw_part(media_type: str, content: dict[str, Any]) -> dict[str, str]:
    return {"raw": base64.b64encode(json.dumps(content).encode()).decode(), "mediaType": media_type}


def _message(role: str, message_id: str, run_id: str | None, parts: list[dict[str, str]]) -> dict[str, Any]:
    return {"message": {"role": role, "messageId": message_id, "contextId": run_id, "parts": parts}}
