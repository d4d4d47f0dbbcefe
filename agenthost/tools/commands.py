"""The command tool."""

from pydantic import BaseModel, Field

from agenthost.models import Tool
from agenthost.sandbox.process import finish
from agenthost.sandbox.runner import Sandbox
from agenthost.tools import MAX_RESULT_BYTES, declined, typed_tool
from agenthost.tools.approvals import Ask
from agenthost.wire.binding import Operation, PermissionBinding
from agenthost.wire.work import COMMAND_TOOL, Command


class Execution(BaseModel):
    command: Command
    timeout_seconds: float = Field(600, gt=0, le=1800)


def command_tools(sandbox: Sandbox, binding: PermissionBinding, ask: Ask) -> list[Tool]:
    policy = binding.policy
    if not (binding.allows(Operation.SHELL_EXECUTE) and policy.shell_enabled):
        return []

    async def execute(asked: Execution) -> str:
        sandbox.require()
        words = " ".join(asked.command.split())
        destructive = any(pattern in words for pattern in policy.destructive_command_patterns)
        if destructive or policy.require_approval_for_all_shell:
            await ask(COMMAND_TOOL, asked.command, each_time=destructive)
        writable, limit = binding.allows(Operation.WORKSPACE_WRITE), min(MAX_RESULT_BYTES, policy.max_output_bytes)
        async with sandbox.shell(asked.command, writable=writable, online=binding.online) as shell:
            outcome = await finish(shell.process, seconds=asked.timeout_seconds, limit=limit)
        if outcome.code is None:
            raise declined(f"The command was stopped after {asked.timeout_seconds:g} seconds.\n{outcome.output.text}")
        return f"Exit status {outcome.code}\n{outcome.output.text}"

    network = "Public hosts can be reached through $HTTPS_PROXY." if binding.online else "There is no network."
    limits = f"A process may use {sandbox.limits.memory_mib} MiB, and a file may hold {sandbox.limits.file_mib} MiB."
    description = f"Run a shell command in the workspace, in a sandbox. What it starts ends with it. {limits} {network}"
    return [typed_tool(COMMAND_TOOL, description, Execution, execute)]
