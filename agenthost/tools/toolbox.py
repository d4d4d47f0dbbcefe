"""One turn's tools: which are offered, what the model is told of them, and the events that show their use."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from agenthost.host.rejection import Rejection
from agenthost.host.turn import Turn
from agenthost.models import Tool
from agenthost.sandbox.runner import WORKSPACE
from agenthost.tools import MAX_RESULT_BYTES, files
from agenthost.tools.commands import command_tools
from agenthost.tools.console import ConsoleTools
from agenthost.tools.publishing import PULL_TOOL, PUSH_TOOL, publishing_tools
from agenthost.wire.a2a import EventType
from agenthost.wire.binding import Operation, PermissionBinding
from agenthost.wire.failures import TurnFailed
from agenthost.wire.work import COMMAND_TOOL

if TYPE_CHECKING:
    from agenthost.host.run import Run

log = logging.getLogger(__name__)

_ASSISTANT = (
    "You help an operator of Warmgate, a console that runs AI agents. Look things up with your read-only tools, "
    "and quote a refusal's code and next action."
)


class Toolbox:
    def __init__(self, run: "Run", binding: PermissionBinding, turn: Turn) -> None:
        self._run, self._binding, self._turn = run, binding, turn

    async def open(self) -> tuple[list[Tool], str]:
        """The tools, and the instructions that go with them."""
        if self._run.workspace.directory:
            tools, instructions = self._workspace_tools(), self._about_workspace()
        else:
            tools, instructions = await self._console_tools(), _ASSISTANT
        return [replace(tool, call=partial(self._use, tool)) for tool in tools], instructions if tools else ""

    def _workspace_tools(self) -> list[Tool]:
        run, binding = self._run, self._binding
        ask = partial(run.approvals.ask, binding, self._turn.emit)
        tools = [*files.file_tools(run.sandbox, binding), *command_tools(run.sandbox, binding, ask)]
        if run.checkout and binding.allows(Operation.WORKSPACE_WRITE):
            tools += publishing_tools(run.checkout, ask)
        if tools:
            problem = run.sandbox.problem
            chosen = {"backend": "none" if problem else "bubblewrap", "isRealIsolation": not problem, "reason": problem}
            self._turn.emit(EventType.SANDBOX, chosen)
        return tools

    def _about_workspace(self) -> str:
        run, remote = self._run, self._run.config.repository
        told = [f"Your workspace is {WORKSPACE}{'' if run.workspace.writable else ', which is read-only'}."]
        if remote:
            told.append(f"It holds the branch {remote.base_branch} of {remote.name}.")
        if run.checkout and run.checkout.can_publish:
            told.append(f"Git has no remote there: publish with {PUSH_TOOL}, and then {PULL_TOOL}.")
        return " ".join([*told, "Some tool calls wait for an operator's approval."])

    async def _console_tools(self) -> list[Tool]:
        origin = self._run.config.tool_approval_api_base_url
        if not (origin and self._binding.allows(Operation.AGENTWEAVER_READ)):
            return []
        try:
            return await ConsoleTools(origin, lambda: self._run.mcp_broker_token).offered()
        except Rejection as rejection:
            self._turn.emit(EventType.DEGRADED, {"toolName": "console", "reason": rejection.message})
            return []

    async def _use(self, tool: Tool, arguments: dict[str, Any]) -> str:
        """A failure is a result too: the model reads it and goes on."""
        turn, call = self._turn, {"callId": uuid4().hex}
        with turn.using_tool():
            turn.emit(EventType.TOOL_CALL, {**call, "toolName": tool.name, "arguments": _clipped(arguments)})
            if tool.name == PUSH_TOOL:  # a preview may have changed files since the diff that the approver reads
                turn.emit(EventType.CHANGED, {})
            try:
                said = await tool.call(arguments)
                turn.emit(EventType.TOOL_RESULT, {**call, "content": said})
            except TurnFailed:
                raise
            except Exception as error:
                said = f"Error: {(message := _message(error))}"
                turn.emit(EventType.TOOL_ERROR, {**call, "errorMessage": message})
            await self._announce_changes(tool.name)
        return said

    async def _announce_changes(self, tool: str) -> None:
        checkout = self._run.checkout
        if not (checkout and self._run.workspace.writable):
            return
        if tool in (*files.CHANGING, COMMAND_TOOL):
            before = checkout.tree
            with suppress(Rejection):  # the console learns of it when it asks for the changes
                if await checkout.snapshot() == before:
                    return
        elif tool not in (PUSH_TOOL, PULL_TOOL):
            return
        self._turn.emit(EventType.CHANGED, {})


def _message(error: Exception) -> str:
    if isinstance(error, Rejection):
        return error.message
    log.error("A tool failed (%s)", type(error).__name__)
    return "The tool met an unexpected error."


def _clipped(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value if len(str(value)) <= MAX_RESULT_BYTES else f"{str(value)[:MAX_RESULT_BYTES]}…"
        for name, value in arguments.items()
    }
