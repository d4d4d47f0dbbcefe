"""The one run that a pod was configured for: its credentials, its conversation and its turns."""

from dataclasses import replace
from functools import partial

from agenthost.git.checkout import Checkout
from agenthost.host.callback import validate_provider
from agenthost.host.rejection import Rejection
from agenthost.host.settings import HostSettings
from agenthost.host.turn import Turn
from agenthost.models import Conversation, Prompt, Usage
from agenthost.previews.preview import Preview
from agenthost.sandbox.runner import Sandbox
from agenthost.tools.approvals import Approvals
from agenthost.tools.toolbox import Toolbox
from agenthost.wire.a2a import TurnReference, TurnRequest, TurnSetup, Writeback
from agenthost.wire.binding import PermissionBinding, least_binding
from agenthost.wire.configure import ConfigureRequest, WorkspaceMode
from agenthost.wire.failures import Failure, TurnFailed


class Run:
    def __init__(
        self,
        config: ConfigureRequest,
        settings: HostSettings,
        sandbox: Sandbox,
        checkout: Checkout | None,
        conversation: Conversation,
    ) -> None:
        self.config = config
        self.sandbox = sandbox
        self.workspace = sandbox.workspace
        self.checkout = checkout
        self.approvals = Approvals(config)
        self.previews: dict[str, Preview] = {}
        self.mcp_broker_token = config.mcp_broker_token
        """The only credential that is ever renewed."""
        self._settings = settings
        self._conversation = conversation
        self.binding = config.effective_permission_binding or least_binding(config.run_id)
        self._turn: Turn | None = None
        self._received: set[str] = set()

    def refuse_other_runs(self, *named: str | None) -> None:
        if any(run_id and run_id != self.config.run_id for run_id in named):
            raise Rejection(409, "This pod belongs to another run.", code="run_mismatch")

    def start_turn(self, request: TurnRequest) -> Turn:
        """It never awaits, so two requests cannot both find the pod free."""
        setup = request.setup or TurnSetup()
        offered = setup.effective_permission_binding
        self.refuse_other_runs(request.run_id, setup.run_id, offered.run_id if offered else None)
        if not request.text.strip():
            raise Rejection(400, "The turn has no text.", code="turn_invalid")
        if request.message_id in self._received:
            raise Rejection(409, "This message was already received.", code="turn_already_received")
        if self._turn and not self._turn.finished:
            raise Rejection(409, "Another turn is running.", code="turn_in_progress")
        binding = self._narrow(offered)
        prompt = Prompt(request.text, setup.system_prompt_context or "", setup.is_revision, setup.model_id)
        self._received.add(request.message_id)
        work = partial(self._work, prompt, binding)
        self._turn = Turn(run_id=self.config.run_id, message_id=request.message_id, settings=self._settings, work=work)
        self._turn.emit("agent.turn.start", {"turnId": "0", "allowedOperations": binding.allowed_operations})
        return self._turn

    def find_turn(self, reference: TurnReference) -> Turn:
        self.refuse_other_runs(reference.run_id)
        if self._turn is None or reference.message_id not in (None, self._turn.message_id):
            raise Rejection(404, "That is not this pod's latest turn.", code="turn_unknown")
        return self._turn

    async def close(self) -> None:
        if self._turn:
            await self._turn.cancel()
        for preview in list(self.previews.values()):
            await preview.stop()
        await self._conversation.close()

    def _narrow(self, offered: PermissionBinding | None) -> PermissionBinding:
        """A turn's binding narrows the run's for good. A turn that brings none gets the least, for that turn alone."""
        if offered is None:
            return self.binding.intersect(least_binding(self.config.run_id))
        if self.config.effective_permission_binding and offered.attempt != self.binding.attempt:
            raise Rejection(409, "The binding is for another attempt of this run.", code="run_mismatch")
        self.binding = self.binding.intersect(offered)
        return self.binding

    async def _work(self, prompt: Prompt, binding: PermissionBinding, turn: Turn) -> Usage:
        await self._check_provider()
        tools, told = await Toolbox(self, binding, turn).open()
        instructions = "\n\n".join(filter(None, [told, prompt.instructions]))
        prompt = replace(prompt, instructions=instructions, tools=tools, may_go_on=self._check_provider)
        usage = await self._conversation.answer(prompt, turn.on_text)
        if self.checkout and self.config.workspace_mode is WorkspaceMode.LOCAL_WRITABLE:
            try:
                turn.writeback = Writeback(await self.checkout.write_back())
            except Rejection:
                raise TurnFailed(Failure.WRITEBACK) from None
        return usage

    async def _check_provider(self) -> None:
        if self.config.tool_approval_api_base_url or not self._settings.alone:
            await validate_provider(self.config)
