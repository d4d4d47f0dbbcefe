"""What each of the three provider APIs demands of a request."""

from typing import Any, Literal

from pydantic import BaseModel, Field

Json = dict[str, Any]


class Block(BaseModel):
    type: str
    text: str = ""
    content: "str | list[Block]" = ""
    """Of an Anthropic tool result."""


def _text(content: str | list[Block] | None) -> str:
    if isinstance(content, list):
        return "".join(block.text + _text(block.content) for block in content)
    return content or ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Block] | None = None

    @property
    def text(self) -> str:
        return _text(self.content)


class _Request(BaseModel):
    model: str
    stream: bool = False
    tools: list[Json] = []

    def tool_names(self) -> set[str]:
        return {tool.get("function", tool).get("name", "") for tool in self.tools}


class ChatRequest(_Request):
    stream_options: Json | None = None
    messages: list[Message] = Field(min_length=1)

    def conversation(self) -> list[Message]:
        return self.messages


class FunctionItem(BaseModel):
    type: Literal["function_call", "function_call_output"]
    call_id: str
    output: str = ""

    def message(self) -> Message:
        return Message(role="assistant" if self.type == "function_call" else "tool", content=self.output)


class ResponsesRequest(_Request):
    instructions: str | None = None
    input: str | list[Message | FunctionItem] = Field(min_length=1)
    max_output_tokens: int | None = Field(None, ge=16)

    def conversation(self) -> list[Message]:
        items = [Message(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        return _with_system(self.instructions, [it if isinstance(it, Message) else it.message() for it in items])


class AnthropicMessage(Message):
    role: Literal["user", "assistant"]

    def message(self) -> Message:
        is_result = isinstance(self.content, list) and any(block.type == "tool_result" for block in self.content)
        return Message(role="tool", content=self.text) if is_result else self


class AnthropicRequest(_Request):
    max_tokens: int = Field(ge=1)
    system: str | list[Block] | None = None
    messages: list[AnthropicMessage] = Field(min_length=1)

    def conversation(self) -> list[Message]:
        return _with_system(self.system, [message.message() for message in self.messages])


def _with_system(system: str | list[Block] | None, messages: list[Message]) -> list[Message]:
    return [Message(role="system", content=system), *messages] if system else messages


ApiRequest = ChatRequest | ResponsesRequest | AnthropicRequest
