"""What the model can do besides talk. Each tool is offered only if the turn's permission binding allows it."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from agenthost.host.rejection import Rejection
from agenthost.models import Tool
from agenthost.wire.base import first_problem

MAX_RESULT_BYTES = 32 * 1024

A = TypeVar("A", bound=BaseModel)
Emit = Callable[[str, dict[str, Any]], None]


def declined(message: str) -> Rejection:
    """The model reads the message, and may try something else."""
    return Rejection(409, message)


def typed_tool(name: str, description: str, shape: type[A], act: Callable[[A], Awaitable[str]]) -> Tool:
    async def call(arguments: dict[str, Any]) -> str:
        try:
            checked = shape.model_validate(arguments)
        except ValidationError as error:
            raise declined(first_problem(error)) from None
        return await act(checked)

    return Tool(name, description, shape.model_json_schema(), call)
