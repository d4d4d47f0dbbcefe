"""The stand-in's HTTP face: routing, faults on request, and saving."""

from collections import Counter, defaultdict, deque
from functools import partial
from pathlib import Path
from typing import Literal

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from adminui.demo.standins.github import hosting, installations, oauth, pulls, registration
from adminui.demo.standins.github.state import World
from adminui.demo.standins.github.wire import ApiError, Call, Endpoint, page
from adminui.demo.standins.server import LostReply

Fault = int | Literal["lose-reply"]


class GitHubStandIn:
    """Serve `app`. An API request is answered without yielding to the event loop, so those never interleave."""

    def __init__(self, state_file: Path | None = None) -> None:
        self._state_file = state_file
        self.world = (
            World.model_validate_json(state_file.read_text()) if state_file and state_file.exists() else World()
        )
        self.requests: Counter[str] = Counter()
        """By the name of the function that answers, such as `mint`."""
        self.faults: defaultdict[str, deque[Fault]] = defaultdict(deque)
        home = Endpoint("GET", "/", lambda call: page("GitHub stand-in", "<p>Start from Warmgate.</p>"))
        endpoints = [home, *oauth.ENDPOINTS, *registration.ENDPOINTS, *installations.ENDPOINTS]
        self.repositories = hosting.Repositories(state_file and state_file.with_suffix(""))
        endpoints += pulls.endpoints(self.repositories)
        routes = [Route(each.path, partial(self._serve, each), methods=[each.method]) for each in endpoints]
        self.app = Starlette(routes=[*routes, Route(hosting.PATH, self._serve_git, methods=["GET", "POST"])])

    def fail(self, endpoint: str, *faults: Fault) -> None:
        """The next requests get these statuses, or take effect and lose their reply."""
        self.faults[endpoint].extend(faults)

    def save(self) -> None:
        if self._state_file:
            self.world.save(self._state_file)

    async def _serve_git(self, request: Request) -> Response:
        return await self.repositories.serve(self.world, request)

    async def _serve(self, endpoint: Endpoint, request: Request) -> Response:
        call, name = Call(self.world, request, await request.body()), endpoint.answer.__name__
        self.requests[name] += 1
        fault = self.faults[name].popleft() if self.faults[name] else None
        try:
            if isinstance(fault, int):
                raise ApiError(fault, f"Failing as asked, for {call.bearer}")  # a careless server quotes credentials
            if "User-Agent" not in request.headers:
                raise ApiError(403, "Please make sure your request has a User-Agent header")
            response = endpoint.answer(call)
        except ApiError as error:
            return JSONResponse({"message": error.message, "status": str(error.status)}, error.status)
        if request.method != "GET":
            self.save()
        return LostReply() if fault else response
