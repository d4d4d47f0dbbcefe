"""A pod's life: standby, one configuration, then ready or failed for good."""

import asyncio
import logging
import os
from pathlib import Path

from agenthost.git.cloning import clone
from agenthost.host.rejection import Rejection
from agenthost.host.run import Run
from agenthost.host.settings import NETWORK_SETTINGS, HostSettings
from agenthost.host.workspace import Workspace, environment, prepare_workspace
from agenthost.models import Conversation
from agenthost.models.preload import preload
from agenthost.sandbox import bubblewrap
from agenthost.sandbox.runner import Sandbox
from agenthost.wire.configure import ConfigureRequest
from agenthost.wire.failures import TurnFailed

log = logging.getLogger(__name__)


class Pod:
    def __init__(self, settings: HostSettings) -> None:
        self.settings = settings
        self.run: Run | None = None
        self._has_sandbox = False
        self._setup: asyncio.Task[Run | Rejection] | None = None

    @property
    def state(self) -> str:
        if self._setup is None:
            return "standby"
        if self.run:
            return "ready"
        return "failed" if self._setup.done() else "configuring"

    @property
    def ready_run(self) -> Run:
        assert self.run, "the guard answers 503 until the pod is ready"
        return self.run

    def try_sandbox(self) -> bubblewrap.Problem | None:
        """Done in standby, so that a launch need not wait. After a failure it tries again: that may have been fixed."""
        problem = None if self._has_sandbox else bubblewrap.probe()
        self._has_sandbox = problem is None
        return problem

    async def configure(self, request: ConfigureRequest) -> Run:
        """The gate is taken with no await after its check. Setup is a task of its own, so it outlives its caller."""
        if self._setup is not None:
            raise Rejection(409, "Already configured")
        self._setup = asyncio.create_task(self._set_up(request))
        outcome = await asyncio.shield(self._setup)
        if isinstance(outcome, Rejection):
            raise outcome
        return outcome

    async def close(self) -> None:
        if self.run:
            await self.run.close()

    async def _set_up(self, request: ConfigureRequest) -> Run | Rejection:
        try:
            await asyncio.to_thread(preload)
            workspace = await asyncio.to_thread(prepare_workspace, request, self.settings.scratch_root)
            hidden = [path.resolve() for path in (self.settings.scratch_root, *map(Path, request.protected_paths))]
            problem = await asyncio.to_thread(self.try_sandbox)
            sandbox = Sandbox(workspace, hidden, problem, self.settings.command_limits)
            checkout = await clone(request, sandbox)
            self.run = Run(request, self.settings, sandbox, checkout, await self._open_conversation(request, workspace))
        except Exception as error:
            rejection = _as_rejection(error)
            log.error("Setup failed: %s (%s)", rejection.code, type(error).__name__)
            return rejection
        log.info("Configured")
        return self.run

    async def _open_conversation(self, request: ConfigureRequest, workspace: Workspace) -> Conversation:
        if request.byok_provider_configuration:
            from agenthost.models.byok import ByokConversation

            return ByokConversation(request.byok_provider_configuration)
        from agenthost.models.copilot import CopilotConversation

        assert request.copilot_credential, "admission lets no request through without a provider"
        # The runtime holds the token and is not sandboxed, so it must read nothing that the model can write.
        home = workspace.private / "copilot"
        home.mkdir()
        own = environment(home=home, scratch=home, search_path=os.environ.get("PATH", os.defpath))
        network = {name: os.environ[name] for name in NETWORK_SETTINGS if name in os.environ}
        return await CopilotConversation.start(
            request.copilot_credential,
            run_id=request.run_id,
            runtime=self.settings.copilot_runtime,
            model=self.settings.copilot_model,
            directory=str(home),
            environment=own | network,
        )


def _as_rejection(error: Exception) -> Rejection:
    if isinstance(error, Rejection):
        return error
    if isinstance(error, TurnFailed):
        return Rejection(409, "The model provider could not be set up.", code=error.failure)
    return Rejection(500, "Setup met an unexpected error.", code="agenthost_configure_unexpected_exception")
