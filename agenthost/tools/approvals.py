"""Tool calls that wait for a person. No answer is a denial."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol
from uuid import uuid4

from agenthost.host.callback import is_approved_in_advance
from agenthost.tools import Emit, declined
from agenthost.wire.a2a import EventType
from agenthost.wire.binding import Operation, PermissionBinding
from agenthost.wire.configure import ConfigureRequest

_REFUSALS = {
    "denied": "An operator denied this call. Do not try it another way.",
    "expired": "Nobody approved this call in time, so it was denied.",
}


class Ask(Protocol):
    async def __call__(self, tool: str, intention: str, *, each_time: bool) -> None:
        """Returns only if the call may go ahead. With `each_time`, no earlier approval counts."""


@dataclass
class ApprovalRequest:
    tool: str
    state: str = "pending"
    answered: asyncio.Event = field(default_factory=asyncio.Event)

    def resolve(self, state: str) -> bool:
        """The first answer counts."""
        if self.state != "pending":
            return False
        self.state = state
        self.answered.set()
        return True


class Approvals:
    def __init__(self, config: ConfigureRequest) -> None:
        self._config = config
        self.requests: dict[str, ApprovalRequest] = {}

    async def ask(self, binding: PermissionBinding, emit: Emit, tool: str, intention: str, *, each_time: bool) -> None:
        config = self._config
        if not each_time and (config.auto_approve_tools or await is_approved_in_advance(config, tool)):
            return
        if not binding.allows(Operation.HUMAN_INTERACTION):
            raise declined("This call needs an approval, which this run may not ask for.")
        key = uuid4().hex
        request = self.requests[key] = ApprovalRequest(tool)
        about = {"requestId": key, "displayId": key[:8], "toolName": tool}
        terms = {"timeoutSeconds": config.approval_seconds, "eachTime": each_time}
        emit(EventType.APPROVAL_REQUIRED, {**about, "intention": intention, **terms})
        timer = asyncio.get_running_loop().call_later(config.approval_seconds, request.resolve, "expired")
        try:
            await request.answered.wait()
        finally:
            timer.cancel()
            request.resolve("expired")  # its turn was cancelled
        emit(EventType.APPROVAL_RESOLVED, {**about, "state": request.state})
        if request.state != "approved":
            raise declined(_REFUSALS[request.state])
