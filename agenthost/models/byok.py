"""Bring your own key: a conversation with any type of provider, through pydantic-ai."""

import logging
from collections.abc import Callable
from functools import partial

import httpx2
import pydantic_ai
from pydantic_ai import Agent, RunUsage, UsageLimits, exceptions
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModelSettings

from agenthost.models import MAX_REQUESTS, OnText, Prompt, Tool, Usage
from agenthost.models.transport import http_client
from agenthost.providers import TYPES
from agenthost.wire.configure import ByokProvider
from agenthost.wire.failures import Failure, TurnFailed

log = logging.getLogger(__name__)
pydantic_ai.BANNER_ENABLED = False  # showing it also asks the library's makers for their latest version

# The vendors' clients get this in place of the key, which `_authorize` adds as the request leaves.
_NO_KEY = "added-at-the-wire"
_PROTOCOL_HEADERS = {
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    *("anthropic-version", "anthropic-beta", "x-stainless-raw-response"),
}
_BY_STATUS = {
    401: Failure.KEY_REJECTED,
    402: Failure.RATE_LIMITED,
    403: Failure.KEY_REJECTED,
    404: Failure.NOT_FOUND,
    405: Failure.NOT_FOUND,
    408: Failure.UNAVAILABLE,
    429: Failure.RATE_LIMITED,
}
# Providers differ in the status that they give these, and give none inside a stream.
_BY_KIND = {
    exceptions.ModelAuthenticationError: Failure.KEY_REJECTED,
    exceptions.ModelNotFoundError: Failure.NOT_FOUND,
    exceptions.ModelRateLimitError: Failure.RATE_LIMITED,
    exceptions.ModelQuotaExceededError: Failure.RATE_LIMITED,
    exceptions.ModelRequestRejectedError: Failure.REQUEST_REJECTED,
    exceptions.ModelUnavailableError: Failure.UNAVAILABLE,
    exceptions.ModelServerError: Failure.UNAVAILABLE,
}


class ByokConversation:
    def __init__(
        self,
        provider: ByokProvider,
        *,
        max_tokens: int | None = None,
        connect: Callable[[], httpx2.AsyncClient] | None = None,
    ) -> None:
        self._provider = provider
        # Earlier answers go back to a Responses API as the typed items that they were: llama.cpp takes no other form.
        self._settings = OpenAIResponsesModelSettings(openai_send_reasoning_ids=True)
        if max_tokens:
            self._settings["max_tokens"] = max_tokens
        self._connect = connect or partial(http_client, provider.base_url, through_proxy=True)
        self._history: list[ModelMessage] = []

    async def answer(self, prompt: Prompt, on_text: OnText) -> Usage:
        if not prompt.continues:
            self._history = []
        replies: list[httpx2.Response] = []
        try:
            messages, used = await self._converse(prompt, on_text, replies)
        except TurnFailed:
            raise
        except exceptions.UsageLimitExceeded:
            failure = Failure.TOO_MANY_STEPS
        except Exception as error:
            failure = _failure(error, replies[-1] if replies else None)
            log.warning("The model request failed: %s (%s)", failure, type(error).__name__)
        else:
            self._history = messages
            return Usage(self._provider.model, used.input_tokens, used.output_tokens)
        raise TurnFailed(failure)  # outside the handler, so that the provider's words are not even its context

    async def close(self) -> None:
        self._history = []

    async def _converse(
        self, prompt: Prompt, on_text: OnText, replies: list[httpx2.Response]
    ) -> tuple[list[ModelMessage], RunUsage]:
        async def remember(reply: httpx2.Response) -> None:
            replies.append(reply)

        async with self._connect() as http:
            http.event_hooks = {"request": [partial(_authorize, self._provider)], "response": [remember]}
            agent = Agent(
                _model(self._provider, http),
                name="run",
                instructions=prompt.instructions or None,
                tools=[_as_library_tool(tool) for tool in prompt.tools],
                model_settings=self._settings,
                retries=3,
            )
            limits = UsageLimits(request_limit=MAX_REQUESTS)
            async with agent.iter(prompt.text, message_history=self._history, usage_limits=limits) as run:
                async for node in run:
                    if Agent.is_model_request_node(node):
                        if replies:
                            await prompt.may_go_on()
                            replies.clear()
                        async with node.stream(run.ctx) as stream:
                            async for event in stream:
                                on_text(_text_of(event))
                        _check_ending(stream.response)
                    elif Agent.is_call_tools_node(node) and not node.model_response.tool_calls:
                        break  # even if it said nothing, where the library would ask again
                return run.all_messages(), run.usage


def _as_library_tool(tool: Tool) -> pydantic_ai.Tool[object]:
    async def call(**arguments: object) -> str:
        return await tool.call(arguments)

    return pydantic_ai.Tool.from_schema(
        call, tool.name, tool.description, tool.parameters, sequential=True, strict=False
    )


def _check_ending(response: ModelResponse) -> None:
    if response.finish_reason == "error":
        raise TurnFailed(Failure.UNAVAILABLE)
    if response.finish_reason == "content_filter":
        raise TurnFailed(Failure.REQUEST_REJECTED)
    # The library makes up a finish reason for a stream that just stops; only the provider's own counts.
    if "finish_reason" not in (response.provider_details or {}):
        raise TurnFailed(Failure.STREAM_CUT)


async def _authorize(provider: ByokProvider, request: httpx2.Request) -> None:
    """The vendors' clients add headers from the environment. Only what the run was given may go to its provider."""
    for name in set(request.headers) - _PROTOCOL_HEADERS:
        del request.headers[name]
    header, prefix = TYPES[provider.type].key_header
    request.headers[header] = prefix + provider.api_key.get_secret_value()
    request.headers.update({name: value.get_secret_value() for name, value in (provider.headers or {}).items()})


def _model(provider: ByokProvider, http: httpx2.AsyncClient) -> Model:
    """No client retries: every model request must follow its own check with the console."""
    options = {"api_key": _NO_KEY, "http_client": http, "max_retries": 0, "timeout": http.timeout}
    return TYPES[provider.type].model(provider, options)


def _text_of(event: object) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""


def _failure(error: Exception, reply: httpx2.Response | None) -> Failure:
    if reply is None:
        return Failure.UNREACHABLE if isinstance(error, exceptions.ModelConnectionError) else Failure.INTERNAL
    if 300 <= reply.status_code < 400:
        return Failure.NOT_FOUND
    by_kind = next((failure for kind, failure in _BY_KIND.items() if isinstance(error, kind)), None)
    if known := _BY_STATUS.get(reply.status_code) or by_kind:
        return known
    if reply.status_code >= 400:
        return Failure.UNAVAILABLE if reply.status_code >= 500 else Failure.REQUEST_REJECTED
    if "text/event-stream" not in reply.headers.get("content-type", ""):
        return Failure.BAD_REPLY
    cut = isinstance(error, exceptions.ModelConnectionError | exceptions.ModelEmptyResponseError)
    return Failure.STREAM_CUT if cut else Failure.BAD_REPLY
