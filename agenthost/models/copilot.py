"""GitHub Copilot, through the optional `github-copilot-sdk` and its runtime, the npm package `@github/copilot`."""

import asyncio
import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agenthost.models import OnText, Prompt, Tool, Usage
from agenthost.wire.configure import CopilotCredential
from agenthost.wire.failures import Failure, TurnFailed

if TYPE_CHECKING:
    from copilot import CopilotClient, CopilotSession
    from copilot.session_events import SessionErrorData, SessionEvent
    from copilot.tools import Tool as RuntimeTool

log = logging.getLogger(__name__)
# The SDK logs the runtime's own words, which may quote the token.
logging.getLogger("copilot").setLevel(logging.CRITICAL + 1)

START_SECONDS = 60
_PING_SECONDS = 5
_BY_STATUS = {
    400: Failure.REQUEST_REJECTED,
    401: Failure.COPILOT_UNAUTHORIZED,
    402: Failure.COPILOT_RATE_LIMITED,
    403: Failure.COPILOT_UNAUTHORIZED,
    404: Failure.COPILOT_MODEL,
    429: Failure.COPILOT_RATE_LIMITED,
}
_BY_TYPE = {
    "authentication": Failure.COPILOT_UNAUTHORIZED,
    "authorization": Failure.COPILOT_UNAUTHORIZED,
    "quota": Failure.COPILOT_RATE_LIMITED,
    "rate_limit": Failure.COPILOT_RATE_LIMITED,
    "context_limit": Failure.REQUEST_REJECTED,
}


@dataclass(frozen=True)
class _Call:
    name: str
    arguments: dict[str, Any]
    result: asyncio.Future[str]

    async def make(self, prompt: Prompt) -> None:
        tool = next((tool for tool in prompt.tools if tool.name == self.name), None)
        said = await tool.call(self.arguments) if tool else "Error: This turn may not use that tool."
        await prompt.may_go_on()
        self.result.set_result(said)


class CopilotConversation:
    def __init__(self, client: "CopilotClient", credential: CopilotCredential, run_id: str, model: str | None) -> None:
        self._client = client
        self._credential = credential
        self._run_id = run_id
        self._model = model
        self._session: CopilotSession | None = None
        self._inbox: asyncio.Queue[SessionEvent | _Call] = asyncio.Queue()

    @classmethod
    async def start(
        cls,
        credential: CopilotCredential,
        *,
        run_id: str,
        runtime: str | None,
        model: str | None,
        directory: str,
        environment: dict[str, str],
    ) -> Self:
        """Starts the runtime with no credential: the token follows over its pipe, so it is in no environment."""
        client = await asyncio.to_thread(_client, runtime, directory, environment)  # the SDK is slow to import
        try:
            await asyncio.wait_for(client.start(), START_SECONDS)
        except Exception as error:
            log.error("The Copilot runtime did not start (%s)", type(error).__name__)
        else:
            return cls(client, credential, run_id, model)
        await client.force_stop()
        raise TurnFailed(Failure.COPILOT_NOT_INSTALLED)

    async def answer(self, prompt: Prompt, on_text: OnText) -> Usage:
        if not self._credential.usable_for(self._run_id):
            raise TurnFailed(Failure.COPILOT_EXPIRED)
        try:
            return await self._ask(await self._session_for(prompt), prompt, on_text)
        except TurnFailed:
            raise
        except Exception as error:
            failure = _failure_to_open(str(error))
            log.warning("The Copilot request failed: %s (%s)", failure, type(error).__name__)
        raise TurnFailed(failure)

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._client.stop(), _PING_SECONDS)
        await self._client.force_stop()

    async def _session_for(self, prompt: Prompt) -> "CopilotSession":
        if self._session and prompt.continues:
            return self._session
        if earlier := self._session:
            self._session = None
            await earlier.disconnect()
        assert self._credential.access_token, "usable_for has checked it"
        self._session = await self._client.create_session(
            github_token=self._credential.access_token.get_secret_value(),
            model=prompt.model_id or self._model,
            system_message={"mode": "append", "content": prompt.instructions} if prompt.instructions else None,
            streaming=True,
            tools=[self._as_runtime_tool(tool) for tool in prompt.tools],
            available_tools=[f"custom:{tool.name}" for tool in prompt.tools],
            disabled_mcp_servers=["github-mcp-server"],
            enable_config_discovery=False,
            enable_session_store=False,
            infinite_sessions={"enabled": False},
        )
        return self._session

    def _as_runtime_tool(self, tool: Tool) -> "RuntimeTool":
        """The turn's own task makes the call, so it ends with the turn and uses the tools of that turn's binding."""
        from copilot.tools import Tool as RuntimeTool
        from copilot.tools import ToolInvocation, ToolResult

        async def hand_over(invocation: ToolInvocation) -> ToolResult:
            call = _Call(tool.name, invocation.arguments or {}, asyncio.get_running_loop().create_future())
            self._inbox.put_nowait(call)
            return ToolResult(text_result_for_llm=await call.result)

        return RuntimeTool(
            tool.name, tool.description, hand_over, tool.parameters, overrides_built_in_tool=True, skip_permission=True
        )

    async def _ask(self, session: "CopilotSession", prompt: Prompt, on_text: OnText) -> Usage:
        events = self._inbox = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def enqueue(event: "SessionEvent") -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        unsubscribe = session.on(enqueue)
        try:
            await session.send(prompt.text)
            return await self._follow(prompt, on_text)
        except BaseException:
            # Wait for it to fall idle, or the next turn would take this one's last event for its own end.
            with suppress(Exception):
                async with asyncio.timeout(2):
                    await session.abort()
                    while isinstance(event := await events.get(), _Call) or event.type.value != "session.idle":
                        pass
            raise
        finally:
            unsubscribe()

    async def _follow(self, prompt: Prompt, on_text: OnText) -> Usage:
        from copilot import session_events as kinds

        usage, spoke = Usage(self._model or "", 0, 0), False
        while True:
            try:
                # Not `wait_for`, which on Python 3.11 loses a cancellation that comes together with an event.
                async with asyncio.timeout(_PING_SECONDS):
                    event = await self._inbox.get()
            except TimeoutError:
                await self._client.ping()  # a runtime that has died sends no event to say so
                continue
            if isinstance(event, _Call):
                await event.make(prompt)
                spoke = False
                continue
            data = event.data
            text = data.delta_content if isinstance(data, kinds.AssistantMessageDeltaData) else ""
            on_text(text)
            spoke = spoke or bool(text)
            if spoke and isinstance(data, kinds.ModelCallFailureData | kinds.AssistantTurnRetryData):
                raise TurnFailed(Failure.STREAM_CUT)  # the runtime would try again, and say the same words twice
            if isinstance(data, kinds.AssistantUsageData):
                used = usage.input_tokens + (data.input_tokens or 0), usage.output_tokens + (data.output_tokens or 0)
                usage = Usage(data.model, *used)
            elif isinstance(data, kinds.SessionErrorData):
                raise TurnFailed(_failure(data))
            elif isinstance(data, kinds.SessionIdleData):
                return usage


def _client(runtime: str | None, directory: str, environment: dict[str, str]) -> "CopilotClient":
    """Given no path the SDK would download a runtime, so a missing one is refused here."""
    path = shutil.which(runtime or "copilot")
    if path is None:
        raise TurnFailed(Failure.COPILOT_NOT_INSTALLED)
    try:
        from copilot import CopilotClient, RuntimeConnection
    except ImportError:
        raise TurnFailed(Failure.COPILOT_NOT_INSTALLED) from None
    return CopilotClient(
        connection=RuntimeConnection.for_stdio(path=str(Path(path).absolute())),
        mode="empty",
        use_logged_in_user=False,
        env=environment,
        working_directory=directory,
        base_directory=str(Path(environment["HOME"], ".copilot")),
        log_level="none",
    )


def _failure(error: "SessionErrorData") -> Failure:
    return _BY_TYPE.get(error.error_type) or _BY_STATUS.get(error.status_code or 0, Failure.COPILOT_UNAVAILABLE)


def _failure_to_open(message: str) -> Failure:
    """A session that cannot be opened gives only a sentence."""
    if "401" in message:
        return Failure.COPILOT_UNAUTHORIZED
    return Failure.COPILOT_MODEL if "is not available" in message else Failure.COPILOT_UNAVAILABLE
