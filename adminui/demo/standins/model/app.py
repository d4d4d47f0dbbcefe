"""The stand-in's routes, and the behaviours that can be scripted."""

import asyncio
import re
import secrets
import threading
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from itertools import takewhile

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from adminui.demo.standins.model.formats import ANTHROPIC, CHAT, RESPONSES, Api, Reply, Stream
from adminui.demo.standins.model.plays import next_move
from adminui.demo.standins.model.requests import ApiRequest
from adminui.demo.standins.model.script import Scene, leaked, pieces_of
from agenthost.wire.base import first_problem

MODEL = "stand-in"


class Behaviour(StrEnum):
    """Chosen by `StandInModel.script`, or by a marker such as `[stand-in: cut]` in the prompt."""

    ANSWER = "answer"
    ECHO_KEY = "echo-key"
    CUT = "cut"
    """Half of the answer, then a clean close with no finish reason."""
    RATE_LIMIT = "rate-limit"
    OVERLOADED = "overloaded"
    HOLD = "hold"
    """Half of the answer, and the rest after `release`."""


_MARKER = re.compile(rf"\[stand-in:\s*({'|'.join(Behaviour)})\s*\]", re.IGNORECASE)
_ERRORS = {Behaviour.RATE_LIMIT: (429, "Rate limit reached."), Behaviour.OVERLOADED: (503, "Overloaded.")}
_PATHS = {
    "/v1/chat/completions": CHAT,
    "/v1/responses": RESPONSES,
    "/v1/messages": ANTHROPIC,
    "/openai/v1/chat/completions": CHAT,
    "/openai/v1/responses": RESPONSES,
    "/openai/deployments/{deployment}/chat/completions": CHAT,
    "/openai/responses": RESPONSES,
}


@dataclass(frozen=True)
class SeenRequest:
    api: str
    path: str
    headers: dict[str, str] = field(repr=False)
    messages: list[tuple[str, str]]
    """Role and text, starting with the system prompt if there is one."""

    tools: set[str]

    @property
    def prompt(self) -> str:
        return next((text for role, text in reversed(self.messages) if role == "user"), "")

    @property
    def results(self) -> list[str]:
        """Of the tools that were called since the prompt."""
        since = takewhile(lambda message: message[0] != "user", reversed(self.messages))
        return [text for role, text in since if role == "tool"][::-1]


class StandInModel:
    """Serve `app`. The base URL is the origin plus `/v1` for the OpenAI type, and the origin for the other two."""

    def __init__(self, *, key: str | None = None, pace: float = 0) -> None:
        self.key = key or f"sk-stand-in-{secrets.token_hex(16)}"
        self.pace = pace
        """Seconds between words."""
        self.requests: deque[SeenRequest] = deque(maxlen=200)
        """The latest that passed every check."""
        self.holding = threading.Event()
        """Set once a held answer has sent its first half."""
        self._released = threading.Event()
        self._script: deque[Behaviour] = deque()
        routes = [Route(path, partial(self._handle, api), methods=["POST"]) for path, api in _PATHS.items()]
        self.app = Starlette(routes=routes)

    def script(self, *behaviours: Behaviour | str) -> None:
        """How to treat the next requests, one each."""
        self._script.extend(map(Behaviour, behaviours))

    def release(self) -> None:
        """Lets every answer that is held, or scripted to be, go on."""
        self._script = deque(Behaviour.ANSWER if step is Behaviour.HOLD else step for step in self._script)
        released, self._released = self._released, threading.Event()
        self.holding.clear()
        released.set()

    def reset(self) -> None:
        self.release()
        self._script.clear()
        self.requests.clear()

    async def _handle(self, api: Api, request: Request) -> Response:
        if (key := _offered_key(api, request)) != self.key:
            return _error(api, 401, f"Incorrect API key provided: {key}")  # as some real providers do, it quotes it
        try:
            body = api.request.model_validate_json(await request.body())
        except ValidationError as error:
            return _error(api, 400, first_problem(error))
        if problem := _problem(api, request, body):
            return _error(api, *problem)
        messages = [(str(message.role), message.text) for message in body.conversation()]
        seen = SeenRequest(api.name, request.url.path, dict(request.headers), messages, body.tool_names())
        self.requests.append(seen)
        return self._answer(api, body, seen)

    def _answer(self, api: Api, body: ApiRequest, seen: SeenRequest) -> Response:
        released = self._released  # taken before the script is read, so that a release in between is not missed
        behaviour = self._script.popleft() if self._script else _marked(seen.prompt)
        if behaviour in _ERRORS:
            return _error(api, *_ERRORS[behaviour])
        earlier_turns = sum(role == "user" for role, _ in seen.messages) - 1
        move = next_move(Scene(seen.prompt, earlier_turns, seen.tools, self.key), seen.results)
        pieces = pieces_of(move.text)
        if behaviour is Behaviour.ECHO_KEY:
            pieces += leaked(self.key)
        reply = Reply(body, pieces, sum(len(text.split()) for _, text in seen.messages), move.calls)
        if not body.stream:
            return JSONResponse(api.whole(reply))
        return StreamingResponse(self._play(api.stream(reply), behaviour, released), media_type="text/event-stream")

    async def _play(self, stream: Stream, behaviour: Behaviour, released: threading.Event) -> AsyncIterator[str]:
        yield "".join(stream.opening)
        for position, piece in enumerate(stream.pieces):
            halfway = position == len(stream.pieces) // 2
            if halfway and behaviour is Behaviour.CUT:
                return
            if halfway and behaviour is Behaviour.HOLD and not released.is_set():
                self.holding.set()
                while not released.is_set():  # a thread that waited for it could not be cancelled by a disconnect
                    await asyncio.sleep(0.01)
            await asyncio.sleep(self.pace)
            yield piece
        yield "".join(stream.closing)


def _marked(prompt: str) -> Behaviour:
    marker = _MARKER.search(prompt)
    return Behaviour(marker[1].lower()) if marker else Behaviour.ANSWER


def _needs_api_version(request: Request) -> bool:
    return request.url.path.startswith("/openai/") and not request.url.path.startswith("/openai/v1/")


def _offered_key(api: Api, request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    bearer = token if scheme == "Bearer" and not _needs_api_version(request) else ""
    if request.url.path.startswith("/openai/"):
        return request.headers.get("api-key", bearer)
    return request.headers.get("x-api-key", bearer) if api is ANTHROPIC else bearer


def _problem(api: Api, request: Request, body: ApiRequest) -> tuple[int, str] | None:
    if api is ANTHROPIC and "anthropic-version" not in request.headers:
        return 400, "anthropic-version: header is required"
    if _needs_api_version(request) and not request.query_params.get("api-version"):
        return 404, "Resource not found"
    if request.path_params.get("deployment", body.model) != MODEL:
        return 404, f"The only model here is {MODEL}."
    return None


def _error(api: Api, status: int, message: str) -> Response:
    return JSONResponse(api.error(status, message), status)
